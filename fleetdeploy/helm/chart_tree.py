"""Reads a chart as the tree of subcharts that Helm makes of it, each under its name or alias."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from fleetdeploy.helm.charts.contents import METADATA_FILES
from fleetdeploy.helm.versions import Range
from fleetdeploy.model.fleet import Chart
from fleetdeploy.model.objects import Json
from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.conditions import mappings, section
from fleetdeploy.objects.fields import Path


@dataclass(frozen=True, eq=False)
class Folder:
    """A chart or a subchart."""

    source: str
    """The path by which Helm names it, such as `app/charts/db`."""
    files: Mapping[str, bytes] = field(repr=False)

    @cached_property
    def metadata(self) -> Json:
        """The fields of its Chart.yaml."""
        return helm_yaml.merged_values(self.files.get(name, b"") for name in METADATA_FILES)

    @property
    def name(self) -> str:
        """The chart's own name, whatever alias its parent gives it."""
        return str(self.metadata.get("name") or self.source.rpartition("/")[2])

    @cached_property
    def subcharts(self) -> tuple["Subchart", ...]:
        """Each use of a subchart. One that has two aliases is used twice."""
        return tuple(_subcharts(self))

    def with_defaults(self, values: Json) -> Json:
        """Return these values laid over the chart's own, and over those of its subcharts."""
        own = helm_yaml.merged_values([self.files.get("values.yaml", b"")])
        values = helm_yaml.merge(own, values)
        for subchart in self.subcharts:
            values[subchart.key] = subchart.folder.with_defaults(section(values, subchart.key))
        return values


@dataclass(frozen=True, slots=True)
class Subchart:
    """One use of a subchart by its parent."""

    key: str
    """Its alias or else its name, under which the parent sets its values."""
    entry: Json
    """Its entry in the parent's `dependencies`, which is empty if the parent does not list it."""
    folder: Folder


@lru_cache(maxsize=16)
def root_of(chart: Chart) -> Folder:
    """Return the top of a chart's tree."""
    return Folder(chart.name, chart.files)


def find_template(chart: Chart, source: str) -> tuple[Path, bytes]:
    """Return the keys of the subchart that a template is in, and the template's text.

    `source` is the template's path in a render, where Helm names each subchart by its key.
    """
    folder, path = root_of(chart), source.partition("/")[2]
    keys: list[str] = []
    while True:
        inside = [s for s in folder.subcharts if path.startswith(f"charts/{s.key}/")]
        if not inside:
            return tuple(keys), folder.files.get(path, b"")
        subchart = inside[0]
        keys.append(subchart.key)
        folder, path = subchart.folder, path.removeprefix(f"charts/{subchart.key}/")


def _subcharts(parent: Folder) -> Iterator[Subchart]:
    below: dict[str, dict[str, bytes]] = {}
    for path, content in parent.files.items():
        match path.split("/", 2):
            case ["charts", name, rest]:
                below.setdefault(name, {})[rest] = content
    folders = [Folder(f"{parent.source}/charts/{name}", files) for name, files in below.items()]
    dependencies = mappings(parent.metadata.get("dependencies"))
    for folder in folders:
        entries = [entry for entry in dependencies if entry.get("name") == folder.name]
        namesakes = [other for other in folders if other.name == folder.name]
        if len(namesakes) > 1:
            entries = [entry for entry in entries if _admits(entry, folder)]
        for entry in entries or [{}]:
            yield Subchart(str(entry.get("alias") or folder.name), entry, folder)


def _admits(entry: Json, folder: Folder) -> bool:
    """Tell whether an entry of `dependencies` asks for this version of a subchart."""
    wanted = entry.get("version")
    return not wanted or Range(str(wanted)).admits(str(folder.metadata.get("version")))
