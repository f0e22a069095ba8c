"""Parses YAML into nodes that keep their text, style and line, within safe limits.

PyYAML's own composer overflows the C stack on deep nesting, puts no bound on aliases, and refuses
an anchor that is defined again, which Helm accepts. So only its parser is used.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import yaml

from fleetdeploy.objects.yaml_size import has_more_values

MAX_DEPTH = 200
MAX_VALUES = 2_000_000
"""The most keys and values, with every alias expanded. A long text counts as several."""
_CHARACTERS_PER_VALUE = 32
_QUICK_TO_PARSE = 2**19
NULLS = ("", "~", "null", "Null", "NULL")


class YamlError(yaml.YAMLError):
    """YAML that cannot be read. It never quotes the document's values, which may be secret."""

    def __init__(self, cause: str, line: int | None) -> None:
        super().__init__(f"line {line}: {cause}" if line else cause)
        self.cause = cause
        self.line = line


class YamlLimitError(YamlError):
    """YAML that has too many values, or nests too deeply."""


@dataclass(slots=True, eq=False)
class Scalar:
    """A single value, as text."""

    line: int
    text: str = field(repr=False)
    plain: bool = True
    """Neither quoted, nor a block, nor tagged: its type depends on how it looks."""
    tag: str | None = None
    aliased: bool = False
    """Whether an alias refers to this node, so that a walk may meet it many times."""


@dataclass(slots=True, eq=False)
class Items:
    """A list of nodes."""

    line: int
    items: list["Node"]
    aliased: bool = False


@dataclass(slots=True, eq=False)
class Pairs:
    """A mapping of nodes."""

    line: int
    pairs: list[tuple[Scalar, "Node"]]
    """The keys and values in the file's order, including duplicate keys and merge keys."""
    aliased: bool = False


Node = Scalar | Items | Pairs


def compose(text: str | bytes, line_at: Callable[[int], int] = int) -> list[Node]:
    """Parse the documents that are not empty. An alias becomes the very node that it refers to.

    `line_at` converts each line number, for example into one that also knows its file.
    """
    if len(text) > _QUICK_TO_PARSE:
        characters = text if isinstance(text, str) else text.decode(errors="replace")
        if has_more_values(characters, MAX_VALUES):
            how = ", with aliases expanded" if "&" in characters else ""
            raise YamlLimitError(f"more than {MAX_VALUES:,} values{how}", 1)
    try:
        return _Composer(text, line_at).documents()
    except yaml.MarkedYAMLError as error:
        raise _located(error) from None
    except yaml.reader.ReaderError as error:
        raw = text.encode() if isinstance(text, str) else text
        raise YamlError(error.reason, raw.count(b"\n", 0, error.position) + 1) from None
    except UnicodeError:
        raise YamlError("the text is not valid Unicode", None) from None


def size_of_text(length: int) -> int:
    """Return how many values a text of this length counts as, towards MAX_VALUES."""
    return 1 + length // _CHARACTERS_PER_VALUE


def is_empty(node: Node) -> bool:
    """Tell whether a node is null."""
    return isinstance(node, Scalar) and node.plain and node.text in NULLS


def is_merge_key(key: Scalar) -> bool:
    """Tell whether a key is `<<`, which brings in other mappings."""
    return key.text == "<<" and key.plain


def merge_sources(node: Node) -> list[Pairs]:
    """Return the mappings that a `<<` brings in, from the lowest precedence to the highest."""
    sources = node.items[::-1] if isinstance(node, Items) else [node]
    mappings = [source for source in sources if isinstance(source, Pairs)]
    if len(mappings) < len(sources):
        raise YamlError("`<<` takes a mapping or a list of mappings", node.line)
    return mappings


def _located(error: yaml.MarkedYAMLError) -> YamlError:
    line = error.problem_mark.line + 1 if error.problem_mark else None
    cause = str(error.problem)
    if error.context and error.context_mark and error.context_mark.line + 1 != line:
        cause += f" {error.context} that starts on line {error.context_mark.line + 1}"
    return YamlError(cause, line)


class _Composer:
    """Builds nodes from the parser's events, and counts their size and depth."""

    def __init__(self, text: str | bytes, line_at: Callable[[int], int]) -> None:
        self._line_at = line_at
        self._next: Any = yaml.CSafeLoader(text).get_event
        self._anchors: dict[str, tuple[Node, int, int]] = {}
        self._size = 0
        self._deepest = 0

    def documents(self) -> list[Node]:
        """Return the root of each document that is not empty."""
        roots = []
        while (event := self._next()) is not None:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                roots.append(self._node(self._next(), 0))
        return [root for root in roots if not is_empty(root)]

    def _node(self, event: Any, depth: int) -> Node:
        if type(event) is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.anchor is None:
            return self._content(event, depth)
        # Note the anchored node's size and height, which each alias of it will add again.
        size, deepest = self._size, self._deepest
        self._deepest = depth
        node = self._content(event, depth)
        self._anchors[event.anchor] = node, self._size - size, self._deepest - depth
        self._deepest = max(deepest, self._deepest)
        return node

    def _content(self, event: Any, depth: int) -> Node:
        line = self._line_at(event.start_mark.line + 1)
        if type(event) is yaml.ScalarEvent:
            self._add_size(size_of_text(len(event.value)), line)
            return Scalar(line, event.value, not (event.style or event.tag), event.tag)
        self._add_size(1, line)
        self._note_depth(depth + 1, line)
        if type(event) is yaml.SequenceStartEvent:
            items = []
            while type(event := self._next()) is not yaml.SequenceEndEvent:
                items.append(self._node(event, depth + 1))
            return Items(line, items)
        pairs = []
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._node(event, depth + 1)
            if not isinstance(key, Scalar):
                raise YamlError("a key must be text, not a list or a mapping", key.line)
            pairs.append((key, self._node(self._next(), depth + 1)))
        return Pairs(line, pairs)

    def _alias(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        if event.anchor not in self._anchors:
            raise YamlError("the alias refers to no complete anchor above it", line)
        node, size, height = self._anchors[event.anchor]
        node.aliased = True
        self._add_size(size, line)
        self._note_depth(depth + height, line)
        return node

    def _add_size(self, size: int, line: int) -> None:
        self._size += size
        if self._size > MAX_VALUES:
            raise YamlLimitError(f"more than {MAX_VALUES:,} values, with aliases expanded", line)

    def _note_depth(self, depth: int, line: int) -> None:
        if depth > MAX_DEPTH:
            raise YamlLimitError(f"nested more than {MAX_DEPTH} levels deep", line)
        self._deepest = max(self._deepest, depth)
