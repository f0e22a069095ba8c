"""Renders a target as Helm will, by the cheapest way that gives the same result."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial

import yaml

from fleetdeploy.engine.cluster.context import ClusterContext
from fleetdeploy.helm.commands import Inputs
from fleetdeploy.helm.runner import Result
from fleetdeploy.kube.errors import Unreachable
from fleetdeploy.model.chart import Chart
from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.objects import Json
from fleetdeploy.model.release import Contents
from fleetdeploy.rules.release import contents, error_classes

# Values count too, since charts pass them to `tpl`.
_ASKS_THE_CLUSTER = re.compile(rb"\blookup\b|APIVersions|\.Capabilities(?!\.(Kube|Helm)Version)")
_UNKNOWN_KIND = re.compile(r"no matches for kind|resource mapping not found")
_BLIND = "not checked yet: `lookup`, as the cluster does not serve all of the chart's kinds"


@dataclass(frozen=True, slots=True)
class Render:
    contents: Contents
    warnings: tuple[str, ...] = ()


async def render(cluster: ClusterContext, inputs: Inputs, *, upgrade: bool) -> Render:
    """Raises FailureError."""
    crds = () if cluster.helm.options.skip_crds else contents.crds_of(inputs.chart)

    def read(result: Result) -> Contents:
        return _read(result, crds, inputs.release.namespace, cluster.served)

    offline = partial(cluster.helm.render_offline, inputs, upgrade, cluster.info.version)
    if not _asks_the_cluster(inputs):
        return Render(read(await offline()))

    # Helm installs `crds/` before it renders, but we may not until the target starts.
    async def with_crds(coming: Iterable[Json]) -> Render:
        apis = _api_versions(cluster.served.with_crds(coming))
        return Render(read(await offline(apis)), (_BLIND,))

    if cluster.served.lacks(crds):
        guess = await with_crds(crds)
        # Those of a subchart that is turned off will not come.
        if cluster.served.lacks(coming := [m.body for m in guess.contents.crds]):
            return guess if len(coming) == len(crds) else await with_crds(coming)

    result = await cluster.helm.render_live(inputs, upgrade)
    # The preflight names a kind that is not served better than Helm does.
    if result.code and _UNKNOWN_KIND.search(result.stderr):
        return await with_crds(())
    return Render(read(result))


def _read(result: Result, crds: Iterable[Json], namespace: str, served: Discovery) -> Contents:
    if result.code and error_classes.lost_contact(result.error):
        raise Unreachable(result.error)
    if result.code:
        raise FailureError(error_classes.of_render(result.error))
    try:
        return contents.of_render(result.stdout.decode(errors="replace"), crds, namespace, served)
    except yaml.YAMLError as error:
        problem = getattr(error, "problem", None) or "it cannot be read"
        failure = error_classes.of_render(f"the chart renders bad YAML: {problem}")
        raise FailureError(failure) from None


def _asks_the_cluster(inputs: Inputs) -> bool:
    in_values = any(_ASKS_THE_CLUSTER.search(layer.content) for layer in inputs.values)
    return in_values or _chart_asks_the_cluster(inputs.chart)


@lru_cache(maxsize=16)
def _chart_asks_the_cluster(chart: Chart) -> bool:
    return any(b"{{" in text and _ASKS_THE_CLUSTER.search(text) for text in chart.files.values())


def _api_versions(served: Discovery) -> list[str]:
    kinds = {f"{each.api_version}/{each.kind}" for each in served.resources}
    return sorted(kinds | {each.api_version for each in served.resources})
