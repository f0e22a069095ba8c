"""Writes the CEL health rule that we suggest when an object's health had to be guessed."""

import json

from fleetdeploy.health.custom.conditions import Condition
from fleetdeploy.health.custom.vocabulary import meaning
from fleetdeploy.health.states import Health
from fleetdeploy.model.objects import Json
from fleetdeploy.objects.fields import Path

EVERY_ITEM = "*"
"""A path step that stands for every item of a list."""


def rule_hint(live: Json, current: str) -> str:
    """Write the hint that offers a rule with this CEL expression."""
    rule = f"apiVersion: {live.get('apiVersion')}, kind: {live.get('kind')}"
    return (
        "This is a guess from the words in its status, so nothing is undone for it. To decide, "
        "check this rule against the operator's manual and add it to the inventory: "
        f"health: {{rules: [{{{rule}, current: {json.dumps(current)}}}]}}"
    )


def expression(path: Path, test: str, root: str = "", depth: int = 0) -> str:
    """Write CEL that applies `test` to all that is at `path`. In `test`, `@` is the value."""
    for index, key in enumerate(path):
        if key == EVERY_ITEM:
            # Each nested `all` needs a variable of its own.
            item = "xyz"[depth]
            return f"{root}.all({item}, {expression(path[index + 1 :], test, item, depth + 1)})"
        if key.isascii() and key.isidentifier() and key not in ("false", "in", "null", "true"):
            root = f"{root}.{key}" if root else key
        else:
            root += f"[{key!r}]"
    return test.replace("@", root, 1)


def caught_up(condition: Condition, written: object) -> str:
    """Write CEL that holds once the conditions have observed the object's current generation.

    `written` is the conditions as the operator wrote them: a list, a map, or a single condition.
    """
    current = ".?observedGeneration.orValue(0) == metadata.generation"
    if isinstance(written, dict):
        return f"@{current}" if "type" in written else f"@[?{condition.type!r}]{current}"
    return f"@.exists(c, c{current})"


def recovered(condition: Condition, written: object) -> str:
    """Write CEL that is true once this condition looks healthy.

    `written` is the conditions as the operator wrote them, and `@` in the result stands for them.
    """
    if isinstance(written, dict) and "type" in written:
        return _recovered_in_list(condition).replace("@", "[@]", 1)
    if not isinstance(written, dict | list) or condition.type not in written:
        return _recovered_in_list(condition)
    # The type is a map's key, or an item of a list of types.
    if "status" not in condition.body or isinstance(written, list):
        return f"!@.exists(c, c == {condition.type!r})"
    field = ".?status" if isinstance(written[condition.type], dict) else ""
    status = f"string(@[?{condition.type!r}]{field}.orValue('')).lowerAscii()"
    return f"{status} != 'true'" if condition.true else f"{status} == 'true'"


def _recovered_in_list(condition: Condition) -> str:
    holds = f"c.type == {condition.type!r}"
    if meaning(condition.type) is Health.PROGRESSING and condition.reason:
        return f"!@.exists(c, {holds} && c.?reason.orValue('') == {condition.reason!r})"
    if isinstance(condition.body.get("status"), bool):
        holds += " && c.status"
    elif "status" in condition.body:
        holds += " && c.status == 'True'"
    if not condition.true:
        return f"@.exists(c, {holds})"
    if meaning(condition.type) is Health.READY:
        return f"@.exists(c, {holds} && c.reason != {condition.reason!r})"
    return f"!@.exists(c, {holds})"
