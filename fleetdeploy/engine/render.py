"""Renders a target as Helm will, by the cheapest way that gives the same result."""

import re
from functools import lru_cache

import yaml

from fleetdeploy.engine.work import Work
from fleetdeploy.helm.commands import Inputs
from fleetdeploy.helm.runner import Result
from fleetdeploy.kube.errors import Unreachable
from fleetdeploy.model.chart import Chart
from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.plan import Action
from fleetdeploy.model.release import Contents
from fleetdeploy.rules import contents, refusals

# Values count too, since charts pass them to `tpl`.
_ASKS_THE_CLUSTER = re.compile(rb"\blookup\b|APIVersions|\.Capabilities(?!\.(Kube|Helm)Version)")
_UNKNOWN_KIND = re.compile(r"no matches for kind|resource mapping not found")
_BLIND = "rendered without `lookup`, as the cluster does not serve all of the chart's kinds yet"


async def render(work: Work, inputs: Inputs, warnings: list[str]) -> Contents:
    """Raises FailureError."""
    site, upgrade = work.site, work.action is not Action.INSTALL
    version = site.greeting.version
    if not _asks_the_cluster(inputs):
        result = await site.helm.render_offline(inputs, upgrade=upgrade, version=version)
        return _read(result, work, inputs)

    result = await site.helm.render_live(inputs, upgrade=upgrade)
    if result.code and _UNKNOWN_KIND.search(result.stderr):
        # Helm's live render needs every kind, but `crds/` is not installed until a target starts.
        served = site.served.with_crds(contents.crds_of(inputs.chart))
        apis = _api_versions(served)
        result = await site.helm.render_offline(inputs, upgrade=upgrade, version=version, apis=apis)
        warnings.append(f"not checked yet: {_BLIND}")
    return _read(result, work, inputs)


def _read(result: Result, work: Work, inputs: Inputs) -> Contents:
    if result.code and refusals.lost_contact(result.error):
        raise Unreachable(result.error)
    if result.code:
        raise FailureError(refusals.of_render(result.error))
    try:
        text = result.stdout.decode(errors="replace")
        return contents.of_render(text, inputs.chart, inputs.release.namespace, work.site.served)
    except yaml.YAMLError as error:
        problem = getattr(error, "problem", None) or "it cannot be read"
        raise FailureError(refusals.of_render(f"the chart renders bad YAML: {problem}")) from None


def _asks_the_cluster(inputs: Inputs) -> bool:
    in_values = any(_ASKS_THE_CLUSTER.search(layer.content) for layer in inputs.values)
    return in_values or _chart_asks_the_cluster(inputs.chart)


@lru_cache(maxsize=16)
def _chart_asks_the_cluster(chart: Chart) -> bool:
    return any(b"{{" in text and _ASKS_THE_CLUSTER.search(text) for text in chart.files.values())


def _api_versions(served: Discovery) -> list[str]:
    kinds = {f"{each.api_version}/{each.kind}" for each in served.resources}
    return sorted(kinds | {each.api_version for each in served.resources})
