"""The event stream, which the terminal UI, plain output, JSON and the journal all read.

A stream starts with `RunStarted` and ends with `RunFinished`. With bad input, nothing need come
between them. After `Planned`, every planned target gets a `TargetFinished`, except under `plan`
and in a dry run. A target can finish again, after a soak or a retry, and its last outcome counts.
`RunFinished` also comes again if the operator retries a target from the final screen.

`PlanProgress` and `TargetWaiting` are progress: a slow reader sees only the newest. No other
event is ever dropped. All text has been masked, but is untrusted: it comes from charts and
clusters.
"""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, get_args

from fleetdeploy.model.errors import Failure, Problem
from fleetdeploy.model.objects import Json, ObjectRef
from fleetdeploy.model.outcome import ExitCode, Outcome
from fleetdeploy.model.plan import Action, Plan, TargetPlan
from fleetdeploy.model.record import NOBODY, Author, PastChange
from fleetdeploy.model.rollout import CheckReading

if TYPE_CHECKING:
    from pydantic import TypeAdapter

CommandName = Literal["run", "plan", "status", "rollback", "uninstall"]
COMMANDS_THAT_WRITE = ("run", "rollback", "uninstall")


def acting_as(command: CommandName, *, dry_run: bool) -> CommandName:
    """Return the command, except that a dry run of any command counts as `plan`."""
    return "plan" if dry_run else command


class Activity(StrEnum):
    """What is being done to a target in flight."""

    LOCKING = "locking"
    RECOVERING = "recovering"
    APPLYING = "applying"
    WAITING = "waiting"
    TESTING = "testing"
    UNDOING = "undoing"
    REMOVING = "removing"


@dataclass(frozen=True, slots=True)
class ObjectStatus:
    """How far one object is from being ready."""

    object: ObjectRef
    ready: bool
    summary: str
    """Such as `1 of 3 replicas available`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class _Timed:
    at: datetime = field(default_factory=lambda: datetime.now(UTC))


@dataclass(frozen=True, slots=True)
class RunStarted(_Timed):
    """A command has begun."""

    run: str
    command: CommandName
    inventory: str
    """The path of the file."""
    dry_run: bool = False
    author: Author = NOBODY
    """Who runs the command, if it writes. The author's message is sent later, in `Planned`."""


@dataclass(frozen=True, slots=True)
class PlanProgress(_Timed):
    """Planning has got this far in one of its stages."""

    stage: str
    done: int = 0
    total: int = 0


@dataclass(frozen=True, slots=True)
class Planned(_Timed):
    """The plan is complete."""

    plan: Plan
    author: Author = NOBODY
    """The author and their message, which can be masked only after planning finds the secrets."""


@dataclass(frozen=True, slots=True)
class ConfirmationRequested(_Timed):
    """The plan waits for the operator. Nothing is written until `Start` arrives. `Stop` leaves."""


@dataclass(frozen=True, slots=True)
class ApprovalRequested(_Timed):
    """A wave stays closed until `Approve` arrives. `Stop` leaves it deferred."""

    wave: str


@dataclass(frozen=True, slots=True)
class WaveOpened(_Timed):
    """The targets of a wave may start."""

    wave: str


@dataclass(frozen=True, slots=True)
class WaveSoaking(_Timed):
    """A wave's targets are being watched until its soak ends."""

    wave: str
    until: datetime


@dataclass(frozen=True, slots=True)
class WaveChecking(_Timed):
    """Any soak is over, and each of the wave's checks runs a last time."""

    wave: str


@dataclass(frozen=True, slots=True)
class CheckFinished(_Timed):
    """A check has run once."""

    wave: str
    check: str
    target: str
    """The check's `variant`, which tells apart checks of the same name."""
    reading: CheckReading


@dataclass(frozen=True, slots=True)
class WaveFinished(_Timed):
    """A wave is over."""

    wave: str


@dataclass(frozen=True, slots=True)
class TargetDeferred(_Timed):
    """The target's turn has come, but its cluster takes no changes now."""

    target: str
    why: Failure
    until: datetime | None


@dataclass(frozen=True, slots=True)
class TargetStarted(_Timed):
    """Work on a target has begun."""

    target: str
    action: Action


@dataclass(frozen=True, slots=True)
class TargetStepped(_Timed):
    """A target is about to take a step. This is sent beforehand, so the journal has the intent."""

    target: str
    step: Activity
    detail: str = ""


@dataclass(frozen=True, slots=True)
class TargetWaiting(_Timed):
    """What a target is waiting for has changed."""

    target: str
    holdup: Failure | None
    """None once nothing holds the target up."""
    objects: tuple[ObjectStatus, ...] = ()


@dataclass(frozen=True, slots=True)
class TargetOutput(_Timed):
    """Lines of output, events or logs have come for a target."""

    target: str
    source: Literal["helm", "events", "logs"]
    lines: tuple[str, ...]
    title: str = ""
    """For logs, the pod and container."""


@dataclass(frozen=True, slots=True)
class TargetFinished(_Timed):
    """A target has its outcome."""

    outcome: Outcome


@dataclass(frozen=True, slots=True)
class TargetSeen(_Timed):
    """Under `status --watch`: a target's version, its lock or its history has changed."""

    plan: TargetPlan
    holder: str | None
    """Describes the run that has locked the target, if one has."""
    history: tuple[PastChange, ...]


@dataclass(frozen=True, slots=True)
class PaceChanged(_Timed):
    """The run has been paused, resumed or told to stop."""

    pace: Literal["running", "paused", "stopping", "aborting"]
    why: str = ""


@dataclass(frozen=True, slots=True)
class Notice(_Timed):
    """A message that belongs to no target."""

    message: str
    level: Literal["info", "warning"] = "warning"


@dataclass(frozen=True, slots=True)
class RunFinished(_Timed):
    """A command has ended, with this exit code."""

    exit_code: ExitCode
    errors: tuple[Problem, ...] = ()
    retryable: bool = False
    """Whether the command keeps running to accept `Retry`, until `Stop` arrives."""


Event = (
    RunStarted
    | PlanProgress
    | Planned
    | ConfirmationRequested
    | ApprovalRequested
    | WaveOpened
    | WaveSoaking
    | WaveChecking
    | CheckFinished
    | WaveFinished
    | TargetDeferred
    | TargetStarted
    | TargetStepped
    | TargetWaiting
    | TargetOutput
    | TargetFinished
    | TargetSeen
    | PaceChanged
    | Notice
    | RunFinished
)


_TYPES = {kind.__name__: kind for kind in get_args(Event)}


@cache
def _adapter(name: str) -> "TypeAdapter[Any]":
    # Every command imports this module, and Pydantic is slow to import.
    from pydantic import ConfigDict, TypeAdapter
    from pydantic.alias_generators import to_camel

    # Pydantic takes a configuration for a dataclass only through a type around it.
    return TypeAdapter(_TYPES[name] | None, config=ConfigDict(alias_generator=to_camel))


def encode_event(event: Event) -> Json:
    """Return an event as JSON data."""
    name = type(event).__name__
    return {"event": name, **_adapter(name).dump_python(event, mode="json", by_alias=True)}


def decode_event(data: Json) -> Event | None:
    """Return the event in JSON data, or None for one that only a later version knows."""
    name = data.get("event")
    event: Event | None = _adapter(name).validate_python(data) if name in _TYPES else None
    return event
