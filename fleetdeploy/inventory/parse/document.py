"""Parses an inventory file into YAML nodes, and reads mappings and vars from those nodes."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from fleetdeploy.inventory.parse import expressions, files
from fleetdeploy.inventory.parse.errors import IncludedLine, ProblemError, Report, quoted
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

FORMAT_VERSION = 1

# Helm holds numbers as floats, which keep 15 digits.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_BOOLEANS = {
    spelling: word == "true"
    for word in ("true", "false")
    for spelling in (word, word.title(), word.upper())
}


def load(path: Path) -> Pairs:
    """Return the inventory's top-level mapping. Raises ProblemError."""
    hint = "It needs `chart` and `clusters`. `fleetdeploy init` writes one to start from."
    root = _mapping(path, str(path), "the inventory", hint)
    _check_version(root)
    return root


def load_included(path: Path, name: str, folder: str) -> Pairs:
    """Return an included file's top-level mapping, with the file's name on each line number."""
    root = _mapping(path, name, "the included file", "It needs `clusters` or `overrides`.")
    locate_in(root, name, folder)
    _check_version(root)
    return root


def with_expressions(text: str, name: str) -> Node | None:
    """Parse a file in which an expression may stand without quotes. None if it is empty."""
    hidden = expressions.hide_braces(text)
    root = files.parse_document(hidden, name)
    if root is not None and hidden != text:
        for scalar in scalars(root):
            scalar.text = expressions.restore_braces(scalar.text)
    return root


def locate_in(root: Node, name: str, folder: str = "") -> None:
    """Attach a file's name to the line number of every node below `root`."""
    line_in_file = cache(partial(IncludedLine, file=name, folder=folder))
    for node in _nodes(root):
        node.line = line_in_file(node.line)


def _mapping(path: Path, name: str, what: str, hint: str) -> Pairs:
    text = files.yaml_text(files.read_bytes(path, name), name)
    root = with_expressions(text, name)
    if not isinstance(root, Pairs):
        cause = f"{what} is empty" if root is None else f"{what} is not a YAML mapping"
        raise ProblemError(cause, hint, file=name, line=root.line if root else 1)
    return root


def scalars(root: Node) -> Iterator[Scalar]:
    """Yield every key and value below a node."""
    return (node for node in _nodes(root) if isinstance(node, Scalar))


def _nodes(root: Node) -> Iterator[Node]:
    waiting, seen = [root], set()
    while waiting:
        node = waiting.pop()
        if node.aliased:
            if node in seen:
                continue
            seen.add(node)
        yield node
        if isinstance(node, Items):
            waiting += node.items
        elif isinstance(node, Pairs):
            for pair in node.pairs:
                waiting += pair


def entries(node: Pairs, report: Report, file: str | None = None) -> dict[str, tuple[Scalar, Node]]:
    """Return a mapping's keys and values by name, with `<<` applied. Duplicates are reported."""
    merged: dict[str, tuple[Scalar, Node]] = {}
    own: dict[str, tuple[Scalar, Node]] = {}
    for key, value in node.pairs:
        if is_merge_key(key):
            try:
                for source in merge_sources(value):
                    merged |= entries(source, report, file)
            except YamlError as error:
                report.add(
                    ProblemError(error.cause, "Write `<<: *name`.", file=file, line=key.line)
                )
        elif key.text in own:
            report.add(duplicate(key, own[key.text][0], file))
            report.unread_keys.update(scalar.text for scalar in scalars(value))
        else:
            own[key.text] = key, value
    return merged | own


def duplicate(key: Scalar, first: Scalar, file: str | None = None) -> ProblemError:
    """Return the error for a key that its mapping has already."""
    return ProblemError(
        f"duplicate key {quoted(key.text)}",
        f"It is also on line {first.line}. Join the two, or remove one.",
        file=file,
        line=key.line,
    )


def _check_version(root: Pairs) -> None:
    """Refuse a newer format at once, as it would give a list of misleading errors."""
    for key, value in root.pairs:
        if key.text == "formatVersion" and isinstance(value, Scalar):
            if value.text != str(FORMAT_VERSION):
                raise ProblemError(
                    f"this fleetdeploy cannot read formatVersion {quoted(value.text)}",
                    f"It reads version {FORMAT_VERSION}. Upgrade it to read a newer one.",
                    line=value.line,
                )
            return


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


def value_of(root: Node, report: Report, imported_from: str | None = None) -> Any:
    """Convert a node to a var's value. Do not mutate the result, as aliases share objects."""
    aliased: dict[Node, Any] = {}

    def convert(node: Node) -> Any:
        if isinstance(node, Scalar):
            # In an inventory, a var with nothing after its colon is an empty text.
            if is_empty(node) and (imported_from or node.text):
                return None
            return typed(node.text) if node.plain else node.text
        if node in aliased:
            return aliased[node]
        if isinstance(node, Items):
            value: Any = [convert(item) for item in node.items]
        else:
            pairs = entries(node, report, imported_from)
            value = {name: convert(member) for name, (_, member) in pairs.items()}
        if node.aliased:
            aliased[node] = value
        return value

    return convert(root)
