"""Finds what a chart and its enabled subcharts have in their `crds/` folders."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from fleetdeploy.helm.chart_tree import Folder, root_of
from fleetdeploy.model.fleet import Chart
from fleetdeploy.model.objects import Json
from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.conditions import section
from fleetdeploy.objects.fields import value_at
from fleetdeploy.objects.manifests import Document, documents


@lru_cache(maxsize=16)
def has_crds(chart: Chart) -> bool:
    """Tell whether a chart or any of its subcharts may have a `crds/` folder."""
    return any("crds" in path.split("/") for path in chart.files)


def enabled_crds(chart: Chart, values: Json) -> tuple[Document, ...]:
    """Return the objects that Helm would install from `crds/` folders, given these values."""
    root = root_of(chart)
    values = root.with_defaults(values)
    return tuple(_enabled(root, values, section(values, "tags")))


def crds_in(files: Mapping[str, bytes], source: str = "") -> tuple[Document, ...]:
    """Return the objects in one chart's own `crds/` folder."""
    return tuple(
        (f"{source}/{path}", body)
        for path, content in sorted(files.items())
        if path.startswith("crds/") and path.endswith((".yaml", ".yml", ".json"))
        for _, body in documents(content.decode(errors="replace"))
    )


@lru_cache(maxsize=256)
def _own_crds(folder: Folder) -> tuple[Document, ...]:
    return crds_in(folder.files, folder.source)


def _enabled(folder: Folder, values: Json, tags: Json) -> Iterator[Document]:
    yield from _own_crds(folder)
    inherited = {"global": section(values, "global")}
    for subchart in folder.subcharts:
        if _is_enabled(subchart.entry, values, tags):
            own_values = helm_yaml.merge(values[subchart.key], inherited)
            # A subchart's default `tags` count for its own subcharts, unless a parent sets them.
            own_tags = section(subchart.folder.with_defaults({}), "tags") | tags
            yield from _enabled(subchart.folder, own_values, own_tags)


def _is_enabled(entry: Json, values: Json, tags: Json) -> bool:
    """Tell whether a subchart is enabled, by Helm's rules for `condition` and `tags`.

    The first condition whose value is a boolean decides. Failing that, the subchart is enabled if
    any of its tags is true, or if none of them is set.
    """
    for condition in str(entry.get("condition") or "").split(","):
        if isinstance(found := value_at(values, tuple(condition.strip().split("."))), bool):
            return found
    set_tags = [tags[tag] for tag in entry.get("tags") or () if isinstance(tags.get(tag), bool)]
    return any(set_tags) or not set_tags
