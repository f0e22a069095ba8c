"""Parses YAML with expressions into nodes, and reads mappings and vars from those nodes."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from fleetdeploy.inventory.parse import expressions, files
from fleetdeploy.inventory.parse.errors import ProblemError, Report, quoted
from fleetdeploy.objects.yaml_nodes import (
    Items,
    Node,
    Pairs,
    Scalar,
    YamlError,
    is_empty,
    is_merge_key,
    merge_sources,
)

# Helm holds numbers as floats, which keep 15 digits.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_BOOLEANS = {
    spelling: word == "true"
    for word in ("true", "false")
    for spelling in (word, word.title(), word.upper())
}


def with_expressions(text: str, name: str, folder: str = "") -> Node | None:
    """Parse a file in which an expression may stand without quotes. None if it is empty."""
    hidden = expressions.hide_braces(text)
    root = files.parse_document(hidden, name, folder)
    if root is not None and hidden != text:
        for scalar in scalars(root):
            scalar.text = expressions.restore_braces(scalar.text)
    return root


def scalars(root: Node) -> Iterator[Scalar]:
    """Yield every key and value below a node. What aliases repeat is yielded once."""
    waiting, seen = [root], set()
    while waiting:
        node = waiting.pop()
        if node in seen:
            continue
        if node.aliased:
            seen.add(node)
        if isinstance(node, Scalar):
            yield node
        else:
            waiting += node.items if isinstance(node, Items) else chain.from_iterable(node.pairs)


def mark_unread(node: Node, report: Report) -> None:
    """Note the names in a part that is skipped, so that references to them are not reported."""
    report.unread_keys.update(scalar.text for scalar in scalars(node))


def entries(node: Pairs, report: Report) -> dict[str, tuple[Scalar, Node]]:
    """Return a mapping's keys and values by name, with `<<` applied. Duplicates are reported."""
    merged: dict[str, tuple[Scalar, Node]] = {}
    own: dict[str, tuple[Scalar, Node]] = {}
    for key, value in node.pairs:
        if is_merge_key(key):
            for source in merged_in(key, value, report):
                merged |= entries(source, report)
        elif key.text in own:
            report.add(duplicate(key, own[key.text][0]))
            mark_unread(value, report)
        else:
            own[key.text] = key, value
    return merged | own


def merged_in(key: Scalar, value: Node, report: Report) -> list[Pairs]:
    """Return the mappings that a `<<` brings in, the weakest first. Problems go to the report."""
    try:
        return merge_sources(value)
    except YamlError as error:
        report.add(ProblemError(error.cause, "Write `<<: *name`.", key.line))
        return []


def duplicate(key: Scalar, first: Scalar) -> ProblemError:
    """Return the error for a key that its mapping has already."""
    hint = f"It is also on line {first.line}. Join the two, or remove one."
    return ProblemError(f"duplicate key {quoted(key.text)}", hint, key.line)


@dataclass(frozen=True, slots=True)
class Variables:
    """The `vars` of one layer, or of one row in a list of namespaces."""

    values: Mapping[str, Any] = field(default_factory=dict)
    imported: bool = False
    """Whether they come from `namespacesFrom`, which may have another author than the inventory."""
    columns: Mapping[str, str] | None = None
    """For a row of a spreadsheet: each heading, by its `folded` form."""

    def get(self, name: str) -> Any:
        """Return a variable's value, or None. A column's name need not be spelled exactly."""
        if self.columns is not None:
            name = self.columns.get(folded(name), name)
        return self.values.get(name)

    def defines(self, name: str) -> bool:
        """Tell whether a var is set here. In `namespacesFrom`, an empty cell or a null is unset."""
        return self.get(name) is not None if self.imported else name in self.values


def folded(heading: str) -> str:
    """Return a heading without case and spacing, so `Storage Class` equals `storageClass`."""
    return re.sub(r"[\s_-]", "", heading).casefold()


def typed(text: str) -> str | int | bool:
    """Return an unquoted word as an integer or a boolean if that is lossless, or else as text."""
    return int(text) if _INTEGER.fullmatch(text) else _BOOLEANS.get(text, text)


def value_of(root: Node, report: Report, *, imported: bool = False) -> Any:
    """Convert a node to a var's value. Do not mutate the result, as aliases share objects."""
    aliased: dict[Node, Any] = {}

    def convert(node: Node) -> Any:
        if isinstance(node, Scalar):
            # In an inventory, a var with nothing after its colon is an empty text.
            if is_empty(node) and (imported or node.text):
                return None
            return typed(node.text) if node.plain else node.text
        if node in aliased:
            return aliased[node]
        if isinstance(node, Items):
            value: Any = [convert(item) for item in node.items]
        else:
            value = {name: convert(member) for name, (_, member) in entries(node, report).items()}
        if node.aliased:
            aliased[node] = value
        return value

    return convert(root)
