"""Works out how drifted fields are set back, and which must stay as they are."""

import re
from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from fleetdeploy.kube.failures import is_immutable
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.model.status import Status
from fleetdeploy.model.text import listed
from fleetdeploy.objects.built_in import is_built_in
from fleetdeploy.objects.fields import Path, child, dotted, position, quantity, value_at
from fleetdeploy.ownership import deletions, dependents
from fleetdeploy.release.drift import UNFINISHED, Difference, comparable

# These hold one of several alternatives, such as `exec` or `httpGet`. They are restored whole, so
# that an alternative which replaced the chart's is removed.
_CHOICES = ("livenessProbe", "readinessProbe", "startupProbe", "postStart", "preStop", "strategy")
# If a custom resource's field with such a name is lowered, its operator may shrink or delete a
# volume.
_SIZES = re.compile(
    "storage|volume|disk|capacity|size|replica|instances|members|nodes|shards|partitions|count"
    "|retention",
    re.IGNORECASE,
)
_COULD_LOSE_DATA = "that could lose data"
_DENIER = re.compile(r"""admission webhook "[\w.-]+"|ValidatingAdmissionPolicy '[\w.-]+'""")
_REFUSED_HINT = (
    "Set the field back by hand, which shows the server's whole message. "
    "Or put its value into the inventory, or use `drift: report`."
)


def restored(manifest: Manifest, live: Json, differences: Iterable[Difference]) -> Json:
    """Return a copy of the live object, with these fields set back to the manifest's."""
    wanted, result = comparable(manifest), deepcopy(live)
    built_in = is_built_in(manifest.ref.group)
    for difference in differences:
        if difference.path == UNFINISHED:
            continue
        if difference.is_added:
            _remove(result, difference.path)
        else:
            _restore(
                result, wanted, _up_to_choice(difference.path) if built_in else difference.path
            )
    return result


def reason_to_keep(
    manifest: Manifest, live: Json, difference: Difference, release: ReleaseId
) -> str | None:
    """Return why a drifted field must not be set back, if there is a reason."""
    path = difference.path
    if deletions.is_theirs(live, release):
        return "another release owns it"
    if path[0] != "spec" or difference.is_added:
        return None
    if deletions.is_volume(manifest.ref) or "persistentVolumeClaimRetentionPolicy" in path:
        return _COULD_LOSE_DATA
    if dependents.has_claims(manifest):
        after = Manifest(manifest.ref, restored(manifest, live, [difference]))
        return _COULD_LOSE_DATA if dependents.lost_claims(after, live) else None
    return (
        _COULD_LOSE_DATA
        if not is_built_in(manifest.ref.group) and _may_shrink(difference)
        else None
    )


def refusal(ref: ObjectRef, status: Status) -> Failure:
    """Describe a refused repair by field names alone, as the server may quote live values."""
    immutable = is_immutable(status)
    fields = list(dict.fromkeys(cause.field for cause in status.causes if cause.field))
    if denier := _DENIER.search(status.message):
        why = f"{denier[0]} denies it"
    elif status.over_quota:
        why = "it exceeds a quota"
    elif fields or immutable:
        what = "cannot be changed" if immutable else "would be invalid"
        why = f"{listed(fields, 3) or 'a field'} {what}"
    else:
        why = f"HTTP {status.code} {status.reason}".rstrip()
    reason = Reason.IMMUTABLE_FIELD if immutable else Reason.REJECTED
    return Failure(reason, f"{ref}: the cluster refuses its repair: {why}", _REFUSED_HINT, ref)


def conflicts_only_on(conflict: Status, differences: Iterable[Difference]) -> bool:
    """Tell whether a server-side apply conflicts only on these drifted fields."""
    paths = [dotted(difference.path) for difference in differences]
    for cause in conflict.causes:
        overlaps = any(_overlap(path, cause.field) for path in paths)
        if cause.type != "FieldManagerConflict" or not overlaps:
            return False
    return bool(conflict.causes)


def _may_shrink(difference: Difference) -> bool:
    """Tell whether setting a custom resource's field back may lower a size or a count."""
    if isinstance(difference.found, list | dict):
        return bool(_SIZES.search(f"{difference.path} {difference.found}"))
    found, expected = quantity(difference.found), quantity(difference.expected)
    lowers = found is not None and expected is not None and found > expected
    return lowers and bool(_SIZES.search(dotted(difference.path)))


def _overlap(field: str, other: str) -> bool:
    """Tell whether two dotted paths name the same field, or one lies inside the other."""
    shorter, longer = sorted((_keys_of(field), _keys_of(other)), key=len)
    return longer[: len(shorter)] == shorter


def _keys_of(field: str) -> list[str]:
    """Split a dotted path, and drop its list items, which the server names differently."""
    return re.sub(r"\[[^\]]*\]", "", field).lstrip(".").split(".")


def _up_to_choice(path: Path) -> Path:
    """Shorten a path to the probe, handler, strategy or volume that it lies in, if any."""
    for end, step in enumerate(path, 1):
        if step in _CHOICES or (end > 1 and path[end - 2] == "volumes"):
            return path[:end]
    return path


def _restore(live: Any, wanted: Any, path: Path) -> None:
    step, value = path[0], child(wanted, path[0])
    if path[1:] and child(live, step) is not None:
        _restore(child(live, step), value, path[1:])
    elif isinstance(live, dict):
        live[step] = deepcopy(value)
    elif (index := position(live, step)) is not None:
        live[index] = deepcopy(value)
    else:
        # Keep the manifest's order, because an `env` variable can refer only to earlier ones.
        live.insert(wanted.index(value), deepcopy(value))


def _remove(live: Json, path: Path) -> None:
    parent = value_at(live, path[:-1])
    if isinstance(parent, dict):
        parent.pop(path[-1], None)
    elif isinstance(parent, list) and (index := position(parent, path[-1])) is not None:
        del parent[index]
