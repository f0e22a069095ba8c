"""The format of a target's id: `cluster/namespace`, followed in a stack by `:key`.

An orphan whose id is taken also has `/release` at its end. A cluster's name can hold both `/` and
`:`, as an EKS context's does, so an id cannot be split exactly unless its place is known.
"""


def place(cluster: str, namespace: str) -> str:
    """Return the part of an id that all the targets in a namespace have in common."""
    return f"{cluster}/{namespace}"


def with_key(place: str, key: str | None) -> str:
    """Return the id of the target in this place. Only the targets of a stack have a key."""
    return f"{place}:{key}" if key else place


def with_release(target_id: str, release: str) -> str:
    """Return the longer id that tells an orphan from another release with the same id."""
    return f"{target_id}/{release}"


def seen_from(place: str, target_id: str) -> str:
    """Return an id without its place, if it belongs to a stack's target in this place."""
    return target_id.removeprefix(f"{place}:")


def key_of(place: str, target_id: str) -> str | None:
    """Return the key in the id of a target in this place, or None outside a stack."""
    if not target_id.startswith(f"{place}:"):
        return None
    key, _, _ = seen_from(place, target_id).partition("/")
    return key


def names_in(target_id: str) -> list[str]:
    """Return the names in an id other than its key. A cluster's name may come in several parts."""
    cluster, *rest = target_id.split("/")
    return [cluster, *(part.partition(":")[0] for part in rest)]
