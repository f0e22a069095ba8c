"""Puts together the plan that the operator sees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fleetdeploy.engine.fleet import ANY_NAMESPACE, Fleet
from fleetdeploy.engine.plan import fix_search, observe
from fleetdeploy.engine.plan.planner import Planner
from fleetdeploy.engine.work import Work
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.plan import Plan, WavePlan
from fleetdeploy.model.request import Request
from fleetdeploy.model.rollout import Wave
from fleetdeploy.rules.rollout import waves
from fleetdeploy.rules.text import listed


@dataclass(frozen=True, slots=True)
class Proposal:
    plan: Plan
    works: Sequence[Work]
    every_wave: Sequence[WavePlan]
    """Of the whole inventory, where the plan has only those of the selection."""


async def propose(fleet: Fleet) -> Proposal:
    """For `run` and `plan`. Raises InputError."""
    request, works, planner = fleet.request, fleet.works(), Planner(fleet)
    silent = [target for target in fleet.selected if target.namespace == ANY_NAMESPACE]
    every_wave = waves.assign([*fleet.inventory.targets, *silent], fleet.inventory.rollout.waves)
    _check_approvals(request, [*fleet.inventory.rollout.waves, *every_wave])

    await observe.load_records(works)
    await planner.assess(works)
    if request.diffs:
        planner.describe_changes(works)
    clashes = sorted(planner.findings.clashes, key=lambda each: each[0])
    plan = replace(
        as_plan(fleet, works, waves.restrict(every_wave, {work.id for work in works})),
        conflicts=await fix_search.explain(fleet, works, clashes),
        shared=tuple(sorted(planner.findings.shared, key=lambda each: each.cluster)),
    )
    return Proposal(plan, works, every_wave)


def as_plan(fleet: Fleet, works: Sequence[Work], in_waves: Sequence[WavePlan] = ()) -> Plan:
    if works and not in_waves:
        in_waves = [WavePlan("all", tuple(work.id for work in works))]
    wave_of = {target: wave.name for wave in in_waves for target in wave.targets}
    charts = sorted({(chart.name, chart.version) for chart in fleet.charts.values()})
    return Plan(
        fleet.name,
        f"{charts[0][0]} {', '.join(version for _, version in charts)}" if charts else "",
        tuple(work.plan(wave_of[work.id]) for work in works),
        tuple(in_waves),
        warnings=fleet.inventory.warnings,
    )


def _check_approvals(request: Request, known: Sequence[Wave | WavePlan]) -> None:
    names = list(dict.fromkeys(wave.name for wave in known))
    if unknown := sorted(request.approved - set(names)):
        cause = f"--approve names no wave of the inventory: {listed(unknown)}"
        raise InputError(Problem(cause, f"Its waves are {listed(names, 20)}."))
