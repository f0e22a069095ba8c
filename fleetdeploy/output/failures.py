"""A group of targets that went wrong in the same way: which, why, the evidence, what next."""

from collections.abc import Sequence

from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.output.layout import Lines, labelled, names, quoted
from fleetdeploy.rules.report.grouping import group_remarks
from fleetdeploy.rules.text import counted, listed

_TITLES = {State.ROLLED_BACK: "Failed and rolled back", State.SKIPPED: "Not started"}


def failure_lines(group: Sequence[Outcome], title: str | None = None) -> Lines:
    """The first target's message and evidence stand for the whole group."""
    first = group[0]
    failure = first.failure
    assert failure is not None
    title = title or _TITLES.get(first.state, first.state.value.capitalize())
    ids = [outcome.target for outcome in group]
    if len(ids) == 1:
        lines = [f"{title}: {first.target} ({failure.reason})"]
    else:
        lines = [f"{title}: {counted(len(ids), 'target')} ({failure.reason})", *names(ids)]
    alike = all(o.failure and o.failure.message == failure.message for o in group)
    lines += labelled("cause" if alike else f"cause in {first.target}", failure.message)
    lines += quoted(failure.evidence)
    for note, noted in group_remarks((o.target, note) for o in group for note in o.notes):
        lines += labelled("note" if len(noted) == len(ids) else f"note on {listed(noted, 3)}", note)
    if failure.hint:
        lines += labelled("next", failure.hint)
    return lines
