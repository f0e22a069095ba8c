"""What the user asked of each command that works on clusters."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from fleetdeploy.model.events import CommandName
from fleetdeploy.model.rollout import Shard


@dataclass(frozen=True, slots=True)
class Selection:
    selector: str | None = None
    globs: tuple[str, ...] = ()
    shard: Shard | None = None

    @property
    def narrows(self) -> bool:
        return bool(self.selector or self.globs)


@dataclass(frozen=True, slots=True)
class Consent:
    """What the user allows that would otherwise block a target."""

    recover_pending: bool = False
    adopt: bool = False
    allow_data_loss: bool = False


@dataclass(frozen=True, slots=True)
class RolloutFlags:
    """What overrides the inventory's `rollout`."""

    parallel: int | None = None
    skip_blocked: bool = False
    ignore_windows: bool = False
    approved: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Audience:
    """Who follows the command, and what can be asked of them."""

    diffs: bool = False
    interactive: bool = False
    """Someone is there to approve waves."""
    confirm: bool = False
    """Ask before the first write."""
    linger: bool = False
    """After failures, stay for a retry."""


@dataclass(frozen=True, slots=True)
class _Options:
    command: ClassVar[CommandName]
    writes: ClassVar[bool] = False
    must_ask: ClassVar[bool] = False
    """Without a terminal, it starts only with --yes."""

    inventory: Path
    selection: Selection = Selection()


@dataclass(frozen=True, slots=True)
class PlanOptions(_Options):
    command = "plan"

    consent: Consent = Consent()
    reapply: bool = False
    exit_code: bool = False


@dataclass(frozen=True, slots=True)
class RunOptions(_Options):
    command = "run"
    writes = True

    consent: Consent = Consent()
    rollout: RolloutFlags = RolloutFlags()
    reapply: bool = False
    skip_failed: bool = False


@dataclass(frozen=True, slots=True)
class StatusOptions(_Options):
    command = "status"

    drift: bool = False
    exit_code: bool = False


@dataclass(frozen=True, slots=True)
class RollbackOptions(_Options):
    command = "rollback"
    writes = must_ask = True

    consent: Consent = Consent()
    rollout: RolloutFlags = RolloutFlags()
    run: str | None = None


@dataclass(frozen=True, slots=True)
class UninstallOptions(_Options):
    command = "uninstall"
    writes = must_ask = True

    consent: Consent = Consent()
    rollout: RolloutFlags = RolloutFlags()
    orphans: bool = False


Options = PlanOptions | RunOptions | StatusOptions | RollbackOptions | UninstallOptions
