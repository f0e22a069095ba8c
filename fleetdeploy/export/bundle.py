"""Gathers the files that an inventory names, and lays them out in one volume of a pod."""

import base64
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from fleetdeploy.helm.charts.contents import metadata
from fleetdeploy.helm.charts.folder import read_folder
from fleetdeploy.inventory.requirements import Requirements
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import InClusterAccess, Inventory, KubeconfigAccess
from fleetdeploy.model.objects import Json

MOUNT = "/etc/fleetdeploy"
HOME = "/home/fleetdeploy"
KUBECONFIG = "kubeconfig"

# What the API server allows in one ConfigMap.
_MOST_BYTES = 2**20
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffd-\uffff]")

_Files = Mapping[str, bytes]
"""The files of a folder by their paths in it. A single file has the empty path."""


@dataclass(frozen=True, slots=True)
class Bundle:
    """All that a pod needs to run an inventory, and where its files appear in the pod."""

    inventory: Inventory
    requirements: Requirements
    inventory_path: str
    """The inventory's path in the pod."""
    contents: Json = field(repr=False)
    """The ConfigMap's `data` and `binaryData`."""
    items: list[Json]
    """The path in the volume of each key of the ConfigMap."""
    secret_items: list[Json]
    """The path in the volume of each key of the Secret."""
    secret_files: dict[str, Path]
    """The local file for each key of the Secret. The files are not read, and need not exist."""
    extra_mounts: dict[str, str]
    """The extra mounts for absolute and `~/` paths: each `subPath`, by its `mountPath`."""

    @property
    def in_cluster(self) -> bool:
        """Whether the pod deploys to its own cluster."""
        return any(cluster.access == InClusterAccess() for cluster in self.inventory.clusters)

    @property
    def uses_default_kubeconfig(self) -> bool:
        """Whether a cluster is reached through the user's own kubeconfig."""
        accesses = (cluster.access for cluster in self.inventory.clusters)
        return any(isinstance(a, KubeconfigAccess) and not (a.files or a.printed) for a in accesses)


def bundle_of(inventory: Inventory, requirements: Requirements) -> Bundle:
    """Read the inventory's files, and give each a key and a path. Raises InputError."""
    _check_portable(inventory, requirements)
    own_name = f"./{inventory.path.name}"
    plain, secret = {own_name: inventory.path, **requirements.files}, requirements.secret_files
    packed = dict(pair for name, path in plain.items() for pair in _read(name, path))
    folder = PurePosixPath(os.path.normpath(inventory.path.parent))
    places, extra_mounts = _places(sorted({*packed, *secret}), folder)
    files = {
        posixpath.normpath(f"{places[name]}/{inner_path}"): content
        for name in packed
        for inner_path, content in packed[name].items()
    }
    for name in secret:
        if places[name] in files:
            cause = f"{name} is secret, and lies in the chart, which would put it in a ConfigMap"
            raise InputError(Problem(cause, "Move it, or list it in the chart's .helmignore."))
    _check_size({path: len(content) for path, content in files.items()})

    programs = {places[name] for name, path in plain.items() if os.access(path, os.X_OK)}
    contents: Json = {}
    items = []
    for path, key in _keys(files, ()).items():
        if _NOT_TEXT.search(text := files[path].decode(errors="replace")):
            contents.setdefault("binaryData", {})[key] = base64.b64encode(files[path]).decode()
        else:
            contents.setdefault("data", {})[key] = text
        items.append({"key": key, "path": path, **({"mode": 0o555} if path in programs else {})})

    reserved = {*requirements.secret_variables, KUBECONFIG}
    secret_keys = _keys((places[name] for name in secret), reserved)
    return Bundle(
        inventory=inventory,
        requirements=requirements,
        inventory_path=f"{MOUNT}/{places[own_name]}",
        contents=contents,
        items=items,
        secret_items=[{"key": key, "path": path} for path, key in secret_keys.items()],
        secret_files={secret_keys[places[name]]: secret[name] for name in sorted(secret)},
        extra_mounts=extra_mounts,
    )


def _check_portable(inventory: Inventory, requirements: Requirements) -> None:
    """Refuse the chart aliases and the names of variables that would not work in a pod."""
    charts = {target.chart for target in inventory.targets}
    if aliases := sorted(chart.location for chart in charts if chart.kind == "alias"):
        cause = f"a pod does not know the repository alias in {aliases[0]}"
        raise InputError(Problem(cause, "Give the chart as `repo` with `name`."))
    for name in sorted(requirements.secret_variables | requirements.variables.keys()):
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            cause = f"{name!r} is not a portable name for an environment variable"
            raise InputError(Problem(cause, "Use letters, digits and _."))


def _read(name: str, path: Path) -> Iterable[tuple[str, _Files]]:
    """Read a file, or a chart's folder with its local dependencies."""
    if os.path.isfile(path / "Chart.yaml"):  # noqa: PTH113
        return _charts(name, path, ())
    try:
        return [(name, {"": path.read_bytes()})]
    except OSError as error:
        hint = "Paths in an inventory are relative to the inventory's folder."
        raise InputError(Problem(f"cannot read {path}: {error.strerror}", hint)) from None


def _charts(name: str, folder: Path, ancestors: tuple[Path, ...]) -> Iterator[tuple[str, _Files]]:
    """Read a chart, and the charts that it or its subcharts name with file://."""
    files = read_folder(folder)
    yield name, files
    ancestors = (*ancestors, folder.resolve())
    for chart in (path for path in files if re.fullmatch(r"(charts/[^/]+/)*Chart\.yaml", path)):
        inside = chart.removesuffix("Chart.yaml")
        own = {path.removeprefix(inside): files[path] for path in files if path.startswith(inside)}
        for dependency in metadata(own, f"the chart {folder / inside}").dependencies:
            if dependency.repository.startswith("file://"):
                step = posixpath.join(inside, dependency.repository.removeprefix("file://"))
                # A missing folder is no error, because the dependency may be vendored.
                if (path := folder / step).is_dir() and path.resolve() not in ancestors:
                    its_name = posixpath.normpath(posixpath.join(name, step))
                    yield from _charts(its_name, path, ancestors)


def _places(names: list[str], folder: PurePosixPath) -> tuple[dict[str, str], dict[str, str]]:
    """Return each name's path in the volume, and `Bundle.extra_mounts`."""
    # Keep as many of the inventory's parent folders as any path climbs with `..`.
    most_ups = max(PurePosixPath(name).parts.count("..") for name in names)
    # The files go below `files/`. Otherwise a chart in the inventory's own folder would contain the
    # `..data` links that the kubelet puts at the root of the volume.
    base = posixpath.join("files", *folder.parts[len(folder.parts) - most_ups :])
    places, extra_mounts = {}, {}
    for name in names:
        path = PurePosixPath(name)
        ups = path.parts.count("..")
        has_inner_ups = any(part != ".." for part in path.parts[:ups])
        passes_root = ups >= len(folder.parts)
        if has_inner_ups or passes_root or re.match("~[^/]", name):
            cause = f"the path {name} would not lead to the same file in a pod"
            raise InputError(Problem(cause, "Write it without `~user`, and with `..` only first."))
        if name.startswith(("/", "~/")):
            target = posixpath.normpath(re.sub("^~", HOME, name))
            places[name] = extra_mounts[target] = f"elsewhere{target}"
        else:
            places[name] = posixpath.normpath(f"{base}/{name}")
    return places, extra_mounts


def _keys(paths: Iterable[str], reserved: Iterable[str]) -> dict[str, str]:
    """Make a key for each path from its file's name, with a number where that name repeats."""
    keys, taken = {}, set(reserved)
    for path in sorted(set(paths)):
        key = stem = re.sub(r"[^\w.-]|^\.", "_", posixpath.basename(path), flags=re.A)[:200]
        number = 1
        while key in taken:
            number += 1
            key = f"{number}-{stem}"
        taken.add(key)
        keys[path] = key
    return keys


def _check_size(sizes: Mapping[str, int]) -> None:
    if (total := sum(sizes.values())) > _MOST_BYTES:
        largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:3]
        named = ", ".join(f"{posixpath.basename(p)} ({sizes[p] >> 10} KiB)" for p in largest)
        raise InputError(
            Problem(
                f"the inventory and its files take {total >> 10} KiB, and a ConfigMap holds "
                f"{_MOST_BYTES >> 10}; the largest are {named}",
                "Name a packaged .tgz, or publish the chart and name its address.",
            )
        )
