"""Cleans up after a failed attempt, by rolling it back, uninstalling it or leaving it."""

from dataclasses import replace

from fleetdeploy.history import entries
from fleetdeploy.model.desired import Remediated
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.events import Activity
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Disposition, Reason
from fleetdeploy.ownership import deletions
from fleetdeploy.ownership.volume_claims import ClaimReader
from fleetdeploy.plan import stack
from fleetdeploy.plan.decisions import operations
from fleetdeploy.plan.decisions.decide import decide
from fleetdeploy.plan.decisions.observed import Observed
from fleetdeploy.plan.decisions.remediation import NO_REVISION, may_be_in_use
from fleetdeploy.release import labels
from fleetdeploy.release.steps import Operation
from fleetdeploy.rollout.target import actions, pending, shared_owners, unfinished_hooks
from fleetdeploy.rollout.target.actions import Undo
from fleetdeploy.rollout.target.attempt import Attempt
from fleetdeploy.rollout.target.context import Context

OUTSIDE_WINDOW = "left in place, as its cluster takes no changes now"


async def remediate(context: Context, attempt: Attempt, failure: Failure) -> Outcome:
    """Undo a failed attempt if that is certain to be right, and return the target's outcome."""
    progress = context.progress
    if failure.cut_off:
        return progress.outcome(State.UNKNOWN, failure)
    try:
        with context.deadline.running():
            observed = await context.observe()
            await _blame(context, attempt, failure, observed)
            state, notes = await _undo(context, attempt, failure, observed)
    except FailureError as error:
        if error.failure.cut_off:
            both = replace(failure, hint=_hints(failure, error.failure))
            return progress.outcome(State.UNKNOWN, both, f"the cleanup was cut off: {error}")
        await context.note(entries.undo_ended, done=False)
        state, failure, notes = State.FAILED, _with_cleanup_failure(failure, error.failure), []
    return progress.outcome(state, failure, *notes)


async def _blame(context: Context, attempt: Attempt, failure: Failure, observed: Observed) -> None:
    """Record that the attempt's inputs have failed.

    This comes before any undo, so that the next run can finish an undo that is cut short.
    """
    inputs = attempt.assessment.deployment.inputs_digest
    earlier = {revision.uid for revision in attempt.remediated.before}
    made = [
        revision
        for revision in observed.history
        if labels.is_of_run(revision, attempt.remediated.run) and revision.uid not in earlier
        if labels.inputs_of(revision) == inputs
    ]
    already_recorded = failure.reason is Reason.FAILED_BEFORE
    if made and failure.disposition is not Disposition.UNKNOWN and not already_recorded:
        await context.note(entries.blamed, made[-1], inputs)


async def _undo(
    context: Context, attempt: Attempt, failure: Failure, observed: Observed
) -> tuple[State, list[str]]:
    if failure.disposition is Disposition.LEAVE:
        return State.FAILED, ["left in place, as it is not certain to be unhealthy"]
    run, tried = attempt.remediated.run, attempt.assessment
    decision = decide(attempt.remediated, observed)
    if decision.action is Action.UNINSTALL:
        # Only an uninstall is worth the extra reads, which may show that the release must stay.
        desired = await _with_reasons_to_stay(context, attempt.remediated, observed)
        decision = decide(desired, observed)
    if decision == NO_REVISION:
        await _withdraw_intent(context, attempt)
    elif decision.action is Action.NONE or failure.disposition is Disposition.UNKNOWN:
        await unfinished_hooks.note(context)
    if decision.action is Action.NONE:
        return State.FAILED, [decision.why]
    if failure.disposition is Disposition.UNKNOWN:
        return State.UNKNOWN, ["left in place, as nobody saw it fail"]

    observed = await pending.recover(context, observed)
    goal = decision.goal
    undo = Undo(
        (run,),
        automatic=True,
        also_claimed=tried.contents.shared,
        spares=tried.takes,
        dropped=attempt.dropped,
    )
    if goal:
        doing = f"rolling back to revision {goal.number}: {failure.message}"
        context.progress.step(Activity.UNDOING, doing)
        kept = await actions.rollback(context, observed, goal, undo)
    else:
        context.progress.step(Activity.UNDOING, f"removing the failed install: {failure.message}")
        kept = await actions.uninstall(context, observed, undo, keep_history=decision.keep_history)
    await actions.hand_back(context, tried)
    return State.ROLLED_BACK, [decision.why, *map(deletions.left_in_place, kept)]


async def _with_reasons_to_stay(
    context: Context, desired: Remediated, observed: Observed
) -> Remediated:
    """Add the reasons not to uninstall a failed first install: its data and its dependents."""
    users = (*observed.standing(observed.last), *observed.last.contents.hooks)
    since = operations.uninstall(observed, undo=True).older_until
    claims = await ClaimReader(context.cluster.kube).used_by(users, since)
    desired = replace(desired, data=claims.data)
    if not may_be_in_use(desired, observed, context.fleet.run):
        return desired
    return replace(
        desired, needed_by=await stack.installed_dependents(context.fleet, context.target)
    )


async def _withdraw_intent(context: Context, attempt: Attempt) -> None:
    """Undo the preparations for a revision that was never made: its shared claims and entry."""
    tried, before = attempt.assessment, attempt.assessment.observed
    serving = before.serving
    if before.current and tried.contents.shared:
        # Read the revision again, because sharing an object may have removed it from the manifest.
        number = before.current.revision.number
        serving = (await context.cluster.releases.read(context.release, number)).contents
    if before.current:
        restored = replace(before.current, contents=serving)
        await shared_owners.restore(context, restored, Operation("rollback"))
    await shared_owners.release(context, tried.contents.shared, serving)
    await context.note(entries.withdrawn)


def _with_cleanup_failure(first: Failure, second: Failure) -> Failure:
    return Failure(
        Reason.CLEANUP_FAILED,
        f"{first.message}; then the cleanup failed: {second.message}",
        _hints(first, second),
        first.object,
        (*first.evidence, *second.evidence),
    )


def _hints(first: Failure, second: Failure) -> str:
    cleanup = second.hint if second.hint != first.hint else None
    cleanup = cleanup or "See `helm history` and `fleetdeploy status`, and run again."
    return f"{first.hint or ''} For the cleanup: {cleanup}".lstrip()
