"""Looks up the names that an expression can see, for one target or one cluster."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

from fleetdeploy.inventory.parse.errors import MOST_CANDIDATES, ProblemError, suggest
from fleetdeploy.inventory.parse.expressions import Lookup, Template
from fleetdeploy.inventory.parse.inline_values import InlineValues
from fleetdeploy.inventory.parse.names import BUILT_IN_LABELS
from fleetdeploy.inventory.resolve.demand import Effort
from fleetdeploy.inventory.schema.layer_spec import Layer, SecretSpec
from fleetdeploy.inventory.schema.release_spec import ReleaseLayer
from fleetdeploy.inventory.schema.sections import Section
from fleetdeploy.inventory.schema.spec import NamespaceSpec

_UNDEFINED = object()


@dataclass(frozen=True, slots=True)
class Scope:
    """The layers and labels that give expressions their values."""

    layers: Sequence[Layer]
    """The layers in the order in which they apply, so the last one wins."""
    labels: Mapping[str, str]
    subject: str | None = None
    """The target or the cluster, for messages."""
    effort: Effort = Effort.REQUIRE
    """How hard to try for secrets. Asking for one that is then left out raises Consequence."""

    def with_effort(self, effort: Effort) -> "Scope":
        """Return the same scope, with another effort for its secrets."""
        return Scope(self.layers, self.labels, self.subject, effort)

    @property
    def release_layers(self) -> list[ReleaseLayer]:
        """The layers that are for one release of a stack."""
        return [layer for layer in self.layers if isinstance(layer, ReleaseLayer)]

    def find(self, lookup: Lookup) -> Any:
        """Return the value of a name, or None if it has none. A secret is given as its source."""
        match lookup.root:
            case "vars":
                value, _ = self._variable(lookup.name)
                return None if value is _UNDEFINED else value
            case "secrets":
                return self.secret(lookup.name)
            case "env":
                return os.environ.get(lookup.name)
        return self.labels.get(lookup.name or lookup.root)

    def is_null(self, lookup: Lookup) -> bool:
        """Tell whether an expression names a var that the inventory sets to null."""
        if lookup.root != "vars":
            return False
        value, imported = self._variable(lookup.name)
        return value is None and not imported

    @property
    def namespace_entry(self) -> NamespaceSpec | None:
        """The namespace's own layer, if the scope has one."""
        return next((layer for layer in self.layers if isinstance(layer, NamespaceSpec)), None)

    def secret(self, name: str) -> SecretSpec | None:
        """Return a secret's source, from the last layer that defines it."""
        for layer in reversed(self.layers):
            if name in layer.secrets:
                return layer.secrets[name]
        return None

    def is_secret_variable(self, variable: str) -> bool:
        """Tell whether one of the secrets comes from this variable of the environment."""
        return any(
            self.secret(name) is layer.secrets[name]
            for layer in self.layers
            if layer.secrets
            for name in layer.secret_variables.get(variable, ())
        )

    def is_imported(self, lookup: Lookup) -> bool:
        """Tell whether the value comes from a list of namespaces."""
        if lookup.root == "labels":
            entry = self.namespace_entry
            return bool(entry and entry.vars.imported and lookup.name in entry.labels)
        return lookup.root == "vars" and self._variable(lookup.name)[1]

    def undefined_error(self, lookup: Lookup, *, suggesting: bool = True) -> ProblemError:
        """Return the error for a name that has no value."""
        if lookup.root == "env":
            return unset_variable(lookup.name, topic=str(lookup))
        if lookup.root in BUILT_IN_LABELS:
            cause = f"`{lookup}` has no value here"
            hint = f"This field does not belong to one {lookup.root}."
        else:
            cause = f"`{lookup}` is not defined"
            known = islice(self._names(lookup.root), MOST_CANDIDATES if suggesting else 0)
            hint = _hint(lookup, tuple(known))
        return ProblemError(cause, hint, topic=str(lookup))

    def _variable(self, name: str) -> tuple[Any, bool]:
        """Return a var's value, and whether it comes from a list of namespaces."""
        first, *path = name.split(".")
        for layer in reversed(self.layers):
            if layer.vars.defines(name):
                return layer.vars.get(name), layer.vars.imported
            if path and layer.vars.defines(first):
                value = layer.vars.get(first)
                for key in path:
                    value = value.get(key, _UNDEFINED) if isinstance(value, dict) else _UNDEFINED
                return value, layer.vars.imported
        return _UNDEFINED, False

    def _names(self, root: str) -> Iterable[str]:
        if root == "vars":
            return (name for layer in self.layers for name in _paths(layer.vars.values))
        if root == "secrets":
            return (name for layer in self.layers for name in layer.secrets)
        return self.labels


def unset_variable(name: str, topic: str) -> ProblemError:
    """Return the error for an environment variable that is not set."""
    hint = "Set it before running fleetdeploy."
    return ProblemError(f"the environment variable {name} is not set", hint, topic=topic)


def _paths(values: Mapping[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        yield name
        if isinstance(value, dict):
            yield from (f"{name}.{key}" for key in value)


# One typo can hit every target, and the search for a similar name is slow.
@lru_cache(maxsize=64)
def _hint(lookup: Lookup, known: tuple[str, ...]) -> str:
    if lookup.name in known:
        return "Its cell in the namespacesFrom file is empty. Fill it, or give a default in `vars`."
    return suggest(lookup.name, known, f"Define `{lookup.name}` under `{lookup.root}`.")


def is_fixed(part: Section | Template, scope: Scope | None = None) -> bool:
    """Tell whether a part of the inventory resolves to the same for every target.

    It may read only environment variables and, if `scope` is given, secrets whose sources are the
    same for every target.
    """
    for lookup in lookups(part):
        source = scope.secret(lookup.name) if scope and lookup.root == "secrets" else None
        is_fixed_secret = source is not None and is_fixed(source)
        if lookup.root != "env" and not is_fixed_secret:
            return False
    return True


def lookups(part: object) -> Iterator[Lookup]:
    """Yield every expression in a part of the inventory."""
    return (lookup for template in templates(part) for lookup in template.lookups)


def secret_names(part: object) -> Iterator[str]:
    """Yield the name of each secret that a part of the inventory uses."""
    return (lookup.name for lookup in lookups(part) if lookup.root == "secrets")


def templates(part: object) -> Iterator[Template]:
    """Yield every text with expressions in a part of the inventory."""
    match part:
        case Template():
            yield part
        case InlineValues():
            yield from (gap.template for gap in part.gaps)
        case Section():
            yield from templates(part.given)
        case dict():
            yield from templates(list(part.values()))
        case tuple() | list():
            for item in part:
                yield from templates(item)
