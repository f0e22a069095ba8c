"""Builds a Markdown page that fits into one comment, and never treats users' text as markup.

Escaping with backslashes is not enough, because GitHub and GitLab find mentions, references and
addresses in the rendered text. They leave code alone, so any unusual word is written as code.
"""

import html
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, count, groupby

from fleetdeploy.model.text import counted, shortened
from fleetdeploy.output.layout import one_line, quoted

FENCE = "```"

# The most characters in a line. The limit also keeps a code span's delimiter shorter than 80
# backticks, which GitHub would not recognise.
_LONGEST = 1200
_LONGEST_TITLE = 300
# A word or a number that is safe as prose. Seven or more hexadecimal digits are not safe, because
# they would be linked as a commit.
_ORDINARY = re.compile(
    r"(?!.*\b[0-9a-fA-F]{7,}\b)"
    r"\(?(?:[A-Za-z]+(?:[-'][A-Za-z]+)*|[0-9]+(?:\.[0-9]+)*[a-z0-9]*)\)?[,.;:?]?"
)
_WORD = re.compile(r"`[^`]+`\)?[,.;:?]?(?!\S)|\S+")
# Three groups: opening punctuation, the words, and closing punctuation. The second alternative
# takes words that have brackets inside them.
_PUNCTUATED = re.compile(r"(\(?)([^()]+?)(\)?[,.;:?]?)|()(.+)()")
_AT_BRACKET = re.compile(r" (?=\()|(?<=\)) ")
_QUOTED = re.compile(r"`\s*([^`\s][^`]*)`")
_LIST_MARKER = re.compile(r"[0-9]+[.)]")
_COMMAND_OR_FENCE = re.compile(rf"/| {{0,3}}{FENCE}")

LIMIT = 65_000
"""The most bytes in a page. A GitHub comment takes 65,536, so a pipeline can add a few lines."""

# A part that is too long is cut, but never to fewer bytes than this.
_LEAST_SHARE = 1_500
# The bytes that are kept free for the last line, which says what was left out.
_FOR_THE_NOTICE = 600


def text(untrusted: str) -> str:
    """Write one line of prose. Unusual words, and text in backticks, become code spans."""
    words = _WORD.findall(shortened(one_line(untrusted), _LONGEST))
    if words and _LIST_MARKER.fullmatch(words[0]):
        words[0] = f"`{words[0]}`"
    pieces: list[str] = []
    for ordinary, run in groupby(words, lambda word: bool(_ORDINARY.fullmatch(word))):
        joined = " ".join(run)
        pieces += [joined] if ordinary else map(_as_code, filter(None, _AT_BRACKET.split(joined)))
    return " ".join(pieces)


def code(untrusted: str) -> str:
    """Write text as a code span."""
    content = shortened(one_line(untrusted), _LONGEST).strip()
    if not content:
        return ""
    taken = set(map(len, re.findall("`+", content)))
    ticks = "`" * next(length for length in count(1) if length not in taken)
    return f"{ticks} {content} {ticks}" if taken else f"{ticks}{content}{ticks}"


def html_code(untrusted: str) -> str:
    """Write text as code for a `<summary>`, in which Markdown is not read."""
    return f"<code>{html.escape(shortened(one_line(untrusted), _LONGEST_TITLE))}</code>"


def row(cells: Iterable[str]) -> str:
    """Join Markdown cells into a table row, and escape their pipes.

    A space is put between a backslash and a pipe, or the backslash would cancel the pipe's escape.
    """
    escaped = (cell.replace("\\|", "\\ |").replace("|", "\\|") for cell in cells)
    return f"| {' | '.join(escaped)} |"


def _as_code(words: str) -> str:
    """Write neighbouring words as one code span, and leave the punctuation outside it."""
    found = _PUNCTUATED.fullmatch(words)
    assert found is not None
    start, run, end = (part for part in found.groups() if part is not None)
    inner = _QUOTED.fullmatch(run)
    return start + code(inner[1] if inner else run) + end


@dataclass(frozen=True)
class Part:
    """A piece of Markdown whose `lines` may be cut, and whose opening and closing are kept."""

    opening: Sequence[str]
    lines: Sequence[str] = ()
    closing: Sequence[str] = ()
    unit: str = "line"

    def within(self, room: int) -> list[str]:
        """Return the lines that fit into `room` bytes, with a notice of any that do not."""
        kept = bisect_right(self._ends, room)
        more = len(self.lines) - kept
        notice = ["", f"*{counted(more, f'more {self.unit}')} left out.*"] if more else []
        return [*self.opening, *self.lines[:kept], *self.closing, *notice, ""]

    def fits(self, room: int) -> bool:
        """Tell whether all the lines fit into `room` bytes."""
        return not self.lines or self._ends[-1] <= room

    @cached_property
    def _ends(self) -> list[int]:
        return list(accumulate(_size([line]) for line in self.lines))


Block = tuple[str, list[Part]]
"""A noun such as "diff", and the parts that make up one such item.

A block is shown or left out as a whole. The page's last line counts those left out by their nouns.
"""


def paragraph(markdown: str) -> Part:
    """Make a paragraph that is never cut."""
    return Part([markdown])


def bullets(items: Iterable[str]) -> list[Part]:
    """Make a list of items that are Markdown."""
    lines = [f"- {item}" for item in items]
    return [Part((), lines)] if lines else []


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Part:
    """Make a table of cells that are Markdown."""
    return Part([row(header), row("---" for _ in header)], [*map(row, rows)], unit="row")


def code_block(language: str, texts: Iterable[str]) -> list[Part]:
    """Make a code block, or nothing if there is no text."""
    lines = [shortened(line, _LONGEST) for line in quoted(texts, margin="")]
    # Indent a line that could close the block, or be taken for a bot's command.
    lines = [f"    {line}" if _COMMAND_OR_FENCE.match(line) else line for line in lines]
    return [Part([FENCE + language], lines, [FENCE])] if lines else []


def folded(summary: str, parts: Sequence[Part]) -> list[Part]:
    """Fold the parts away behind a summary, which is HTML."""
    if not parts:
        return []
    opening = f"<details><summary>{summary}</summary>"
    return [paragraph(opening), *parts, paragraph("</details>")]


def fitted(blocks: Sequence[Block]) -> str:
    """Join blocks, given in order of importance, into a page of at most `LIMIT` bytes.

    First, as many blocks as possible get a little room, so that one long diff cannot push out all
    the others. The remaining room is then shared equally among the parts that were cut.
    """
    room = LIMIT - _FOR_THE_NOTICE
    sizes = accumulate(_size(_laid_out([block], _LEAST_SHARE)) for block in blocks)
    kept = blocks[: bisect_right(list(sizes), room)]
    shares = range(_LEAST_SHARE, room + 1)
    # Find the largest share with which the page still fits.
    fitting = bisect_right(shares, room, lo=1, key=lambda share: _size(_laid_out(kept, share)))
    share = shares[fitting - 1]
    cut = sum(not part.fits(share) for _, parts in kept for part in parts)
    lines = [*_laid_out(kept, share), *_left_out(blocks[len(kept) :], cut)]
    return "\n".join(lines).rstrip("\n") + "\n"


def _laid_out(blocks: Iterable[Block], share: int) -> list[str]:
    return [line for _, parts in blocks for part in parts for line in part.within(share)]


def _left_out(blocks: Sequence[Block], cut: int) -> list[str]:
    missing = [counted(n, noun) for noun, n in Counter(noun for noun, _ in blocks).items()]
    missing += [f"the end of {counted(cut, 'long section')}"] if cut else []
    if not missing:
        return []
    rest = "`-o plain` and `-o json` have no such limit, and show diffs with `--diff`."
    return [f"**Left out to fit into one comment:** {', '.join(missing)}. {rest}"]


def _size(lines: Iterable[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)
