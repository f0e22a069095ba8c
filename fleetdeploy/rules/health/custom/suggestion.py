"""A guess, and the entry of `health.rules` that would replace it."""

import json
from dataclasses import dataclass

from fleetdeploy.model.objects import Json
from fleetdeploy.rules.health.custom.conditions import EACH, Path
from fleetdeploy.rules.health.custom.reading import Reading

_RESERVED = ("false", "in", "null", "true")


@dataclass(frozen=True, slots=True)
class Guess:
    reading: Reading
    current: str
    """CEL that holds once this part of the status looks well."""
    summary: bool = False
    """It speaks for the whole object."""


def expression(path: Path, test: str, root: str = "", depth: int = 0) -> str:
    """CEL that applies `test` to all that is at `path`. In `test`, `@` stands for the value."""
    for index, key in enumerate(path):
        if key == EACH:
            item = "xyz"[depth]
            return f"{root}.all({item}, {expression(path[index + 1 :], test, item, depth + 1)})"
        if key.isascii() and key.isidentifier() and key not in _RESERVED:
            root = f"{root}.{key}" if root else key
        else:
            root += f"[{key!r}]"
    return test.replace("@", root, 1)


def hint(live: Json, current: str) -> str:
    rule = f"apiVersion: {live.get('apiVersion')}, kind: {live.get('kind')}"
    return (
        "This is a guess from the words in its status, so nothing is undone for it. To decide, "
        "check this rule against the operator's manual and add it to the inventory: "
        f"health: {{rules: [{{{rule}, current: {json.dumps(current)}}}]}}"
    )
