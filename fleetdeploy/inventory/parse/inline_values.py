"""Compiles YAML with expressions into text for Helm, with a gap for each expression.

A bare word is passed on as it was typed, so Helm decides whether it is a number or a boolean.
Everything else, including what is substituted, is written as JSON, which is also YAML. A patch is
written entirely as JSON, because fleetdeploy itself parses it, once for each target.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from fleetdeploy.inventory.parse import expressions
from fleetdeploy.inventory.parse.document import duplicate, merged_in
from fleetdeploy.inventory.parse.errors import ProblemError, Report
from fleetdeploy.inventory.parse.expressions import Lookup, Template
from fleetdeploy.inventory.parse.files import QUOTE_IT
from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.yaml_nodes import (
    Items,
    Node,
    Pairs,
    Scalar,
    YamlError,
    is_merge_key,
    size_of_text,
)

_BARE_WORD = re.compile(r"[-+]?[A-Za-z0-9_.][A-Za-z0-9_.+-]*")
# A gap is written as its number between two NULs, which no bare word or JSON can contain.
_GAP = re.compile("\0([0-9]+)\0")
_SMALLEST_TO_SPLIT = 4096
_BYTES_PER_VALUE = 64


class Fragment(NamedTuple):
    """A piece of YAML, with the measures that the limits of a document apply to."""

    text: str
    size: int = 1
    """How many keys and values it has."""
    depth: int = 0

    @property
    def is_empty(self) -> bool:
        """Whether this mapping has no entries. It then counts only itself."""
        return self.size <= 1


@dataclass(frozen=True, slots=True)
class Gap:
    """An expression, or a text with expressions, and how often aliases repeat it."""

    number: str
    template: Template
    is_key: bool
    count: int


@dataclass(frozen=True, eq=False)
class InlineValues:
    """A document whose gaps are filled in for each target."""

    line: int
    fragment: Fragment = field(repr=False)
    gaps: tuple[Gap, ...]
    constant: bytes = field(default=b"", repr=False)
    """The values without gaps, which all targets share. None of them is also in `fragment`."""
    is_patch: bool = False

    @cached_property
    def uses(self) -> Counter[Lookup]:
        """How often each expression stands in the document, with aliases expanded."""
        uses: Counter[Lookup] = Counter()
        for gap in self.gaps:
            for lookup in gap.template.lookups:
                uses[lookup] += gap.count
        return uses

    @property
    def fixed_length(self) -> int:
        """The length of the document without its expressions."""
        return sum(map(len, self._pieces[::2])) + sum(
            gap.count * len(part)
            for gap in self.gaps
            for part in gap.template.parts
            if isinstance(part, str)
        )

    def extra_bytes(self, size: int) -> int:
        """Return what a copy with `size` values costs towards the limit, beyond its length.

        An expression that an alias repeats takes little text but much time to fill in. A patch is
        held parsed, so each of its values takes memory.
        """
        repeats = sum(gap.count - 1 for gap in self.gaps)
        parsed_values = size if self.is_patch else 0
        return _BYTES_PER_VALUE * (repeats + parsed_values)

    def filled(self, literals: Mapping[str, str]) -> bytes:
        """Return the document. `literals` has the JSON for each gap, by its number."""
        pieces = self._pieces.copy()
        pieces[1::2] = map(literals.__getitem__, pieces[1::2])
        return _document("".join(pieces))

    @cached_property
    def _pieces(self) -> list[str]:
        """The document split at its gaps: text at even indexes, and gap numbers at odd ones."""
        return self.fragment.text.split("\0")


def compile_values(node: Pairs, report: Report) -> InlineValues:
    """Compile Helm values. Problems go to the report.

    The constant part of large values is split off. Otherwise a single `${{ namespace }}` would give
    every target its own copy of the whole to hold and to parse.
    """
    compiler = _Compiler(report)
    whole = compiler.document(node)
    worth_splitting = len(whole.text) >= _SMALLEST_TO_SPLIT and _has_gaps(whole)
    if not (worth_splitting and _can_split(node)):
        return InlineValues(node.line, whole, compiler.gaps_in(whole))
    constant, varying = compiler.split(node)
    shared = b"" if constant.is_empty else _document(constant.text)
    return InlineValues(node.line, varying, compiler.gaps_in(varying), shared)


def compile_json(node: Node, report: Report) -> InlineValues:
    """Compile a patch into JSON that stays in one piece. Problems go to the report."""
    compiler = _Compiler(report, as_json=True)
    whole = compiler.document(node)
    return InlineValues(node.line, whole, compiler.gaps_in(whole), is_patch=True)


class _Compiler:
    """Compiles the nodes of one document, and numbers its expressions."""

    def __init__(self, report: Report, *, as_json: bool = False) -> None:
        self._report = report
        self._as_json = as_json
        self._numbers: dict[tuple[Template, bool], int] = {}
        self._compiled: dict[Node, Fragment] = {}
        """A cache of the nodes that will be compiled again, through an alias or by `split`."""

    def document(self, root: Node) -> Fragment:
        """Compile the whole document, which counts towards the inventory's limit."""
        whole = self.compile(root)
        self._report.count_expanded(sys.getsizeof(whole.text), root.line)
        return whole

    def gaps_in(self, fragment: Fragment) -> tuple[Gap, ...]:
        """Return a gap for each expression, with how often the fragment uses it."""
        counts = Counter(_GAP.findall(fragment.text))
        return tuple(
            Gap(str(number), template, is_key, counts[str(number)])
            for (template, is_key), number in self._numbers.items()
        )

    def compile(self, node: Node) -> Fragment:
        """Compile one node. A node with aliases is compiled only once."""
        if node in self._compiled:
            return self._compiled[node]
        if isinstance(node, Scalar):
            fragment = self._scalar(node, is_key=False)
        elif isinstance(node, Items):
            fragment = _collection("[", [self.compile(item) for item in node.items], "]")
        else:
            fragment = self._mapping(node)
        if node.aliased:
            self._compiled[node] = fragment
        return fragment

    def split(self, node: Pairs) -> tuple[Fragment, Fragment]:
        """Split a mapping into a part without gaps and a part with them, for Helm to merge."""
        constant: list[Fragment] = []
        varying: list[Fragment] = []
        for key, value in node.pairs:
            if isinstance(value, Pairs) and value not in self._compiled and _can_split(value):
                parts = [part for part in self.split(value) if not part.is_empty]
            else:
                parts = [self.compile(value)]
            for part in parts:
                (varying if _has_gaps(part) else constant).append(self._entry(key, part))
        return _collection("{", constant, "}"), _collection("{", varying, "}")

    def _mapping(self, node: Pairs) -> Fragment:
        _check_keys(node, self._report)
        if self._as_json:
            return _collection("{", list(self._json_entries(node)), "}")
        members = [(key, value, self.compile(value)) for key, value in node.pairs]
        whole = _collection("{", [self._entry(key, part) for key, _, part in members], "}")
        if _has_gaps(whole):
            # `split` will ask for the constant members again, so keep them.
            self._compiled.update(
                (value, part) for _, value, part in members if not _has_gaps(part)
            )
        return whole

    def _json_entries(self, node: Pairs) -> Iterator[Fragment]:
        """Yield a mapping's entries with `<<` applied. If a key repeats, the later entry wins."""
        for key, value in node.pairs:
            if not is_merge_key(key):
                yield self._entry(key, self.compile(value))
                continue
            for merged in map(self.compile, merged_in(key, value, self._report)):
                if entries := merged.text[1:-1]:
                    yield Fragment(entries, merged.size - 1, merged.depth - 1)

    def _entry(self, key: Scalar, value: Fragment) -> Fragment:
        name = Fragment("<<") if is_merge_key(key) else self._scalar(key, is_key=True)
        # Without the `?`, a key in YAML could be no longer than 1,024 characters.
        mark = "" if self._as_json else "? "
        return Fragment(f"{mark}{name.text} : {value.text}", name.size + value.size, value.depth)

    def _scalar(self, node: Scalar, *, is_key: bool) -> Fragment:
        try:
            value = helm_yaml.key_text(node) if is_key else helm_yaml.scalar_value(node)
            if expressions.OPENING in node.text:
                template = expressions.parse(node.text, node.line)
                number = self._numbers.setdefault((template, is_key), len(self._numbers))
                return Fragment(f"\0{number}\0", size=0)
        except YamlError as error:
            self._report.add(ProblemError(error.cause, QUOTE_IT, node.line))
            return Fragment("null")
        except ProblemError as error:
            self._report.add(error)
            return Fragment("null")
        text = helm_yaml.dump_json(value)
        is_bare = node.plain and _BARE_WORD.fullmatch(node.text)
        read_as = value if isinstance(value, str) else text
        if is_bare and read_as not in (node.text, node.text.lower()):
            self._report.warn(f"Helm reads {node.text} as {read_as}. {QUOTE_IT}", node.line)
        if is_bare and not self._as_json:
            text = node.text
        return Fragment(text, size_of_text(len(node.text)))


def _collection(opening: str, members: list[Fragment], closing: str) -> Fragment:
    if not members:
        return Fragment(opening + closing, depth=1)
    texts, sizes, depths = zip(*members, strict=True)
    return Fragment(f"{opening}{', '.join(texts)}{closing}", 1 + sum(sizes), 1 + max(depths))


def _document(text: str) -> bytes:
    return f"{text}\n".encode()


def _has_gaps(fragment: Fragment) -> bool:
    return "\0" in fragment.text


def _can_split(node: Pairs) -> bool:
    """Tell whether a mapping's keys are certain to be distinct, so that it can be split.

    A merge key or an expression could repeat another key, and splitting could change which wins.
    """
    return not any(is_merge_key(key) or expressions.OPENING in key.text for key, _ in node.pairs)


def _check_keys(node: Pairs, report: Report) -> None:
    seen: dict[str, Scalar] = {}
    for key, value in node.pairs:
        if not is_merge_key(key):
            if key.text in seen:
                report.add(duplicate(key, seen[key.text]))
            seen[key.text] = key
            continue
        merged = {name.text for source in merged_in(key, value, report) for name, _ in source.pairs}
        for name in sorted(merged & seen.keys()):
            report.warn(f"Helm lets this `<<` replace `{name}` above it. Put it first.", key.line)
