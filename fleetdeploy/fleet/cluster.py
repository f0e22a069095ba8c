"""One cluster's client, and the stores, locks and monitors that work through it."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from fleetdeploy.health.monitor import HealthMonitor
from fleetdeploy.helm.renderer import Renderer
from fleetdeploy.helm.runner import Helm
from fleetdeploy.history.store import StateStore
from fleetdeploy.kube.cluster_info import ClusterInfo
from fleetdeploy.kube.locks import Locks
from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.events import Event, Notice
from fleetdeploy.model.fleet import Inventory
from fleetdeploy.model.objects import Manifest, ObjectRef, Resource
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.model.text import duration
from fleetdeploy.release.crds import Crds
from fleetdeploy.release.namespaces import Namespaces
from fleetdeploy.release.storage import HelmStorage
from fleetdeploy.system.tasks import Once


class ClusterContext:
    """All that a command uses to work on one cluster."""

    def __init__(
        self,
        name: str,
        info: ClusterInfo,
        *,
        inventory: Inventory,
        inventory_name: str,
        helm: Helm,
        holder: Callable[[], str],
        emit: Callable[[Event], None],
    ) -> None:
        self.name = name
        self.info = info
        self.kube = kube = info.kube
        self.renderer = Renderer(helm, inventory.path.parent)
        self.workdir = helm.workdir
        own_options = {
            ReleaseId(t.namespace, t.release): t.helm
            for t in inventory.targets
            if t.cluster == name and t.key and t.release
        }
        self.releases = HelmStorage(kube, inventory.helm, lambda: self.served, own_options)
        self.records = StateStore(kube, inventory.state_namespace, inventory_name, self.warn)
        self.locks = Locks(kube, holder)
        self.health = HealthMonitor(info, inventory.rollout.grace, emit)
        self.read = info.read
        self.namespaces = Namespaces(kube)
        self.crds = Crds(info)
        self.held_users = Once[dict[ObjectRef | str, str]]()
        """For each namespace, CRD and chart that a held release uses, why it must not change."""
        self._emit = emit
        self._warned: set[str] = set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Keep the cluster's locks and health monitor running during the block."""
        with self.kube.contact.telling(self._announce_contact):
            async with self.locks, self.health.running():
                yield

    def wait_out_outages(self, timeout: float) -> None:
        """Make calls wait through an outage from now on, unless the cluster never answered."""
        if not self.info.failure:
            self.kube.contact.outage_timeout = timeout

    @property
    def identity(self) -> str:
        """An id that is equal for all names of one cluster. Its name, if it was never asked."""
        return self.info.identity or self.name

    @property
    def served(self) -> Discovery:
        """The kinds that the cluster serves."""
        return self.info.served

    def resource(self, manifest: Manifest) -> Resource | None:
        """Return the resource that serves a manifest's kind, if any does."""
        return self.served.resource_of(manifest)

    def warn(self, message: str) -> None:
        """Emit a warning, once for each topic. The topic is the text before the colon."""
        topic = message.partition(":")[0]
        if topic not in self._warned:
            self._warned.add(topic)
            self._emit(Notice(f"{self.name}: {message}"))

    def _announce_contact(self, cause: str | None) -> None:
        timeout = self.kube.contact.outage_timeout
        if not timeout:
            return
        if cause:
            waiting = f"its targets wait for up to {duration(timeout)}"
            self._emit(Notice(f"{self.name}: no contact ({cause}), so {waiting}"))
        else:
            self._emit(Notice(f"{self.name}: contact is back", "info"))
