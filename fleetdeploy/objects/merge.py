"""Merges a chart's version of an object, or a user's patch, into another version of it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from fleetdeploy.model.objects import Json
from fleetdeploy.objects.fields import Path, comparable, differing, unmet
from fleetdeploy.objects.shapes import Shape

DIRECTIVE = "$patch"
_REPLACE_LIST = {DIRECTIVE: "replace"}
# Other writers add entries to these mappings, and the server never fills them with defaults.
_OPEN_MAPPINGS = ("metadata", "labels", "annotations")

_Items = dict[tuple[str, int], Any]
"""A list's items by their key, and by a count that tells apart items with the same key."""


def three_way(earlier: Sequence[Json], wanted: Json, live: Json, shape: Shape) -> Json:
    """Merge `wanted` into the live object, and remove the fields that only `earlier` versions set.

    Fields that others have added stay. Nulls are ignored, because charts render null for what they
    leave unset.
    """
    merged: Json = _merge(
        [_without_nulls(old) for old in earlier], _without_nulls(wanted), live, shape
    )
    return merged


def strategic(body: Json, patch: Json, shape: Shape) -> Json:
    """Return the object with a strategic merge patch applied. Null removes a field."""
    merged: Json = {} if _is_deleted(patch) else _merge([], patch, body, shape)
    return merged


def missing_keys(patch: Any, shape: Shape, path: Path = ()) -> Iterator[tuple[Path, str]]:
    """Yield each list of a patch that has an item without its merge key, and that key."""
    if isinstance(patch, dict):
        for name, value in patch.items():
            yield from missing_keys(value, shape.below(name), (*path, name))
    elif isinstance(patch, list) and shape.keys and _REPLACE_LIST not in patch:
        key = next(iter(shape.keys))
        for item in patch:
            if not (isinstance(item, dict) and key in item):
                yield path, key
            yield from missing_keys(item, shape, path)


def as_patch(old: Json, new: Json, *, full: bool = False) -> Json:
    """Return the smallest JSON merge patch that turns `old` into `new`.

    A `full` patch also sets the unchanged fields, and has a null only for what `old` has.
    """
    patch: Json = dict.fromkeys(old.keys() - new.keys())
    for name, value in new.items():
        if full:
            needed = value is not None or old.get(name) is not None
        else:
            # `differing` catches a change between 1 and True, which Python counts as equal.
            is_equal = name in old and old[name] == value
            needed = not is_equal or bool(list(differing(old[name], value)))
        if needed:
            nested = isinstance(value, dict) and isinstance(old.get(name), dict)
            patch[name] = as_patch(old[name], value, full=full) if nested else value
    return patch


def _merge(earlier: Sequence[Any], wanted: Any, live: Any, shape: Shape) -> Any:
    if isinstance(wanted, dict):
        olds = [old for old in earlier if isinstance(old, dict)]
        return _merge_mapping(olds, wanted, live if isinstance(live, dict) else {}, shape)
    if not isinstance(wanted, list):
        return wanted
    if _REPLACE_LIST in wanted:
        return [item for item in wanted if item != _REPLACE_LIST]
    if shape.keys is not None:
        return _merge_items(earlier, wanted, live, shape)
    # The server or an operator may have filled in the items of a list that the chart left alone.
    untouched = bool(earlier) and all(old == wanted for old in earlier)
    return live if untouched and live is not None and not any(unmet(wanted, live)) else wanted


def _merge_mapping(earlier: Sequence[Json], wanted: Json, live: Json, shape: Shape) -> Json:
    merged = {} if wanted.get(DIRECTIVE) == "replace" else dict(live)
    for name in {name for old in earlier for name in old} - wanted.keys():
        olds = [old[name] for old in earlier if name in old]
        if rest := _added_by_others(name, olds, merged.get(name), shape.below(name)):
            merged[name] = rest
        else:
            merged.pop(name, None)
    for name, value in wanted.items():
        if value is None or _is_deleted(value):
            merged.pop(name, None)
        elif name != DIRECTIVE:
            olds = [old[name] for old in earlier if name in old]
            merged[name] = _merge(olds, value, merged.get(name), shape.below(name))
    # Where fields exclude each other, a change drops those that the chart does not name.
    if shape.is_choice and wanted and merged != live:
        return {name: value for name, value in merged.items() if name in wanted}
    return merged


def _added_by_others(name: str, earlier: Sequence[Any], live: Any, shape: Shape) -> Any:
    """Return what others have added to a field that the chart has dropped, or None.

    Most mappings are removed whole, because the defaults left in them would not be valid alone.
    """
    if isinstance(live, dict) and name in _OPEN_MAPPINGS:
        return _merge(earlier, {}, live, shape)
    if isinstance(live, list) and shape.keys is not None:
        return _merge(earlier, [], live, shape)
    return None


def _merge_items(earlier: Sequence[Any], wanted: list[Any], live: Any, shape: Shape) -> list[Any]:
    """Merge a keyed list in the wanted order.

    An item that someone else has added stays behind the item that it follows in the live list.
    """
    olds = [_by_key(old, shape) for old in earlier]
    new, present = _by_key(wanted, shape), _by_key(live, shape)
    following: dict[tuple[str, int] | None, list[Any]] = {key: [] for key in (None, *new)}
    last = None
    for key, item in present.items():
        if key in new:
            last = key
        elif not any(key in old for old in olds):
            following[last].append(item)
    merged = following[None]
    for key, item in new.items():
        if not _is_deleted(item):
            before = [old[key] for old in olds if key in old]
            merged.append(_merge(before, item, present.get(key), shape))
        merged += following[key]
    return merged


def _by_key(items: Any, shape: Shape) -> _Items:
    found: _Items = {}
    seen = Counter[str]()
    for item in items if isinstance(items, list) else ():
        identity = item
        if shape.keys and isinstance(item, dict):
            identity = [item.get(name) or default for name, default in shape.keys.items()]
        key = comparable(identity)
        found[key, seen[key]] = item
        seen[key] += 1
    return found


def _is_deleted(value: Any) -> bool:
    return isinstance(value, dict) and value.get(DIRECTIVE) == "delete"


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    return value
