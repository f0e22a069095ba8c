"""Counts what a large YAML or JSON text holds from its punctuation, without parsing it.

Parsing millions of values takes many seconds, which is too long to wait for a refusal. The counts
err on the low side, so what passes here is counted exactly when it is parsed.
"""

import json
import re

_TEXT = re.compile(
    r"""
      "(?:[^"\\]++|\\[\s\S])*+"?                              # in double quotes
    | '[^'\n]*+'                                              # in single quotes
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


def has_more_values(text: str, limit: int) -> bool:
    """Tell whether a text surely has more keys and values than the limit."""
    if 2 * text.count(":") + text.count("-") + text.count(",") <= limit:
        return False
    outline = _outline(text)
    # JSON needs no space after the colon of a key.
    keys = outline.replace('":', ": ").replace("\n", " ").count(": ")
    items = len(_BLOCK_ITEM.findall(outline)) + len(_NEXT_COLLECTION.findall(outline))
    items += "".join(_FLAT_LIST.findall(outline)).count(",")
    return 2 * keys + items > limit


def least_rows(text: str) -> int:
    """Return how many entries the top-level list or mapping has at least."""
    if text.lstrip().startswith(("[", "{")):
        try:
            return len(json.loads(text))
        except (ValueError, RecursionError):
            return 0
    outline = _outline(text)
    first = _FIRST_ROW.search(outline)
    if not first:
        return 0
    indent, dash = first.groups()
    start = "-" if dash else r'[\w"-]++:'
    return len(re.findall(rf"\n{indent}{start}(?=\s)", outline))


def _outline(text: str) -> str:
    """Replace each comment, quoted string and block scalar with one double quote."""
    return _TEXT.sub('"', "\n" + text.replace("\r\n", "\n"))
