"""Adds the missing dependencies to a chart that is read from a folder, in memory.

Helm cannot do this for us, even in a private copy. In Helm 3 and 4, `helm dependency build`
and `update` give other contents, and so another digest, which would upgrade every target:

- They replace a fitting chart in charts/ with the repository's, and need the network to do so.
- They leave out the dependencies of a file:// dependency.
- `update` ignores the lock. `build` refuses one whose checksum does not match Chart.yaml, or whose
  repositories have not been added to Helm.

Using those commands for the charts where none of that applies would only add a second code path.
Helm still does every download, through `Remote`.
"""

import os
from dataclasses import replace
from pathlib import Path

from anyio import to_thread

from fleetdeploy.helm.charts.archive import Files, unpack
from fleetdeploy.helm.charts.contents import (
    Dependency,
    Metadata,
    locked,
    metadata,
    own_files,
    subchart_label,
    subcharts,
)
from fleetdeploy.helm.charts.folder import read_folder
from fleetdeploy.helm.charts.remote import Remote, dependency_source
from fleetdeploy.helm.versions import Range
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import ChartSource


class Builder:
    """Builds a chart from its folder. A file:// dependency that is used twice is built once."""

    def __init__(self, remote: Remote, source: ChartSource) -> None:
        self._source = source
        self._remote = remote
        self._built: dict[Path, Files] = {}
        self._building: set[Path] = set()

    async def build(self, folder: Path) -> Files:
        """Return the files of a folder's chart, with all of its dependencies."""
        real = Path(os.path.realpath(folder))
        if real in self._building:
            hint = "Remove one of the file:// dependencies that form the circle."
            raise InputError(Problem(f"the chart {folder} depends on itself", hint))
        if real not in self._built:
            self._building.add(real)
            try:
                files = await to_thread.run_sync(read_folder, folder)
                self._built[real] = await self._complete(files, folder)
            finally:
                self._building.remove(real)
        return self._built[real]

    async def _complete(self, files: Files, folder: Path) -> Files:
        label = f"the chart {folder}"
        children = subcharts(files, label)
        present = {
            entry: metadata(child, subchart_label(entry, label))
            for entry, child in children.items()
        }
        wanted = _wanted(files, label, list(present.values()))
        complete = own_files(files)

        for entry, child in children.items():
            path = f"charts/{entry}"
            if _is_stale(present[entry], wanted):
                del present[entry]
            elif path in files:  # It is an archive, which holds its own dependencies.
                complete[path] = files[path]
            else:
                complete |= _below(path, await self._complete(child, folder / path))

        charts = list(present.values())
        missing = [need for need in wanted if not any(_satisfies(chart, need) for chart in charts)]
        for dependency in missing:
            child = await self._fetch(dependency, folder)
            found = metadata(child, f"the dependency {dependency.name} of {label}")
            _check_satisfies(found, dependency, label)
            if found not in charts:
                # Helm goes by the name in a subchart's Chart.yaml, not by its folder's.
                complete |= _below(f"charts/fetched-dependency-{len(charts)}", child)
                charts.append(found)
        _check_unambiguous(metadata(files, label), charts, label)
        return complete

    async def _fetch(self, dependency: Dependency, parent: Path) -> Files:
        name, repository = dependency.name, dependency.repository
        try:
            if repository.startswith("file://"):
                return await self.build(_local_path(parent, repository.removeprefix("file://")))
            wanted = Range(dependency.version or "*")
            source = dependency_source(self._source, repository, name)
            archive = await self._remote.chart(source, wanted)
            return await to_thread.run_sync(unpack, archive.read_bytes(), archive.name)
        except InputError as error:
            context = f"dependency {name} of {parent.name}"
            problems = [
                replace(problem, cause=f"{context}: {problem.cause}") for problem in error.problems
            ]
            raise InputError(*problems) from None


def _wanted(files: Files, label: str, present: list[Metadata]) -> list[Dependency]:
    """Return the dependencies that have a repository, at their locked versions if any."""
    lock = locked(files, label)
    wanted = []
    for place, dependency in enumerate(metadata(files, label).dependencies):
        if not dependency.repository:
            continue
        if lock is not None:
            # Try the lock's entry at the same position first. A lock is in the order of Chart.yaml,
            # and only that tells two uses of one chart apart.
            pins = (pin for pin in (*lock[place : place + 1], *lock) if _satisfies(pin, dependency))
            if pin := next(pins, None):
                dependency = replace(dependency, version=pin.version)
            elif not any(_satisfies(chart, dependency) for chart in present):
                cause = f"the lock of {label} has no {dependency.name} {dependency.version}"
                raise InputError(Problem(cause, "Run `helm dependency update` in the chart."))
        wanted.append(dependency)
    return wanted


def _satisfies(chart: Metadata | Dependency, dependency: Dependency) -> bool:
    if chart.name != dependency.name:
        return False
    return not dependency.version or Range(dependency.version).admits(chart.version)


def _is_stale(chart: Metadata, wanted: list[Dependency]) -> bool:
    """Tell whether a subchart is wanted, but only in other versions."""
    uses = [dependency for dependency in wanted if dependency.name == chart.name]
    return bool(uses) and not any(_satisfies(chart, dependency) for dependency in uses)


def _check_satisfies(found: Metadata, dependency: Dependency, label: str) -> None:
    if not _satisfies(found, dependency):
        raise InputError(
            Problem(
                f"{label} needs {dependency.name} {dependency.version}, "
                f"but its repository holds {found.name} {found.version}",
                "Correct the dependency in Chart.yaml, and run `helm dependency update`.",
            )
        )


def _check_unambiguous(parent: Metadata, charts: list[Metadata], label: str) -> None:
    """Refuse two versions of a subchart that both match one dependency in Chart.yaml.

    Helm might pick a different version for each target.
    """
    for dependency in parent.dependencies:
        namesakes = [chart for chart in charts if chart.name == dependency.name]
        if len(namesakes) < 2:
            continue
        fitting = sorted({chart.version for chart in namesakes if _satisfies(chart, dependency)})
        if len(fitting) > 1:
            raise InputError(
                Problem(
                    f"{dependency.name} {fitting[0]} and {fitting[1]} both match the dependency "
                    f"{dependency.name} {dependency.version} of {label}",
                    "Narrow its version in Chart.yaml, or remove one of them from charts/.",
                )
            )


def _local_path(parent: Path, path: str) -> Path:
    """Return the folder of a file:// dependency.

    Like Helm, first resolve `..` without following symbolic links. If nothing is there, follow
    them.
    """
    through_links = parent / path
    as_written = Path(os.path.normpath(through_links))
    if not as_written.exists() and through_links.exists():
        return through_links
    return as_written


def _below(folder: str, files: Files) -> Files:
    return {f"{folder}/{path}": content for path, content in files.items()}
