"""Confirms the health of a target whose release `run` leaves as it is.

That includes any tests that its revision has yet to pass.
"""

from datetime import timedelta
from functools import partial

from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.plan import edits
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.decisions import standing
from fleetdeploy.release import labels
from fleetdeploy.rollout.target import chart_tests, drift_repair, shared_owners, updates, wait
from fleetdeploy.rollout.target.attempt import as_deployed_by, begin_in_place, resume
from fleetdeploy.rollout.target.context import Context
from fleetdeploy.rollout.target.remediation import OUTSIDE_WINDOW, remediate
from fleetdeploy.rollout.target.target_run import TargetRun

# How long the plan's health check of an unchanged target stays valid.
_FRESH = timedelta(seconds=15)
# A large fleet gets extra time: it takes longer to plan, and checking each target again would take
# far longer still.
_FRESH_PER_TARGET = timedelta(milliseconds=10)


def needs_nothing(run: TargetRun) -> bool:
    """Tell whether the plan's health check is enough, so that no lock or request is needed."""
    planned, observed = run.planned, run.planned.observed
    fresh = _FRESH + _FRESH_PER_TARGET * len(run.fleet.selected)
    return (
        planned.overall_action is Action.NONE
        and observed.health is not None
        and observed.health.waiting_for is None
        and planned.cluster.kube.now() - observed.at < fresh
        and not planned.stale_claimants
        and _is_labelled(planned)
        and observed.verdicts.covers(observed.health.idle_images)
        and not _record_is_outdated(run)
    )


def _record_is_outdated(run: TargetRun) -> bool:
    """Tell whether the record says something that no longer holds, and would do harm."""
    observed = run.planned.observed
    # The change still awaits a soak or checks that the inventory no longer has. Unless the record
    # is updated, any later failure would undo that change, however old it is.
    if standing.unfinished_change("soak", observed) and not run.required:
        return True
    has_default_name = not run.fleet.inventory.name
    return observed.record.by_default_name != has_default_name


async def keep(run: TargetRun, context: Context, assessment: Assessment) -> Outcome:
    """Update the namespace, CRDs and drifted fields of an unchanged release, and check it."""
    updated = repaired = False
    repairs = bool(run.planned.repairs and assessment.repairs)
    with context.deadline.running():
        # Write only where the plan announced a write, as only then was it approved.
        announced = run.planned.updates or run.planned.action is not Action.NONE
        if assessment.updates and announced:
            await begin_in_place(context, assessment, run.placement, Action.UPDATE)
            updated = await updates.apply(context, assessment)
        if repairs:
            await begin_in_place(context, assessment, run.placement, Action.REPAIR)
            repaired = await drift_repair.apply(context, assessment, assessment.observed.last)
    if repaired:
        run.progress.action = Action.REPAIR
    elif updated:
        run.progress.action = Action.UPDATE
    else:
        run.progress.action = Action.TEST if assessment.decision.tests else Action.NONE
    outcome = await _confirm(run, context, assessment, repaired=repaired)
    if outcome.state is not State.UNCHANGED:
        return outcome
    if repairs:
        await drift_repair.verify(context, assessment, assessment.observed.last)
    return run.progress.outcome(State.DEPLOYED if updated or repaired else State.UNCHANGED)


async def _confirm(
    run: TargetRun, context: Context, assessment: Assessment, *, repaired: bool
) -> Outcome:
    """Check an unchanged target's health, and run any tests that are due.

    A failure causes an undo only if the plan said that it resumes an earlier run's attempt.
    """
    observed, resumes = assessment.observed, assessment.decision.resumes
    run.serving = observed.current
    edited = None
    with context.deadline.running():
        await _update_bookkeeping(run, context, assessment)
    try:
        with context.deadline.running():
            await wait.until_healthy(
                context, observed.serving, applied=repaired, resumed=bool(resumes)
            )
            # Health that is not yet on record counts only if nobody has edited the objects by hand.
            is_on_record = observed.verdicts.covers(context.waiter.idle_images)
            if resumes or assessment.decision.tests or not is_on_record:
                edited = await edits.since_the_revision(run.fleet, context.target, observed.last)
        # A manual edit fails the target only if the revision still has something to pass. Otherwise
        # the edit is only drift, and the revision is not recorded as healthy.
        if edited and (resumes or run.required or assessment.decision.tests):
            raise FailureError(edited)
        if assessment.decision.tests:
            await chart_tests.run(context, observed.last)
    except FailureError as error:
        if error.failure.reason is Reason.FORBIDDEN:
            return run.progress.outcome(State.UNKNOWN, error.failure)
        if not (resumes and run.planned.decision.resumes):
            raise
        if not run.in_window:
            return run.progress.outcome(State.FAILED, error.failure, OUTSIDE_WINDOW)
        return await remediate(context, resume(assessment, resumes), error.failure)
    if not edited:
        await run.record_health(context, observed.last.revision)
    return run.progress.outcome(State.UNCHANGED)


async def _update_bookkeeping(run: TargetRun, context: Context, assessment: Assessment) -> None:
    """Label a revision that plain Helm has made, and drop stale claims on shared objects."""
    fleet, desired, observed = run.fleet, assessment.deployment, assessment.observed
    if not _is_labelled(assessment):
        last = observed.history[-1]
        await context.cluster.releases.label(
            context.release, last, fleet.stamp(desired, last.number)
        )
    if not _is_labelled(assessment) or _record_is_outdated(run):
        await context.record(partial(as_deployed_by, fleet, assessment))
    wave, stale = run.placement.wave, assessment.stale_claimants
    approved = not wave.approve or wave.name in run.options.rollout.approved
    if stale and approved and run.in_window:
        await shared_owners.claim(
            context, observed.serving, *assessment.chart, overrule=False, stale=stale
        )


def _is_labelled(assessment: Assessment) -> bool:
    last, inventory = assessment.observed.history[-1], assessment.deployment.inventory
    return labels.is_of_inventory(last, inventory) and labels.inputs_of(last) is not None
