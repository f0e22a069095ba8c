"""Reports a plan. Similar targets are grouped, so that a large fleet gets a short report."""

from collections.abc import Iterable, Sequence

from fleetdeploy.model.plan import UP_TO_DATE, Action, ObjectChange, Plan, SharedPlan, TargetPlan
from fleetdeploy.model.text import counted, listed
from fleetdeploy.report import grouping, wording
from fleetdeploy.report.document import Diff, Item, Remark, Remarks, Report, Sections, Table
from fleetdeploy.report.failures import explain_blockers
from fleetdeploy.report.run_state import WaveState

MOST_ROWS = 24
"""A table with more rows than this gets a digest, in which equal rows are merged."""

_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job", "Rollout", "Pod")
_CHANGE_ORDER = ("remove", "change", "add")
_MOST_OBJECTS = 12
_MOST_NAMED = 4
_RELABELLED = {
    "pods": "Only version labels change on {}, but their pods are replaced for it: {}",
    "object": "Only version labels change on {}: {}",
}


def plan_report(plan: Plan, *, diffs: bool) -> Report:
    """Report a plan for a terminal. The blockers come last, where they stay on screen."""
    sections: Sections = {
        "Targets": actions(plan),
        "Waves": [waves(plan), checks(plan)],
        "Shared objects": [shared_objects(plan)],
        "Changes": [*changes(plan), _steps(plan)] if diffs else [],
        "Warnings": [drift(plan), warnings(plan, plan.warnings)],
        **explain_blockers(plan),
    }
    return Report(f"Plan for {wording.scope(plan)}", sections, [verdict(plan)])


def verdict(plan: Plan) -> str:
    """Count what the plan does, in one sentence."""
    return f"Plan: {wording.action_counts(plan)}."


def _is_uneventful(target: TargetPlan) -> bool:
    """Tell whether the plan has nothing to do or to say about a target."""
    return target.action is Action.NONE and not (target.blocked or target.hold or target.awaits)


def actions(plan: Plan) -> list[Item]:
    """List what happens to each target, and why. Those that stay unchanged are not named."""
    rows = [
        (t.id, wording.verb(t), t.blocked.reason.value if t.blocked else wording.why_and_when(t))
        for t in plan.targets
        if not _is_uneventful(t)
    ]
    digest = digest_of([(target, f"{verb}: {why}") for target, verb, why in rows])
    # An unchanged target has another reason if plain Helm or an interrupted run deployed it.
    reasons = [(t.id, t.why) for t in plan.targets if _is_uneventful(t) and t.why != UP_TO_DATE]
    unchanged = [
        (f"{counted(len(ids), 'target')} unchanged: {why}", ())
        for why, ids in grouping.group_remarks(reasons)
    ]
    return [Table(("Target", "Action", "Why"), rows, digest), Remarks("", unchanged)]


def digest_of(rows: Sequence[tuple[str, str]]) -> list[Remark]:
    """Make the digest of a table from each target's id and text, if the table needs one."""
    groups = grouping.group_remarks(rows) if len(rows) > MOST_ROWS else []
    return [(f"{counted(len(ids), 'target')}, {text}", ids) for text, ids in groups]


def waves(plan: Plan) -> Table:
    """List the waves, with their terms and their work. A single wave without terms is left out."""
    rows = []
    if len(plan.waves) > 1 or any(map(wording.wave_terms, plan.waves)):
        uneventful = {target.id for target in plan.targets if _is_uneventful(target)}
        for number, wave in enumerate(plan.waves, 1):
            terms = ", ".join([counted(len(wave.targets), "target"), *wording.wave_terms(wave)])
            to_do = [target for target in wave.targets if target not in uneventful]
            rows.append((f"{number}. {wave.name}", terms, listed(to_do, _MOST_NAMED) or "nothing"))
    return Table(("Wave", "Terms", "To do"), rows)


def checks(plan: Plan) -> Table:
    """List each wave's checks, and what they do."""
    rows = [
        (wave.name, check.name, f"{check.terms}: {check.plans[0].description}")
        for wave in plan.waves
        for check in WaveState(wave).checks.values()
    ]
    return Table(("Wave", "Check", "Asks"), rows)


def shared_objects(plan: Plan) -> Remarks:
    """List each shared object once, with the targets that share it on any cluster."""
    by_object = grouping.grouped((str(shared.object), shared) for shared in plan.shared)
    return Remarks("shared", [_shared_remark(title, copies) for title, copies in by_object.items()])


def _shared_remark(title: str, copies: Sequence[SharedPlan]) -> Remark:
    clusters_by_detail = grouping.grouped(
        (detail, shared.cluster) for shared in copies for detail in shared.details
    )
    details = [
        detail if len(clusters) == len(copies) else f"on {listed(clusters, 3)}: {detail}"
        for detail, clusters in clusters_by_detail.items()
    ]
    claimants = dict.fromkeys(claimant for shared in copies for claimant in shared.claimants)
    return "; ".join([title, *details]), list(claimants)


def changes(plan: Plan) -> list[Item]:
    """Show each distinct diff once, workloads first. A change of version labels gets no diff."""
    groups = sorted(grouping.group_changes(plan.targets), key=lambda group: _rank(group[0]))
    diffs = [Diff(change, ids) for change, ids in groups if not change.relabels]
    # Removals are also named first, because a long report is cut at its end.
    removals = _object_list(
        "Removes {}: {}", (d.change for d in diffs if d.change.change == "remove")
    )
    relabelled = []
    for kind, template in _RELABELLED.items():
        relabelled += _object_list(
            template, (change for change, _ in groups if change.relabels == kind)
        )
    return [Remarks("", removals), *diffs, Remarks("", relabelled)]


def _rank(change: ObjectChange) -> tuple[bool, bool, int]:
    is_workload = change.title.partition("/")[0] in _WORKLOADS
    return not is_workload, change.title.endswith("(hook)"), _CHANGE_ORDER.index(change.change)


def _object_list(template: str, changed: Iterable[ObjectChange]) -> list[Remark]:
    """Fill a template with the number and the names of the changed objects, if there are any."""
    titles = list(dict.fromkeys(change.title for change in changed))
    text = template.format(counted(len(titles), "object"), listed(titles, _MOST_OBJECTS))
    return [(text, ())] if titles else []


def _steps(plan: Plan) -> Remarks:
    """List what is written to the releases, once for all the targets that have the same steps."""
    lists = ((target.id, "; ".join(target.steps)) for target in plan.targets if target.steps)
    return Remarks("steps", grouping.group_remarks(lists))


def drift(plan: Plan) -> Remarks:
    """List the live fields that differ from their releases."""
    return Remarks("drift", grouping.group_found_drift(plan.targets))


def warnings(plan: Plan, general: Iterable[str]) -> Remarks:
    """List the `general` warnings, and then those about the plan's targets."""
    remarks: list[Remark] = [(text, ()) for text in dict.fromkeys(general)]
    of_targets = ((target.id, warning) for target in plan.targets for warning in target.warnings)
    for text, ids in grouping.group_remarks(of_targets):
        # A short list of names is kept, even if it is every target.
        everywhere = len(ids) == len(plan.targets) > _MOST_NAMED
        remarks.append((text, ["every target"] if everywhere else ids))
    return Remarks("warning", remarks)
