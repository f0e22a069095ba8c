"""Lays out a report as Markdown."""

from collections.abc import AsyncIterable, Sequence
from typing import TextIO, assert_never

from fleetdeploy.model.events import Event
from fleetdeploy.model.text import counted, listed
from fleetdeploy.output.markdown import page
from fleetdeploy.output.markdown.page import Block, Part, code, paragraph, text
from fleetdeploy.output.pipe import put
from fleetdeploy.output.text import MOST_NAMES
from fleetdeploy.report.document import Diff, Explanation, Item, Remark, Remarks, Suggestion, Table
from fleetdeploy.report.run_state import RunState
from fleetdeploy.report.summary import full_report


async def write(events: AsyncIterable[Sequence[Event]], stream: TextIO) -> None:
    """Print the report once the events have ended."""
    await put(stream, describe(await RunState.gather(events)))


def describe(run: RunState) -> str:
    """Return the report of a command, cut to fit into one comment."""
    report = full_report(run)
    verdict, *more = map(text, report.verdict)
    head = [f"## {text(report.title)}", f"**{verdict}**", *more]
    blocks = [("heading", [paragraph(line) for line in head])]
    for title, items in report.sections.items():
        section = [_block(item) for item in items if item]
        if section:
            _, first_parts = section[0]
            first_parts.insert(0, paragraph(f"### {title}"))
        blocks += section
    return page.fitted(blocks)


def _block(item: Item) -> Block:
    match item:
        case Remarks(_, remarks):
            return "list", _remarks(remarks)
        case Table():
            return "table", _table(item)
        case Explanation():
            return "failure", _explanation(item)
        case Suggestion(advice, snippets):
            blocks = [part for snippet in snippets for part in page.code_block("yaml", [snippet])]
            return "suggestion", [paragraph(text(advice)), *blocks]
        case Diff():
            return "diff", _diff(item)
        case _:
            assert_never(item)


def _remarks(remarks: Sequence[Remark]) -> list[Part]:
    return page.bullets(
        f"{text(line)} (on {_names(targets)})" if targets else text(line)
        for line, targets in remarks
    )


def _table(item: Table) -> list[Part]:
    rows = (["" if cell == "-" else text(cell) for cell in row] for row in item.rows)
    table = page.table(item.header, rows)
    if not item.digest:
        return [table]
    return [*_remarks(item.digest), *page.folded(counted(len(item.rows), "target"), [table])]


def _explanation(item: Explanation) -> list[Part]:
    parts = [paragraph(f"#### {text(item.title)}")] if item.title else []
    if item.targets:
        parts.append(paragraph(_names(item.targets)))
    parts += page.bullets(
        f"**{text(fact.label[0].upper() + fact.label[1:])}:** {text(fact.text)}"
        for fact in item.facts
        if fact.text
    )
    for fact in item.facts:
        summary = "Evidence" if fact.text else fact.label.capitalize()
        parts += page.folded(summary, page.code_block("text", fact.evidence))
    return parts


def _diff(item: Diff) -> list[Part]:
    verb, name = item.change.change.capitalize(), item.change.title
    summary = f"{verb} {page.html_code(name)} in {counted(len(item.targets), 'target')}"
    diff = page.code_block("diff", [item.change.brief])
    return page.folded(summary, [paragraph(_names(item.targets)), *diff])


def _names(targets: Sequence[str]) -> str:
    # The other targets are only counted, so they need no escaping.
    shown = [code(target) for target in targets[:MOST_NAMES]]
    return listed([*shown, *targets[MOST_NAMES:]], MOST_NAMES)
