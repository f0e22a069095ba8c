"""`plan` and `run`. Both make the same plan, and `run` carries it out."""

from collections.abc import Sequence
from functools import partial

from fleetdeploy.fleet.fleet import Fleet, all_waves, known_targets
from fleetdeploy.inventory import waves
from fleetdeploy.model import digests
from fleetdeploy.model.desired import Deployed
from fleetdeploy.model.errors import InputError
from fleetdeploy.model.events import Planned
from fleetdeploy.model.options import PlanOptions, RunOptions
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.model.plan import WavePlan
from fleetdeploy.operations.setup import Invocation, open_fleet
from fleetdeploy.plan import fleet_plan, orphans, required_waves
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.saved import format, saving, staleness
from fleetdeploy.rollout.holds import remember_holds
from fleetdeploy.rollout.shard_link import ShardLink
from fleetdeploy.rollout.target.attempt import Placement
from fleetdeploy.rollout.target.last_look import look_again
from fleetdeploy.rollout.target.soak import SoakingReconciler
from fleetdeploy.rollout.target.target_run import TargetRun


async def plan(invocation: Invocation, options: PlanOptions) -> ExitCode:
    """Plan the selected targets, show the plan, and save it if asked to."""
    async with open_fleet(invocation, options.selection) as fleet:
        every_wave = all_waves(fleet.inventory, fleet.selected)
        shown, assessments = await fleet_plan.make(
            fleet, options, every_wave, invocation.audience.diffs
        )
        shown = await orphans.with_orphans(fleet, shown, options.selection)
        shown = await orphans.with_renames(fleet, shown)
        fleet.emit(Planned(shown))
        if options.out:
            await saving.save(fleet, assessments, every_wave, format.flags_of(options), options.out)
    if shown.has_blocked:
        return ExitCode.BLOCKED
    pending = shown.has_pending or shown.orphans
    return ExitCode.CHANGES_PENDING if options.exit_code and pending else ExitCode.OK


async def run(invocation: Invocation, options: RunOptions) -> ExitCode:
    """Plan the selected targets, and roll the plan out."""
    async with open_fleet(invocation, options.selection, saved=options.saved) as fleet:
        every_wave = all_waves(fleet.inventory, fleet.selected)
        configured = fleet.inventory.rollout.waves
        if problems := waves.approval_problems(options.rollout.approved, configured, every_wave):
            raise InputError(*problems)
        shown, assessments = await fleet_plan.make(
            fleet, options, every_wave, invocation.audience.diffs
        )
        if options.saved:
            shown = await staleness.checked(fleet, options.saved, shown, assessments, every_wave)
        shown = await orphans.with_renames(fleet, shown)
        if not shown.is_stale:
            await remember_holds(fleet, assessments)
        inputs = _fleet_inputs(fleet, options, assessments)
        placements = {
            target: Placement(position, wave, inputs)
            for position, wave in enumerate(every_wave)
            for target in wave.targets
        }
        place_count = len(waves.places(fleet.selected))
        budget = waves.failure_budget(fleet.inventory.rollout.max_failures, place_count)
        gates = required_waves.gates(fleet, every_wave, assessments)
        drivers = {
            a.id: SoakingReconciler(TargetRun(fleet, options, a, placements[a.id], gates.get(a.id)))
            for a in assessments
        }
        return await invocation.launcher.roll_out(
            fleet,
            shown,
            drivers,
            partial(look_again, fleet, drivers),
            options.rollout,
            max_failures=budget,
            shard_link=_shard_link(fleet, options, every_wave, inputs),
        )


def _fleet_inputs(fleet: Fleet, options: RunOptions, assessments: Sequence[Assessment]) -> str:
    """Return one digest of the inputs of all selected targets, including other shards' targets."""
    planned = {a.id: a.desired for a in assessments if isinstance(a.desired, Deployed)}
    known = known_targets(fleet.selected)
    desired = {t.id: planned.get(t.id) or fleet.desired(t, options.consent) for t in known}
    return digests.digest({target: wanted.inputs_digest for target, wanted in desired.items()})


def _shard_link(
    fleet: Fleet, options: RunOptions, every_wave: Sequence[WavePlan], inputs: str
) -> ShardLink | None:
    if (shard := options.selection.shard) is None:
        return None
    cluster_of = {target.id: target.cluster for target in fleet.selected}
    return ShardLink(
        shard,
        kubes=fleet.kubes,
        state_namespace=fleet.inventory.state_namespace,
        name=fleet.name,
        run=fleet.run,
        inputs=inputs,
        waves=waves.restrict(every_wave, cluster_of),
        cluster_of=cluster_of,
        timeout=fleet.inventory.rollout.shard_timeout,
        emit=fleet.emit,
    )
