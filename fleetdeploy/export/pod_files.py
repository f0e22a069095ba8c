"""Lays a bundle's files out in one volume, so that every path in the inventory holds in the pod."""

import base64
import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from fleetdeploy.export.bundle import Bundle
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.objects import Json

MOUNT = "/etc/fleetdeploy"
HOME = "/home/fleetdeploy"
KUBECONFIG = "kubeconfig"

# What the API server allows in one ConfigMap.
_MOST_BYTES = 2**20
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffd-\uffff]")


@dataclass(frozen=True, slots=True)
class Layout:
    inventory: str
    """Its path in the pod."""
    contents: Json
    """The ConfigMap's `data` and `binaryData`."""
    items: list[Json]
    secret_keys: dict[str, str]
    """The key in the Secret of each secret file, by its name in the inventory."""
    secret_items: list[Json]
    elsewhere: dict[str, str]
    """What is mounted outside the volume's own folder: its place in the volume, by its path."""


def lay_out(bundle: Bundle, folder: PurePosixPath) -> Layout:
    """`folder` holds the inventory on this machine. Raises InputError."""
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
    # A folder of their own keeps the kubelet's `..data` links out of a chart at the top.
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
    """A key cannot hold a slash, so it is the file's own name, numbered where that repeats."""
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
