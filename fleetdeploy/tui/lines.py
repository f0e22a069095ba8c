"""Builds styled lines. All text reaches the screen through `span`, and nothing parses markup."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.segment import Segment
from rich.style import Style

from fleetdeploy.model.text import printable
from fleetdeploy.tui.look import BOLD, DIM, PLAIN

Line = list[Segment]


def span(text: str, style: Style = PLAIN) -> Segment:
    """Make a piece of styled text, with any control characters spelled out."""
    return Segment(text if text.isprintable() else printable(text).replace("\n", " "), style)


def length(line: Iterable[Segment]) -> int:
    """Count the terminal cells that a line takes."""
    return sum(cell_len(segment.text) for segment in line)


def fit(line: Line, width: int) -> Line:
    """Pad a line to `width` cells, or cut it with an ellipsis."""
    room = width - length(line)
    if room >= 0:
        return [*line, span(" " * room)]
    if width <= 0:
        return []
    cut = Segment.adjust_line_length(line, width - 1)
    return [*cut, Segment("…", cut[-1].style if cut else PLAIN)]


def column(text: str, width: int, style: Style = PLAIN) -> Segment:
    """Fit text to `width` cells. A long name loses its middle, as names differ at both ends."""
    text = span(text).text
    if cell_len(text) > width > 1:
        tail = width // 2
        text = f"{text[: width - tail - 1]}…{text[-tail:]}"
    return span(set_cell_size(text, width), style)


def spread(left: Line, right: Line, width: int) -> Line:
    """Align `left` and `right` at the two ends of a line, and cut `left` if both do not fit."""
    return [*fit(left, width - length(right) - 1), span(" "), *right] if right else left


def joined(parts: Iterable[Line], separator: Segment) -> Line:
    """Join lines into one, with a separator between them."""
    return [segment for part in parts for segment in (separator, *part)][1:]


def rule(title: Line, note: str, width: int) -> Line:
    """Draw a horizontal rule with a title on its left and a note on its right."""
    left = [span("─ ", DIM), *title, span(" ")] if title else []
    right = [span(f" {note} ─", DIM)] if note else []
    return [*left, span("─" * (width - length(left) - length(right)), DIM), *right]


def bar(parts: Sequence[tuple[int, Style]], total: int, width: int) -> Line:
    """Draw a progress bar of `width` cells, from the count and the style of each part.

    Every count above zero gets at least one cell, and the bar is full only at `total`.
    """
    parts = [part for part in parts if part[0]]
    rest = total - sum(count for count, _ in parts)
    shares = [*(count for count, _ in parts), rest]
    cells = [max(1, share * width // total) if share > 0 else 0 for share in shares]
    cells[cells.index(max(cells))] += width - sum(cells)
    filled = [span("━" * n, style) for n, (_, style) in zip(cells, parts, strict=False)]
    return [*filled, span("─" * cells[-1], DIM)]


class Paragraph(NamedTuple):
    """Text that wraps. `lead` starts the first line, and later lines are indented to match."""

    text: str = ""
    style: Style = PLAIN
    lead: Sequence[Segment] = ()
    verbatim: bool = False
    """Keep every space, as diffs and logs need."""

    def wrapped(self, width: int) -> Iterator[Line]:
        """Break the text into lines of at most `width` cells."""
        lead, indent = self.lead, length(self.lead)
        room = max(8, width - indent)
        for source in printable(self.text).split("\n"):
            pieces = [source]
            if not self.verbatim and len(source) > room:
                pieces = textwrap.wrap(source, room, break_on_hyphens=False)
            for piece in pieces:
                for text in chop_cells(piece, room) if cell_len(piece) > room else (piece,):
                    yield [*lead, span(text, self.style)]
                    lead = [span(" " * indent)]


Page = Iterable[Paragraph]
BLANK = Paragraph()


def laid_out(page: Page, width: int) -> Iterator[Line]:
    """Wrap a page to `width` cells, and put each line behind a margin of one more."""
    return ([span(" "), *line] for paragraph in page for line in paragraph.wrapped(width))


def indented(text: str, style: Style = PLAIN, by: int = 2, *, verbatim: bool = False) -> Paragraph:
    """Make a paragraph that is indented."""
    return Paragraph(text, style, [span(" " * by)], verbatim)


def signed(sign: str, text: str, style: Style, text_style: Style = BOLD) -> Paragraph:
    """Make a paragraph that starts with a sign, like an item of a list."""
    return Paragraph(text, text_style, [span(f"{sign} ", style)])
