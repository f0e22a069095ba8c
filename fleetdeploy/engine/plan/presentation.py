"""Turns assessments into the plan that the operator sees."""

from collections.abc import Sequence
from dataclasses import replace

from fleetdeploy.engine.fleet import Fleet
from fleetdeploy.engine.plan.assessment import Assessment
from fleetdeploy.engine.plan.observe import mask_former_secrets
from fleetdeploy.model.plan import Action, ObjectChange, Plan, TargetPlan, WavePlan
from fleetdeploy.rules.release.diff import Differ


def as_plan(
    fleet: Fleet,
    assessments: Sequence[Assessment],
    waves: Sequence[WavePlan] = (),
    *,
    diffs: bool = False,
) -> Plan:
    if assessments and not waves:
        waves = [WavePlan("all", tuple(each.id for each in assessments))]
    wave_of = {target: wave.name for wave in waves for target in wave.targets}
    targets = [_target_plan(each, wave_of[each.id]) for each in assessments]
    if diffs:
        changes = _changes(fleet, assessments)
        targets = [replace(target, changes=changes.get(target.id, ())) for target in targets]
    charts = sorted({(chart.name, chart.version) for chart in fleet.charts.values()})
    return Plan(
        fleet.name,
        f"{charts[0][0]} {', '.join(version for _, version in charts)}" if charts else "",
        tuple(targets),
        tuple(waves),
        warnings=fleet.inventory.warnings,
    )


def _target_plan(assessment: Assessment, wave: str) -> TargetPlan:
    current = assessment.observed.current
    return TargetPlan(
        assessment.id,
        assessment.cluster.name,
        assessment.release.namespace,
        assessment.release.name,
        assessment.action,
        assessment.decision.why,
        assessment.observed.revision,
        current.chart_version if current else None,
        assessment.chart_version,
        wave,
        assessment.blocked,
        (assessment.decision.concerns + assessment.concerns).warnings,
    )


def _changes(
    fleet: Fleet, assessments: Sequence[Assessment]
) -> dict[str, tuple[ObjectChange, ...]]:
    changing = [
        each
        for each in assessments
        if each.action is Action.UNINSTALL or (each.action != Action.NONE and each.contents.objects)
    ]
    for each in changing:
        for stored in each.observed.stored.values():
            mask_former_secrets(fleet, each.observed, stored)
    differ = Differ(fleet.bus.masker.text)
    return {a.id: differ.changes(a.observed.held, a.contents, a.release) for a in changing}
