"""How a target, and a command, ends."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum

from fleetdeploy.model.errors import Failure
from fleetdeploy.model.plan import Action, TargetPlan
from fleetdeploy.model.record import LastRun, PastFailure


class State(StrEnum):
    """The state in which a command leaves a target."""

    PLANNED = "planned"
    DEPLOYED = "deployed"
    UNCHANGED = "unchanged"
    REMOVED = "removed"
    FAILED = "failed"
    ROLLED_BACK = "rolled-back"
    BLOCKED = "blocked"
    SKIPPED = "skipped"
    DEFERRED = "deferred"
    UNKNOWN = "unknown"
    HELD = "held"

    @property
    def succeeded(self) -> bool:
        """Whether the target is as the command wanted it."""
        return self in (State.DEPLOYED, State.UNCHANGED, State.REMOVED)

    @property
    def failed(self) -> bool:
        """Whether the target was tried, and did not succeed."""
        return self in (State.FAILED, State.ROLLED_BACK, State.UNKNOWN)


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a command ended for one target."""

    target: str
    action: Action
    """What was done, which differs from the plan when the cluster changed in between."""
    state: State
    revision: int | None = None
    failure: Failure | None = None
    """Why the target did not succeed."""
    notes: tuple[str, ...] = ()
    """Such as what the cleanup did."""
    drift: tuple[str, ...] = ()
    """Live fields that differ from the release, and were not repaired."""
    # Only `status` fills in the rest.
    images: tuple[str, ...] = ()
    last_run: LastRun | None = None
    last_failure: PastFailure | None = None


def untouched(
    target: TargetPlan, state: State, failure: Failure | None = None, *notes: str
) -> Outcome:
    """Return the outcome of a target that has not started, and so is as its plan found it."""
    return Outcome(target.id, target.action, state, target.revision, failure, notes, target.drift)


def foregone(target: TargetPlan) -> Outcome | None:
    """Return the outcome of a target that is held or blocked, or None if it may start."""
    if target.hold:
        return untouched(target, State.HELD, None, f"held: {target.hold.reason}")
    if target.blocked:
        return untouched(target, State.BLOCKED, target.blocked)
    return None


class ExitCode(IntEnum):
    """The exit codes of the commands."""

    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    BLOCKED = 3
    CHANGES_PENDING = 4
    DEFERRED = 5
    INTERRUPTED = 130
    TERMINATED = 143
