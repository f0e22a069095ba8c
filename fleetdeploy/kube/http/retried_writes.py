"""Recognises our own write, when its answer was lost and the retry met a conflict.

Failing to recognise a write is harmless: the caller sees the conflict, and reads the object again.
"""

from typing import Any

from fleetdeploy.model.objects import Json


def created_from(body: Json, live: Json) -> bool:
    """Tell whether a live object has every field that we sent, ignoring added defaults."""
    return _is_subset(body, live)


def replaced_by(body: Json, live: Json) -> bool:
    """Tell whether a live object has exactly the content that we sent.

    An extra field counts as a difference, because our write may have been meant to remove it.
    """
    return _content(body) == _content(live)


def _is_subset(part: Any, whole: Any) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(_is_subset(value, whole.get(key)) for key, value in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        return len(part) == len(whole) and all(map(_is_subset, part, whole))
    return bool(part == whole) or (not part and whole is None)


def _content(body: Json) -> Json:
    settable = ("labels", "annotations", "finalizers", "ownerReferences")
    fields = {f"metadata.{key}": body["metadata"].get(key) for key in settable} | body
    ignored = ("apiVersion", "kind", "metadata", "status")
    return {key: value for key, value in fields.items() if value and key not in ignored}
