"""Completes a folder's chart with the dependencies that it lacks, in memory.

`helm dependency build` writes to the folder, fetches what is already there, skips nested
dependencies, and wants the repositories of a lock to have been added first.
"""

import os
from dataclasses import replace
from pathlib import Path

from anyio import to_thread

from fleetdeploy.helm.charts.archive import Files, unpack
from fleetdeploy.helm.charts.contents import (
    Dependency,
    Metadata,
    entry_of,
    locked,
    metadata,
    subcharts,
)
from fleetdeploy.helm.charts.folder import read_folder
from fleetdeploy.helm.charts.remote import Remote
from fleetdeploy.helm.charts.versions import Range
from fleetdeploy.model.errors import InputError, Problem


class Builder:
    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self._built: dict[Path, Files] = {}
        self._building: set[Path] = set()

    async def build(self, folder: Path) -> Files:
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
            entry: metadata(child, f"charts/{entry} of {label}")
            for entry, child in children.items()
        }
        wanted = _wanted(files, label, list(present.values()))
        complete = {path: content for path, content in files.items() if not entry_of(path)}

        for entry, child in children.items():
            if _is_stale(present[entry], wanted):
                del present[entry]
            elif (path := f"charts/{entry}") in files:
                complete[path] = files[path]
            else:
                complete |= _below(path, await self._complete(child, folder / path))

        for number, dependency in enumerate(wanted):
            if not any(_satisfies(chart, dependency) for chart in present.values()):
                child = await self._fetch(dependency, folder)
                # Helm goes by the name in a subchart's Chart.yaml, not by its folder's.
                entry = f"fetched-dependency-{number}"
                present[entry] = metadata(child, f"the dependency {dependency.name} of {label}")
                _check(present[entry], dependency, label)
                complete |= _below(f"charts/{entry}", child)
        return complete

    async def _fetch(self, dependency: Dependency, parent: Path) -> Files:
        name, repository = dependency.name, dependency.repository
        try:
            if repository.startswith("file://"):
                return await self.build(_local_path(parent, repository.removeprefix("file://")))
            archive = await self._remote.dependency(repository, name, Range(dependency.version))
            return await to_thread.run_sync(unpack, archive.read_bytes(), archive.name)
        except InputError as error:
            context = f"dependency {name} of {parent.name}"
            problems = (replace(each, cause=f"{context}: {each.cause}") for each in error.problems)
            raise InputError(*problems) from None


def _wanted(files: Files, label: str, present: list[Metadata]) -> list[Dependency]:
    """The dependencies that have a repository, each at its locked version if there is a lock."""
    lock = locked(files, label)
    wanted = []
    for place, declared in enumerate(metadata(files, label).dependencies):
        if not declared.repository:
            continue
        dependency = replace(declared, version=declared.version or "*")
        if lock is not None:
            # A lock keeps the order of Chart.yaml, which tells two uses of one chart apart.
            pins = (pin for pin in (*lock[place : place + 1], *lock) if _satisfies(pin, dependency))
            if pin := next(pins, None):
                dependency = replace(dependency, version=pin.version)
            elif not any(_satisfies(chart, dependency) for chart in present):
                cause = f"the lock of {label} has no {dependency.name} {dependency.version}"
                raise InputError(Problem(cause, "Run `helm dependency update` in the chart."))
        wanted.append(dependency)
    return wanted


def _satisfies(chart: Metadata | Dependency, dependency: Dependency) -> bool:
    return chart.name == dependency.name and Range(dependency.version).admits(chart.version)


def _is_stale(chart: Metadata, wanted: list[Dependency]) -> bool:
    uses = [dependency for dependency in wanted if dependency.name == chart.name]
    return bool(uses) and not any(_satisfies(chart, dependency) for dependency in uses)


def _check(found: Metadata, dependency: Dependency, label: str) -> None:
    if not _satisfies(found, dependency):
        raise InputError(
            Problem(
                f"{label} needs {dependency.name} {dependency.version}, "
                f"but its repository holds {found.name} {found.version}",
                "Correct the dependency in Chart.yaml, and run `helm dependency update`.",
            )
        )


def _local_path(parent: Path, path: str) -> Path:
    """Helm takes `..` from the path as written. A linked chart may mean its real neighbour."""
    as_written = Path(os.path.normpath(parent / path))
    return parent / path if not as_written.exists() and (parent / path).exists() else as_written


def _below(folder: str, files: Files) -> Files:
    return {f"{folder}/{path}": content for path, content in files.items()}
