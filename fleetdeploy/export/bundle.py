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
from fleetdeploy.model.rollout import Schedule

MOUNT = "/etc/fleetdeploy"
HOME = "/home/fleetdeploy"
KUBECONFIG = "kubeconfig"

# What the API server allows in one ConfigMap.
_MOST_BYTES = 2**20
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffd-\uffff]")


@dataclass(frozen=True, slots=True)
class Packed:
    """A file or a folder that is embedded in the exported ConfigMap."""

    contents: Mapping[str, bytes] = field(repr=False)
    """Each file's bytes, by its path in the folder. For a single file, the path is empty."""
    executable: bool = False


@dataclass(frozen=True, slots=True)
class Bundle:
    """All that a pod needs to run an inventory.

    Files go by their names in the inventory: relative to it, absolute, or starting with `~/`.
    """

    inventory: str
    """The name of the inventory's file, which is also a key of `packed`."""
    packed: Mapping[str, Packed]
    secret_files: Mapping[str, Path]
    """The local path of each secret file. The files are not read, and need not exist."""
    secret_variables: frozenset[str]
    variables: Mapping[str, str]
    """The variables in names and paths, with the values that the pod must have too."""
    programs: frozenset[str]
    """What the image must hold besides fleetdeploy and Helm."""
    default_kubeconfig: bool
    in_cluster: bool
    schedule: Schedule


def bundle_of(inventory: Inventory, requirements: Requirements) -> Bundle:
    """Read the inventory's files and local charts. Raises InputError."""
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
        inventory=own_name,
        packed=packed,
        secret_files=requirements.secret_files,
        secret_variables=frozenset(requirements.secret_variables),
        variables=requirements.variables,
        programs=frozenset(requirements.programs),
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
    """Pack a chart, and the charts that it or its subcharts name with file://."""
    files = read_folder(folder)
    yield name, Packed(files)
    above = (*above, folder.resolve())
    for chart in (path for path in files if re.fullmatch(r"(charts/[^/]+/)*Chart\.yaml", path)):
        inside = chart.removesuffix("Chart.yaml")
        own = {path.removeprefix(inside): files[path] for path in files if path.startswith(inside)}
        for dependency in metadata(own, f"the chart {folder / inside}").dependencies:
            if dependency.repository.startswith("file://"):
                step = posixpath.join(inside, dependency.repository.removeprefix("file://"))
                # A missing folder is no error, because the dependency may be vendored.
                if (path := folder / step).is_dir() and path.resolve() not in above:
                    yield from _charts(posixpath.normpath(posixpath.join(name, step)), path, above)


@dataclass(frozen=True, slots=True)
class Layout:
    """Where a bundle's files are kept, and where they appear in the pod."""

    inventory: str
    """The inventory's path in the pod."""
    contents: Json
    """The ConfigMap's `data` and `binaryData`."""
    items: list[Json]
    """The path in the volume of each key of the ConfigMap."""
    secret_keys: dict[str, str]
    """The key in the Secret of each secret file, by its name in the inventory."""
    secret_items: list[Json]
    elsewhere: dict[str, str]
    """The extra mounts for absolute and `~/` paths: each `subPath`, by its `mountPath`."""


def lay_out(bundle: Bundle, folder: PurePosixPath) -> Layout:
    """Give each file a key and a path. `folder` is the inventory's own. Raises InputError."""
    names = sorted({*bundle.packed, *bundle.secret_files})
    places, elsewhere = _places(names, folder)
    files = {
        posixpath.normpath(f"{places[name]}/{below}"): (content, packed.executable)
        for name, packed in bundle.packed.items()
        for below, content in packed.contents.items()
    }
    for name in bundle.secret_files:
        if places[name] in files:
            cause = f"{name} is secret, and lies in the chart, which would put it in a ConfigMap"
            raise InputError(Problem(cause, "Move it, or list it in the chart's .helmignore."))
    _check_size({path: len(content) for path, (content, _) in files.items()})

    contents: Json = {}
    items = []
    for path, key in _keys(files, ()).items():
        content, executable = files[path]
        if _NOT_TEXT.search(text := content.decode(errors="replace")):
            contents.setdefault("binaryData", {})[key] = base64.b64encode(content).decode()
        else:
            contents.setdefault("data", {})[key] = text
        items.append({"key": key, "path": path, **({"mode": 0o555} if executable else {})})

    taken = {*bundle.secret_variables, KUBECONFIG}
    keys = _keys((places[name] for name in bundle.secret_files), taken)
    secret_items = [{"key": key, "path": path} for path, key in keys.items()]
    if bundle.default_kubeconfig:
        secret_items.append({"key": KUBECONFIG, "path": KUBECONFIG})
    secret_keys = {name: keys[places[name]] for name in sorted(bundle.secret_files)}
    inventory = f"{MOUNT}/{places[bundle.inventory]}"
    return Layout(inventory, contents, items, secret_keys, secret_items, elsewhere)


def _places(names: list[str], folder: PurePosixPath) -> tuple[dict[str, str], dict[str, str]]:
    """Return each name's path in the volume, and the extra mounts for `Layout.elsewhere`."""
    # The files go below `files/`. Otherwise a chart in the inventory's own folder would contain the
    # `..data` links that the kubelet puts at the root of the volume.
    climb = max(PurePosixPath(name).parts.count("..") for name in names)
    base = posixpath.join("files", *folder.parts[len(folder.parts) - climb :])
    places, elsewhere = {}, {}
    for name in names:
        path = PurePosixPath(name)
        ups = path.parts.count("..")
        if set(path.parts[:ups]) - {".."} or ups >= len(folder.parts) or re.match("~[^/]", name):
            cause = f"the path {name} would not lead to the same file in a pod"
            raise InputError(Problem(cause, "Write it without `~user`, and with `..` only first."))
        if name.startswith(("/", "~/")):
            target = posixpath.normpath(re.sub("^~", HOME, name))
            places[name] = elsewhere[target] = f"elsewhere{target}"
        else:
            places[name] = posixpath.normpath(f"{base}/{name}")
    return places, elsewhere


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
