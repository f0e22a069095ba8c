"""Works out the `managedFields` that let Helm's server-side apply change and remove its fields."""

from collections.abc import Sequence
from itertools import product

from fleetdeploy.model.objects import Json
from fleetdeploy.model.status import Status
from fleetdeploy.objects import managed_fields
from fleetdeploy.objects.conditions import section
from fleetdeploy.objects.managed_fields import FLEETDEPLOY, HELM


def moved_to_apply(live: Json, *, keep_replicas: bool) -> list[Json]:
    """Move the fields that Helm wrote client-side to its server-side apply manager.

    Otherwise an apply would not remove the fields that the chart has dropped. With
    `keep_replicas`, Helm also gives up `spec.replicas`, so that the apply leaves it alone.
    """
    owners = managed_fields.written_by(live, HELM)
    client_side = [owner for owner in owners if _is_client_side(owner.entry)]
    entries = managed_fields.handed_over(live, client_side, HELM, "Apply")
    if keep_replicas:
        return managed_fields.disowned(entries, HELM, ("f:spec", "f:replicas"))
    return entries


def without_client_side(live: Json) -> list[Json]:
    """Remove Helm's client-side manager, once an apply owns every field that the chart sets."""
    return [entry for entry in managed_fields.entries(live) if not _is_client_side(entry)]


def left_to_helm(versions: Sequence[Json], live: Json) -> list[Json]:
    """Disown the labels and annotations that any version of a chart's Namespace has.

    We create that Namespace before the release, so our manager and Helm's both own its fields. An
    upgrade could then neither change nor remove them.
    """
    entries = managed_fields.entries(live)
    for body, field in product(versions, ("labels", "annotations")):
        for key in section(body, "metadata", field):
            keys = ("f:metadata", f"f:{field}", f"f:{key}")
            entries = managed_fields.disowned(entries, FLEETDEPLOY, keys)
    return entries


def only_helm(live: Json) -> list[Json]:
    """Remove an adopted object's earlier field managers. The values that they set stay.

    Those managers would co-own each field that the chart sets to the same value, and a later
    upgrade could then neither change nor remove that field.
    """
    entries = managed_fields.entries(live)
    return [entry for entry in entries if entry.get("manager") == HELM or entry.get("subresource")]


def conflicts_only_with_us(refusal: Status) -> bool:
    """Tell whether an apply was refused only for fields that our own field manager holds."""
    ours = f'conflict with "{FLEETDEPLOY}"'
    return bool(refusal.causes) and all(cause.message.startswith(ours) for cause in refusal.causes)


def _is_client_side(entry: Json) -> bool:
    return managed_fields.is_of(entry, HELM, "Update")
