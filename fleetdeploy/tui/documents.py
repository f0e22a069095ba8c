"""Lays out the items of a report as pages of the terminal UI."""

from collections.abc import Iterable, Sequence
from typing import assert_never

from fleetdeploy.model.plan import ObjectChange
from fleetdeploy.model.text import counted, listed
from fleetdeploy.report.document import Diff, Explanation, Item, Remarks, Suggestion, Table
from fleetdeploy.tui.lines import BLANK, Page, Paragraph, column, indented, signed, span
from fleetdeploy.tui.look import BAD, BOLD, BUSY, DIM, DRIFT, GOOD, KEY, PLAIN, WARNING, Look
from fleetdeploy.tui.status import Status

_REMARKS = {"warning": WARNING, "drift": DRIFT, "shared": Look("& shared:", BUSY)}
_CHANGES = {"add": Look("+", GOOD), "change": Look("~", BUSY), "remove": Look("-", BAD)}
_DIFF_STYLES = {"+": GOOD, "-": BAD, "@": DIM}
_MOST_EVIDENCE = 6
_MOST_NAMES = 4
WIDEST_CELL = 44


def page(items: Iterable[Item]) -> Page:
    """Lay out items, each with an empty line below it."""
    for item in filter(None, items):
        match item:
            case Remarks(label, remarks):
                for text, targets in remarks:
                    yield remark(label, text)
                    yield from _names(targets)
            case Table():
                yield from _table(item)
            case Explanation():
                yield from explanation(item, Status.of(item.state))
            case Suggestion(text, snippets):
                yield Paragraph(text, BOLD)
                for snippet in snippets:
                    yield indented(snippet, GOOD, by=4, verbatim=True)
            case Diff():
                yield from diff(item.change, item.targets)
            case _:
                assert_never(item)
        yield BLANK


def remark(label: str, text: str) -> Paragraph:
    """Lay out a remark, behind the sign for its label."""
    sign, style = _REMARKS.get(label, Look("•", DIM))
    return signed(sign, text, style, PLAIN)


def explanation(item: Explanation, status: Status) -> Page:
    """Lay out a failure or a conflict, with only the end of its evidence."""
    yield Paragraph(item.title, BOLD, [status.with_sign()])
    yield from _names(item.targets)
    for fact in item.facts:
        if fact.label == "next":
            yield next_step(fact.text)
        else:
            yield indented(fact.text if fact.label == "cause" else f"{fact.label}: {fact.text}")
        yield from map(quoted, fact.evidence[-_MOST_EVIDENCE:])


def next_step(hint: str) -> Paragraph:
    """Lay out what the user should do about a failure."""
    return Paragraph(hint, PLAIN, [span("  → ", KEY)])


def quoted(line: str) -> Paragraph:
    """Lay out a line of evidence."""
    return Paragraph(line, DIM, [span("  │ ", DIM)])


def diff(change: ObjectChange, targets: Sequence[str] = ()) -> Page:
    """Lay out the whole diff of one object."""
    sign, style = _CHANGES[change.change]
    yield signed(sign, change.title, style + BOLD)
    yield from _names(targets)
    for line in change.diff.splitlines():
        yield indented(line, _DIFF_STYLES.get(line[:1], PLAIN), verbatim=True)


def _table(item: Table) -> Page:
    rows = [[title.upper() for title in item.header], *item.rows]
    widths = [min(WIDEST_CELL, max(map(len, cells))) for cells in zip(*rows, strict=True)]
    for number, (*cells, last) in enumerate(rows):
        style = PLAIN if number else DIM + BOLD
        lead = []
        for cell, width in zip(cells, widths, strict=False):
            lead += [column(cell, width, style), span("  ")]
        yield Paragraph(last, style, lead)


def _names(targets: Sequence[str]) -> Page:
    if len(targets) > _MOST_NAMES:
        yield indented(f"{counted(len(targets), 'target')}: {listed(targets, _MOST_NAMES)}", DIM)
    elif targets:
        yield indented(", ".join(targets), DIM)
