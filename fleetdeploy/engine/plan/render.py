"""Renders a target as Helm will, by the cheapest way that gives the same result."""

import re
from collections.abc import Iterable
from functools import lru_cache, partial

import yaml

from fleetdeploy.engine.work import Work
from fleetdeploy.helm.commands import Inputs
from fleetdeploy.helm.runner import Result
from fleetdeploy.kube.errors import Unreachable
from fleetdeploy.model.chart import Chart
from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.objects import Json
from fleetdeploy.model.plan import Action
from fleetdeploy.model.release import Contents
from fleetdeploy.rules.release import contents, error_classes

# Values count too, since charts pass them to `tpl`.
_ASKS_THE_CLUSTER = re.compile(rb"\blookup\b|APIVersions|\.Capabilities(?!\.(Kube|Helm)Version)")
_UNKNOWN_KIND = re.compile(r"no matches for kind|resource mapping not found")
_BLIND = "not checked yet: `lookup`, as the cluster does not serve all of the chart's kinds"


async def render(work: Work, inputs: Inputs, warnings: list[str]) -> Contents:
    """Raises FailureError."""
    site, upgrade = work.site, work.action is not Action.INSTALL
    offline = partial(site.helm.render_offline, inputs, upgrade, site.info.version)
    if not _asks_the_cluster(inputs):
        return _read(await offline(), work, inputs)

    # Helm installs `crds/` before it renders, but we may not until the target starts.
    async def with_crds(crds: Iterable[Json]) -> Contents:
        return _read(await offline(_api_versions(site.served.with_crds(crds))), work, inputs)

    if site.served.lacks(_crds(work, inputs)):
        guess = await with_crds(_crds(work, inputs))
        # Those of a subchart that is turned off will not come.
        if site.served.lacks(coming := [m.body for m in guess.crds]):
            warnings.append(_BLIND)
            return guess if len(coming) == len(_crds(work, inputs)) else await with_crds(coming)

    result = await site.helm.render_live(inputs, upgrade)
    # The preflight names a kind that is not served better than Helm does.
    if result.code and _UNKNOWN_KIND.search(result.stderr):
        warnings.append(_BLIND)
        return await with_crds(())
    return _read(result, work, inputs)


def _crds(work: Work, inputs: Inputs) -> tuple[Json, ...]:
    return () if work.site.helm.options.skip_crds else contents.crds_of(inputs.chart)


def _read(result: Result, work: Work, inputs: Inputs) -> Contents:
    if result.code and error_classes.lost_contact(result.error):
        raise Unreachable(result.error)
    if result.code:
        raise FailureError(error_classes.of_render(result.error))
    try:
        text = result.stdout.decode(errors="replace")
        return contents.of_render(
            text, _crds(work, inputs), work.release.namespace, work.site.served
        )
    except yaml.YAMLError as error:
        problem = getattr(error, "problem", None) or "it cannot be read"
        raise FailureError(
            error_classes.of_render(f"the chart renders bad YAML: {problem}")
        ) from None


def _asks_the_cluster(inputs: Inputs) -> bool:
    in_values = any(_ASKS_THE_CLUSTER.search(layer.content) for layer in inputs.values)
    return in_values or _chart_asks_the_cluster(inputs.chart)


@lru_cache(maxsize=16)
def _chart_asks_the_cluster(chart: Chart) -> bool:
    return any(b"{{" in text and _ASKS_THE_CLUSTER.search(text) for text in chart.files.values())


def _api_versions(served: Discovery) -> list[str]:
    kinds = {f"{each.api_version}/{each.kind}" for each in served.resources}
    return sorted(kinds | {each.api_version for each in served.resources})
