"""What a cluster remembers about one target, beyond what Helm stores."""

from dataclasses import dataclass
from datetime import datetime

from fleetdeploy.model.plan import Action


@dataclass(frozen=True, slots=True)
class Change:
    """One run's change to the target. It is written before the change is made."""

    run: str
    at: datetime
    action: Action
    wave: int = 0
    """Its position, so that an undo can go in reverse."""
    before: int | None = None
    """The revision that was in service. None for a first install."""
    after: int | None = None
    """The revision that holds the result. A rollback to that revision moves it forward."""
    undone: bool = False


@dataclass(frozen=True, slots=True)
class Record:
    healthy: tuple[str, ...] = ()
    """The uids of revisions that were seen healthy, oldest first."""
    soaked: str | None = None
    """The uid of the last revision that completed a soak."""
    failed_inputs: str | None = None
    secret_keys: tuple[str, ...] = ()
    """Where values held secrets, so that a later diff can hide the old ones."""
    changes: tuple[Change, ...] = ()
