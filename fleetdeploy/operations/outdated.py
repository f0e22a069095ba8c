"""Finds the newest version of each remote chart that an inventory uses."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from fleetdeploy.helm.charts.client import redacted
from fleetdeploy.helm.charts.remote import Remote
from fleetdeploy.helm.runner import Helm
from fleetdeploy.helm.versions import Range, is_exact, is_newer, newest_first
from fleetdeploy.helm.workdir import Workdir
from fleetdeploy.inventory.assemble.roster import LiveNamespaces
from fleetdeploy.inventory.source import Source
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import ChartSource, Inventory
from fleetdeploy.system.tasks import for_each

_STABLE = Range("*")
_WITH_PRERELEASES = Range(">=0.0.0-0")
_STAND_IN: LiveNamespaces = {"any-live-namespace": {}}


@dataclass(slots=True)
class ChartVersions:
    """What is known of one remote chart."""

    name: str
    address: str
    """Its repository, or its own address, without credentials."""
    in_use: list[str] = field(default_factory=list)
    """The newest comes first. A range counts as the version that a run would take now."""
    newest: str | None = None
    problems: Sequence[Problem] = ()

    @property
    def outdated(self) -> bool:
        """Whether some version in use is older than the newest."""
        return any(is_newer(self.newest or "", version) for version in self.in_use)


def sources_in_use(source: Source, inventory: Inventory) -> list[ChartSource]:
    """Return each remote chart once for each version of it that the inventory asks for."""
    targets = inventory.targets
    if source.live_clusters:
        # No cluster is asked, so one namespace stands for those that a selector would find.
        with suppress(InputError):
            targets = source.inventory(dict.fromkeys(source.live_clusters, _STAND_IN)).targets
    charts = dict.fromkeys(target.versioned_chart for target in targets)
    if not charts and inventory.chart:
        charts = {inventory.chart: None}
    return [chart for chart in charts if not chart.is_local]


async def look_up(sources: Sequence[ChartSource], helm_binary: str | None) -> list[ChartVersions]:
    """Look up the charts' versions concurrently. A failed lookup is stored in `problems`."""
    uses: dict[tuple[str, str], list[ChartSource]] = defaultdict(list)
    for source in sources:
        chart = _any_version(source)
        uses[chart.short_name, chart.location].append(source)
    charts = {key: ChartVersions(key[0], redacted(key[1])) for key in sorted(uses)}

    async def fill(key: tuple[str, str]) -> None:
        try:
            await _fill(charts[key], uses[key], remote)
        except InputError as error:
            charts[key].problems = error.problems

    if charts:
        with Workdir() as workdir:
            remote = Remote(await Helm.locate(helm_binary, workdir))
            await for_each(charts, fill)
    return list(charts.values())


async def _fill(chart: ChartVersions, uses: Sequence[ChartSource], remote: Remote) -> None:
    # Pinned versions need no server, so they are listed even if it does not answer.
    pinned = {use.version for use in uses if use.version and is_exact(use.version)}
    chart.in_use = newest_first(pinned)
    if uses[0].kind == "url":
        return
    for use in uses:
        if use.version not in pinned:
            wanted = Range(use.version) if use.version else None
            version = await remote.version(replace(use, keyring=None), wanted)
            chart.in_use = newest_first([*chart.in_use, version])
    # Prereleases count as newer only for a chart of which no stable version is in use.
    stable = any(map(_STABLE.admits, chart.in_use))
    candidates = None if stable else _WITH_PRERELEASES
    chart.newest = await remote.version(_any_version(uses[0]), candidates)


def _any_version(source: ChartSource) -> ChartSource:
    """Return a source without its version, digest or keyring, to look up the newest version."""
    location = source.location.partition("@sha256:")[0]
    return replace(source, location=location, version=None, keyring=None)
