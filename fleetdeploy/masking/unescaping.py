"""Normalises text, so that it is the same however it was quoted, escaped, indented or folded.

Escapes are decoded until none is left. Then each run of quotes, white space and other `GAPS`
becomes one space. A secret is normalised in the same way as the text that is searched for it, so it
does no harm to decode something that only looks like an escape.
"""

import html
import re
import sys
from bisect import bisect_right
from collections.abc import Callable
from urllib.parse import unquote

Span = tuple[int, int]

_MOST_LAYERS = 8
_ESCAPE = re.compile(
    r"""
      \\++u(?P<high>[dD][89abAB]\h\h)\\++u(?P<low>[dD][c-fC-F]\h\h)
    | \\++(?P<code>x\h{2}|u\h{4}|U\h{8})
    | \\++(?P<control>[0abefnrtvLNP_])?
    | (?P<percent>%[c-fC-F]\h(?:%[89abAB]\h){1,3}|%[0-7]\h)
    | &(?:\#\d{1,7}|\#[xX]\h{1,6}|amp|lt|gt|quot|apos);
    | (?P<doubled>\${2,}|%{2,})
    """.replace(r"\h", "[0-9a-fA-F]"),
    re.VERBOSE,
)
# The characters that quoting or folding adds or replaces. A query string has `+` for a space.
GAPS = re.compile(r"""[\s\x00-\x1f'"+]+""")
# A lone space needs no change, and most gaps are that.
_GAP_TO_REPLACE = re.compile(rf"""(?! [^\s\x00-\x1f'"+]){GAPS.pattern}""")


class Rewritten:
    """Text after substitutions, which knows where each part of it came from."""

    def __init__(self, text: str, origin: "Rewritten | None" = None) -> None:
        self.text = text
        self._origin = origin
        self._edits: list[tuple[int, int, int, int]] = []
        """For each substitution, its start and end in this text, and then in the text before it."""

    def sub(self, pattern: re.Pattern[str], by: Callable[[re.Match[str]], str]) -> "Rewritten":
        """Return the text with each match replaced."""
        result, shift = Rewritten("", self), 0

        def edit(found: re.Match[str]) -> str:
            nonlocal shift
            new, (start, end) = by(found), found.span()
            result._edits.append((start + shift, start + shift + len(new), start, end))
            shift += len(new) - (end - start)
            return new

        result.text = pattern.sub(edit, self.text)
        return result if result._edits else self

    def source(self, span: Span) -> Span:
        """Return where a part of this text stood in the original."""
        if self._origin is None:
            return span
        start, _ = self._before(span[0])
        _, end = self._before(span[1] - 1)
        return self._origin.source((start, end))

    def _before(self, position: int) -> Span:
        """Return the span that one character of this text had before the last substitution."""
        if index := bisect_right(self._edits, position, key=lambda edit: edit[0]):
            _, end, old_start, old_end = self._edits[index - 1]
            if position < end:
                return old_start, old_end
            position += old_end - end
        return position, position + 1


def unescaped(text: str) -> Rewritten:
    """Decode the escapes of JSON, YAML, Go, URLs and HTML, and `$$` and `%%`, in any order."""
    current = Rewritten(text)
    for _ in range(_MOST_LAYERS):
        decoded = current.sub(_ESCAPE, _decoded)
        if decoded.text == current.text:
            break
        current = decoded
    return current


def unfolded(text: Rewritten) -> Rewritten:
    """Replace each run of quotes and white space with one space."""
    return text.sub(_GAP_TO_REPLACE, lambda _: " ")


def _decoded(escape: re.Match[str]) -> str:
    if escape["high"]:
        return bytes.fromhex(escape["high"] + escape["low"]).decode("utf-16-be")
    if escape["code"]:
        return chr(min(int(escape["code"][1:], 16), sys.maxunicode))
    if escape["percent"]:
        return unquote(escape[0])
    if escape["doubled"]:
        return escape[0][0]
    if escape[0].startswith("&"):
        return html.unescape(escape[0])
    return " " if escape["control"] else ""
