"""Renders a target into the record that its next revision will have.

Helm runs once. The post-renderer, the patches and the inventory's `shared` then follow, in that
order, and what results is both what the plan checks and what the writer writes.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.helm import contents, stream
from fleetdeploy.helm.chart_crds import enabled_crds, has_crds
from fleetdeploy.helm.cluster_view import ClusterView, Lookups, lookups_unchanged
from fleetdeploy.helm.record import HelmRecord
from fleetdeploy.helm.render_needs import kinds_named, reads_the_cluster
from fleetdeploy.helm.renderer import Inputs, Renderer
from fleetdeploy.helm.runner import Helm
from fleetdeploy.kube import failures
from fleetdeploy.kube.openapi import OpenApi
from fleetdeploy.model import graph
from fleetdeploy.model.discovery import Discovery, kinds_in
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.fleet import Chart, ChartSource, Inventory, Target
from fleetdeploy.model.objects import Json, Resource
from fleetdeploy.model.options import Offline, Rendered
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import Contents
from fleetdeploy.objects import helm_yaml, manifests, shapes
from fleetdeploy.objects.built_in import SCOPES, is_built_in
from fleetdeploy.objects.manifests import Document
from fleetdeploy.objects.yaml_nodes import YamlError
from fleetdeploy.release import applied, patches
from fleetdeploy.system import limits
from fleetdeploy.system.tasks import for_each

_UNKNOWN_KIND = re.compile(r'no matches for kind "([^"]+)" in version "([^"]+)"')
_AT_ONCE = 32
_OFFLINE = (
    "the chart reads the cluster (`lookup` or `.Capabilities`), so a run may render otherwise"
)
_UNKNOWN_HELM = Failure(
    Reason.RENDER_FAILED,
    "this Helm reads the cluster in a way that fleetdeploy does not know",
    "Use one of the versions of Helm that the manual lists, and report this one.",
)


@dataclass(frozen=True, slots=True, eq=False)
class Render:
    """One render, with all that it depended on besides the target's inputs."""

    record: HelmRecord
    contents: Contents
    revision: int | None
    """The revision number if the chart was rendered as an upgrade, or None for an install."""
    lookups: Lookups
    served: Discovery | None
    """The APIs that Helm was shown, or None if the chart does not read the cluster."""


async def render(
    cluster: ClusterContext,
    inputs: Inputs,
    revision: int | None,
    coming: Sequence[Json] = (),
    earlier: Render | None = None,
) -> Render:
    """Render a target as an upgrade to `revision`, or else as an install. Raises FailureError.

    `coming` holds the CRDs that the target's dependencies will install. An `earlier` render of the
    same inputs is reused if nothing that it depended on has changed.
    """
    crds = _with_own_crds(coming, inputs)
    served = cluster.served.with_crds(crds)
    if earlier and earlier.revision == revision and await _still_holds(cluster, earlier, served):
        return earlier

    def view_of(shown: Discovery, kinds: frozenset[str]) -> ClusterView:
        return ClusterView(
            cluster.info, shown, inputs.release, revision, coming=crds, renderable=kinds
        )

    named = kinds_named(served, inputs.chart, inputs.values)
    view = view_of(served, named)
    try:
        record = await cluster.renderer.dry_run(inputs, view)
    except FailureError as error:
        if not (unknown := _unknown_kinds(error.failure)):
            raise
        # Render again as if the unknown kinds were served. A template may have computed their
        # names, or an operator may still install their CRDs. If not, the preflight reports them.
        unserved = (kind for kind in unknown if not served.exact(kind.api_version, kind.kind))
        shown = Discovery([*served.resources, *unserved], served.others)
        view = view_of(shown, frozenset(resource.kind for resource in shown.resources))
        record = await cluster.renderer.dry_run(inputs, view)
    with _explaining_bad_yaml():
        objects = contents.of_record(record.fields, inputs.release, served).objects
        if not view.answered_all_lookups(objects):
            raise FailureError(_UNKNOWN_HELM)
    fields, found = await _finish(
        cluster.renderer, inputs, record.fields, served, cluster.info.openapi
    )
    depends_on = served if reads_the_cluster(inputs.chart, inputs.values) else None
    return Render(record.with_fields(**fields), found, revision, view.lookups, depends_on)


def chart_crds(inputs: Inputs) -> tuple[Document, ...]:
    """Return what the target installs from `crds/` folders."""
    if inputs.options.skip_crds or not has_crds(inputs.chart):
        return ()
    with _explaining_bad_yaml():
        values = helm_yaml.values_of(inputs.values)
        return enabled_crds(inputs.chart, values)


def _with_own_crds(coming: Sequence[Json], inputs: Inputs) -> list[Json]:
    return [*coming, *(body for _, body in chart_crds(inputs))]


async def render_all(
    helm: Helm,
    inventory: Inventory,
    targets: Sequence[Target],
    charts: Mapping[ChartSource, Chart],
    offline: Offline,
) -> list[Rendered]:
    """Render targets as first installs, without asking a cluster.

    Each target knows of the CRDs that its selected dependencies bring.
    """
    renderer = Renderer(helm, inventory.path.parent)
    results = {target.id: Rendered(target) for target in targets}

    async def render_one(dependencies: Mapping[str, frozenset[str]], name: str) -> None:
        target = results[name].target
        earlier = (
            results[dependency] for dependency in sorted(dependencies[name] & results.keys())
        )
        coming = [m.body for result in earlier for m in result.manifests if m.is_crd]
        try:
            chart = charts[target.versioned_chart]
            results[name] = await _render_offline(renderer, target, chart, coming, offline)
        except FailureError as error:
            results[name] = Rendered(target, failure=error.failure)
        except Exception as error:
            results[name] = Rendered(target, failure=limits.failure_of(error, target=name))

    for layer in graph.in_layers(graph.of_needs(inventory.targets), results):
        await for_each(layer, partial(render_one, layer), _AT_ONCE)
    return list(results.values())


async def _render_offline(
    renderer: Renderer, target: Target, chart: Chart, coming: Sequence[Json], offline: Offline
) -> Rendered:
    release = target.release_id(chart.name)
    inputs = Inputs.of(target, release, chart)
    crds = _with_own_crds(coming, inputs)
    kinds = kinds_in(crds)
    apis = {*(version for version, _ in kinds), *(f"{version}/{kind}" for version, kind in kinds)}
    with _explaining_bad_yaml():
        fields = await renderer.template(
            inputs, offline.kube_version, [*offline.api_versions, *sorted(apis)]
        )
    _, found = await _finish(renderer, inputs, fields, SCOPES.with_crds(crds), openapi=None)
    warnings = (_OFFLINE,) if reads_the_cluster(chart, target.values) else ()
    return Rendered(target, applied.manifests(found, target, release), warnings)


async def _finish(
    renderer: Renderer, inputs: Inputs, fields: Json, served: Discovery, openapi: OpenApi | None
) -> tuple[Json, Contents]:
    """Take Helm's render through the post-renderer, the patches and sharing."""
    release = inputs.release
    with _explaining_bad_yaml():
        if inputs.options.post_renderer:
            fields = fields | await renderer.post_render(inputs, fields)
        if inputs.patches:
            known = await _shapes(fields, inputs, served, openapi)
            fields = fields | patches.patched(fields, inputs.patches, known)
        in_effect = fields | {"hooks": None} if inputs.options.no_hooks else fields
        found = contents.of_record(in_effect, release, served)
    found = contents.sharing(found, inputs.shared, release)
    if found.shared:
        fields = fields | {"manifest": contents.with_claims(fields["manifest"], found, release)}
    crds = manifests.identify(chart_crds(inputs), release.namespace, served)
    return fields, replace(found, crds=tuple(crds))


async def _shapes(
    fields: Json, inputs: Inputs, served: Discovery, openapi: OpenApi | None
) -> patches.Shapes:
    """Return the schemas that say how patches merge into the built-in kinds that they target."""
    kinds = {patch.kind for patch in inputs.patches if isinstance(patch.body, dict)}
    found = {}
    for _, body in manifests.documents(manifests.joined(stream.of_record(fields))):
        group, kind = manifests.group_kind(body)
        if kind in kinds and is_built_in(group):
            key = str(body.get("apiVersion")), kind
            resource = served.exact(*key)
            found[key] = await openapi.shape(resource) if openapi and resource else shapes.USUAL
    return found


async def _still_holds(cluster: ClusterContext, earlier: Render, served: Discovery) -> bool:
    if earlier.served and set(earlier.served.resources) != set(served.resources):
        return False
    return await lookups_unchanged(cluster.info, earlier.lookups)


def _unknown_kinds(failure: Failure) -> list[Resource]:
    output = " ".join((failure.message, *failure.evidence))
    return [
        Resource(group, version, kind, f"{kind.lower()}s", namespaced=True)
        for kind, api_version in dict.fromkeys(_UNKNOWN_KIND.findall(output))
        for group, _, version in [api_version.rpartition("/")]
    ]


@contextmanager
def _explaining_bad_yaml() -> Iterator[None]:
    try:
        yield
    except YamlError as error:
        raise FailureError(failures.of_render(f"the chart renders bad YAML: {error}")) from None
