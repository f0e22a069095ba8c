"""Groups targets by what they have in common, so that a report can say it once."""

import re
from collections.abc import Hashable, Iterable
from typing import NamedTuple, TypeVar

from fleetdeploy.model import target_ids
from fleetdeploy.model.outcome import Outcome
from fleetdeploy.model.plan import Action, ObjectChange, TargetPlan
from fleetdeploy.report.document import Remark

K = TypeVar("K")
T = TypeVar("T")

Entry = tuple[T, Hashable, str, str]
"""An item to be grouped, its kind, the id of its target, and its text."""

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
        (Work(t.action, t.chart, t.installed_version, t.chart_version), t.id)
        for t in targets
        if t.has_work
    )
    return sorted(groups.items(), key=lambda group: -len(group[1]))


def group_changes(targets: Iterable[TargetPlan]) -> list[tuple[ObjectChange, tuple[str, ...]]]:
    """Return each distinct change with the ids of its targets, the most widespread first."""
    groups = grouped((change, t.id) for t in targets for change in dict.fromkeys(t.changes))
    found = [(change, tuple(ids)) for change, ids in groups.items()]
    return sorted(found, key=lambda group: -len(group[1]))


def group_failures(outcomes: Iterable[Outcome]) -> list[list[Outcome]]:
    """Group the outcomes that have one state and one cause, largest group first."""
    return group_by_cause(
        (outcome, (outcome.state, outcome.failure.reason), outcome.target, outcome.failure.message)
        for outcome in outcomes
        if outcome.failure
    )


def group_by_cause(entries: Iterable[Entry[T]]) -> list[list[T]]:
    """Group items of one kind whose messages differ only in names, addresses and times."""
    return _group_by_text(
        (item, kind, target, _INCIDENTAL.sub("", text)) for item, kind, target, text in entries
    )


def cause_words(message: str, target: str) -> list[str]:
    """Split a message at spaces, and blank out what differs between targets with one cause."""
    words = (_INCIDENTAL.sub("", f" {word}") for word in message.split(" "))
    return [_without_names(word, target).removeprefix(" ") for word in words]


def group_remarks(remarks: Iterable[tuple[str, str]]) -> list[Remark]:
    """Group (target id, text) pairs by text, with `*` where the targets' names differ."""
    groups = _group_by_text(((target, text), None, target, text) for target, text in remarks)
    result: list[Remark] = []
    for group in groups:
        first, text = group[0]
        if any(other != text for _, other in group):
            text = _without_names(text, first)
        result.append((text, tuple(dict.fromkeys(target for target, _ in group))))
    return result


def group_notes(outcomes: Iterable[Outcome]) -> list[Remark]:
    """Group the notes of outcomes, except those of failures, which go with their cause."""
    return group_remarks((o.target, note) for o in outcomes if not o.failure for note in o.notes)


def group_found_drift(targets: Iterable[TargetPlan]) -> list[Remark]:
    """Group the drift that a plan found, whether or not it was repaired later."""
    return group_remarks((target.id, line) for target in targets for line in target.drift)


def group_remaining_drift(outcomes: Iterable[Outcome]) -> list[Remark]:
    """Group the drift that a command left unrepaired."""
    return group_remarks((outcome.target, line) for outcome in outcomes for line in outcome.drift)


def _group_by_text(entries: Iterable[Entry[T]]) -> list[list[T]]:
    """Group items of one kind whose texts differ only in the names of their targets."""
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
    # The longer name goes first, because it may contain the shorter one.
    for name in sorted(target_ids.names_in(target), key=len, reverse=True):
        # Avoid a regular expression, which would be compiled for each of thousands of targets.
        start = text.find(name) if name else -1
        while start >= 0:
            before, after = text[:start], text[start + len(name) :]
            if not (before[-1:].isalnum() or after[:1].isalnum()):
                text = f"{before}*{after}"
            start = text.find(name, start + 1)
    return text
