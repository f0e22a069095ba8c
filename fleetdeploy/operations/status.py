"""`status`: what runs where, and how it is. It writes nothing."""

from collections.abc import Sequence

from fleetdeploy.fleet.fleet import all_waves
from fleetdeploy.model.events import Planned, TargetFinished
from fleetdeploy.model.options import StatusOptions
from fleetdeploy.model.outcome import ExitCode, Outcome, State
from fleetdeploy.model.plan import Plan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.operations.setup import Invocation, open_fleet
from fleetdeploy.plan import assessment, observe
from fleetdeploy.plan.orphans import with_orphans
from fleetdeploy.plan.status_reader import StatusReader, outcome_of, status_plan


async def status(invocation: Invocation, options: StatusOptions) -> ExitCode:
    """Look at every selected target once, and give each an outcome."""
    compare = options.reads_values
    async with open_fleet(invocation, options.selection, renders=compare) as fleet:
        reader = StatusReader(fleet, compare=compare, with_drift=options.drift)
        start = await observe.with_records(fleet.targets())
        assessments = await assessment.each_cluster(start, reader.read)
        waves = all_waves(fleet.inventory, fleet.selected)
        plan = status_plan(fleet, assessments, waves, compared=compare)
        fleet.emit(Planned(await with_orphans(fleet, plan, options.selection)))
    outcomes = [
        outcome_of(found, target, reader.drifts[target.id])
        for found, target in zip(assessments, plan.targets, strict=True)
    ]
    for outcome in outcomes:
        fleet.emit(TargetFinished(outcome))
    return _exit_code(plan, outcomes, report_changes=options.exit_code)


def _exit_code(plan: Plan, outcomes: Sequence[Outcome], *, report_changes: bool) -> ExitCode:
    outcomes = [outcome for outcome in outcomes if outcome.state is not State.HELD]
    reasons = {outcome.failure.reason for outcome in outcomes if outcome.failure}
    if not report_changes:
        return ExitCode.FAILED if reasons else ExitCode.OK
    # With --exit-code, a target that is not installed counts as a pending change.
    if reasons - {Reason.NOT_INSTALLED}:
        return ExitCode.FAILED
    # Only the outcomes have the drift of CRDs and namespaces.
    pending = plan.has_pending or any(outcome.drift for outcome in outcomes)
    return ExitCode.CHANGES_PENDING if pending else ExitCode.OK
