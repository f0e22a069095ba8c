"""How a namespace differs from the inventory's `namespaceMetadata`."""

from collections.abc import Iterator

from fleetdeploy.masking import live_values
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.fleet import NamespaceMetadata
from fleetdeploy.model.objects import Json, Manifest
from fleetdeploy.model.reasons import Reason
from fleetdeploy.objects.manifests import metadata


def unset(wanted: NamespaceMetadata, live: Json) -> dict[str, dict[str, str]]:
    """Return the wanted labels and annotations that a namespace lacks, as a patch's `metadata`."""
    found = {
        field: {k: v for k, v in entries.items() if metadata(live, field).get(k) != v}
        for field, entries in wanted.fields.items()
    }
    return {field: entries for field, entries in found.items() if entries}


def added_to(body: Json, wanted: NamespaceMetadata) -> Json:
    """Return a namespace with the wanted labels and annotations added."""
    both = {field: {**metadata(body, field), **new} for field, new in wanted.fields.items()}
    return {**body, "metadata": {**body["metadata"], **both}}


def as_found(wanted: NamespaceMetadata, live: Json) -> Json:
    """Return a namespace's live values for a diff, but only of the keys that the inventory sets."""
    found = {
        field: {
            key: value if value == entries[key] else live_values.masked(value, (field, key))
            for key, value in metadata(live, field).items()
            if key in entries
        }
        for field, entries in wanted.fields.items()
    }
    return {"metadata": {field: entries for field, entries in found.items() if entries}}


def contradictions(wanted: NamespaceMetadata, rendered: Manifest) -> Iterator[Failure]:
    """Yield a failure for each key that a chart's own Namespace sets to another value."""
    for field, entries in unset(wanted, rendered.body).items():
        for key in sorted(entries.keys() & metadata(rendered.body, field).keys()):
            message = (
                f"{rendered.ref}: a chart gives `{key}` another value than `namespaceMetadata`"
            )
            yield Failure(Reason.CONFLICT, message, "Set it in only one of the two.", rendered.ref)
