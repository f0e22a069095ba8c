"""Tracks what one target is doing, and how much of its timeout it has left."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from fleetdeploy.health.waiter import Waiter
from fleetdeploy.health.waits import PROGRESS
from fleetdeploy.kube.errors import Unreachable
from fleetdeploy.kube.http.contact import Contact, Countdown
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.events import Activity, Event, TargetStepped, TargetWaiting
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.text import duration
from fleetdeploy.plan.assessment import Assessment, Drift


class Progress:
    """What has happened to one target so far, from which its events and its outcome are made.

    It outlasts a retry, so that an outcome always names the last revision that was seen.
    """

    def __init__(self, planned: Assessment, emit: Callable[[Event], None]) -> None:
        self.action = planned.overall_action
        self.history = planned.observed.history
        """The release's revisions, as last read."""
        self.doing = Activity.LOCKING
        self.notes: list[str] = []
        """What was done along the way."""
        self.health_notes = planned.observed.health.notes if planned.observed.health else ()
        """Remarks from the latest health check, which did not fail the target."""
        self.drift: Sequence[Drift] = planned.drift
        """The drift that has been found, and not repaired."""
        self._target = planned.id
        self._emit = emit

    def step(self, step: Activity, detail: str = "") -> None:
        """Note and announce what is being done to the target now."""
        self.doing = step
        self._emit(TargetStepped(self._target, step, detail))

    def waiting(self, waiting_for: Failure | None) -> None:
        """Announce what the target waits for, or with None that the wait is over."""
        self._emit(TargetWaiting(self._target, waiting_for))

    def outcome(self, state: State, failure: Failure | None = None, *notes: str) -> Outcome:
        """Return the target's outcome, with its notes and the last revision that was seen."""
        if failure and failure.cut_off and state is State.FAILED:
            state = State.UNKNOWN
        revision = self.history[-1].number if self.history else None
        notes = (*notes, *self.notes, *self.health_notes)
        drift = tuple(found.line for found in self.drift)
        return Outcome(self._target, self.action, state, revision, failure, notes, drift)


class Deadline:
    """A target's timeout, which counts only time in contact with the cluster."""

    def __init__(
        self, timeout: float, contact: Contact, waiter: Waiter, progress: Progress
    ) -> None:
        self._timeout = timeout
        self._contact = contact
        self._waiter = waiter
        self._progress = progress
        self._countdown = Countdown(contact, math.inf)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Give the body the whole timeout. Raises FailureError when it runs out."""
        self._waiter.waiting_for = None
        outer = self._countdown
        self._countdown = countdown = Countdown(self._contact, self._timeout)
        try:
            with countdown.running():
                yield
        finally:
            self._countdown = outer
        if countdown.expired:
            raise self._timed_out()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the countdown during the body, as for a wait on someone else's lock."""
        left = self._countdown.stop()
        try:
            yield
        finally:
            self._countdown.resume(left)

    def _timed_out(self) -> FailureError:
        if self._contact.lost:
            return self._contact.unreachable()
        if not self._waiter.in_contact:
            return Unreachable("contact with the cluster was lost while waiting")
        timed_out = f"timed out after {duration(self._timeout)}"
        hint = "If it only needs longer, raise `rollout.timeout`."
        if (waiting_for := self._waiter.waiting_for) is None:
            if self._progress.doing is Activity.WAITING:
                # The release was never seen to be unhealthy, so this timeout must not cause an
                # undo.
                hint = "Check the link to the cluster, or raise `rollout.timeout`."
                return Unreachable(f"{timed_out}, before the release's health could be read", hint)
            message = f"{timed_out} while {self._progress.doing}"
            return FailureError(Failure(Reason.TIMEOUT, message, hint))
        if waiting_for.reason in PROGRESS:
            waiting_for = replace(waiting_for, reason=Reason.TIMEOUT, hint=hint)
        return FailureError(replace(waiting_for, message=f"{waiting_for.message} ({timed_out})"))
