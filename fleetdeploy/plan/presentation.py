"""Turns assessments into the plan that the operator sees."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.history import proof
from fleetdeploy.inventory.waves import ONLY_WAVE, by_target
from fleetdeploy.model.desired import Deployed
from fleetdeploy.model.objects import CRDS, NAMESPACES, Manifest
from fleetdeploy.model.plan import Action, Hold, ObjectChange, Plan, TargetPlan, WavePlan
from fleetdeploy.model.release import Contents
from fleetdeploy.model.text import listed
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.observe import diff_mask, mask_stored_secrets
from fleetdeploy.release import drift, merged_diffs
from fleetdeploy.release.diff import Differ, repair_sides
from fleetdeploy.report import wording


def as_plan(
    fleet: Fleet,
    assessments: Sequence[Assessment],
    waves: Sequence[WavePlan] = (),
    *,
    diffs: bool = False,
) -> Plan:
    """Build the plan that people see. Without `waves`, all targets go into a single wave."""
    if assessments and not waves:
        waves = [WavePlan(ONLY_WAVE, tuple(assessment.id for assessment in assessments))]
    wave_of = by_target(waves)
    targets = [_target_plan(a, wave_of[a.id].name) for a in assessments]
    if diffs:
        targets = _with_diffs(fleet, assessments, targets)
    versions: dict[str, set[str]] = defaultdict(set)
    for chart in fleet.charts.values():
        versions[chart.name].add(chart.version)
    return Plan(
        fleet.name,
        "; ".join(f"{name} {', '.join(sorted(versions[name]))}" for name in sorted(versions)),
        tuple(targets),
        tuple(waves),
        warnings=fleet.inventory.warnings,
    )


def with_awaited(plan: Plan, waves: Sequence[WavePlan], assessments: Sequence[Assessment]) -> Plan:
    """Note for each unchanged release which of its wave's soak and checks it has yet to pass."""
    wave_of = by_target(wave for wave in waves if wave.has_soak_or_checks)
    awaits = {}
    for assessment in assessments:
        observed = assessment.observed
        stays = assessment.action is Action.NONE and not (assessment.hold or assessment.blocked)
        if stays and observed.current and assessment.id in wave_of:
            required = proof.required(wave_of[assessment.id], assessment.id)
            lacking = required - proof.passed(observed.record, observed.current.revision)
            awaits[assessment.id] = lacking.parts
    targets = (replace(target, awaits=awaits.get(target.id, ())) for target in plan.targets)
    return replace(plan, targets=tuple(targets))


def _target_plan(assessment: Assessment, wave: str | None) -> TargetPlan:
    """Describe one target for the plan, without its diffs."""
    current, hold = assessment.observed.current, _hold(assessment)
    chart = current.chart_name if current else None
    if isinstance(assessment.desired, Deployed):
        chart = assessment.desired.chart.name
    return TargetPlan(
        id=assessment.id,
        cluster=assessment.cluster.name,
        namespace=assessment.release.namespace,
        release=assessment.release.name,
        action=assessment.overall_action,
        why=wording.held(hold) if hold else _why(assessment),
        revision=assessment.observed.revision,
        installed_version=current.chart_version if current else None,
        chart_version=assessment.chart_version,
        wave=wave,
        blocked=None if hold else assessment.blocked,
        warnings=(assessment.decision.checked + assessment.checked).warnings,
        chart=chart,
        needs=assessment.target.spec.needs,
        hold=hold,
        drift=tuple(found.line for found in assessment.drift),
    )


def _hold(assessment: Assessment) -> Hold | None:
    if not assessment.hold:
        return None
    held_back = assessment.held_back
    if held_back:
        return Hold(assessment.hold, held_back.overall_action, _why(held_back))
    return Hold(assessment.hold, why=assessment.blocked.message if assessment.blocked else "")


def _why(assessment: Assessment) -> str:
    """Say why the target needs its action. An install does not mention the CRDs that it creates."""
    installs = assessment.action is Action.INSTALL
    refs = [update.manifest.ref for update in assessment.updates if update.before or not installs]
    causes = ["namespace metadata changed" for ref in refs if ref.kind == NAMESPACES.kind]
    crds = [ref.name for ref in refs if ref.kind == CRDS.kind]
    if crds:
        causes.append(f"CRDs changed: {listed(crds, 3)}")
    drifted = list(dict.fromkeys(str(repair.ref) for repair in assessment.repairs))
    if drifted:
        causes.append(f"drifted: {listed(drifted, 3)}")
    release_stays = assessment.action is Action.NONE and not assessment.decision.tests
    if causes and release_stays:
        return "; ".join(causes)  # The decision's reason is only about the release.
    return "; ".join([assessment.decision.why, *causes])


def _with_diffs(
    fleet: Fleet, assessments: Sequence[Assessment], targets: Sequence[TargetPlan]
) -> list[TargetPlan]:
    """Add to each target its masked diffs, and its steps."""
    # One target's old secret can be in another's objects, so all are masked before any diff.
    for assessment in filter(_has_release_diff, assessments):
        mask_stored_secrets(fleet, assessment)
    differ = Differ(diff_mask(fleet, filter(_has_release_diff, assessments)))
    by_id = {
        a.id: [(change, a.release.namespace) for change in _changes(differ, a)] for a in assessments
    }
    shown = merged_diffs.merged(chain.from_iterable(by_id.values()))
    detailed = []
    for assessment, target in zip(assessments, targets, strict=True):
        changes = tuple(shown[found] for found in by_id[target.id])
        unknown = assessment.blocked or assessment.awaits_render
        steps = () if unknown else assessment.with_tests.steps
        detailed.append(replace(target, changes=changes, steps=tuple(map(str, steps))))
    return detailed


def _has_release_diff(assessment: Assessment) -> bool:
    """Tell whether a release changes, and what it will hold is known."""
    if assessment.action is Action.UNINSTALL:
        return True
    is_known = bool(assessment.stored_goal or assessment.observed.renders)
    return assessment.action is not Action.NONE and is_known


def _changes(differ: Differ, assessment: Assessment) -> Iterator[ObjectChange]:
    """Yield the repairs, then the changes to CRDs and the namespace, then the release's own."""
    release, updates = assessment.release, assessment.updates
    yield from _repairs(differ, assessment)
    before = tuple(Manifest(u.manifest.ref, u.before) for u in updates if u.before)
    after = tuple(Manifest(u.manifest.ref, u.after) for u in updates)
    yield from differ.changes(Contents(before), Contents(after), release)
    if _has_release_diff(assessment):
        old = assessment.counting_tests(assessment.observed.serving)
        yield from differ.changes(old, assessment.counting_tests(assessment.contents), release)


def _repairs(differ: Differ, assessment: Assessment) -> Iterator[ObjectChange]:
    for ref in dict.fromkeys(repair.ref for repair in assessment.repairs):
        differences = assessment.repairs_of(ref)
        sides = repair_sides(drift.masked(difference, differ.mask) for difference in differences)
        before, after = (Contents((Manifest(ref, side),)) for side in sides)
        for change in differ.changes(before, after, assessment.release):
            yield replace(change, title=f"{change.title} (drift)")
