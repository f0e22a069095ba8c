"""Creates the missing objects of a chart's `crds/`, and waits until their kinds are served."""

from collections.abc import Collection, Iterable

import anyio

from fleetdeploy.kube.cluster_info import ClusterInfo
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.fleet import Chart
from fleetdeploy.model.objects import Manifest, ObjectRef
from fleetdeploy.system.tasks import Once

_POLL = 0.1
# How many seconds to wait for a missing kind. An operator that creates its own CRDs may become
# ready shortly before they are served.
_WAIT_FOR_KINDS = 20


class Crds:
    """Creates the missing CRDs of one cluster, each at most once in a run."""

    def __init__(self, info: ClusterInfo) -> None:
        self._info = info
        self._established: set[ObjectRef] = set()
        self._creating = anyio.Lock()
        self.applied = Once[None]()
        """The `crds/` folders that this run has applied."""
        self.charts_seen: set[tuple[str, str]] = set()
        """The names and versions of the charts that a live CRD may have come from."""
        self.held_back: set[tuple[str, str]] = set()
        """The API groups and kinds whose CRDs keep their old schemas because of a hold."""

    async def ensure(self, manifests: Iterable[Manifest]) -> None:
        """Create those of these objects that are missing, and wait until their kinds are served."""
        if not (wanted := self._not_established(manifests)):
            return
        async with self._creating:
            wanted = self._not_established(wanted)
            found = await self._info.read(wanted)
            visible = [m for m in wanted if m.ref not in found.forbidden]
            for manifest in visible:
                if manifest.ref not in found.objects:
                    await self._create(manifest)
            await self.until_served(visible)
            self._established |= {m.ref for m in wanted}

    async def until_served(self, manifests: Iterable[Manifest]) -> None:
        """Wait until discovery lists the kinds of these CRDs, which means they are Established."""
        crds = [m.body for m in manifests if m.is_crd]
        while self._info.served.lacks(crds):
            await anyio.sleep(_POLL)
            await self._info.rediscover()

    async def refresh(self, expected: Collection[tuple[str, str]]) -> None:
        """Repeat discovery until these API versions and kinds are served, or time runs out."""
        end = anyio.current_time() + _WAIT_FOR_KINDS
        while True:
            await self._info.rediscover()
            if anyio.current_time() > end or all(self._info.served.exact(*k) for k in expected):
                return
            await anyio.sleep(5 * _POLL)

    def installed_versions(self, chart: Chart) -> list[str]:
        """Return the versions of a chart that this run has found on the cluster."""
        return [version for name, version in self.charts_seen if name == chart.name]

    def _not_established(self, manifests: Iterable[Manifest]) -> list[Manifest]:
        return [m for m in manifests if m.ref not in self._established]

    async def _create(self, manifest: Manifest) -> None:
        try:
            if resource := self._info.served.resource_of(manifest):
                await self._info.kube.create(resource, manifest.body, manifest.ref.namespace)
        except ApiError as error:
            if error.status != 409:
                raise
