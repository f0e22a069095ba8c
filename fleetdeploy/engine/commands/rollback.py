"""`rollback`: undoes one run, from the records in the clusters alone."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from fleetdeploy.concurrency.tasks import for_each
from fleetdeploy.engine.cluster.context import ClusterContext
from fleetdeploy.engine.fleet import Fleet
from fleetdeploy.engine.invocation import Invocation
from fleetdeploy.engine.plan import observe, removal_checks, steps, unlisted
from fleetdeploy.engine.plan.assessment import Assessment
from fleetdeploy.engine.plan.presentation import as_plan
from fleetdeploy.engine.reconcile.last_look import look_again
from fleetdeploy.engine.reconcile.reverter import Reverter
from fleetdeploy.engine.setup import open_fleet
from fleetdeploy.model.errors import FailureError, InputError, Problem
from fleetdeploy.model.options import RollbackOptions
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.model.plan import WavePlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import Change
from fleetdeploy.rules.decisions.desired import Reverted
from fleetdeploy.rules.text import listed


async def rollback(invocation: Invocation, options: RollbackOptions) -> ExitCode:
    selection, consent = options.selection, options.consent
    whole = not selection.narrows
    async with open_fleet(invocation, selection, every_cluster=whole, renders=False) as fleet:
        found = await observe.with_records(fleet.targets())
        if whole:
            found += await _unlisted(fleet, found)
        recorded = {each.id: each.cluster.records.of(each.release).changes for each in found}
        run = _chosen_run(options.run, recorded, any(each.blocked for each in found))
        changes = {target: c for target, each in recorded.items() for c in each if c.run == run}

        async def decide(assessment: Assessment) -> Assessment:
            return assessment.desiring(Reverted(fleet.name, changes[assessment.id], consent))

        # A cluster that does not answer may have had its share of the run.
        found = [each for each in found if each.id in changes or each.blocked]
        found = await steps.each(await steps.together(found, observe.releases), decide)
        check = partial(removal_checks.check, fleet, consent)
        found = await steps.each(found, check, where=removal_checks.is_removal)
        drivers = {each.id: Reverter(fleet, consent, each) for each in found}
        return await invocation.launcher.roll_out(
            fleet,
            as_plan(fleet, found, _reversed_waves(found, changes), diffs=invocation.audience.diffs),
            drivers,
            partial(look_again, fleet, drivers),
            replace(options.rollout, ignore_windows=True),
            # What has changed since is left alone, and the rest goes on.
            tolerated=frozenset({Reason.CHANGED_SINCE}),
        )


async def _unlisted(fleet: Fleet, listed_ones: Sequence[Assessment]) -> list[Assessment]:
    """The run may have added targets that have been taken out of the inventory again."""

    async def load(cluster: ClusterContext) -> None:
        with suppress(FailureError):
            if not cluster.info.failure:
                await cluster.records.load(())

    await for_each({*fleet.clusters.values()} - {each.cluster for each in listed_ones}, load)
    releases = [
        (cluster, release)
        for cluster in fleet.clusters.values()
        for release in cluster.records.known.keys() - fleet.listed_at(cluster)
    ]
    targets = unlisted.targets_for(fleet, releases, [each.id for each in listed_ones])
    return [Assessment.of(target) for target in targets]


def _chosen_run(asked: str | None, recorded: Mapping[str, Sequence[Change]], blind: bool) -> str:
    changes = sorted((c for each in recorded.values() for c in each), key=lambda c: c.at)
    runs = list(dict.fromkeys(change.run for change in reversed(changes)))
    matching = [r for r in runs if r == asked] or [r for r in runs if r.startswith(asked or "")]
    if matching and (not asked or len(matching) == 1):
        return matching[0]
    if not matching and blind:
        return asked or ""
    if not runs:
        raise InputError(Problem("the clusters remember no run that changed these targets"))
    cause = f"{asked} matches several runs" if matching else f"no run {asked} changed these targets"
    raise InputError(Problem(cause, f"The clusters remember {listed(runs)}."))


def _reversed_waves(found: Sequence[Assessment], changes: Mapping[str, Change]) -> list[WavePlan]:
    waves: dict[int, list[str]] = {}
    for each in found:
        waves.setdefault(changes[each.id].wave if each.id in changes else 0, []).append(each.id)
    return [WavePlan(f"wave-{i + 1}", tuple(waves[i])) for i in sorted(waves, reverse=True)]
