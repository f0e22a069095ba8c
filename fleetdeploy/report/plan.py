"""Reports a plan. Similar targets are grouped, so that a large fleet gets a short report."""

from collections.abc import Iterable, Sequence

from fleetdeploy.model.plan import Action, ObjectChange, Plan, SharedPlan, TargetPlan
from fleetdeploy.model.text import counted, listed
from fleetdeploy.report import grouping, wording
from fleetdeploy.report.document import Diff, Item, Remarks, Report, Section, Table
from fleetdeploy.report.failures import explain_conflicts, explain_failure
from fleetdeploy.report.run_state import checks_of_wave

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
    sections = [
        actions(plan),
        waves(plan),
        checks(plan),
        shared_objects(plan),
        *([changes(plan), steps(plan)] if diffs else []),
        drift(plan),
        warnings(plan, plan.warnings),
        *blockers(plan),
    ]
    return Report(f"Plan for {wording.scope(plan)}", sections, [verdict(plan)])


def verdict(plan: Plan) -> str:
    """Count what the plan does, in one sentence."""
    return f"Plan: {wording.action_counts(plan)}."


def is_uneventful(target: TargetPlan) -> bool:
    """Tell whether the plan has nothing to do or to say about a target."""
    return target.action is Action.NONE and not (target.blocked or target.hold or target.awaits)


def actions(plan: Plan) -> Section:
    """List what happens to each target, and why. Those that stay unchanged are not named."""
    rows = [
        (target.id, wording.verb(target), _why(target))
        for target in plan.targets
        if not is_uneventful(target)
    ]
    items: list[Item] = []
    if rows:
        digest = digest_of((target, f"{verb}: {why}") for target, verb, why in rows)
        items.append(Table(("Target", "Action", "Why"), rows, digest))
    # An unchanged target has a reason to give if plain Helm or an interrupted run made it.
    reasons = [(t.id, t.why) for t in plan.targets if is_uneventful(t) and t.why != "up to date"]
    unchanged = [
        (f"{counted(len(ids), 'target')} unchanged: {why}", ())
        for why, ids in grouping.group_remarks(reasons)
    ]
    return Section("Targets", [*items, *Remarks.of("", unchanged)])


def digest_of(rows: Iterable[tuple[str, str]]) -> list[Remarks]:
    """Make the digest of a table from each target's id and text, if the table needs one."""
    rows = list(rows)
    groups = grouping.group_remarks(rows) if len(rows) > MOST_ROWS else []
    return Remarks.of("", ((f"{counted(len(ids), 'target')}, {text}", ids) for text, ids in groups))


def _why(target: TargetPlan) -> str:
    return target.blocked.reason.value if target.blocked else wording.why_and_when(target)


def waves(plan: Plan) -> Section:
    """List the waves, with what each waits for and the targets that have work in it."""
    if len(plan.waves) < 2 and not any(map(wording.wave_terms, plan.waves)):
        return Section("Waves", [])
    uneventful = {target.id for target in plan.targets if is_uneventful(target)}
    rows = []
    for number, wave in enumerate(plan.waves, 1):
        terms = [counted(len(wave.targets), "target"), *wording.wave_terms(wave)]
        busy = [target for target in wave.targets if target not in uneventful]
        rows.append(
            (f"{number}. {wave.name}", ", ".join(terms), listed(busy, _MOST_NAMED) or "nothing")
        )
    return Section("Waves", [Table(("Wave", "Terms", "To do"), rows)])


def checks(plan: Plan) -> Section:
    """List what each check of each wave asks."""
    rows = [
        (wave.name, check.name, f"{check.terms}: {check.plans[0].description}")
        for wave in plan.waves
        for check in checks_of_wave(wave).values()
    ]
    return Section("Checks", [Table(("Wave", "Check", "Asks"), rows)] if rows else [])


def shared_objects(plan: Plan) -> Section:
    """List each shared object once, with the targets that share it on any cluster."""
    by_object = grouping.grouped((str(shared.object), shared) for shared in plan.shared)
    groups = [_sharing(title, copies) for title, copies in by_object.items()]
    return Section("Shared objects", Remarks.of("shared", groups))


def _sharing(title: str, copies: Sequence[SharedPlan]) -> tuple[str, list[str]]:
    clusters_by_detail = grouping.grouped(
        (detail, shared.cluster) for shared in copies for detail in shared.details
    )
    details = [
        detail if len(clusters) == len(copies) else f"on {listed(clusters, 3)}: {detail}"
        for detail, clusters in clusters_by_detail.items()
    ]
    claimants = dict.fromkeys(claimant for shared in copies for claimant in shared.claimants)
    return "; ".join([title, *details]), list(claimants)


def changes(plan: Plan) -> Section:
    """Show each distinct diff once, workloads first. A change of version labels gets no diff."""
    groups = sorted(grouping.group_changes(plan.targets), key=lambda group: _rank(group[0]))
    diffs = [
        Diff(f"{change.change.capitalize()} {change.title}", change, ids)
        for change, ids in groups
        if not change.relabels
    ]
    # Removals are also named first, because a long report is cut at its end.
    removed = [diff.change for diff in diffs if diff.change.change == "remove"]
    removals = Remarks.of("", _one_line("Removes {}: {}", removed))
    relabelled = [
        line
        for kind, template in _RELABELLED.items()
        for line in _one_line(template, [change for change, _ in groups if change.relabels == kind])
    ]
    return Section("Changes", [*removals, *diffs, *Remarks.of("", relabelled)])


def _rank(change: ObjectChange) -> tuple[bool, bool, int]:
    is_workload = change.title.partition("/")[0] in _WORKLOADS
    return not is_workload, change.title.endswith("(hook)"), _CHANGE_ORDER.index(change.change)


def _one_line(template: str, changed: Sequence[ObjectChange]) -> list[tuple[str, tuple[()]]]:
    titles = list(dict.fromkeys(change.title for change in changed))
    text = template.format(counted(len(titles), "object"), listed(titles, _MOST_OBJECTS))
    return [(text, ())] if titles else []


def steps(plan: Plan) -> Section:
    """List what is written to the releases, once for all the targets that have the same steps."""
    lists = ((target.id, "; ".join(target.steps)) for target in plan.targets if target.steps)
    return Section("Steps", Remarks.of("steps", grouping.group_remarks(lists)))


def drift(plan: Plan) -> Section:
    """List the live fields that differ from their releases."""
    return Section("Drift", Remarks.of("drift", grouping.group_drift(plan.targets)))


def warnings(plan: Plan, general: Iterable[str]) -> Section:
    """List the `general` warnings, and then those about the plan's targets."""
    groups: list[tuple[str, Sequence[str]]] = [(text, ()) for text in dict.fromkeys(general)]
    of_targets = ((target.id, warning) for target in plan.targets for warning in target.warnings)
    for text, ids in grouping.group_remarks(of_targets):
        everywhere = len(ids) == len(plan.targets) > _MOST_NAMED
        groups.append((text, ["every target"] if everywhere else ids))
    return Section("Warnings", Remarks.of("warning", groups))


def blockers(plan: Plan) -> list[Section]:
    """Explain the conflicts, and then the targets that something else blocks."""
    return [
        Section("Conflicts", explain_conflicts(plan.conflicts)),
        Section("Blockers", [explain_failure(group) for group in grouping.group_blocked(plan)]),
    ]
