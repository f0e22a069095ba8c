"""Finds and changes who owns a field of a live object, in its `managedFields`.

The server attributes a write before mutating admission runs. So what a webhook adds belongs to
nobody, and what it changes or removes still belongs to the writer.
"""

import json
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from fleetdeploy.model.objects import Json
from fleetdeploy.objects.conditions import section
from fleetdeploy.objects.fields import Path, child

HELM, FLEETDEPLOY = "helm", "fleetdeploy"


@dataclass(frozen=True, slots=True)
class FieldOwner:
    """One entry of `managedFields`, and what it owns at or above a field."""

    entry: Json
    keys: Path
    """The keys that lead to `fields` within the entry's `fieldsV1`."""
    fields: Json
    """The owned fields below `keys`. It is empty if the value there is owned whole."""
    exact: bool = True
    """False if the entry owns only a parent of the field, such as an atomic list."""

    @property
    def manager(self) -> str:
        """The name of the field manager."""
        return str(self.entry.get("manager") or "unknown")


def entries(live: Json) -> list[Json]:
    """Return an object's `managedFields`."""
    return section(live, "metadata").get("managedFields") or []


def stripped(live: Json) -> Json:
    """Remove an object's `managedFields` in place to save memory, and return the object."""
    live["metadata"].pop("managedFields", None)
    return live


def written_by(live: Json, manager: str) -> list[FieldOwner]:
    """Return all that one manager owns of an object."""
    own = (entry for entry in entries(live) if entry.get("manager") == manager)
    return [FieldOwner(entry, (), entry.get("fieldsV1") or {}) for entry in own]


def owners(live: Json, path: Path, wanted: Json) -> list[FieldOwner]:
    """Return the owners of a field. `wanted` identifies the list items that the object lacks."""
    nearest = [_nearest(entry, live, path, wanted) for entry in entries(live)]
    # An entry that owns a parent whole owns the field too, but only if that parent is the deepest
    # one that any entry reaches, and nobody owns a part of it.
    depth = 0
    for owner in nearest:
        owns_other_parts = owner.fields and not owner.exact
        depth = max(depth, len(owner.keys) + (1 if owns_other_parts else 0))
    return [
        owner
        for owner in nearest
        if owner.exact or (depth > 0 and len(owner.keys) == depth and not owner.fields)
    ]


def handed_over(
    live: Json, taken: Iterable[FieldOwner], manager: str, operation: str
) -> list[Json]:
    """Return `managedFields` with the `taken` fields, and no others, moved to `manager`."""
    before = entries(live)
    after = deepcopy(before)
    receiver = next((e for e in after if is_of(e, manager, operation)), None)
    for owner in taken:
        entry = after[before.index(owner.entry)]
        if receiver is None:
            receiver = {**entry, "manager": manager, "operation": operation, "fieldsV1": {}}
            receiver.pop("subresource", None)
            after.append(receiver)
        moved = owner.fields
        for key in reversed(owner.keys):
            moved = {key: moved}
        receiver["fieldsV1"] = (
            _union(receiver["fieldsV1"], moved) if receiver.get("fieldsV1") else moved
        )
        entry["fieldsV1"] = _without(entry["fieldsV1"], owner.keys)
    return [entry for entry in after if entry.get("fieldsV1")]


def disowned(listed: Iterable[Json], manager: str, keys: Path) -> list[Json]:
    """Return these `managedFields` with one field taken from a manager, and given to nobody."""
    return [
        entry | {"fieldsV1": _without(entry.get("fieldsV1") or {}, keys)}
        if entry.get("manager") == manager
        else entry
        for entry in listed
    ]


def _nearest(entry: Json, live: Any, path: Path, wanted: Any) -> FieldOwner:
    """Follow a path through one entry's fields, as far as the entry has it."""
    fields, keys = entry.get("fieldsV1") or {}, []
    for step in path:
        in_list = isinstance(wanted if live is None else live, list)
        live, wanted = child(live, step), child(wanted, step)
        key = _item_key(fields, live or wanted) if in_list else f"f:{step}"
        if key is None or key not in fields:
            break
        fields = fields[key]
        keys.append(key)
    return FieldOwner(entry, tuple(keys), fields, len(keys) == len(path))


def is_of(entry: Json, manager: str, operation: str) -> bool:
    """Tell whether an entry records this manager's writes of the object, not of a subresource."""
    found = entry.get("manager"), entry.get("operation"), entry.get("subresource")
    return found == (manager, operation, None)


def _item_key(fields: Json, item: Any) -> str | None:
    """Return the `fieldsV1` key of a list item. The item may omit defaults like `protocol`."""
    for key in fields:
        if key.startswith("v:") and json.loads(key[2:]) == item:
            return key
        if key.startswith("k:") and isinstance(item, dict):
            parts = json.loads(key[2:])
            if all(item.get(name, value) == value for name, value in parts.items()):
                return key
    return None


def _union(left: Json, right: Json) -> Json:
    if not (left and right):
        # A field that is itself owned is `{}`, or has the key `.` if it also has owned children.
        return {".": {}, **left, **right} if left or right else {}
    return {**left, **{k: _union(left[k], v) if k in left else v for k, v in right.items()}}


def _without(fields: Json, keys: Path) -> Json:
    if not keys:
        return {}
    rest = _without(fields.get(keys[0], {}), keys[1:])
    others = {key: value for key, value in fields.items() if key != keys[0]}
    return {**others, keys[0]: rest} if rest else others
