"""Finds the volume claims that are pending by design, until a pod uses them."""

from collections.abc import Mapping
from contextlib import suppress

import anyio

from fleetdeploy.kube.client import Kube
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.objects import EVENTS, VOLUME_CLAIMS, Json, ObjectRef, Resource
from fleetdeploy.objects.conditions import section

_STORAGE_CLASSES = Resource("storage.k8s.io", "v1", "StorageClass", "storageclasses", False)
_LATE = "WaitForFirstConsumer"
_SELECTED_NODE = "volume.kubernetes.io/selected-node"
_REREAD_SECONDS = 1.0


class PendingPvcs:
    """Learns which of a cluster's StorageClasses wait for a consumer, and remembers that."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._classes_readable = True
        self._class_binds_late: dict[str, bool] = {}
        self._next_read_at: dict[str, float] = {}

    async def idle(self, live: Mapping[ObjectRef, Json]) -> set[ObjectRef]:
        """Find the claims that wait for their first consumer."""
        return {
            ref
            for ref, obj in live.items()
            if ref.group_kind == VOLUME_CLAIMS.group_kind
            and section(obj, "status").get("phase") == "Pending"
            and _SELECTED_NODE not in section(obj, "metadata", "annotations")
            and not obj["spec"].get("volumeName")
            and await self._binds_late(obj)
        }

    async def _binds_late(self, claim: Json) -> bool:
        name, uid = claim["spec"].get("storageClassName"), claim["metadata"]["uid"]
        if not name:
            return False
        is_due = anyio.current_time() >= self._next_read_at.get(uid, 0)
        if is_due and name not in self._class_binds_late:
            self._next_read_at[uid] = anyio.current_time() + _REREAD_SECONDS
            if self._classes_readable:
                await self._read_class(name)
            if not self._classes_readable:
                await self._read_events(name, claim)
        return self._class_binds_late.get(name, False)

    async def _read_class(self, name: str) -> None:
        try:
            if storage_class := await self._kube.get(_STORAGE_CLASSES, name):
                self._class_binds_late[name] = storage_class.get("volumeBindingMode") == _LATE
        except ApiError as error:
            self._classes_readable = error.status != 403

    async def _read_events(self, name: str, claim: Json) -> None:
        """Learn the binding mode from the claim's events, which needs no cluster rights."""
        fields = f"involvedObject.uid={claim['metadata']['uid']},reason={_LATE}"
        with suppress(ApiError):
            if await self._kube.list(EVENTS, claim["metadata"]["namespace"], fields=fields):
                self._class_binds_late[name] = True
