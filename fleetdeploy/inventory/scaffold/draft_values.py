"""Turns the values of existing releases into inventory layers that hold no secret."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from fleetdeploy.inventory.parse.expressions import OPENING
from fleetdeploy.inventory.scaffold import likely_secrets
from fleetdeploy.inventory.scaffold.likely_secrets import Place
from fleetdeploy.model.installation import Installation
from fleetdeploy.model.objects import Json

_LONGEST_NAME = 200
_REFERENCE = f"{OPENING} secrets."


@dataclass(frozen=True, slots=True)
class Owed:
    """A secret that the user must supply, and one release that holds it today."""

    variable: str
    holder: Installation
    place: Place
    is_number: bool
    ends_in_newline: bool


def layers(release: str, found: Sequence[Installation]) -> tuple[list[Json], list[Owed]]:
    """One complete layer for each installation."""
    secrets = likely_secrets.find([each.values for each in found])
    holders: dict[Place, dict[str | int, list[Installation]]] = defaultdict(dict)
    for installation, held in zip(found, secrets, strict=True):
        for place, value in held.items():
            holders[place].setdefault(value, []).append(installation)

    names: dict[Place, str] = {}
    variables: dict[tuple[Place, str | int], str] = {}
    owed: dict[str, Owed] = {}
    for place, by_value in holders.items():
        names[place] = unused(_word(*place) or "secret", names.values())
        for value, (first, *others) in by_value.items():
            own = (first.context,) if others else (first.context, first.namespace)
            whose = own if len(by_value) > 1 else ()
            wanted = re.sub(r"^(?=\d)", "_", _word(release, *place, *whose).upper())
            variables[place, value] = variable = unused(wanted, owed)
            newline = str(value).endswith("\n")
            owed[variable] = Owed(variable, first, place, isinstance(value, int), newline)

    def layer(installation: Installation, own: dict[Place, str | int]) -> Json:
        sources = {names[place]: {"env": variables[place, value]} for place, value in own.items()}
        values = _written(installation.values, (), {place: names[place] for place in own})
        parts = {"chartVersion": installation.chart_version, "secrets": sources, "values": values}
        return {key: part for key, part in parts.items() if part}

    return list(map(layer, found, secrets)), list(owed.values())


def literal(text: str) -> str:
    """As an inventory must spell it, so that it is not taken for an expression."""
    return text.replace(OPENING, f"${OPENING}")


def uses_secret(value: Any) -> bool:
    """Every target below such a value must define the secret, even one that replaces the value."""
    return _REFERENCE in str(value)


def unused(name: str, taken: Collection[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def _word(*parts: str | int) -> str:
    return "_".join(re.findall(r"[A-Za-z0-9]+", " ".join(map(str, parts))))[:_LONGEST_NAME]


def _written(value: Any, place: Place, secrets: dict[Place, str]) -> Any:
    if place in secrets:
        return f"{_REFERENCE}{secrets[place]} }}}}"
    if isinstance(value, dict):
        return {literal(k): _written(item, (*place, k), secrets) for k, item in value.items()}
    if isinstance(value, list):
        return [_written(item, (*place, i), secrets) for i, item in enumerate(value)]
    return literal(value) if isinstance(value, str) else value
