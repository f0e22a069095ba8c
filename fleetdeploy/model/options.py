"""What the user asked of each command that works on clusters."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from fleetdeploy.model.errors import Failure
from fleetdeploy.model.events import COMMANDS_THAT_WRITE, CommandName, acting_as
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.objects import Manifest
from fleetdeploy.model.rollout import Rollout, Shard
from fleetdeploy.model.saved_plan import SavedPlan
from fleetdeploy.model.target_globs import TargetGlobs

RUN_ID_VARIABLE = "FLEETDEPLOY_RUN_ID"


@dataclass(frozen=True)
class Selection:
    """The flags that choose targets."""

    selector: str | None = None
    globs: tuple[str, ...] = ()
    releases: tuple[str, ...] = ()
    """Keys of a stack."""
    shard: Shard | None = None

    @property
    def narrows(self) -> bool:
        """Whether it leaves out any targets, other than by sharding."""
        return bool(self.selector or self.globs or self.releases)

    @cached_property
    def glob_index(self) -> TargetGlobs:
        """The globs, prepared for matching many targets."""
        return TargetGlobs(self.globs)


@dataclass(frozen=True, slots=True)
class Consent:
    """What the user allows that would otherwise block a target."""

    recover_pending: bool = False
    adopt: bool = False
    allow_data_loss: bool = False
    ignore_requires: bool = False


READ_ONLY_CONSENT = Consent(recover_pending=True, adopt=True)
"""The consent for read-only commands, which adopt and recover nothing and so need no flags."""


@dataclass(frozen=True, slots=True)
class RolloutFlags:
    """The flags that override the inventory's `rollout`."""

    parallel: int | None = None
    skip_blocked: bool = False
    ignore_windows: bool = False
    approved: frozenset[str] = frozenset()

    def skips_blocked(self, rollout: Rollout) -> bool:
        """Tell whether the other targets go ahead when some are blocked."""
        return self.skip_blocked or rollout.on_blocked == "skip"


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

    inventory: Path
    selection: Selection = Selection()
    dry_run: bool = field(default=False, kw_only=True)
    message: str | None = field(default=None, kw_only=True, repr=False)
    """Why the change is made, for the targets' history. It is not masked yet."""

    @property
    def acts_as(self) -> CommandName:
        """The command that it behaves as."""
        return acting_as(self.command, dry_run=self.dry_run)

    @property
    def is_watch(self) -> bool:
        """Whether the command is `status --watch`."""
        return False

    @property
    def writes(self) -> bool:
        """Whether the command may change a cluster."""
        return self.acts_as in COMMANDS_THAT_WRITE

    @property
    def must_ask(self) -> bool:
        """Whether the command needs --yes when there is no terminal."""
        return self.writes and self.command != "run"


@dataclass(frozen=True, slots=True)
class PlanOptions(_Options):
    """The options of `plan`."""

    command = "plan"

    consent: Consent = Consent()
    reapply: bool = False
    exit_code: bool = False
    out: Path | None = None


@dataclass(frozen=True, slots=True)
class RunOptions(_Options):
    """The options of `run`."""

    command = "run"

    consent: Consent = Consent()
    rollout: RolloutFlags = RolloutFlags()
    reapply: bool = False
    skip_failed: bool = False
    plan: Path | None = None
    saved: SavedPlan | None = None
    """The contents of the file that `plan` names, once it has been read."""


@dataclass(frozen=True, slots=True)
class StatusOptions(_Options):
    """The options of `status`."""

    command = "status"

    drift: bool = False
    exit_code: bool = False
    no_secrets: bool = False
    watch: bool = False

    @property
    def is_watch(self) -> bool:
        """Whether --watch was given."""
        return self.watch

    @property
    def reads_values(self) -> bool:
        """Whether it compares releases with the inventory's values, which needs their secrets."""
        return not (self.no_secrets or self.watch)


@dataclass(frozen=True, slots=True)
class RollbackOptions(_Options):
    """The options of `rollback`."""

    command = "rollback"

    consent: Consent = Consent()
    rollout: RolloutFlags = RolloutFlags()
    run: str | None = None
    since: str | None = None


@dataclass(frozen=True, slots=True)
class UninstallOptions(_Options):
    """The options of `uninstall`."""

    command = "uninstall"

    consent: Consent = Consent()
    rollout: RolloutFlags = RolloutFlags()
    orphans: bool = False
    max_removals: int | None = None
    out: Path | None = None
    plan: Path | None = None
    saved: SavedPlan | None = None
    """The contents of the file that `plan` names, once it has been read."""


Options = PlanOptions | RunOptions | StatusOptions | RollbackOptions | UninstallOptions


@dataclass(frozen=True, slots=True)
class Offline:
    """The `.Capabilities` that a chart sees when it is rendered without a cluster."""

    kube_version: str = ""
    """Empty for Helm's default."""
    api_versions: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Rendered:
    """What a target's chart renders without a cluster, or why it does not."""

    target: Target
    manifests: tuple[Manifest, ...] = field(default=(), repr=False)
    """Nothing in them is masked yet."""
    warnings: tuple[str, ...] = ()
    failure: Failure | None = None
