"""Fills in the expressions of a target's values and patches, within the limits of a document."""

import sys
from functools import partial
from typing import Any, NoReturn

from fleetdeploy.inventory.parse.errors import Consequence, ProblemError
from fleetdeploy.inventory.parse.expressions import Lookup
from fleetdeploy.inventory.parse.files import MAX_BYTES
from fleetdeploy.inventory.parse.inline_values import Fragment, Gap, InlineValues
from fleetdeploy.inventory.resolve.resolver import Resolver
from fleetdeploy.inventory.resolve.scope import Scope
from fleetdeploy.model.fleet import ValuesLayer
from fleetdeploy.objects.helm_yaml import as_text, dump_json
from fleetdeploy.objects.yaml_nodes import MAX_DEPTH, MAX_VALUES, size_of_text

# Repeating an expression through an alias takes little text but much time to fill in, so each
# repeat counts as this many bytes towards the limit.
_BYTES_PER_REPEAT = 64
_TOO_MUCH = f"more than {MAX_VALUES:,} values or {MAX_BYTES >> 20} MiB"


class Expansion:
    """Expands the documents of one target. Together they get the limits of one file.

    Aliases can repeat an expression whose value is large, so each document is measured before it is
    built.
    """

    def __init__(self, resolver: Resolver, scope: Scope, *, partly: bool = False) -> None:
        """With `partly`, a value that cannot be resolved is null, and the rest are kept."""
        self.resolver = resolver
        self.scope = scope
        self.lookups: set[Lookup] = set()
        """The expressions that have been filled in."""
        self._partly = partly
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
        """Return the text of each expression that is no secret, and no var or label of `own`."""
        texts = {}
        for lookup in self.lookups:
            value = self.scope.find(lookup)
            if lookup.root == "env":
                hidden = value in self.resolver.secrets or self.scope.is_secret_variable(
                    lookup.name
                )
            else:
                hidden = lookup.root in ("secrets", "labels") or own.find(lookup) is not None
            if not (hidden or value is None or isinstance(value, list | dict)):
                texts[lookup.written] = as_text(value)
        return texts

    def content(self, values: InlineValues, bytes_per_value: int = 0) -> bytes:
        """Return the document, as one object for all targets that agree. Raises Consequence.

        `bytes_per_value` is the memory that the caller will need to hold it as data.
        """
        literals = {}
        size = values.fragment.size
        for gap in values.gaps:
            self.lookups.update(gap.template.lookups)
            literal = Fragment("null") if self._partly and not gap.is_key else None
            with self._report.catching(gap.template.line, self.scope.subject):
                literal = self._literal(gap)
            if literal:
                literals[gap.number] = literal.text
                size += gap.count * literal.size
                self._length += gap.count * len(literal.text)
                if self._size + size > MAX_VALUES or self._length > MAX_BYTES:
                    self._refuse(_TOO_MUCH, values.line)
                if values.fragment.depth + literal.depth > MAX_DEPTH:
                    self._refuse(f"more than {MAX_DEPTH} levels", values.line)
        if len(literals) < len(values.gaps):
            raise Consequence
        if literals:
            self._size += size

        def fill() -> bytes:
            content = values.filled(literals)
            repeats = sum(gap.count - 1 for gap in values.gaps)
            cost = len(content) + size * bytes_per_value + repeats * _BYTES_PER_REPEAT
            self._report.count_expanded(cost, values.line)
            return content

        return self.resolver.once((values, *literals.values()), fill)

    def _literal(self, gap: Gap) -> Fragment:
        """Return the JSON that fills a gap."""
        template, once = gap.template, self.resolver.once
        if gap.is_key or len(template.parts) > 1:
            parts = self.resolver.parts(template, self.scope)
            return once(("text", parts), partial(self._of_text, parts, template.line))
        value = self.resolver.value(template.parts[0], self.scope)
        # The inventory keeps its vars alive, so `id` is a safe cache key for a list or a mapping.
        key = id(value) if isinstance(value, list | dict) else value
        return once((type(value), key), partial(self._of_value, value, template.line))

    def _of_text(self, parts: tuple[str, ...], line: int) -> Fragment:
        # Escaping is slow, and targets usually share the long parts, so each part is cached.
        escaped = (self.resolver.once(("escaped", part), partial(_escaped, part)) for part in parts)
        text = '"{}"'.format("".join(escaped))
        self._report.count_expanded(sys.getsizeof(text), line)
        return Fragment(text, size_of_text(text))

    def _of_value(self, value: Any, line: int) -> Fragment:
        size, depth = self._measure(value)
        if size > MAX_VALUES:
            self._refuse(_TOO_MUCH, line)
        text = dump_json(value)
        self._report.count_expanded(sys.getsizeof(text), line)
        return Fragment(text, size, depth)

    def _measure(self, value: Any) -> tuple[int, int]:
        """Return the size and the depth of a value. A part that aliases repeat is walked once."""
        if not isinstance(value, list | dict):
            return size_of_text(repr(value)), 0

        def of_collection() -> tuple[int, int]:
            members = [*value, *value.values()] if isinstance(value, dict) else value
            measures = [self._measure(member) for member in members]
            depth = max((depth for _, depth in measures), default=0)
            return 1 + sum(size for size, _ in measures), 1 + depth

        return self.resolver.once(("measure", id(value)), of_collection)

    def _refuse(self, what: str, line: int) -> NoReturn:
        error = ProblemError(
            f"with its expressions filled in, this gives the target {what}",
            "That is the limit. Look for aliases that repeat an expression of a large var.",
            topic="too large",
        )
        self._report.refuse(error, line, self.scope.subject)


def _escaped(text: str) -> str:
    return dump_json(text)[1:-1]
