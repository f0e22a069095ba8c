"""The start of a change: clears what an interrupted run left, and records the intent."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from fleetdeploy.engine.plan.assessment import Assessment
from fleetdeploy.engine.reconcile import pending, pruning
from fleetdeploy.engine.reconcile.context import Context
from fleetdeploy.engine.reconcile.uninstall import uninstall
from fleetdeploy.model.events import Step
from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.model.plan import Action
from fleetdeploy.model.record import Change, Record
from fleetdeploy.rules.release import records
from fleetdeploy.rules.release.release_state import ReleaseState, state_of


@dataclass(frozen=True, slots=True)
class Attempt:
    """How things stood just before this run applied the target."""

    assessment: Assessment
    earlier_changes: tuple[Change, ...]
    new_data: Collection[ObjectRef]


async def recover(context: Context, assessment: Assessment) -> Assessment:
    """The decision has allowed for this, and stands."""
    observed = await pending.recover(context, assessment.observed)
    if state_of(observed.history) is ReleaseState.HALF_REMOVED:
        context.progress.step(Step.RECOVERING, "finishing an uninstall")
        await uninstall(context, observed, lambda _: False, assessment.contents.shared, hooks=False)
        observed = replace(observed, history=(), stored={})
    return replace(assessment, observed=observed)


async def begin(context: Context, assessment: Assessment, wave: int) -> Attempt:
    """Records the intent, and whether there is a healthy revision to come back to."""
    cluster, target, observed = context.cluster, context.target, assessment.observed
    before = cluster.records.of(context.release)
    current = None if assessment.action is Action.INSTALL else observed.current
    serving = current.revision if current else None
    healthy = False
    if serving and serving.status == "deployed" and serving.uid not in before.healthy:
        verdicts = await cluster.health.check({target.id: target.subject(observed.held)})
        healthy = verdicts[target.id].holdup is None
    change = Change(
        context.fleet.run,
        cluster.kube.now(),
        assessment.action,
        wave,
        before=serving.number if serving else None,
        after=observed.next_revision,
    )
    secret_keys = context.fleet.secret_keys(assessment.deployment.values)

    def intend(record: Record) -> Record:
        record = records.seen_healthy(record, serving) if serving and healthy else record
        return records.intending(record, change, secret_keys)

    attempt = Attempt(assessment, before.changes, await pruning.new_data(assessment))
    await context.record(intend)
    return attempt
