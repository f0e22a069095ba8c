"""Lays out a report as plain text."""

from collections.abc import Sequence
from typing import assert_never

from fleetdeploy.model.text import counted, listed
from fleetdeploy.output.layout import Lines, paragraphs, quoted, table, wrapped
from fleetdeploy.report.document import (
    Diff,
    Explanation,
    Item,
    Remarks,
    Report,
    Suggestion,
    Table,
    items_of,
)

MOST_NAMES = 12
"""How many targets a report names, before it only counts the rest."""
_NAMES_WIDTH = 100
_FEWEST_COLUMNS_FOR_A_CELL = 16


def report_lines(report: Report, width: int | None = None) -> Lines:
    """Lay out a report. With no `width`, messages stay on one line, where `grep` finds them."""
    verdict = [f"  {line}" if number else line for number, line in enumerate(report.verdict)]
    return paragraphs(
        [
            wrapped(report.title, width) if report.title else [],
            *(item_lines(item, width) for item in items_of(report.sections)),
            [line for text in verdict for line in wrapped(text, width)],
        ]
    )


def item_lines(item: Item, width: int | None = None) -> Lines:
    """Lay out one item of a report."""
    match item:
        case Remarks():
            return _remarks(item, width)
        case Table(digest=digest) if digest:
            return _remarks(Remarks("", digest), width)
        case Table():
            return _table(item, width)
        case Explanation():
            return _explanation(item, width)
        case Suggestion(text, snippets):
            return paragraphs([[text], *(quoted([snippet], "  ") for snippet in snippets)])
        case Diff(change, targets):
            count = counted(len(targets), "target")
            title = f"{change.change.capitalize()} {change.title} in {count}"
            return [title, *_names(targets, "  ", width), *quoted([change.brief])]
        case _:
            assert_never(item)


def _remarks(item: Remarks, width: int | None) -> Lines:
    lines = []
    for text, targets in item.remarks:
        lines += wrapped(f"{item.label}: {text}" if item.label else text, width)
        lines += _names(targets, "  on ", width)
    return lines


def _table(item: Table, width: int | None) -> Lines:
    """Align the columns. A long last cell wraps within its column, if that has any room."""
    rows = [[title.upper() for title in item.header], *item.rows]
    lines = []
    for line, row in zip(table(rows), rows, strict=True):
        indent = len(line) - len(row[-1].rstrip())
        if width and width - indent < _FEWEST_COLUMNS_FOR_A_CELL:
            indent = 4
        lines += wrapped(line, width, " " * indent)
    return lines


def _explanation(item: Explanation, width: int | None) -> Lines:
    lines = [*wrapped(item.title, width), *_names(item.targets, "  ", width)]
    for fact in item.facts:
        first, *rest = fact.text.splitlines() or [""]
        lines += wrapped(f"  {fact.label}: {first}", width)
        for line in quoted([*rest, *fact.evidence]):
            lines += wrapped(line, width, "    |   ")
    return lines


def _names(targets: Sequence[str], margin: str, width: int | None) -> Lines:
    if not targets:
        return []
    # A narrow report names fewer, so that each list stays within a line or two.
    names = listed(targets, MOST_NAMES // 3 if width else MOST_NAMES)
    return wrapped(margin + names, width or _NAMES_WIDTH, " " * len(margin))
