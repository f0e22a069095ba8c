"""Finds namespaces, makes those that are missing, and sets their metadata. It deletes none."""

import math
from collections.abc import Collection, Container
from dataclasses import dataclass

import anyio

from fleetdeploy.kube.bulk import read_many
from fleetdeploy.kube.client import Kube
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.fleet import NamespaceMetadata
from fleetdeploy.model.objects import NAMESPACES, Json
from fleetdeploy.objects.conditions import terminating
from fleetdeploy.release import namespace_metadata
from fleetdeploy.system.tasks import Once

_BRAND_NEW_FOR = 0.5


@dataclass(frozen=True, slots=True)
class Unusable:
    """The namespaces that nothing can be installed into as they are."""

    missing: frozenset[str]
    terminating: frozenset[str]


class Namespaces:
    """The namespaces of one cluster. Each is created at most once in a run."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._present: set[str] = set()
        """The namespaces that exist, or that we may not read. We do not try to create them."""
        self._creating = Once[None]()
        self._created_at: dict[str, float] = {}

    async def unusable(self, names: Collection[str]) -> Unusable:
        """Find the missing and the terminating namespaces. An unreadable one counts as present."""
        wanted = [(NAMESPACES, NAMESPACES.ref(name)) for name in names]
        found = await read_many(self._kube, wanted, metadata_only=True)
        present = {ref.name for ref in (*found.objects, *found.forbidden)}
        self._present |= present
        being_deleted = (ref.name for ref, live in found.objects.items() if terminating(live))
        return Unusable(frozenset(names) - present, frozenset(being_deleted))

    async def ensure_for_state(self, name: str) -> None:
        """Create the state namespace if it is missing.

        If we may not create it, locks and records fall back to the targets' own namespaces.
        """
        await self._ensure({"metadata": {"name": name}}, ignored=(403, 409))

    async def ensure_for_release(
        self, name: str, rendered: Json | None, wanted: NamespaceMetadata
    ) -> None:
        """Create a release's namespace if it is missing, from `rendered` if the chart has it."""
        body = rendered or {"metadata": {"name": name, "labels": {"name": name}}}
        await self._ensure(namespace_metadata.added_to(body, wanted), ignored=(409,))

    def is_brand_new(self, name: str) -> bool:
        """Tell whether this run created a namespace only a moment ago."""
        return anyio.current_time() < self._created_at.get(name, -math.inf) + _BRAND_NEW_FOR

    async def set_metadata(self, name: str, wanted: NamespaceMetadata) -> bool:
        """Set the wanted labels and annotations, and tell whether any had to be set."""
        live = await self._kube.get(NAMESPACES, name, metadata_only=True)
        if unset := namespace_metadata.unset(wanted, live or {}):
            await self._kube.patch(NAMESPACES, name, None, {"metadata": unset}, metadata_only=True)
        return bool(unset)

    async def _ensure(self, body: Json, ignored: Container[int]) -> None:
        name = body["metadata"]["name"]

        async def create() -> None:
            began = anyio.current_time()
            if await create_namespace(self._kube, body, ignored):
                self._created_at[name] = began

        if name not in self._present:
            await self._creating.get(name, create)


async def selected_namespaces(kube: Kube, selector: str) -> dict[str, dict[str, str]]:
    """Return the labels of each namespace that `namespacesFrom` makes a target of, by name."""
    found = await kube.list(NAMESPACES, labels=selector, metadata_only=True)
    usable = (namespace["metadata"] for namespace in found if not terminating(namespace))
    return {metadata["name"]: metadata.get("labels") or {} for metadata in usable}


async def create_namespace(kube: Kube, body: Json, ignored: Container[int] = (409,)) -> bool:
    """Create a namespace. Return False after a refusal whose HTTP status is in `ignored`."""
    try:
        await kube.create(NAMESPACES, {"apiVersion": "v1", "kind": "Namespace", **body}, None)
    except ApiError as error:
        if error.status not in ignored:
            raise
        return False
    return True
