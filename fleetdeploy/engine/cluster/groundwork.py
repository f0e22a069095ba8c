"""What must exist before Helm starts. Nothing that is made here is ever changed or deleted."""

from collections.abc import Container, Iterable

import anyio

from fleetdeploy.engine.cluster.context import ClusterContext
from fleetdeploy.engine.work import Work
from fleetdeploy.kube.client import Kube
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.objects import CRDS, NAMESPACES, Json, Manifest, Resource
from fleetdeploy.rules.release import labels

_POLL = 0.1
_EXISTS = (409,)


async def make_state_namespace(site: ClusterContext, name: str) -> None:
    """Without the right to, locks and records fall back to the targets' own namespaces."""
    if name in site.namespaces:
        return
    async with site.preparing:
        if name not in site.namespaces:
            await create_namespace(site.kube, {"metadata": {"name": name}}, unless=(403, 409))
            site.namespaces.add(name)


async def make_namespace(work: Work) -> None:
    name = work.release.namespace
    if name in work.site.namespaces:
        return
    body: Json = {"metadata": {"name": name, "labels": {"name": name}}}
    # Helm accepts a namespace that the chart also renders only if it bears the release's marks.
    for manifest in work.contents.objects:
        if manifest.ref == NAMESPACES.ref(name):
            body = labels.owned(manifest.body, work.release)
    await create_namespace(work.site.kube, body)
    work.site.namespaces.add(name)


async def make_crds(site: ClusterContext, manifests: Iterable[Manifest]) -> None:
    wanted = [m for m in manifests if m.ref.name not in site.crds]
    if not wanted:
        return
    async with site.preparing:
        wanted = [m for m in wanted if m.ref.name not in site.crds]
        found = await site.read(wanted)
        visible = [m for m in wanted if m.ref not in found.forbidden]
        for manifest in visible:
            if manifest.ref not in found.objects and (resource := site.resource(manifest)):
                await _create(site.kube, resource, manifest.body, manifest.ref.namespace)
        await until_served(site, visible)
        site.crds |= {m.ref.name for m in wanted}


async def until_served(site: ClusterContext, manifests: Iterable[Manifest]) -> None:
    """Discovery lists a kind once its CRD is Established, and that is what Helm goes by."""
    crds = [m.body for m in manifests if m.ref.group_kind == CRDS.group_kind]
    while site.served.lacks(crds):
        await anyio.sleep(_POLL)
        await site.info.rediscover()
        site.helm.forget_discovery()


async def create_namespace(kube: Kube, body: Json, unless: Container[int] = _EXISTS) -> None:
    await _create(kube, NAMESPACES, {"apiVersion": "v1", "kind": "Namespace", **body}, None, unless)


async def _create(
    kube: Kube,
    resource: Resource,
    body: Json,
    namespace: str | None,
    unless: Container[int] = _EXISTS,
) -> None:
    try:
        await kube.create(resource, body, namespace)
    except ApiError as error:
        if error.status not in unless:
            raise
