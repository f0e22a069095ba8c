"""Gathers the files that an inventory names, for `export`."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from fleetdeploy.export.bundle import Bundle, Packed
from fleetdeploy.helm.charts.contents import metadata
from fleetdeploy.helm.charts.folder import read_folder
from fleetdeploy.inventory.requirements import Requirements
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import InClusterAccess, Inventory, KubeconfigAccess


def bundle_of(inventory: Inventory, requirements: Requirements) -> Bundle:
    """Raises InputError."""
    charts = {target.chart for target in inventory.targets}
    accesses = [cluster.access for cluster in inventory.clusters]
    if aliases := sorted(chart.location for chart in charts if chart.kind == "alias"):
        cause = f"a pod does not know the repository alias in {aliases[0]}"
        raise InputError(Problem(cause, "Give the chart as `repo` with `name`."))
    for name in sorted(requirements.secret_variables | requirements.variables.keys()):
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            cause = f"{name!r} is not a portable name for an environment variable"
            raise InputError(Problem(cause, "Use letters, digits and _."))
    own_name = f"./{inventory.path.name}"
    packed = {own_name: _file(inventory.path)}
    for name, path in requirements.files.items():
        if os.path.isfile(path / "Chart.yaml"):  # noqa: PTH113
            packed |= _charts(name, path, ())
        else:
            packed[name] = _file(path)
    return Bundle(
        own_name,
        packed,
        requirements.secret_files,
        frozenset(requirements.secret_variables),
        requirements.variables,
        frozenset(requirements.programs),
        default_kubeconfig=any(
            isinstance(a, KubeconfigAccess) and not (a.files or a.printed) for a in accesses
        ),
        in_cluster=InClusterAccess() in accesses,
        schedule=inventory.schedule,
    )


def _file(path: Path) -> Packed:
    try:
        return Packed({"": path.read_bytes()}, os.access(path, os.X_OK))
    except OSError as error:
        hint = "Paths in an inventory are relative to the inventory's folder."
        raise InputError(Problem(f"cannot read {path}: {error.strerror}", hint)) from None


def _charts(name: str, folder: Path, above: tuple[Path, ...]) -> Iterator[tuple[str, Packed]]:
    """The chart, and those that it or its subcharts name with file://."""
    files = read_folder(folder)
    yield name, Packed(files)
    above = (*above, folder.resolve())
    for chart in (path for path in files if re.fullmatch(r"(charts/[^/]+/)*Chart\.yaml", path)):
        inside = chart.removesuffix("Chart.yaml")
        own = {path.removeprefix(inside): files[path] for path in files if path.startswith(inside)}
        for dependency in metadata(own, f"the chart {folder / inside}").dependencies:
            if dependency.repository.startswith("file://"):
                step = posixpath.join(inside, dependency.repository.removeprefix("file://"))
                # One that is not there may have been vendored.
                if (path := folder / step).is_dir() and path.resolve() not in above:
                    yield from _charts(posixpath.normpath(posixpath.join(name, step)), path, above)
