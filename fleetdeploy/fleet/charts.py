"""Fetches the charts that a command needs, each once. Raises InputError."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from fleetdeploy.fleet.fleet import known_targets
from fleetdeploy.helm.charts.contents import metadata
from fleetdeploy.helm.charts.folder import read_folder
from fleetdeploy.helm.charts.store import ChartStore
from fleetdeploy.helm.runner import Helm
from fleetdeploy.helm.versions import Range
from fleetdeploy.model.errors import InputError
from fleetdeploy.model.fleet import Chart, ChartSource, Inventory, Target
from fleetdeploy.model.saved_plan import SavedPlan
from fleetdeploy.system.tasks import for_each


async def charts_to_render(
    helm: Helm, inventory: Inventory, selected: Sequence[Target], saved: SavedPlan | None
) -> dict[ChartSource, Chart]:
    """Find Helm, and fetch the charts of the selected targets."""
    targets = known_targets(selected)
    if not targets and inventory.chart:
        # With no target, fetch the chart anyway, so that it is checked and its name is known.
        targets = [Target("", "", chart=inventory.chart)]
    await helm.find()
    return await fetch_charts(helm, targets, saved)


async def default_name(helm: Helm, inventory: Inventory, selected: Sequence[Target]) -> str:
    """Return the chart's name if the inventory or a release is named after it, or else "".

    The chart is fetched only as a last resort, so that an undo can usually do without Helm and the
    chart's repository.
    """
    source = inventory.chart
    all_named = inventory.name and all(target.release for target in (*inventory.targets, *selected))
    if all_named or source is None:
        return ""
    if source.kind in ("repo", "alias"):
        return source.short_name
    if source.kind == "folder":
        return metadata(read_folder(Path(source.location)), f"the chart {source.location}").name
    charts = await charts_to_render(helm, inventory, known_targets(selected)[:1], None)
    return name_of(charts)


def name_of(charts: Mapping[ChartSource, Chart]) -> str:
    """Return the name of an inventory's chart. `charts` holds versions of that one chart."""
    return next((chart.name for chart in charts.values()), "")


async def fetch_charts(
    helm: Helm, targets: Sequence[Target], saved: SavedPlan | None = None
) -> dict[ChartSource, Chart]:
    """Fetch the targets' charts, at a saved plan's versions even if newer ones exist."""
    stores = {source: ChartStore(helm, source) for source in {t.chart for t in targets}}
    one_per_chart = {target.versioned_chart: target for target in targets}
    versions = _saved_versions(saved, targets)

    async def get(target: Target) -> Chart:
        version = versions.get(target.versioned_chart)
        return await _get(stores[target.chart], target, version)

    await for_each(one_per_chart.values(), get)  # Fetch concurrently. The stores keep the results.
    return {source: await get(target) for source, target in one_per_chart.items()}


def _saved_versions(saved: SavedPlan | None, targets: Iterable[Target]) -> dict[ChartSource, str]:
    """Return each chart's saved version, where the inventory still allows it."""
    versions = {}
    for target in targets:
        if saved and target.id in saved.targets:
            version = saved.targets[target.id].chart.version
            if Range(target.versioned_chart.version or "*").admits(version):
                versions[target.versioned_chart] = version
    return versions


async def _get(store: ChartStore, target: Target, saved_version: str | None) -> Chart:
    """Fetch a chart at its saved version, or else at the version that the inventory asks for.

    If the saved version has been withdrawn, the other version makes the saved plan show as stale.
    """
    if saved_version:
        with suppress(InputError):
            return await store.get(saved_version)
    return await store.get(target.chart_version)
