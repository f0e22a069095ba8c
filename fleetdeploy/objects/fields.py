"""Compares objects and values field by field."""

import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import reduce
from typing import Any

from fleetdeploy.model.objects import Json

Path = tuple[str, ...]

_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,2})?)([KMGTPE]i|[numkMGTPE]?)")
_DECIMAL_SUFFIXES = ("n", "u", "m", "", "k", "M", "G", "T", "P", "E")
_BINARY_SUFFIXES = ("Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_SCALES = {
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate(_DECIMAL_SUFFIXES, start=-3)},
    **{suffix: Decimal(1024) ** power for power, suffix in enumerate(_BINARY_SUFFIXES, start=1)},
}


def dotted(path: Path) -> str:
    """Write a path as in `spec.containers[web].image`."""
    return ".".join(path).replace(".[", "[")


def position(items: list[Any], step: str) -> int | None:
    """Return the index of the item that a step names: `[web]` by its name, or `[0]`."""
    name = step[1:-1]
    for index, item in enumerate(items):
        if isinstance(item, dict) and "name" in item and str(item["name"]) == name:
            return index
    return int(name) if name.isdecimal() and int(name) < len(items) else None


def child(data: Any, step: str) -> Any:
    """Return what one step of a path leads to, or None."""
    if isinstance(data, list):
        index = position(data, step)
        return None if index is None else data[index]
    return data.get(step) if isinstance(data, dict) else None


def value_at(data: Any, path: Path) -> Any:
    """Return what a path leads to, or None."""
    return reduce(child, path, data)


def comparable(value: Any) -> str:
    """Return a value as text that can be compared and hashed, and that tells True from 1."""
    return json.dumps(value, sort_keys=True)


def quantity(value: Any) -> Decimal | None:
    """Return the number that a quantity such as `500m` stands for, or None for any other value."""
    found = _QUANTITY.fullmatch(str(value))
    return Decimal(found[1]) * _SCALES[found[2]] if found else None


def leaves(data: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yield each value with its path. A list is one value, since Helm replaces lists whole."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield from leaves(value, (*path, key))
    else:
        yield path, data


def scalars(data: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yield each scalar with its path, also in lists. An empty list or mapping is yielded whole."""
    if isinstance(data, dict) and data:
        for key, value in data.items():
            yield from scalars(value, (*path, key))
    elif isinstance(data, list) and data:
        for index, value in enumerate(data):
            yield from scalars(value, (*path, f"[{index}]"))
    else:
        yield path, data


def rewritten(data: Any, change: Callable[[Any], Any]) -> Any:
    """Return a copy in which each key and each scalar has gone through `change`."""
    if isinstance(data, dict):
        return {change(key): rewritten(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [rewritten(item, change) for item in data]
    return change(data)


def nested(settings: dict[Path, Any]) -> Json:
    """Build nested mappings that have these values at these paths."""
    result: Json = {}
    for (*parents, key), value in settings.items():
        place = result
        for parent in parents:
            place = place.setdefault(parent, {})
        place[key] = value
    return result


def differing(left: Any, right: Any, path: Path = ()) -> Iterator[Path]:
    """Yield the paths at which two values differ."""
    if isinstance(left, dict) and isinstance(right, dict):
        for key in {**left, **right}:
            yield from differing(left.get(key), right.get(key), (*path, key))
    elif isinstance(left, list) and isinstance(right, list) and len(left) == len(right):
        for index, pair in enumerate(zip(left, right, strict=True)):
            yield from differing(*pair, (*path, f"[{index}]"))
    # Compare the types too, because True == 1 in Python.
    elif left != right or isinstance(left, bool) != isinstance(right, bool):
        yield path


def unmet(wanted: Any, live: Any, path: Path = ()) -> Iterator[tuple[Path, Any, Any]]:
    """Yield the path, the wanted value and the live value of each field that is not as wanted.

    Fields that only the live object has, such as defaults, are no difference. Nor is a field that
    is wanted as null or "", which the server may fill in.
    """
    # The server leaves out fields that are empty, false or zero.
    if wanted in (None, "") or (live is None and not wanted):
        return
    if isinstance(wanted, dict) and isinstance(live, dict | None):
        for key, value in wanted.items():
            yield from unmet(value, (live or {}).get(key), (*path, key))
    elif isinstance(wanted, list) and isinstance(live, list) and _all_named(wanted, live):
        # Admission may add items, such as sidecars, at any place in the list.
        by_name = {item["name"]: item for item in live}
        for item in wanted:
            yield from unmet(item, by_name.get(item["name"]), (*path, f"[{item['name']}]"))
    elif isinstance(wanted, list) and isinstance(live, list) and len(wanted) == len(live):
        for index, pair in enumerate(zip(wanted, live, strict=True)):
            yield from unmet(*pair, (*path, f"[{index}]"))
    elif wanted != live and not _same_quantity(wanted, live, path):
        yield path, wanted, live


def _all_named(*lists: list[Any]) -> bool:
    """Tell whether, in each list, every item has a `name` that no other item has.

    A custom resource's `name` can be a list or a mapping, which identifies nothing.
    """
    for items in lists:
        named = (item for item in items if isinstance(item, dict) and "name" in item)
        names = {str(item["name"]) for item in named if not isinstance(item["name"], dict | list)}
        if len(names) < len(items):
            return False
    return True


def _same_quantity(wanted: Any, live: Any, path: Path) -> bool:
    """Tell whether two quantities are equal, as the server writes `0.5` as `500m`."""
    if {"resources", "hard", "limits", "capacity", "sizeLimit"}.isdisjoint(path):
        return False
    amount = quantity(wanted)
    return amount is not None and amount == quantity(live)
