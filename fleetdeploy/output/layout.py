"""Lays out lines, tables and paragraphs of plain text. `as_text` makes them safe to print."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence

from fleetdeploy.model.errors import Problem
from fleetdeploy.model.text import printable

Lines = list[str]


def as_text(lines: Iterable[str]) -> str:
    """Join lines so that text from a cluster can never start a line of its own."""
    return "".join(f"{one_line(line).rstrip()}\n" for line in lines)


def one_line(text: str) -> str:
    """Replace line breaks with spaces, and spell out control characters."""
    return " ".join(printable(text).splitlines())


def quoted(texts: Iterable[str], margin: str = "    | ") -> Lines:
    """Put each line of the texts behind a margin."""
    return [margin + line for text in texts for line in printable(text).splitlines()]


def wrapped(line: str, width: int | None, margin: str = "    ") -> Lines:
    """Wrap a line between words, with `margin` before each continuation, if `width` is given."""
    if width is None or len(line) <= width:
        return [line]
    return textwrap.wrap(
        one_line(line),
        width,
        subsequent_indent=margin,
        break_long_words=False,
        break_on_hyphens=False,
    )


def table(rows: Sequence[Sequence[str]]) -> Lines:
    """Align rows in columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def headed_table(rows: Iterable[Mapping[str, str]]) -> Lines:
    """Align rows in columns, under their keys. Without rows there are no lines."""
    rows = list(rows)
    return table([list(rows[0]), *(list(row.values()) for row in rows)]) if rows else []


def paragraphs(blocks: Iterable[Lines]) -> Lines:
    """Put an empty line between the blocks that are not empty."""
    return [line for block in blocks if block for line in ("", *block)][1:]


def error_lines(problems: Iterable[Problem]) -> Lines:
    """Write each problem as `error: ...`, with its further lines indented."""
    lines = []
    for problem in problems:
        first, *rest = f"error: {problem}".splitlines()
        lines += [first, *(f"  {line.removeprefix('  ')}" for line in rest)]
    return lines
