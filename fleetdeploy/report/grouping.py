"""Groups targets by what they have in common, so that a report can say it once."""

import re
from collections.abc import Hashable, Iterable
from typing import NamedTuple, TypeVar

from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Action, Conflict, ObjectChange, Plan, TargetPlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import LastRun, PastFailure

K = TypeVar("K")
T = TypeVar("T")

# Kubernetes draws generated names from these characters.
_GENERATED = "[bcdfghjklmnpqrstvwxz24-9]"
# The parts of a message that differ between targets which fail for the same cause.
_INCIDENTAL = re.compile(
    rf"(?:-{_GENERATED}{{6,10}})?-{_GENERATED}{{5}}(?![\w-])"  # the end of a pod's name
    r"|\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?"  # an address
    r"|(?<= )(?:\d+[hms])+\b"  # a duration
    r"|\b\d+ (?:restart|time)s?\b"
)


def grouped(pairs: Iterable[tuple[K, T]]) -> dict[K, list[T]]:
    """Collect the values of each key, in the order in which they come."""
    groups: dict[K, list[T]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


class Work(NamedTuple):
    """What is done to a target, and to the version of its chart."""

    action: Action
    chart: str | None
    installed_version: str | None
    chart_version: str | None


def group_work(targets: Iterable[TargetPlan]) -> list[tuple[Work, list[str]]]:
    """Group the targets that have work to do by their action and versions, largest group first."""
    groups = grouped(
        (
            Work(target.action, target.chart, target.installed_version, target.chart_version),
            target.id,
        )
        for target in targets
        if target.has_work
    )
    return sorted(groups.items(), key=lambda group: -len(group[1]))


def group_last_runs(outcomes: Iterable[Outcome]) -> list[tuple[LastRun, list[str]]]:
    """Group targets by the run that last changed them, newest first."""
    last_runs = {outcome.target: outcome.last_run for outcome in outcomes if outcome.last_run}
    groups = grouped(((last.run, last.undone), target) for target, last in last_runs.items())
    found = [(last_runs[targets[0]], targets) for targets in groups.values()]
    return sorted(found, key=lambda group: group[0].at, reverse=True)


def group_changes(targets: Iterable[TargetPlan]) -> list[tuple[ObjectChange, tuple[str, ...]]]:
    """Return each distinct change with the ids of its targets, the most widespread first."""
    groups = grouped((change, t.id) for t in targets for change in dict.fromkeys(t.changes))
    found = [(change, tuple(ids)) for change, ids in groups.items()]
    return sorted(found, key=lambda group: -len(group[1]))


def group_conflicts(conflicts: Iterable[Conflict]) -> list[list[list[Conflict]]]:
    """Group conflicts by their fixes, and then by what they are about.

    Each innermost list holds the same conflict as it was found on different clusters.
    """
    by_fixes = grouped((repr(conflict.fixes), conflict) for conflict in conflicts)
    groups = []
    for alike in by_fixes.values():
        by_subject = grouped(
            ((conflict.object, conflict.template, conflict.owner, conflict.differences), conflict)
            for conflict in alike
        )
        groups.append(list(by_subject.values()))
    return groups


def group_failures(outcomes: Iterable[Outcome]) -> list[list[Outcome]]:
    """Group the outcomes that have one state and one cause, largest group first."""
    return _gather(
        (o, (o.state, o.failure.reason), o.target, _INCIDENTAL.sub("", o.failure.message))
        for o in outcomes
        if o.failure
    )


def group_blocked(plan: Plan) -> list[list[Outcome]]:
    """Group the plan's blocked targets by cause, without those that a conflict explains."""
    claimants = {claimant for conflict in plan.conflicts for claimant in conflict.claimants}
    blocked = [
        Outcome(target.id, target.action, State.BLOCKED, failure=target.blocked)
        for target in plan.targets
        if target.blocked
        and not (target.blocked.reason is Reason.CONFLICT and target.id in claimants)
    ]
    return group_failures(blocked)


def cause_words(message: str, target: str) -> list[str]:
    """Split a message at spaces, and blank out what differs between targets with one cause."""
    words = (_INCIDENTAL.sub("", f" {word}") for word in message.split(" "))
    return [_without_names(word, target).removeprefix(" ") for word in words]


def group_past_failures(outcomes: Iterable[Outcome]) -> list[tuple[PastFailure, tuple[str, ...]]]:
    """Group similar past failures of the same run, newest first.

    Each group is returned as its first failure, with the ids of all its targets.
    """
    groups = _gather(
        ((past, o.target), (past.run, past.reason), o.target, _INCIDENTAL.sub("", past.message))
        for o in outcomes
        if (past := o.last_failure)
    )
    found = [(group[0][0], tuple(target for _, target in group)) for group in groups]
    return sorted(found, key=lambda pair: -pair[0].at.timestamp())


def group_images(outcomes: Iterable[Outcome]) -> list[tuple[str, list[str]]]:
    """Return each image with the ids of its targets, sorted by name."""
    groups = grouped((image, o.target) for o in outcomes for image in dict.fromkeys(o.images))
    return sorted(groups.items())


def group_remarks(remarks: Iterable[tuple[str, str]]) -> list[tuple[str, tuple[str, ...]]]:
    """Group (target id, text) pairs by text, with `*` where the targets' names differ."""
    groups = _gather(((target, text), None, target, text) for target, text in remarks)
    result = []
    for group in groups:
        first, text = group[0]
        if any(other != text for _, other in group):
            text = _without_names(text, first)
        result.append((text, tuple(dict.fromkeys(target for target, _ in group))))
    return result


def group_notes(outcomes: Iterable[Outcome]) -> list[tuple[str, tuple[str, ...]]]:
    """Group the notes of outcomes, except those of failures, which go with their cause."""
    return group_remarks((o.target, note) for o in outcomes if not o.failure for note in o.notes)


def group_drift(found: Iterable[Outcome | TargetPlan]) -> list[tuple[str, tuple[str, ...]]]:
    """Group drift by text. Plans list all the drift that was found, and outcomes what remains."""
    return group_remarks(
        (source.target if isinstance(source, Outcome) else source.id, line)
        for source in found
        for line in source.drift
    )


def _gather(entries: Iterable[tuple[T, Hashable, str, str]]) -> list[list[T]]:
    """Group items of one kind whose texts differ only in the names of their targets.

    Each entry is an item, its kind, the id of its target and its text.
    """
    groups: list[list[T]] = []
    known: dict[Hashable, list[T]] = {}
    for item, kind, target, text in entries:
        # Also match the exact text. A namespace can share its name with an object of the chart, and
        # the object's name would then be replaced for that target alone.
        keys = (kind, _without_names(text, target)), (kind, text)
        group = next((known[key] for key in keys if key in known), None)
        if group is None:
            group = []
            groups.append(group)
        group.append(item)
        for key in keys:
            known.setdefault(key, group)
    return sorted(groups, key=lambda group: -len(group))


def _without_names(text: str, target: str) -> str:
    """Replace a target's cluster and namespace with `*`.

    The release's key stays, because it is the same in every namespace of a stack.
    """
    cluster, *rest = target.split("/")
    names = [cluster, *(part.partition(":")[0] for part in rest)]
    # The longer name goes first, because it may contain the shorter one.
    for name in sorted(names, key=len, reverse=True):
        # Avoid a regular expression, which would be compiled for each of thousands of targets.
        start = text.find(name) if name else -1
        while start >= 0:
            before, after = text[:start], text[start + len(name) :]
            if not (before[-1:].isalnum() or after[:1].isalnum()):
                text = f"{before}*{after}"
            start = text.find(name, start + 1)
    return text
