"""Finds the secrets that a part of an inventory refers to, without resolving anything."""

from collections.abc import Iterator

from fleetdeploy.inventory.parse.expressions import Template
from fleetdeploy.inventory.parse.inline_values import InlineValues
from fleetdeploy.inventory.schema.sections import Section


def secret_names(part: object) -> Iterator[str]:
    match part:
        case Template():
            yield from (lookup.name for lookup in part.lookups if lookup.root == "secrets")
        case InlineValues():
            yield from secret_names([gap.template for gap in part.gaps])
        case Section():
            yield from secret_names([getattr(part, name) for name in part.model_fields_set])
        case dict():
            yield from secret_names(list(part.values()))
        case tuple() | list():
            for item in part:
                yield from secret_names(item)
