"""Says which inputs of a release differ from those of its revision in service."""

from itertools import combinations

from fleetdeploy.helm.versions import is_newer
from fleetdeploy.model import digests
from fleetdeploy.model.desired import Deployed
from fleetdeploy.model.objects import Json
from fleetdeploy.model.release import Stored
from fleetdeploy.model.text import listed
from fleetdeploy.objects.fields import differing, dotted
from fleetdeploy.release import labels, stored_chart

_INVENTORY_KEYS = {
    "noHooks": "helm.noHooks",
    "skipCrds": "helm.crds",
    "postRenderer": "helm.postRenderer",
    "shared": "shared",
    "patches": "patches",
}
_SWITCHES = ("noHooks", "skipCrds")


def describe(desired: Deployed, current: Stored) -> str:
    """Name the chart version or files, the values and the options that have changed."""
    causes = []
    chart = _chart_change(desired, current)
    if chart:
        causes.append(chart)
    keys = changed_keys(current.values, desired.values)
    if keys:
        causes.append(f"values changed: {listed(keys, 3)}")
    if not labels.is_ours(current.revision):
        causes.append(f"revision {current.revision.number} was not made by fleetdeploy")
    elif not chart:
        options = _switched_options(desired, current)
        if options:
            causes.append(f"options changed: {', '.join(options)}")
    return "; ".join(causes) or _by_elimination(desired, current)


def changed_keys(old: Json, new: Json) -> list[str]:
    """Name the values that differ."""
    return sorted(map(dotted, differing(old, new)))


def _chart_change(desired: Deployed, current: Stored) -> str | None:
    chart = desired.chart
    if current.chart_name != chart.name:
        return f"chart {current.chart_name} -> {chart.name}"
    if current.chart_version != chart.version:
        lower = is_newer(current.chart_version, than=chart.version)
        return f"chart {'downgrade ' if lower else ''}{current.chart_version} -> {chart.version}"
    is_same = labels.is_of_chart(current.revision, chart.digest)
    if is_same:
        return None
    files = stored_chart.changed_files(current.chart_files, chart)
    if files:
        return f"chart files changed: {listed(sorted(files), 3)}"
    if is_same is False:  # None means that the revision has no digest of its chart.
        # Helm's record does not store these files verbatim, so we cannot tell which one changed.
        return "chart files changed: Chart.yaml, a subchart, the schema or values.yaml"
    return None


def _switched_options(desired: Deployed, current: Stored) -> list[str]:
    """Find the options that were added or switched, by undoing them until the digests agree.

    A revision keeps only the digest of its inputs, so a list that was edited cannot be found.
    """
    candidates = list(dict.fromkeys([*desired.options, *_SWITCHES]))
    stored_digest = labels.inputs_of(current.revision)
    for count in range(len(candidates) + 1):
        for switched in combinations(candidates, count):
            earlier = {
                name: value for name, value in desired.options.items() if name not in switched
            }
            earlier |= {name: True for name in switched if name not in desired.options}
            if digests.of_parts(desired.chart, current.values, earlier) == stored_digest:
                return [_INVENTORY_KEYS.get(name, name) for name in switched]
    return []


def _by_elimination(desired: Deployed, current: Stored) -> str:
    """Guess what has changed when no difference was found in the chart, values or switches."""
    if not labels.is_of_chart(current.revision, desired.chart.digest):
        return "a subchart, Chart.yaml or an option changed"
    lists = [name for name in _INVENTORY_KEYS if name not in _SWITCHES]
    in_use = [_INVENTORY_KEYS[name] for name in lists if name in desired.options]
    if in_use:
        return f"options changed: probably {' or '.join(in_use)}"
    return f"options changed: {' or '.join(_INVENTORY_KEYS[name] for name in lists)} was removed"
