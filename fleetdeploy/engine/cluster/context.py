"""Everything that the engine holds for one cluster."""

from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager

import anyio

from fleetdeploy.engine.cluster.helm_storage import HelmStorage
from fleetdeploy.engine.cluster.info import ClusterInfo
from fleetdeploy.engine.cluster.state_store import StateStore
from fleetdeploy.engine.health.monitor import HealthMonitor
from fleetdeploy.helm.commands import HelmCommands
from fleetdeploy.helm.runner import Helm
from fleetdeploy.kube.bulk import Found, read_many
from fleetdeploy.kube.locks.leases import Locks
from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.events import Event, Notice
from fleetdeploy.model.fleet import Inventory
from fleetdeploy.model.objects import Manifest, Resource


class ClusterContext:
    def __init__(
        self,
        name: str,
        info: ClusterInfo,
        inventory: Inventory,
        inventory_name: str,
        helm: Helm,
        holder: str,
        emit: Callable[[Event], None],
    ) -> None:
        self.name = name
        self.info = info
        self.kube = kube = info.kube
        self.helm = HelmCommands(helm, inventory.helm, kube.helm_kubeconfig, inventory.path.parent)
        self.releases = HelmStorage(kube, inventory.helm, lambda: self.served)
        self.records = StateStore(kube, inventory.state_namespace, inventory_name, self.warn)
        self.locks = Locks(kube, holder)
        self.health = HealthMonitor(kube, lambda: self.served, inventory.rollout.grace, emit)
        self.namespaces: set[str] = set()
        """Known to exist, or not ours to make."""
        self.crds: set[str] = set()
        """Known to be established."""
        self.preparing = anyio.Lock()
        self._emit = emit
        self._warned: set[str] = set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self.locks, self.health:
            yield

    @property
    def served(self) -> Discovery:
        return self.info.served

    def resource(self, manifest: Manifest) -> Resource | None:
        return self.served.resource_of(manifest)

    async def read(self, manifests: Iterable[Manifest], *, metadata_only: bool = True) -> Found:
        wanted = [(kind, m.ref) for m in manifests if m.ref.name and (kind := self.resource(m))]
        return await read_many(self.kube, wanted, metadata_only=metadata_only)

    def warn(self, message: str) -> None:
        """Once for each kind of trouble, which is the text before the colon."""
        if (topic := message.partition(":")[0]) not in self._warned:
            self._warned.add(topic)
            self._emit(Notice(f"{self.name}: {message}"))
