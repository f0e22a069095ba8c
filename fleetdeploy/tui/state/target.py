"""Keeps what the screens show of one target, beyond its state."""

from datetime import datetime, timedelta
from typing import NamedTuple

from fleetdeploy.health.waits import PROGRESS, USUAL_AT_FIRST
from fleetdeploy.model import events as ev
from fleetdeploy.model.outcome import foregone
from fleetdeploy.model.plan import Action, TargetPlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import PastChange
from fleetdeploy.model.text import duration
from fleetdeploy.report import wording
from fleetdeploy.report.run_state import TargetState
from fleetdeploy.tui.status import Status

MOST_MOMENTS = 60
MOST_LINES = 200
MOST_LOGS = 6
LONGEST_LINE = 2000

# A wait that is usual at first counts as stuck after this long.
_STUCK_AFTER = timedelta(seconds=30)


class Moment(NamedTuple):
    """One line of a target's timeline."""

    at: datetime
    status: Status
    what: str
    detail: str


class TargetView(TargetState):
    """A target's state, with what has been seen of it along the way."""

    def __init__(self, plan: TargetPlan, command: ev.CommandName) -> None:
        super().__init__(plan, command)
        ending = foregone(plan)
        self.status = Status.of(ending.state) if ending else Status.QUEUED
        self.cause = plan.blocked
        """Why it is blocked, deferred, held up or failed."""
        self.cause_since: datetime | None = None
        self.wave, self.wave_index = "", 0
        self.step: ev.Activity | None = None
        self.step_detail = ""
        self.opens: datetime | None = None
        """When the window that it waits for opens."""
        self.objects: tuple[ev.ObjectStatus, ...] = ()
        self.timeline: list[Moment] = []
        self.output: dict[str, tuple[str, ...]] = {}
        """The last lines of output, by source: `helm` or `events`."""
        self.logs: dict[str, tuple[str, ...]] = {}
        self.holder: str | None = None
        self.history: tuple[PastChange, ...] = ()
        """The target's past changes. This and `holder` are known only under `status --watch`."""
        self.version = 0
        """Grows with every event about this target."""
        self._search_text = ""
        self._search_text_version: int | None = None

    @property
    def label(self) -> str:
        """The word for its status, or for the step that it is taking."""
        if self.status is Status.STUCK and self.step is ev.Activity.UNDOING:
            return self.step
        if self.status is not Status.RUNNING or self.command == "status":
            return self.status.label(self.command)
        return self.step or ("checking" if self.action is Action.NONE else "starting")

    @property
    def reason(self) -> str:
        """The most telling line about the target, short enough for a table."""
        if self.plan.hold and self.status is Status.HELD:
            return self.plan.why
        cause, outcome = self.cause, self.outcome
        if cause:
            return cause.message if cause.reason in PROGRESS else f"{cause.reason}: {cause.what}"
        if outcome:
            revision = f"revision {outcome.revision}" if outcome.revision else ""
            # Only `status` shows a pending soak or checks. A run performs them, so its plan would
            # be out of date here.
            unproven = wording.yet_to_pass(self.plan) if self.command == "status" else ""
            drifted = "drifted" if outcome.drift else ""
            return "; ".join(filter(None, [revision, unproven, drifted, *outcome.notes]))
        if self.started or self.action is Action.NONE:
            return self.why_queued or (
                f"locked by {self.holder}" if self.holder else self.step_detail
            )
        why = f" ({wording.why(self.plan)})" if self.plan.why else ""
        return self.why_queued or f"to {self.action}{why}"

    @property
    def search_text(self) -> str:
        """The text that a filter searches."""
        # Skip the cache for a target that waits for others, because their events change its text.
        if self._search_text_version != self.version or self.plan.waits_for:
            where = self.plan.id, self.wave, self.plan.installed_version, self.holder
            what = self.action, self.status.label(), self.label, self.reason
            message = self.cause.message if self.cause else ""
            self._search_text = " ".join(filter(None, (*where, *what, message))).lower()
            self._search_text_version = self.version
        return self._search_text

    def time_taken(self, now: datetime) -> str:
        """Write how long the attempt has taken, or nothing if it has not started."""
        seconds = self.elapsed(now)
        return "" if seconds is None else duration(seconds)

    def status_in_flight(self, now: datetime) -> Status:
        """Tell whether a target that has started is running or stuck."""
        if self.cause is None or self.cause.reason in PROGRESS:
            return Status.RUNNING
        is_new = now - (self.cause_since or now) < _STUCK_AFTER
        return Status.RUNNING if is_new and self.cause.reason in USUAL_AT_FIRST else Status.STUCK

    def apply(self, event: ev.Event) -> None:
        super().apply(event)
        self.version += 1
        match event:
            case ev.TargetDeferred(_, why, until):
                self.status, self.cause, self.opens = Status.DEFERRED, why, until
                self._note(event.at, Status.DEFERRED, "deferred", why.message)
            case ev.TargetStarted():
                self._start(event)
            case ev.TargetStepped():
                self._take_step(event)
            case ev.TargetWaiting() if self.in_flight:
                self._wait(event)
            case ev.TargetOutput():
                self._add_output(event)
            case ev.TargetSeen():
                self.holder, self.history = event.holder, event.history
            case ev.TargetFinished():
                self._finish(event)
        if self.in_flight:
            self.status = self.status_in_flight(event.at)

    def _start(self, event: ev.TargetStarted) -> None:
        """Note the start of an attempt, and forget the last one's cause."""
        self.cause = self.opens = self.step = None
        self.step_detail, self.objects = "", ()
        if self.holder:
            self.timeline.clear()
            self._note(event.at, Status.RUNNING, "locked", f"by {self.holder}")
        else:
            what = "health check" if event.action is Action.NONE else event.action
            self._note(event.at, Status.RUNNING, "started", what)

    def _take_step(self, event: ev.TargetStepped) -> None:
        self.step, self.step_detail = event.step, event.detail
        # The next step ends a wait for the lock. An undo keeps the cause, as that explains it.
        waited_for_lock = self.cause and self.cause.reason is Reason.LOCKED
        if waited_for_lock and event.step is not ev.Activity.UNDOING:
            self.cause = None
        self._note(event.at, Status.RUNNING, event.step, event.detail)

    def _wait(self, event: ev.TargetWaiting) -> None:
        before, self.cause = self.cause, event.holdup
        self.objects = event.objects or self.objects
        if self.cause and (before is None or before.reason != self.cause.reason):
            self.cause_since = event.at
            status = self.status_in_flight(event.at)
            self._note(event.at, status, self.cause.reason, self.cause.message)

    def _add_output(self, event: ev.TargetOutput) -> None:
        """Keep the last lines of its logs, its events or the steps that write it."""
        lines = tuple(line[:LONGEST_LINE] for line in event.lines[-MOST_LINES:])
        if event.source == "logs":
            self.logs.pop(event.title, None)
            self.logs[event.title] = lines
            if len(self.logs) > MOST_LOGS:
                del self.logs[next(iter(self.logs))]
        else:
            self.output[event.source] = (self.output.get(event.source, ()) + lines)[-MOST_LINES:]

    def _finish(self, event: ev.TargetFinished) -> None:
        # Under `status --watch`, a target's first reading is not something that happened to it.
        is_first_reading = self.command == "status" and self.status is Status.QUEUED
        self.status, self.cause = Status.of(event.outcome.state), event.outcome.failure
        if not is_first_reading:
            self._note(event.at, self.status, self.label, self.reason)

    def _note(self, at: datetime, status: Status, what: str, detail: str) -> None:
        self.timeline.append(Moment(at, status, what, detail))
        del self.timeline[:-MOST_MOMENTS]
