"""The statuses that a target can have on screen, each with its sign, style and meaning."""

from collections import Counter
from enum import IntEnum
from typing import Self

from rich.segment import Segment
from rich.style import Style

from fleetdeploy.model.events import CommandName
from fleetdeploy.model.outcome import State
from fleetdeploy.report.wording import state_name
from fleetdeploy.tui.lines import span
from fleetdeploy.tui.look import BAD, BOLD, BUSY, DIM, GOOD, WAITING, WARN


class Status(IntEnum):
    """A target's status on screen. Lower values need attention sooner."""

    sign: str
    style: Style
    meaning: str

    FAILED = "✗", BAD + BOLD, "Did not become healthy"
    UNKNOWN = "?", BAD + BOLD, "Contact was lost"
    ROLLED_BACK = "↺", BAD + BOLD, "Failed, and was undone"
    STUCK = "▲", WARN + BOLD, "In flight, and something is wrong"
    BLOCKED = "⊘", BAD, "The plan refuses it"
    RUNNING = "●", BUSY, "In flight"
    DEFERRED = "◔", WAITING, "Waits for a window or an approval"
    QUEUED = "·", DIM, "Its turn has not come"
    SKIPPED = "-", DIM, "Never started"
    HELD = "■", WAITING, "The inventory keeps it from any change"
    DEPLOYED = "✓", GOOD, "Changed, and healthy"
    REMOVED = "✓", GOOD, "Uninstalled"
    UNCHANGED = "=", GOOD, "Needed no change, and is healthy"

    def __new__(cls, sign: str, style: Style, meaning: str) -> Self:
        """Number the statuses in the order in which they are listed."""
        status = int.__new__(cls, len(cls.__members__))
        status._value_ = int(status)
        status.sign, status.style, status.meaning = sign, style, meaning
        return status

    @classmethod
    def of(cls, state: State) -> "Status":
        """Return the status of a target that has ended in this state."""
        return cls.__members__.get(state.name, cls.QUEUED)

    @property
    def fault(self) -> bool:
        """Whether something is wrong, even if the target has not failed yet."""
        return self <= Status.BLOCKED

    @property
    def failed(self) -> bool:
        """Whether the target has failed, even if it was rolled back."""
        return self in _FAILED

    def label(self, command: CommandName = "run") -> str:
        """Return the word for this status on the screens of a command."""
        if command == "status" and self in WATCHED:
            return WATCHED[self][0]
        if self is Status.DEPLOYED:
            return state_name(State.DEPLOYED, command)
        return self.name.lower().replace("_", "-")

    def with_sign(self, text: object = "") -> Segment:
        """Put the sign before a text, with both in the status's style."""
        return span(f"{self.sign} {text}", self.style)


_FAILED = {Status.of(state) for state in State if state.failed}
_SUCCEEDED = {Status.of(state) for state in State if state.succeeded}

WATCHED = {
    Status.FAILED: ("unhealthy", "Is not healthy, and no run has locked it"),
    Status.UNKNOWN: ("unknown", "Could not be read"),
    Status.ROLLED_BACK: ("rolled-back", "A change failed in the last hour, and was undone"),
    Status.STUCK: ("stuck", "Locked by a run, and something is wrong"),
    Status.RUNNING: ("changing", "Locked by a run"),
    Status.QUEUED: ("not read", "Its cluster is still being read"),
    Status.SKIPPED: ("absent", "Not installed"),
    Status.HELD: ("held", Status.HELD.meaning),
    Status.DEPLOYED: ("deployed", "Changed while you watched, and healthy"),
    Status.UNCHANGED: ("healthy", "Healthy"),
}
"""The statuses under `status --watch`, with the labels and the meanings that they have there."""


class Tally(Counter[Status]):
    """The number of targets that have each status."""

    @property
    def failed(self) -> int:
        """How many have failed."""
        return sum(self[status] for status in _FAILED)

    @property
    def succeeded(self) -> int:
        """How many have ended well."""
        return sum(self[status] for status in _SUCCEEDED)

    @property
    def done(self) -> int:
        """How many have ended, well or badly."""
        return self.succeeded + self.failed + self[Status.BLOCKED]
