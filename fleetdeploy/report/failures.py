"""Explains failures and conflicts: which targets, why, the evidence and the next step."""

from collections.abc import Sequence

from fleetdeploy.model.outcome import Outcome, State, untouched
from fleetdeploy.model.plan import CONFLICT_ADVICE, Conflict, Fix, Plan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.text import counted, listed
from fleetdeploy.objects import helm_yaml
from fleetdeploy.report.document import Explanation, Fact, Item, Sections, Suggestion
from fleetdeploy.report.grouping import group_failures, group_remarks, grouped

_TITLES = {State.ROLLED_BACK: "Failed and rolled back", State.SKIPPED: "Not started"}
_MOST_CLAIMANTS = 12


def explain_failure(group: Sequence[Outcome], title: str | None = None) -> Explanation:
    """Explain the failure of targets with one cause, using the first one as the example."""
    first, failure = group[0], group[0].failure
    assert failure is not None
    same_message = all(
        other.failure and other.failure.message == failure.message for other in group
    )
    label = "cause" if same_message else f"cause in {first.target}"
    facts = [Fact(label, failure.message, failure.evidence)]
    notes = ((outcome.target, note) for outcome in group for note in outcome.notes)
    for note, targets in group_remarks(notes):
        label = "note" if len(targets) == len(group) else f"note on {listed(targets, 3)}"
        facts.append(Fact(label, note))
    if failure.hint:
        facts.append(Fact("next", failure.hint))

    title = title or _TITLES.get(first.state, first.state.value.capitalize())
    if len(group) == 1:
        return Explanation(f"{title}: {first.target} ({failure.reason})", first.state, facts)
    title = f"{title}: {counted(len(group), 'target')} ({failure.reason})"
    return Explanation(title, first.state, facts, [outcome.target for outcome in group])


def explain_blockers(plan: Plan) -> Sections:
    """Explain a plan's conflicts, and then the targets that something else blocks."""
    claimants = {claimant for conflict in plan.conflicts for claimant in conflict.claimants}
    blocked = (
        untouched(target, State.BLOCKED, target.blocked)
        for target in plan.targets
        if target.blocked
        and not (target.blocked.reason is Reason.CONFLICT and target.id in claimants)
    )
    return {
        "Conflicts": _explain_conflicts(plan.conflicts),
        "Blockers": [explain_failure(group) for group in group_failures(blocked)],
    }


def _explain_conflicts(conflicts: Sequence[Conflict]) -> list[Item]:
    """Explain each conflict once for all its clusters, and each set of fixes once."""
    items: list[Item] = []
    # A fix holds a dict, so it cannot be a key itself.
    for same_fixes in grouped((repr(c.fixes), c) for c in conflicts).values():
        by_object = grouped(((c.object, c.template, c.owner, c.differences), c) for c in same_fixes)
        items += map(_explain_conflict, by_object.values())
        items.append(_suggest(same_fixes[0].fixes, conflicts=len(by_object)))
    return items


def _explain_conflict(group: Sequence[Conflict]) -> Explanation:
    first, ref = group[0], group[0].object
    same_message = all(conflict.message == first.message for conflict in group)
    claimants = [claimant for conflict in group for claimant in conflict.claimants]
    facts = [
        Fact("cause" if same_message else f"cause on {first.cluster}", first.message),
        Fact("template", first.template),
        Fact("claimed by", listed(claimants, _MOST_CLAIMANTS)),
        Fact("owner", first.owner or ""),
        Fact("differences", "", first.differences),
    ]
    namespace = f" in namespace {ref.namespace}" if ref.namespace else ""
    title = f"Conflict: {ref}{namespace} on {listed([conflict.cluster for conflict in group])}"
    return Explanation(title, State.BLOCKED, [fact for fact in facts if fact.text or fact.evidence])


def _suggest(fixes: Sequence[Fix], conflicts: int) -> Suggestion:
    subject = "this conflict" if conflicts == 1 else f"these {conflicts} conflicts"
    if not fixes:
        return Suggestion(f"No inventory lines were found that clear {subject}. {CONFLICT_ADVICE}")
    choice = "this" if len(fixes) == 1 else "one of these"
    text = f"To clear {subject}, merge {choice} into the inventory:"
    return Suggestion(text, [_snippet(fix) for fix in fixes])


def _snippet(fix: Fix) -> str:
    """Write a fix as YAML, with its description as comments so that it can be pasted whole."""
    lines = [f"# {line}" for text in (fix.summary, *fix.notes) for line in text.splitlines()]
    if fix.patch:
        lines.append(helm_yaml.dump(fix.patch).rstrip("\n"))
    return "\n".join(lines)
