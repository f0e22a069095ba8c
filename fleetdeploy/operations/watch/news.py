"""Turns readings of targets into the events of a rollout, and leaves out what is not new."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from fleetdeploy.history.past import lines
from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Action, TargetPlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import History
from fleetdeploy.operations.watch.signs import Lock
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.status_reader import outcome_of

_RECENT = timedelta(hours=1)
"""How long a healthy target shows that a change to it failed and was undone."""


class News:
    """Emits events about one target, and remembers them so that none is repeated."""

    def __init__(self, emit: Callable[[ev.Event], None]) -> None:
        self._emit = emit
        self._last_description: object = None
        self._last_state: Outcome | Failure | None = None
        self._lock: Lock | None = None
        self._initial: History | None = None
        """The newest revision when the target was first read. Empty if it was locked then."""

    def of_locked(
        self, found: Assessment, target: TargetPlan, lock: Lock, wait: Failure | None
    ) -> None:
        """Emit the events for a target that a run has locked."""
        self._describe(found, target, lock.holder)
        self._initial = self._initial or ()
        if self._lock != lock:
            self._lock, self._last_state = lock, None
            self._emit(ev.TargetStarted(target.id, Action.NONE, at=lock.since))
        if self._last_state != wait:
            self._last_state = wait
            self._emit(ev.TargetWaiting(target.id, wait))

    def of_unlocked(self, found: Assessment, target: TargetPlan) -> None:
        """Emit the events for a target that no run has locked."""
        self._describe(found, target, holder=None)
        self._lock = None
        newest = found.observed.history[-1:]
        if self._initial is None and not found.blocked:
            self._initial = newest
        changed = self._initial != newest
        outcome = _as_watched(outcome_of(found, target), found, changed=changed)
        if self._last_state != outcome:
            self._last_state = outcome
            self._emit(ev.TargetFinished(outcome))

    def _describe(self, found: Assessment, target: TargetPlan, holder: str | None) -> None:
        seen = target, holder, lines(found.observed.record)
        if self._last_description != seen:
            self._last_description = seen
            self._emit(ev.TargetSeen(*seen))


def _as_watched(outcome: Outcome, found: Assessment, *, changed: bool) -> Outcome:
    """Translate a target's status into the state that a rollout would show.

    `changed` says whether the target has changed since the watch began.
    """
    last, failed = outcome.last_run, outcome.last_failure
    absent = outcome.failure is not None and outcome.failure.reason is Reason.NOT_INSTALLED
    if outcome.failure and not absent:
        return replace(outcome, state=State.UNKNOWN if found.blocked else State.FAILED)
    if outcome.state is State.HELD:
        return replace(outcome, failure=None)
    if last and last.undone and failed and failed.run == last.run:
        if found.observed.at - failed.at < _RECENT:
            # A later release of fleetdeploy may have recorded a reason that this one lacks.
            reason = next((known for known in Reason if known == failed.reason), Reason.NOT_READY)
            note = f"run {last.run} failed here, and was undone"
            failure = Failure(reason, failed.message)
            return replace(outcome, state=State.ROLLED_BACK, failure=failure, notes=(note,))
    elif changed and not absent:
        return replace(outcome, state=State.DEPLOYED)
    return replace(outcome, state=State.SKIPPED, failure=None) if absent else outcome
