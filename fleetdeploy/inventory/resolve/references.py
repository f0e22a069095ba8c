"""Finds what a part of an inventory refers to, without resolving anything."""

from collections.abc import Iterator

from fleetdeploy.inventory.parse.expressions import Template
from fleetdeploy.inventory.parse.inline_values import InlineValues
from fleetdeploy.inventory.schema.sections import Section


def secret_names(part: object) -> Iterator[str]:
    return (each.name for t in templates(part) for each in t.lookups if each.root == "secrets")


def templates(part: object) -> Iterator[Template]:
    match part:
        case Template():
            yield part
        case InlineValues():
            yield from (gap.template for gap in part.gaps)
        case Section():
            yield from templates([getattr(part, name) for name in sorted(part.model_fields_set)])
        case dict():
            yield from templates(list(part.values()))
        case tuple() | list():
            for item in part:
                yield from templates(item)
