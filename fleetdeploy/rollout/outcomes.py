"""Makes the outcomes of targets that a rollout did not finish, and the run's exit code."""

from collections.abc import Iterable

from fleetdeploy.model.errors import Failure
from fleetdeploy.model.outcome import ExitCode, Outcome, State, untouched
from fleetdeploy.model.plan import Action, TargetPlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.rollout.pacing import NotStarted

_RUN_AGAIN = "Run again to carry on from here."
_UNCHECKED = "needs no change, but its health was not checked"
_FATES = {State.BLOCKED: "is blocked", State.SKIPPED: "was skipped"}

STOPPED = NotStarted(
    Failure(Reason.NOT_STARTED, "the run was stopped before this target started", _RUN_AGAIN),
    State.SKIPPED,
)


def held_back(target: TargetPlan, dependencies: Iterable[Outcome]) -> NotStarted | None:
    """Return why a target cannot start, given the outcomes of its dependencies, or else None.

    The target is deferred if its unsuccessful dependencies are all deferred, and otherwise skipped.
    """
    deferred = None
    for outcome in dependencies:
        if outcome.state is State.DEFERRED and outcome.failure:
            deferred = deferred or NotStarted(outcome.failure, State.DEFERRED)
        elif not outcome.state.succeeded:
            return _skipped_for(outcome, target)
    return deferred


def _skipped_for(cause: Outcome, target: TargetPlan) -> NotStarted:
    fate = _FATES.get(cause.state, "failed")
    message = f"it waits for {target.name_of(cause.target)}, which {fate}"
    skipped = cause.failure if cause.state is State.SKIPPED else None
    hint = skipped.hint if skipped else "Fix that, and run again."
    return NotStarted(Failure(Reason.DEPENDENCY_FAILED, message, hint), State.SKIPPED)


def unstarted(target: TargetPlan, not_started: NotStarted) -> Outcome:
    """Return the outcome of a target that never started."""
    notes = [_UNCHECKED] if target.action is Action.NONE else []
    return untouched(target, not_started.state or State.SKIPPED, not_started.why, *notes)


def interrupted(target: TargetPlan, soak_failed: Failure | None) -> Outcome:
    """Return the outcome of a target that an abort has caught in flight, or before its cleanup."""
    message = "the run was aborted while this target was in flight"
    if soak_failed:
        message = f"the run was aborted before the cleanup after: {soak_failed.message}"
    failure = Failure(Reason.INTERRUPTED, message, _RUN_AGAIN)
    return Outcome(target.id, target.action, State.FAILED, failure=failure)


def exit_code(outcomes: Iterable[Outcome]) -> ExitCode:
    """Return 0 if all succeeded or are held, 5 if the rest are deferred, and else a failure."""
    unsuccessful = {outcome.state for outcome in outcomes if not outcome.state.succeeded}
    unsuccessful.discard(State.HELD)
    if not unsuccessful:
        return ExitCode.OK
    return ExitCode.DEFERRED if unsuccessful == {State.DEFERRED} else ExitCode.FAILED
