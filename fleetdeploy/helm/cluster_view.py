"""Shows Helm a cluster as it will be when a release is written, and notes what `lookup` reads.

Only the reads of `lookup` reach the cluster. Discovery includes the CRDs that are still to come,
and the release's history is replaced by one empty `deployed` revision, so that Helm renders even a
release that is pending or has failed.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from urllib.parse import unquote

from fleetdeploy.helm.record import HelmRecord, StoredChart
from fleetdeploy.kube.cluster_info import ClusterInfo
from fleetdeploy.kube.http import paths
from fleetdeploy.kube.http.messages import JSON, Response, aggregated_discovery
from fleetdeploy.kube.relay import refusal
from fleetdeploy.model.digests import digest
from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.objects import CRDS, SECRETS, Json, Manifest, Resource
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.objects.conditions import section
from fleetdeploy.system.tasks import for_each

_GROUP_VERSION = re.compile(r"/(api|apis/[^/]+)/[^/]+")
_NOT_FOUND = refusal(404, "the server could not find the requested resource", "NotFound")
_NO_CHART = StoredChart(b'{"metadata":{"apiVersion":"v2","name":"earlier","version":"0.0.0"}}')

Lookups = Mapping[str, str]
"""A digest of what the cluster answered, by the path that `lookup` asked for."""


class ClusterView:
    """Answers the requests of one Helm process."""

    def __init__(
        self,
        info: ClusterInfo,
        served: Discovery,
        release: ReleaseId,
        revision: int | None,
        *,
        coming: Iterable[Json],
        renderable: frozenset[str],
    ) -> None:
        """Show the kinds in `served`, and the CRDs in `coming` as if they existed already.

        `revision` is the number that an upgrade will get, or None for an install. Helm can render
        only objects of the kinds in `renderable`.
        """
        self._coming = {
            section(body, "metadata").get("name"): body
            for body in coming
            if body.get("kind") == CRDS.kind
        }
        self.server = info.kube.server
        self.revision = revision
        self._release = release
        self._info = info
        self._served = served
        self._renderable = renderable
        self._discovered: set[str] = set()
        self._looked_up: dict[str, Response] = {}
        self._lookup_is_next = False
        self._made_up_404s: list[str] = []

    @property
    def lookups(self) -> Lookups:
        """What `lookup` has read so far."""
        return {path: _digest(response) for path, response in self._looked_up.items()}

    async def answer(self, path: str, query: Mapping[str, str]) -> Response:
        """Answer one of Helm's reads."""
        # `lookup` asks for its kind's API group just before each read, and nothing else does.
        is_lookup = self._lookup_is_next
        asks_for_group = bool(_GROUP_VERSION.fullmatch(path))
        self._lookup_is_next = asks_for_group
        if path == "/version":
            return _json(self._info.version_document)
        if path in ("/api", "/apis"):
            # Helm's first discovery is for `.Capabilities`. It then repeats it for each object,
            # only to find that object's resource, so a short answer saves much of its time.
            kinds = self._renderable if path in self._discovered else None
            self._discovered.add(path)
            return _groups(self._served, kinds, core=path == "/api")
        if asks_for_group:
            return _resources(self._served, path)
        if "owner=helm" in query.get("labelSelector", ""):
            return _json({"apiVersion": "v1", "kind": "SecretList", "items": self._history()})
        if not is_lookup:
            # Helm is checking who owns an object. The plan checks ownership for the whole fleet, so
            # Helm is told that the object does not exist.
            self._made_up_404s.append(path)
            return _NOT_FOUND
        if path not in self._looked_up:
            self._looked_up[path] = await self._info.kube.read_path(path)
        return self._with_coming_crds(path, self._looked_up[path])

    def answered_all_lookups(self, rendered: Iterable[Manifest]) -> bool:
        """Tell whether every read that got a made-up 404 was one of Helm's ownership checks.

        Helm makes one such check for each object. Any other read was a `lookup` that we failed to
        recognise and answered wrongly, so the render must not be used.
        """
        asked = Counter(unquote(path.rpartition("/")[2]) for path in self._made_up_404s)
        return asked <= Counter(manifest.ref.name for manifest in rendered)

    def _with_coming_crds(self, path: str, response: Response) -> Response:
        """Show `lookup` the CRDs that are still to come, as Helm creates them before it renders."""
        all_crds = paths.collection(CRDS, None)
        if path == all_crds and response.ok:
            listed = json.loads(response.body)
            present = {crd["metadata"]["name"] for crd in listed["items"]}
            missing = [crd for name, crd in self._coming.items() if name not in present]
            return _json(listed | {"items": [*listed["items"], *missing]})
        coming = self._coming.get(path.removeprefix(f"{all_crds}/"))
        return _json(coming) if coming and response.code == 404 else response

    def _history(self) -> list[Json]:
        if self.revision is None:
            return []
        fields = {
            "name": self._release.name,
            "namespace": self._release.namespace,
            "version": self.revision - 1,
            "info": {"status": "deployed"},
        }
        return [HelmRecord(_NO_CHART, fields).holder(SECRETS, {})]


async def lookups_unchanged(info: ClusterInfo, lookups: Lookups) -> bool:
    """Tell whether the cluster would give `lookup` the same answers now."""
    current: dict[str, str] = {}

    async def read(path: str) -> None:
        current[path] = _digest(await info.kube.read_path(path))

    await for_each(lookups, read)
    return current == lookups


def _digest(response: Response) -> str:
    """Digest an answer, ignoring `resourceVersion` and `managedFields`."""
    if not response.ok:
        return str(response.code)
    answer = json.loads(response.body)
    for body in (answer, *(answer.get("items") or ())):
        for name in ("resourceVersion", "managedFields"):
            body.get("metadata", {}).pop(name, None)
    return digest(answer)


@lru_cache(maxsize=64)
def _groups(served: Discovery, kinds: frozenset[str] | None, *, core: bool) -> Response:
    """Return the discovery document of the core group or of all others. None shows every kind."""
    groups: dict[str, dict[str, list[Json]]] = defaultdict(lambda: defaultdict(list))
    for resource in (*served.resources, *served.others):
        if core == (resource.group == "") and (kinds is None or resource.kind in kinds):
            listed = groups[resource.group][resource.version]
            if resource.kind:
                listed.append(_aggregated(resource))
    items = [
        {
            "metadata": {"name": group},
            "versions": [{"version": name, "resources": found} for name, found in versions.items()],
        }
        for group, versions in groups.items()
    ]
    document = {"apiVersion": "apidiscovery.k8s.io/v2", "kind": "APIGroupDiscoveryList"}
    return _json(document | {"items": items}, aggregated_discovery("v2"))


def _aggregated(resource: Resource) -> Json:
    return {
        "resource": resource.plural,
        "singularResource": resource.kind.lower(),
        "responseKind": {"kind": resource.kind},
        "scope": "Namespaced" if resource.namespaced else "Cluster",
        "verbs": ["get", "list"],
    }


@lru_cache(maxsize=256)
def _resources(served: Discovery, path: str) -> Response:
    found = [r for r in served.resources if paths.group_version(r.group, r.version) == path]
    if not found:
        return _NOT_FOUND
    listed = [{"name": r.plural, "kind": r.kind, "namespaced": r.namespaced} for r in found]
    return _json(
        {"kind": "APIResourceList", "groupVersion": found[0].api_version, "resources": listed}
    )


def _json(document: Mapping[str, object], content_type: str = JSON) -> Response:
    return Response(200, json.dumps(document).encode(), content_type=content_type)
