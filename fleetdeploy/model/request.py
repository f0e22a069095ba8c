"""What the user asked one command to do."""

from dataclasses import dataclass
from pathlib import Path

from fleetdeploy.model.events import CommandName
from fleetdeploy.model.rollout import Shard


@dataclass(frozen=True, slots=True)
class Request:
    command: CommandName
    inventory: Path
    selector: str | None = None
    globs: tuple[str, ...] = ()
    shard: Shard | None = None

    parallel: int | None = None
    approved: frozenset[str] = frozenset()
    ignore_windows: bool = False

    skip_blocked: bool = False
    skip_failed: bool = False
    recover_pending: bool = False
    reapply: bool = False
    adopt: bool = False
    allow_data_loss: bool = False

    orphans: bool = False
    run_to_undo: str | None = None

    diffs: bool = False
    drift: bool = False
    exit_code: bool = False

    interactive: bool = False
    """Someone is there to approve waves."""
    confirm: bool = False
    """Ask before the first write."""
    linger: bool = False
    """After failures, stay for a retry."""
