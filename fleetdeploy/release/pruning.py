"""Finds the fields that the API server would prune from live objects if their CRD were replaced."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fleetdeploy.kube.client import Kube
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.discovery import defined_by
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import CRDS, Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.text import counted, listed
from fleetdeploy.objects.conditions import section
from fleetdeploy.objects.fields import Path, dotted
from fleetdeploy.objects.manifests import has_resource_policy
from fleetdeploy.release.crd_changes import schema_of, versions_of
from fleetdeploy.release.steps import Operation
from fleetdeploy.system.tasks import Once

_PRESERVES = "x-kubernetes-preserve-unknown-fields"
_NEVER_PRUNED = ("apiVersion", "kind", "metadata")
_ANY_ITEM = "[]"


@dataclass(frozen=True, slots=True)
class Loss:
    """What a new CRD would prune."""

    crd: ObjectRef
    fields: dict[ObjectRef, set[Path]]
    """The pruned fields of each object. It is empty if the objects could not be listed."""
    error: str = ""
    """Why the objects could not be listed."""

    def __str__(self) -> str:
        if not self.fields:
            return f"lacks fields that objects may use, and those cannot be listed: {self.error}"
        first, *others = self.fields
        names = listed(sorted(map(dotted, self.fields[first])), 3)
        more = f", and fields of {counted(len(others), 'other object')}" if others else ""
        return f"lacks {names}, which {first.with_namespace} uses{more}"

    def failure_or_warning(self, allow_data_loss: bool) -> Failure | str:
        """Return the failure that blocks the change, or the warning if the loss is allowed."""
        message = f"the chart's {self.crd} {self}"
        if allow_data_loss:
            return f"{message}; that data will be pruned"
        hint = "Move the data out of those fields first, or pass --allow-data-loss."
        return Failure(Reason.DATA_LOSS, f"{message}; that data would be pruned", hint, self.crd)

    @property
    def rollback_note(self) -> str:
        """The note for a rollback that leaves the CRD's schema as it is."""
        return f"{self.crd} keeps its schema, as the earlier one {self}"


class Pruning:
    """Finds what new CRDs would prune on one cluster. It reads each CRD and kind only once."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._crds = Once[Json | None]()
        self._objects = Once[list[Json]]()

    async def losses(self, manifests: Iterable[Manifest], operation: Operation) -> list[Loss]:
        """Return the data that the CRDs among these objects would prune if the operation ran."""
        found = [await self.loss(m, operation) for m in manifests if m.is_crd]
        return [loss for loss in found if loss]

    async def loss(self, crd: Manifest, operation: Operation) -> Loss | None:
        """Return what a CRD would prune, other than fields that the operation drops anyway."""
        live = await self._live(crd.ref)
        if live is None or (version := _version_to_read(live)) is None:
            return None
        old = schema_of(version)
        schemas = [new for new in _schemas_after(crd.body, version["name"]) if _narrows(old, new)]
        if not schemas:
            return None
        kind = next(kind for kind in defined_by([live]) if kind.version == version["name"])
        try:
            objects = await self._objects.get(kind, lambda: self._kube.list(kind))
        except ApiError as error:
            return Loss(crd.ref, {}, str(error))
        fields = {}
        for body in objects:
            ref = kind.ref_of(body)
            if paths := pruned_fields(body, old, schemas) - _dropped(operation, ref, old, schemas):
                fields[ref] = paths
        return Loss(crd.ref, fields) if fields else None

    async def _live(self, ref: ObjectRef) -> Json | None:
        async def read() -> Json | None:
            try:
                return await self._kube.get(CRDS, ref.name)
            except ApiError as error:
                if error.status != 403:
                    raise
                return None  # The check of rights reports that.

        return await self._crds.get(ref, read)


def pruned_fields(body: Json, old: Json, schemas: Sequence[Json]) -> set[Path]:
    """Return the fields of an object that any of the new schemas lacks.

    The status is left out, as an operator writes it again. So are values that equal the old
    schema's defaults.
    """
    own = {key: value for key, value in body.items() if key not in (*_NEVER_PRUNED, "status")}
    return {path for new in schemas for path in _pruned(own, old, new, ())}


def _pruned(value: Any, old: Json, new: Json, path: Path) -> Iterator[Path]:
    if isinstance(value, list) and "items" in new:
        were, will_be = section(old, "items"), section(new, "items")
        for item in value:
            yield from _pruned(item, were, will_be, (*path, _ANY_ITEM))
    elif isinstance(value, dict):
        for key, child in value.items():
            if new.get("x-kubernetes-embedded-resource") and key in _NEVER_PRUNED:
                continue
            was, schema = _schema_at(old, key) or {}, _schema_at(new, key)
            if schema is not None:
                yield from _pruned(child, was, schema, (*path, key))
            elif not new.get(_PRESERVES) and _was_set(child, was):
                yield (*path, key)


def _was_set(value: Any, schema: Json) -> bool:
    """Tell whether a field has a value that the server has not filled in as a default.

    An empty value counts, because `selfSigned: {}` and `ingress: []` are settings.
    """
    return value is not None and value != _default_of(schema)


def _default_of(schema: Json) -> Any:
    """Return what the server stores for a field that is left out, or None if it stores nothing."""
    default = schema.get("default")
    if not isinstance(default, dict):
        return default
    fields = section(schema, "properties")
    below = {key: _default_of(field) for key, field in fields.items() if "default" in field}
    return below | default


def _schema_at(schema: Json, key: str) -> Json | None:
    found = section(schema, "properties").get(key, schema.get("additionalProperties"))
    if found is True:
        return {}
    return found if isinstance(found, dict) else None


def _narrows(old: Json, new: Json) -> bool:
    """Tell whether the new schema can prune what the old one keeps, so objects must be listed."""
    if old == new:
        return False
    if old.get(_PRESERVES) or old.get("additionalProperties"):
        return True
    for key, was in section(old, "properties").items():
        will_be = _schema_at(new, key)
        if will_be is None and not new.get(_PRESERVES):
            return True
        if will_be is not None and _narrows(was, will_be):
            return True
    return "items" in new and _narrows(section(old, "items"), section(new, "items"))


def _dropped(operation: Operation, ref: ObjectRef, old: Json, schemas: Sequence[Json]) -> set[Path]:
    """Return the pruned fields that this operation removes from one of its own objects anyway.

    The earlier revisions set those fields and the new one does not, so losing them is intended.
    """
    if not (before := operation.before.get(ref)):
        return set()
    after = [m for m in operation.contents.everything if m.ref == ref]
    if not after and has_resource_policy(before[-1].body):
        return set()  # The object leaves the release, but stays in the cluster.
    had = {path for m in before for path in pruned_fields(m.body, old, schemas)}
    return had - {path for m in after for path in pruned_fields(m.body, old, schemas)}


def _version_to_read(live: Json) -> Json | None:
    """Return the stored version, or another if that one is not served."""
    served = [version for version in versions_of(live) if version.get("served")]
    return max(served, key=lambda version: bool(version.get("storage")), default=None)


def _schemas_after(crd: Json, name: str) -> list[Json]:
    """Return the schemas of a new CRD that will prune the objects of the version with this name.

    Those are the version's own schema, and that of the version in which objects are stored. The
    latter does not count if a webhook converts the objects, as it can move their fields.
    """
    converts = section(crd, "spec", "conversion").get("strategy") == "Webhook"
    return [
        schema_of(version)
        for version in versions_of(crd)
        if version.get("name") == name or (version.get("storage") and not converts)
    ]
