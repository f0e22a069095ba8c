"""Counts what a large YAML or JSON text holds from its punctuation, without parsing it.

Parsing millions of values takes many seconds, which is too long to wait for a refusal. The counts
err on the low side, so what passes here is counted exactly when it is parsed.
"""

import re
from collections import Counter
from contextlib import suppress

_TEXT = re.compile(
    r"""
      "(?:[^"\\]++|\\[\s\S])*+"?                              # in double quotes
    | '(?<!\w')[^']*+'                                        # in single quotes
    | \#.*                                                    # a comment
    | \|[-+0-9]*+[^\S\n]*+(?:\#.*)?\n++(\ ++).*+(?:\n++\1.*+)*+ # a literal block
    | >[-+0-9]*+[^\S\n]*+(?:\#.*)?\n++(\ ++).*+(?:\n++\2.*+)*+  # a folded block
    """,
    re.VERBOSE,
)
_DASHES = re.compile(r"\n *+(?:-(?=\s) *+)++")
# A flow collection, with up to 30 levels of others in it. It is slow to compile, so it stays text.
_FLOW = r"[\[{](?:[^\[\]{}]++|" * 30 + r"(?!)" + r")*+[\]}]" * 30
_FLOW_VALUE = rf"(?:\A|\n|[:-] |&[\w-]++ ) *+({_FLOW})"
_NO_LAST_ENTRY = re.compile(r'[\[{,](?:\s|"\n)*+[\]}]')
_FIRST_ROW = re.compile(r'\n( *+)(?:(-)|[\w"-]++:)\s')
_FLOW_ROOT = re.compile(r'[\s"]*+(?:---[\s"]++)?(?=[\[{])')
# Anchors and aliases count only where a value can start, and not in the middle of a text.
_ANCHOR = re.compile(r'&(?<=[\s\[,]&)([\w-]++)[ "]*+')
_ALIAS = re.compile(r'\*(?:(?<=[\[,]\*)|(?<=[\s\[,:-] \*))([\w-]++)(?=[ "]*+[\n,\]}])')
_MOST_ANCHORS = 1000


def has_more_values(text: str, limit: int) -> bool:
    """Tell whether a text surely has more keys and values than the limit, with aliases expanded."""
    if "&" not in text and 2 * text.count(":") + sum(map(text.count, "-,[")) <= limit:
        return False
    outline = _outline(text)
    # The parser is left to count a chain of aliases that is too long to follow here.
    with suppress(RecursionError):
        return _Aliases(outline).values_in(outline) > limit
    return False


def least_rows(text: str) -> int:
    """Return how many entries the top-level list or mapping has at least."""
    outline = _outline(text)
    if root := _FLOW_ROOT.match(outline):
        own = re.sub(_FLOW, "x", _flow_at(outline, root.end())[1:-1])
        # A comma may follow the last entry, and a comment may follow that comma.
        return own.count(",") + bool(own.rpartition(",")[2].strip('" \t\n'))
    first = _FIRST_ROW.search(outline)
    if not first:
        return 0
    indent, dash = first.groups()
    start = "-" if dash else r'[\w"-]++:'
    return len(re.findall(rf"\n{indent}{start}(?=\s)", outline))


class _Aliases:
    """Counts values with aliases expanded. An anchor that is defined twice counts as empty."""

    def __init__(self, outline: str) -> None:
        self._outline = outline
        found = list(_ANCHOR.finditer(outline))
        definitions = Counter(anchor[1] for anchor in found)
        self._unread = {anchor[1]: anchor for anchor in found if definitions[anchor[1]] == 1}
        self._sizes: Counter[str] = Counter()
        self._characters_left = 2 * len(outline)
        """How many more characters may be read. Nested anchors repeat the same ones."""

    def values_in(self, part: str) -> int:
        """Return how many keys and values a part of the outline has at least."""
        count = _written_values(part)
        for name, uses in Counter(_ALIAS.findall(part)).most_common(_MOST_ANCHORS):
            if name in self._unread and self._characters_left > 0:
                anchored = _anchored(self._outline, self._unread.pop(name))
                self._characters_left -= len(anchored)
                self._sizes[name] = self.values_in(anchored)
            count += uses * self._sizes[name]
        return count


def _outline(text: str) -> str:
    """Replace each comment, quoted string and block scalar with one double quote."""
    return _TEXT.sub('"', "\n" + text.replace("\r\n", "\n")) + "\n"


def _written_values(outline: str) -> int:
    """Count each key twice, for itself and its value, and each item of a list once."""
    flow = "".join(re.findall(_FLOW_VALUE, outline))
    # Each opening bracket and each comma starts an entry, unless the closing bracket follows.
    flow_entries = sum(map(flow.count, "[{,")) - len(_NO_LAST_ENTRY.findall(flow))
    flow_items = flow_entries - _keys(flow)
    block_items = _dashes(outline) - _dashes(flow)
    return 2 * _keys(outline) + flow_items + block_items


def _dashes(outline: str) -> int:
    return "".join(_DASHES.findall(outline)).count("-")


def _keys(outline: str) -> int:
    # JSON needs no space after the colon of a key.
    return outline.replace('":', ": ").replace("\n", " ").count(": ")


def _flow_at(outline: str, start: int) -> str:
    found = re.compile(_FLOW).match(outline, start)
    return found[0] if found else ""


def _anchored(outline: str, anchor: re.Match[str]) -> str:
    """Return the text of the list or mapping that an anchor names, or "" for a single value."""
    start = anchor.end()
    if outline[start] in "[{":
        return _flow_at(outline, start)
    if outline[start] != "\n":
        return ""
    before = outline[outline.rfind("\n", 0, start) + 1 : anchor.start()]
    key = before.lstrip(" -")
    indent = " " * (len(before) - len(key))
    # A block is indented further than its key, except that a list's dashes may stand below the key.
    inside = f"{indent} |{indent}- " if key else indent or " "
    end = re.compile(rf'\n(?!{inside}| *+"?\n)').search(outline, start)
    return outline[start : end.end()] if end else ""
