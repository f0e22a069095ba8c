"""Asks a cluster for its version, the kinds that it serves, and its identity."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from fleetdeploy.kube.bulk import Found, read_many
from fleetdeploy.kube.client import Kube
from fleetdeploy.kube.connection import connect
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.kube.openapi import OpenApi
from fleetdeploy.model import digests
from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.fleet import Cluster, Target
from fleetdeploy.model.objects import NAMESPACES, Json, Manifest
from fleetdeploy.system.tasks import for_each

_MOST_COMPARED = 8

_Seen = dict[str, str | None]
"""The uid of each namespace that could be read, or None where it does not exist."""


@dataclass(slots=True)
class ClusterInfo:
    """What a cluster told us about itself."""

    kube: Kube
    failure: Failure | None = None
    version_document: Json = field(default_factory=dict)
    served: Discovery = field(default_factory=lambda: Discovery(()))
    identity: str = ""
    """An id that is equal for all inventory entries that lead to the same cluster."""
    openapi: OpenApi = field(init=False)
    _discovering: anyio.Lock = field(default_factory=anyio.Lock)

    def __post_init__(self) -> None:
        self.openapi = OpenApi(self.kube)

    @property
    def version(self) -> str:
        """The server's version, such as `v1.34.1`, or empty if it has not answered."""
        return str(self.version_document.get("gitVersion", ""))

    @property
    def address(self) -> str:
        """A digest of the route to the cluster."""
        return digests.digest(self.kube.route)

    @property
    def uid(self) -> str | None:
        """The uid of kube-system, unless the user may not read it."""
        return None if self.identity.startswith(self.address) else self.identity

    async def ask(self) -> None:
        """Ask for the cluster's version, kinds and identity, or note why that failed."""
        self.identity = self.address
        try:
            self.version_document = await self.kube.version()
            await for_each((self.rediscover, self._identify), lambda step: step())
        except FailureError as error:
            self.failure = error.failure

    async def rediscover(self) -> None:
        """Ask again what the cluster serves, as after a CRD has changed."""
        # Ask one at a time, or a slow, older answer could replace a newer one.
        async with self._discovering:
            self.served = await self.kube.discover()

    async def read(
        self, manifests: Iterable[Manifest], *, metadata_only: bool = True, managers: bool = False
    ) -> Found:
        """Read the live objects of these manifests. A kind that is not served has none."""
        kinds = ((self.served.resource_of(m), m.ref) for m in manifests if m.ref.name)
        wanted = [(kind, ref) for kind, ref in kinds if kind]
        return await read_many(self.kube, wanted, metadata_only=metadata_only, managers=managers)

    async def _identify(self) -> None:
        with suppress(ApiError):
            if system := await self.kube.get(NAMESPACES, "kube-system", metadata_only=True):
                self.identity = system["metadata"]["uid"]


@asynccontextmanager
async def connected(
    cluster: Cluster, folder: Path, on_secret: Callable[[Iterable[str]], None]
) -> AsyncIterator[ClusterInfo]:
    """Yield a cluster that has answered. Raises InputError or FailureError."""
    async with connect(cluster, folder, on_secret) as kube:
        info = ClusterInfo(kube)
        await info.ask()
        if info.failure:
            raise FailureError(info.failure)
        yield info


async def settle_identities(infos: Mapping[str, ClusterInfo], targets: Iterable[Target]) -> None:
    """Work out which inventory entries are the same cluster, where kube-system is unreadable.

    Entries with the same address count as one cluster, unless they see a namespace differently.
    That shows that a gateway routes them to different clusters.
    """
    by_address: dict[str, dict[str, ClusterInfo]] = defaultdict(dict)
    for name, info in sorted(infos.items()):
        if info.identity:
            by_address[info.address][name] = info
    namespaces: dict[str, list[str]] = defaultdict(list)
    for target in targets:
        namespaces[target.cluster].append(target.namespace)

    async def settle_address(group: dict[str, ClusterInfo]) -> None:
        if len(group) > 1 and not all(map(_is_settled, group.values())):
            await _settle(group, namespaces)

    await for_each(by_address.values(), settle_address)


async def _settle(group: Mapping[str, ClusterInfo], namespaces: Mapping[str, list[str]]) -> None:
    """Give one identity to the entries at an address that see the same namespace uids."""
    entry_counts = Counter(namespace for name in group for namespace in namespaces[name])
    # Namespaces that several entries deploy to are the likeliest to be readable through each.
    compared = [namespace for namespace, _ in entry_counts.most_common(_MOST_COMPARED)]
    seen: dict[str, _Seen] = {name: {} for name in group}

    async def read_uids(name: str) -> None:
        for namespace in compared:
            with suppress(FailureError):
                found = await group[name].kube.get(NAMESPACES, namespace, metadata_only=True)
                seen[name][namespace] = found["metadata"]["uid"] if found else None

    await for_each((name for name, info in group.items() if not info.failure), read_uids)
    settled = [name for name, info in group.items() if _is_settled(info)]
    for name in [candidate for candidate in group if candidate not in settled]:
        alike = [other for other in settled if _agree(seen[name], seen[other])]
        # Prefer the entry with which most namespaces could be compared.
        same = max(alike, key=lambda other: len(seen[name].keys() & seen[other]), default=None)
        group[name].identity = group[same].identity if same else f"{group[name].address}/{name}"
        settled.append(name)


def _is_settled(info: ClusterInfo) -> bool:
    """Tell whether more than its address is known of a cluster's identity."""
    return info.identity != info.address


def _agree(one: _Seen, other: _Seen) -> bool:
    return all(one[namespace] == other[namespace] for namespace in one.keys() & other.keys())
