"""Makes the outcomes of targets that a rollout did not finish, and the run's exit code."""

import shlex
from collections.abc import Iterable, Sequence, Set

from fleetdeploy.model.errors import Failure
from fleetdeploy.model.outcome import ExitCode, Outcome, State, untouched
from fleetdeploy.model.plan import Action, TargetPlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.rollout.pacing import Evidence, NotStarted

_RUN_AGAIN = "Run again to carry on from here."
_UNCHECKED = "needs no change, but its health was not checked"
_FATES = {State.BLOCKED: "is blocked", State.SKIPPED: "was skipped"}

STOPPED = NotStarted(
    Failure(Reason.NOT_STARTED, "the run was stopped before this target started", _RUN_AGAIN),
    State.SKIPPED,
)


def check_not_passed(target: TargetPlan, failure: Failure) -> Failure:
    """Say that a check of this target's wave halts the rollout."""
    if failure.reason is Reason.CHECK_UNKNOWN:
        return Failure(failure.reason, f"a check of wave {target.wave} has no result", failure.hint)
    earlier = " in an earlier run" if failure.reason is Reason.FAILED_BEFORE else ""
    message = f"a check of wave {target.wave} failed{earlier}"
    return Failure(Reason.CHECK_FAILED, message, failure.hint)


def nothing_to_check(wave: str) -> NotStarted:
    """Say that later waves are skipped, as this one has no healthy target to check."""
    message = f"wave {wave} has no healthy target for its checks to judge"
    hint = "Bring one of its targets back, or select the later waves alone."
    return NotStarted(Failure(Reason.CHECK_UNKNOWN, message, hint), State.SKIPPED)


def unproven(
    evidence: Sequence[Evidence], changing: Set[str | None], requires: str | None
) -> NotStarted | None:
    """Return why a wave cannot start if an earlier wave has had no success, or else None.

    Each earlier wave needs a target that is healthy, and has passed its soak and checks. In a
    stack, it needs such a target for each of its releases whose key is in `changing`, which holds
    the keys that the new wave would change. `requires` names the wave that the new wave requires,
    if any.
    """
    if not changing:
        return None
    proven = {(found.wave, found.key) for found in evidence if found.proven}
    waves_with_proof = {wave for wave, _ in proven}
    for wave, key, _ in evidence:
        if wave not in waves_with_proof:
            message = f"no target of wave {wave} has succeeded"
        elif key in changing and (wave, key) not in proven:
            message = f"the release {key} has succeeded nowhere in wave {wave}"
        else:
            continue
        if wave == requires:
            hint = "Run that wave until it succeeds, and then this one."
            return NotStarted(Failure(Reason.REQUIREMENT_UNMET, message, hint), State.BLOCKED)
        hint = "Bring one of that wave's targets back, or select the later waves alone."
        return NotStarted(Failure(Reason.WAVE_UNPROVEN, message, hint), State.SKIPPED)
    return None


def awaiting_approval(wave: str) -> NotStarted:
    """Say that a wave's targets are deferred until it is approved."""
    hint = f"Run again with --approve {shlex.quote(wave)}."
    why = Failure(Reason.AWAITING_APPROVAL, f"wave {wave} needs approval", hint)
    return NotStarted(why, State.DEFERRED)


def behind(wave: str, cause: Failure) -> NotStarted:
    """Say that targets are deferred because an earlier wave is."""
    why = Failure(Reason.EARLIER_WAVE, f"waits for wave {wave}: {cause.message}", cause.hint)
    return NotStarted(why, State.DEFERRED)


def after(target: TargetPlan, earlier: Iterable[Outcome]) -> NotStarted | None:
    """Return why a target cannot start, given the outcomes of its dependencies, or else None.

    The target is deferred if its unsuccessful dependencies are all deferred, and otherwise skipped.
    """
    deferred = None
    for outcome in earlier:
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
