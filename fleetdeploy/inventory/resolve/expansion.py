"""Fills in the expressions of a target's values and patches, within the limits of a document."""

import sys
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, NoReturn

from fleetdeploy.inventory.parse.errors import Consequence, ProblemError
from fleetdeploy.inventory.parse.expressions import Lookup
from fleetdeploy.inventory.parse.files import MAX_BYTES
from fleetdeploy.inventory.parse.inline_values import Gap, InlineValues
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope
from fleetdeploy.model.fleet import ValuesLayer
from fleetdeploy.objects.helm_yaml import as_text, dump_json
from fleetdeploy.objects.yaml_nodes import MAX_DEPTH, MAX_VALUES, size_of_text

_TOO_MUCH = f"more than {MAX_VALUES:,} values or {MAX_BYTES >> 20} MiB"


class _Literal(NamedTuple):
    """The JSON that fills a gap. It stays in pieces, as targets usually share the long ones."""

    pieces: tuple[str, ...]
    size: int = 1
    depth: int = 0


class Expansion:
    """Expands the documents of one target. Together they get the limits of one file.

    Aliases can repeat an expression whose value is large, so each document is measured before it is
    built.
    """

    def __init__(self, resolver: Resolver, scope: Scope, *, selected: bool) -> None:
        self.resolver = resolver
        self.scope = scope
        self.selected = selected
        self.lookups: set[Lookup] = set()
        """The expressions that have been filled in."""
        self._report = resolver.report
        self._size = 0
        self._length = 0

    def layers(self, values: InlineValues, origin: str) -> list[ValuesLayer]:
        """Return the values files for Helm. Raises Consequence."""
        parts = (values.constant, None), (self.content(values), self.written(values))
        return [
            self.resolver.once((origin, text, written), partial(ValuesLayer, origin, text, written))
            for text, written in parts
            if text
        ]

    def written(self, values: InlineValues) -> bytes | None:
        """Return the document with its expressions left in it, if it has any."""

        def fill() -> bytes:
            literals = {gap.number: dump_json(gap.template.written) for gap in values.gaps}
            cost = sum(gap.count * len(literals[gap.number]) for gap in values.gaps)
            self._report.count_expanded(cost, values.line)
            return values.filled(literals)

        return self.resolver.once(("written", values), fill) if values.gaps else None

    def common_texts(self, own: Scope) -> dict[str, str]:
        """Return the text of each expression, except secrets, labels and the vars of `own`."""
        scope, texts = self.scope, {}
        for lookup in self.lookups:
            value = scope.find(lookup)
            if lookup.root == "env":
                hidden = value in self.resolver.secrets or scope.is_secret_variable(lookup.name)
            else:
                hidden = lookup.root in ("secrets", "labels") or own.find(lookup) is not None
            if not (hidden or value is None or isinstance(value, list | dict)):
                texts[lookup.written] = as_text(value)
        return texts

    def content(self, values: InlineValues) -> bytes:
        """Return the document, as one object for all targets that agree. Raises Consequence."""
        self.lookups.update(values.uses)
        pieces = {}
        size = values.fragment.size
        for gap in values.gaps:
            if literal := self._literal(gap):
                pieces[gap.number] = literal.pieces
                size += gap.count * literal.size
                self._length += gap.count * sum(map(len, literal.pieces))
                if self._size + size > MAX_VALUES or self._length > MAX_BYTES:
                    self._refuse(_TOO_MUCH, values.line)
                if values.fragment.depth + literal.depth > MAX_DEPTH:
                    self._refuse(f"more than {MAX_DEPTH} levels", values.line)
        if len(pieces) < len(values.gaps):
            raise Consequence
        if values.gaps:  # A document without expressions was measured when it was parsed.
            self._size += size

        def fill() -> bytes:
            content = values.filled({number: "".join(texts) for number, texts in pieces.items()})
            self._report.count_expanded(len(content) + values.extra_bytes(size), values.line)
            return content

        return self.resolver.once((values, *chain(*pieces.values())), fill)

    def _literal(self, gap: Gap) -> _Literal | None:
        """Return what fills a gap, or None if that is not known. Problems go to the report."""
        template, resolver = gap.template, self.resolver
        with self._report.catching(template.line, self.scope.subject):
            if gap.is_key or len(template.parts) > 1:
                return _of_text(resolver.parts(template, self.scope), resolver)
            value = resolver.value(template.parts[0], self.scope)
            literal = _of_value(value, resolver, template.line)
            if literal.size > MAX_VALUES:
                self._refuse(_TOO_MUCH, template.line)
            return literal
        # Keep what can be resolved of an unselected target's values, because a wave's `requires`
        # needs to know them.
        return None if self.selected or gap.is_key else _Literal(("null",))

    def _refuse(self, what: str, line: int) -> NoReturn:
        cause = f"with its expressions filled in, this gives the target {what}"
        hint = "That is the limit. Look for aliases that repeat an expression of a large var."
        self._report.refuse(ProblemError(cause, hint, line, topic="too large"), self.scope.subject)


def check_total(
    scopes_by_document: Mapping[InlineValues, Sequence[Scope]], resolver: Resolver
) -> None:
    """Raise InputError if these documents will surely pass the limit for all targets together.

    Building the targets would find that out too, but in a large fleet only after many seconds.
    """

    def text_of(value: Any, line: int) -> str:
        if isinstance(value, list | dict):
            return "".join(_of_value(value, resolver, line).pieces)
        # A secret has not been fetched yet, so it counts as empty.
        return str(value) if isinstance(value, str | int) else ""

    total = 0
    for document, scopes in scopes_by_document.items():
        uses, line = document.uses, document.line
        fixed = document.fixed_length + document.extra_bytes(document.fragment.size)
        variants = {tuple(text_of(scope.find(name), line) for name in uses) for scope in scopes}
        for texts in variants:
            added = sum(count * len(text) for count, text in zip(uses.values(), texts, strict=True))
            if added > MAX_BYTES:
                return  # One target is too large by itself, and its own error says more.
            total += fixed + added
        resolver.report.check_expanded(total, line)


def _of_text(parts: Sequence[str], resolver: Resolver) -> _Literal:
    escaped = (resolver.once(("escaped", part), partial(_escaped, part)) for part in parts)
    pieces = ('"', *escaped, '"')
    return _Literal(pieces, size_of_text(sum(map(len, pieces))))


def _escaped(text: str) -> str:
    return dump_json(text)[1:-1]


def _of_value(value: Any, resolver: Resolver, line: int) -> _Literal:
    """Return a value as JSON. One that is over the limit is only measured."""

    def write() -> _Literal:
        size, depth = _measure(value, resolver)
        text = dump_json(value) if size <= MAX_VALUES else ""
        resolver.report.count_expanded(sys.getsizeof(text), line)
        return _Literal((text,), size, depth)

    # The inventory keeps its vars alive, so `id` is a safe cache key for a list or a mapping.
    key = id(value) if isinstance(value, list | dict) else value
    return resolver.once((type(value), key), write)


def _measure(value: Any, resolver: Resolver) -> tuple[int, int]:
    """Return the size and the depth of a value. A part that aliases repeat is walked once."""
    if not isinstance(value, list | dict):
        return size_of_text(len(repr(value))), 0

    def of_collection() -> tuple[int, int]:
        members = [*value, *value.values()] if isinstance(value, dict) else value
        measures = [_measure(member, resolver) for member in members]
        depth = max((depth for _, depth in measures), default=0)
        return 1 + sum(size for size, _ in measures), 1 + depth

    return resolver.once(("measure", id(value)), of_collection)
