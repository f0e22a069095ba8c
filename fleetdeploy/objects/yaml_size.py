"""Counts what a large YAML or JSON text holds from its punctuation, without parsing it.

Parsing millions of values takes many seconds, which is too long to wait for a refusal. The counts
err on the low side, so what passes here is counted exactly when it is parsed.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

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
_BLOCK_ITEM = re.compile(r"\n *+-\s")
_FLAT_LIST = re.compile(r"\[[^\[\]{}:]*+\]")
_NEXT_COLLECTION = re.compile(r"[\]}]\s*+,\s*+[\[{]")
_FIRST_ROW = re.compile(r'\n( *+)(?:(-)|[\w"-]++:)\s')
_FLOW_ROOT = re.compile(r'[\s"]*+(?:---[\s"]++)?(?=[\[{])')
_BRACKET = re.compile(r"[\[\]{}]")
_ANCHOR = re.compile(r'&(?<=[\s\[,]&)([\w-]++)[ "]*+')
_ALIAS = re.compile(r'\*(?:(?<=[\[,]\*)|(?<=[\s\[,:-] \*))([\w-]++)(?=[ "]*+[\n,\]}])')
_MOST_ANCHORS = 1000
_DEEPEST = 200


def has_more_values(text: str, limit: int) -> bool:
    """Tell whether a text surely has more keys and values than the limit, with aliases expanded."""
    if "&" not in text and 2 * text.count(":") + text.count("-") + text.count(",") <= limit:
        return False
    outline = _outline(text)
    found = list(_ANCHOR.finditer(outline))
    definitions = Counter(anchor[1] for anchor in found)
    anchors = {anchor[1]: anchor for anchor in found if definitions[anchor[1]] == 1}

    @cache
    def values_in(part: str) -> int:
        count = _written_values(part)
        for name, uses in Counter(_ALIAS.findall(part)).most_common(_MOST_ANCHORS):
            if name in anchors and count <= limit:
                count += uses * values_in(_anchored(outline, anchors[name]))
        return count

    # The parser refuses an anchor that contains its own alias.
    with suppress(RecursionError):
        return values_in(outline) > limit
    return False


def least_rows(text: str) -> int:
    """Return how many entries the top-level list or mapping has at least."""
    outline = _outline(text)
    if root := _FLOW_ROOT.match(outline):
        own = "x".join(outline[start:end] for start, end in _own_text(outline, root.end()))
        # A comma may follow the last entry, and a comment may follow that comma.
        return own.count(",") + bool(own.rpartition(",")[2].strip('" \t\n'))
    first = _FIRST_ROW.search(outline)
    if not first:
        return 0
    indent, dash = first.groups()
    start = "-" if dash else r'[\w"-]++:'
    return len(re.findall(rf"\n{indent}{start}(?=\s)", outline))


def _outline(text: str) -> str:
    """Replace each comment, quoted string and block scalar with one double quote."""
    return _TEXT.sub('"', "\n" + text.replace("\r\n", "\n")) + "\n"


def _written_values(outline: str) -> int:
    # JSON needs no space after the colon of a key.
    keys = outline.replace('":', ": ").replace("\n", " ").count(": ")
    items = len(_BLOCK_ITEM.findall(outline)) + len(_NEXT_COLLECTION.findall(outline))
    items += "".join(_FLAT_LIST.findall(outline)).count(",")
    return 2 * keys + items


def _anchored(outline: str, anchor: re.Match[str]) -> str:
    """Return the text of the list or mapping that an anchor names, or "" for a single value."""
    start = anchor.end()
    if outline[start] in "[{":
        last = max((end for _, end in _own_text(outline, start)), default=start)
        return outline[start : last + 1]
    if outline[start] != "\n":
        return ""
    before = outline[outline.rfind("\n", 0, start) + 1 : anchor.start()]
    key = before.lstrip(" -")
    indent = " " * (len(before) - len(key))
    # A block is indented further than its key, except that a list's dashes may stand below the key.
    inside = f"{indent} |{indent}- " if key else indent or " "
    end = re.compile(rf'\n(?!{inside}| *+"?\n)').search(outline, start)
    return outline[start : end.end()] if end else ""


def _own_text(outline: str, start: int) -> Iterator[tuple[int, int]]:
    """Yield the spans of the flow collection at `start` that are not inside a nested one."""
    depth = 0
    for bracket in _BRACKET.finditer(outline, start):
        if depth == 1:
            yield start, bracket.start()
        start = bracket.end()
        depth += 1 if bracket[0] in "[{" else -1
        if not 0 < depth <= _DEEPEST:
            return
