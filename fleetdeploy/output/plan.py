"""The plan as text. Its length follows the number of different things to say, not of targets."""

from collections.abc import Sequence

from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Action, Conflict, Fix, Plan, SharedPlan, TargetPlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.output.failures import failure_lines
from fleetdeploy.output.layout import Lines, labelled, names, paragraphs, quoted, table
from fleetdeploy.rules.ownership.conflicts import ADVICE
from fleetdeploy.rules.report import grouping, wording
from fleetdeploy.rules.text import counted, duration, listed

_MOST_ROWS = 24


def plan_lines(plan: Plan, *, diffs: bool) -> Lines:
    return paragraphs(
        [
            [f"Plan for {scope(plan)}"],
            _actions(plan.targets),
            _waves(plan),
            _shared(plan.shared),
            _changes(plan) if diffs else [],
            warning_lines(plan),
            obstacle_lines(plan),
            [f"Plan: {grouping.action_counts(plan)}."],
        ]
    )


def plan_title(plan: Plan) -> str:
    return f"{plan.name} ({plan.chart})" if plan.chart else plan.name


def scope(plan: Plan) -> str:
    clusters = counted(len({target.cluster for target in plan.targets}), "cluster")
    return f"{plan_title(plan)}: {counted(len(plan.targets), 'target')} on {clusters}"


def warning_lines(plan: Plan) -> Lines:
    lines = [f"warning: {warning}" for warning in dict.fromkeys(plan.warnings)]
    for warning, ids in grouping.group_warnings(plan.targets):
        everywhere = len(ids) == len(plan.targets) > 1
        lines += [f"warning: {warning}", *(["  on every target"] if everywhere else _on(ids))]
    return lines


def obstacle_lines(plan: Plan) -> Lines:
    """The conflicts, then the targets that something else blocks."""
    claimants = {claimant for conflict in plan.conflicts for claimant in conflict.claimants}
    blocked = [
        Outcome(target.id, target.action, State.BLOCKED, failure=target.blocked)
        for target in plan.targets
        if target.blocked
        and not (target.blocked.reason is Reason.CONFLICT and target.id in claimants)
    ]
    groups = grouping.group_failures(blocked)
    return paragraphs([_conflicts(plan.conflicts), *map(failure_lines, groups)])


def _on(ids: Sequence[str]) -> Lines:
    return names(ids, "  on ")


def _verb(target: TargetPlan) -> str:
    if target.blocked:
        return "blocked"
    return "unchanged" if target.action is Action.NONE else target.action.value


def _why(target: TargetPlan) -> str:
    return target.blocked.reason.value if target.blocked else wording.why_and_when(target)


def _actions(targets: Sequence[TargetPlan]) -> Lines:
    if len(targets) <= _MOST_ROWS:
        return table([(target.id, _verb(target), _why(target)) for target in targets], "  ")
    lines = []
    for verb in dict.fromkeys(map(_verb, targets)):
        remarks = ((target.id, _why(target)) for target in targets if _verb(target) == verb)
        for why, ids in grouping.group_remarks(remarks):
            heading = f"  {verb}, {counted(len(ids), 'target')}"
            lines += [f"{heading}: {why}" if why else heading, *names(ids, "    ")]
    return lines


def _waves(plan: Plan) -> Lines:
    if len(plan.waves) < 2 and not any(wave.soak or wave.approve for wave in plan.waves):
        return []
    rows = []
    for number, wave in enumerate(plan.waves, 1):
        terms = [counted(len(wave.targets), "target")]
        terms += ["needs approval"] if wave.approve else []
        terms += [f"soaks {duration(wave.soak)}"] if wave.soak else []
        rows.append((f"{number}. {wave.name}", ", ".join(terms), listed(wave.targets, 4)))
    return ["Waves", *table(rows, "  ")]


def _shared(shared: Sequence[SharedPlan]) -> Lines:
    by_object: dict[str, list[SharedPlan]] = {}
    for item in shared:
        by_object.setdefault(str(item.object), []).append(item)
    lines = []
    for title, items in by_object.items():
        holders = list(dict.fromkeys(claimant for item in items for claimant in item.claimants))
        lines.append(f"  {title}, held by {listed(holders)}")
        clusters: dict[str, list[str]] = {}
        for item in items:
            for detail in item.details:
                clusters.setdefault(detail, []).append(item.cluster)
        for detail, where in clusters.items():
            place = "" if len(where) == len(items) else f"on {listed(where, 3)}: "
            lines.append(f"    {place}{detail}")
    return ["Shared objects", *lines] if lines else []


def _changes(plan: Plan) -> Lines:
    return paragraphs(
        [
            f"{change.change.capitalize()} {change.title} in {counted(len(ids), 'target')}",
            *names(ids),
            *quoted([change.diff]),
        ]
        for change, ids in grouping.group_changes(plan.targets)
    )


def _conflicts(conflicts: Sequence[Conflict]) -> Lines:
    """The same conflict on several clusters is told once, and so are fixes that several share."""
    by_fixes: dict[str, dict[object, list[Conflict]]] = {}
    for c in conflicts:
        key = c.object, c.template, c.owner, c.differences
        by_fixes.setdefault(repr(c.fixes), {}).setdefault(key, []).append(c)
    blocks = []
    for by_object in by_fixes.values():
        groups = list(by_object.values())
        blocks += [*map(_conflict, groups), _fixes(groups[0][0].fixes, len(groups))]
    return paragraphs(blocks)


def _conflict(group: Sequence[Conflict]) -> Lines:
    first = group[0]
    place = f" in namespace {first.object.namespace}" if first.object.namespace else ""
    lines = [f"Conflict: {first.object}{place} on {listed([c.cluster for c in group])}"]
    alike = all(conflict.message == first.message for conflict in group)
    lines += labelled("cause" if alike else f"cause on {first.cluster}", first.message)
    if first.template:
        lines += labelled("template", first.template)
    lines += names([claimant for c in group for claimant in c.claimants], "  claimed by: ")
    if first.owner:
        lines += labelled("owner", first.owner)
    if first.differences:
        lines += ["  differences:", *quoted(first.differences)]
    return lines


def _fixes(fixes: Sequence[Fix], conflicts: int) -> Lines:
    subject = "this conflict" if conflicts == 1 else f"these {conflicts} conflicts"
    if not fixes:
        return [f"No inventory lines were found that clear {subject}.", ADVICE]
    choice = "this" if len(fixes) == 1 else "one of these"
    lines = [f"To clear {subject}, merge {choice} into the inventory:"]
    for fix in fixes:
        # Comments, so that a fix can be pasted whole.
        lines += ["", *(f"  # {comment}" for comment in (fix.summary, *fix.notes))]
        lines += quoted([grouping.fix_lines(fix)], "  ")
    return lines
