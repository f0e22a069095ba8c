"""Finds what a chart and its enabled subcharts have in their `crds/` folders."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from fleetdeploy.helm.charts.contents import METADATA_FILES
from fleetdeploy.model.fleet import Chart
from fleetdeploy.model.objects import Json
from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.conditions import mappings, section
from fleetdeploy.objects.fields import value_at
from fleetdeploy.objects.manifests import Document, documents


@dataclass(frozen=True, slots=True)
class _Folder:
    """The parts of a chart or subchart that decide which CRDs it installs."""

    name: str
    crds: tuple[Document, ...]
    defaults: Json
    dependencies: tuple[Json, ...]
    subcharts: tuple["_Folder", ...]


@lru_cache(maxsize=16)
def has_crds(chart: Chart) -> bool:
    """Tell whether a chart or any of its subcharts may have a `crds/` folder."""
    return any("crds" in path.split("/") for path in chart.files)


def enabled_crds(chart: Chart, values: Json) -> tuple[Document, ...]:
    """Return the objects that Helm would install from `crds/` folders, given these values."""
    top = _read_chart(chart)
    values = _with_defaults(top, values)
    return tuple(_enabled(top, values, section(values, "tags")))


def crds_in(files: Mapping[str, bytes], source: str = "") -> tuple[Document, ...]:
    """Return the objects in one chart's own `crds/` folder."""
    return tuple(
        (f"{source}/{path}", body)
        for path, content in sorted(files.items())
        if path.startswith("crds/") and path.endswith((".yaml", ".yml", ".json"))
        for _, body in documents(content.decode(errors="replace"))
    )


@lru_cache(maxsize=16)
def _read_chart(chart: Chart) -> _Folder:
    return _read(chart.files, chart.name)


def _read(files: Mapping[str, bytes], source: str) -> _Folder:
    below: dict[str, dict[str, bytes]] = {}
    for path, content in files.items():
        match path.split("/", 2):
            case ["charts", folder, rest]:
                below.setdefault(folder, {})[rest] = content
    fields = helm_yaml.merged_values(files.get(name, b"") for name in METADATA_FILES)
    return _Folder(
        name=str(fields.get("name")),
        crds=crds_in(files, source),
        defaults=helm_yaml.merged_values([files.get("values.yaml", b"")]),
        dependencies=tuple(mappings(fields.get("dependencies"))),
        subcharts=tuple(_read(inner, f"{source}/charts/{name}") for name, inner in below.items()),
    )


def _subchart_uses(folder: _Folder) -> Iterator[tuple[str, Json, _Folder]]:
    """Yield the values key, the Chart.yaml entry and the subchart for each use of a subchart."""
    for subchart in folder.subcharts:
        entries = [entry for entry in folder.dependencies if entry.get("name") == subchart.name]
        for entry in entries or [{}]:
            yield entry.get("alias") or subchart.name, entry, subchart


def _with_defaults(folder: _Folder, values: Json) -> Json:
    values = helm_yaml.merge(folder.defaults, values)
    inherited = {"global": section(values, "global")}
    for key, _, subchart in _subchart_uses(folder):
        values[key] = _with_defaults(subchart, helm_yaml.merge(section(values, key), inherited))
    return values


def _enabled(folder: _Folder, values: Json, tags: Json) -> Iterator[Document]:
    yield from folder.crds
    for key, entry, subchart in _subchart_uses(folder):
        if _is_enabled(entry, values, tags):
            yield from _enabled(subchart, values[key], tags)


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
