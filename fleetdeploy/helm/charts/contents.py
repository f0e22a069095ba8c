"""Reads a chart's metadata and subcharts from its files, and computes their digest."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from fleetdeploy.helm.charts.archive import MOST_BYTES, Files, unpack
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.objects import helm_yaml

# Charts of apiVersion v1 list their dependencies in requirements.yaml.
METADATA_FILES = ("Chart.yaml", "requirements.yaml")
LOCK_FILES = ("Chart.lock", "requirements.lock")

_DEEPEST = 32

# Helm drops every other field of Chart.yaml.
_FIELDS = frozenset(
    {"apiVersion", "name", "version", "kubeVersion", "description", "type", "keywords", "home"}
    | {"sources", "dependencies", "maintainers", "icon", "appVersion", "deprecated"}
    | {"annotations", "condition", "tags"}
)


@dataclass(frozen=True, slots=True)
class Dependency:
    """An entry of `dependencies`, in Chart.yaml or in its lock."""

    name: str
    version: str
    repository: str


@dataclass(frozen=True, slots=True)
class Metadata:
    """The fields of Chart.yaml that fleetdeploy uses."""

    name: str
    version: str
    is_library: bool
    dependencies: tuple[Dependency, ...]


def metadata(files: Files, label: str) -> Metadata:
    """Read a chart's Chart.yaml. `label` names the chart in messages."""
    fields = _fields(files, label)
    name, version = (_text(fields.get(key)) for key in ("name", "version"))
    return Metadata(name, version, fields.get("type") == "library", _dependencies(fields, label))


def locked(files: Files, label: str) -> tuple[Dependency, ...] | None:
    """Return the dependencies in a chart's lock, or None if it has no lock."""
    name = next((name for name in LOCK_FILES if name in files), None)
    return _dependencies(_mapping(files, name, label), label) if name else None


def subcharts(files: Files, label: str, room: int = MOST_BYTES) -> dict[str, Files]:
    """Return the charts that Helm loads from charts/, by the name of their folder or archive."""
    found: dict[str, Files] = {}
    for path, content in files.items():
        entry = _entry_of(path)
        if not entry or entry.startswith(("_", ".")):
            continue
        if path == f"charts/{entry}" and entry.endswith(".tgz"):
            found[entry] = unpack(content, subchart_label(entry, label), room)
            room -= _total_size(found[entry])
        else:
            found.setdefault(entry, {})[path.removeprefix(f"charts/{entry}/")] = content
    return {entry: found[entry] for entry in sorted(found)}


def subchart_label(entry: str, parent_label: str) -> str:
    """Return how messages name a folder or an archive in a chart's charts/."""
    return f"charts/{entry} of {parent_label}"


def _entry_of(path: str) -> str | None:
    """Return the name of the folder or archive in charts/ that a file belongs to, if any.

    A `.prov` signature counts as a file of the parent chart.
    """
    folder, _, rest = path.partition("/")
    return rest.partition("/")[0] if folder == "charts" and not path.endswith(".prov") else None


def own_files(files: Files) -> Files:
    """Return a chart's files without those of its subcharts."""
    return {path: content for path, content in files.items() if not _entry_of(path)}


def flatten(files: Files, label: str, room: int = MOST_BYTES, depth: int = 0) -> Files:
    """Unpack each subchart into charts/NAME/, or charts/NAME-VERSION/ if several share a name."""
    if depth > _DEEPEST:
        cause = f"the subcharts of the chart nest more than {_DEEPEST} deep"
        raise InputError(Problem(cause, "Look for a chart that contains itself."))
    flat = own_files(files)
    children = subcharts(files, label, room)
    labels = {entry: subchart_label(entry, label) for entry in children}
    about = {entry: metadata(child, labels[entry]) for entry, child in children.items()}
    uses = Counter(child.name for child in about.values())
    for entry, child in children.items():
        name, version = about[entry].name, about[entry].version
        folder = f"charts/{name}" if uses[name] == 1 else f"charts/{name}-{version}"
        while f"{folder}/Chart.yaml" in flat:  # Two subcharts can also share a version.
            folder += "~"
        inner = flatten(child, labels[entry], room - _total_size(flat), depth + 1)
        flat |= {f"{folder}/{path}": content for path, content in inner.items()}
    return flat


def digest(flat: Files) -> str:
    """Return a digest of everything in a chart that can change a release.

    Releases store this digest, so computing it differently would upgrade every target.
    """
    return f"sha256:{_hash(flat).hex()}"


def _hash(flat: Files) -> bytes:
    # `helm package` rewrites Chart.yaml, so its fields are hashed instead of its text. The lock is
    # left out: it only says which subcharts to fetch, and their contents are hashed below.
    hashed_whole = own_files(flat).keys() - {*METADATA_FILES, *LOCK_FILES}
    parts = {path: hashlib.sha256(flat[path]).digest() for path in hashed_whole}
    fields = {"apiVersion": "v1"} | _normalised(_fields(flat, "the chart"))
    parts["Chart.yaml"] = hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).digest()
    for entry, child in subcharts(flat, "the chart").items():
        parts[f"charts/{entry}"] = _hash(child)
    listing = sorted(os.fsencode(path) + b"\0" + part for path, part in parts.items())
    return hashlib.sha256(b"".join(listing)).digest()


def _normalised(value: Any) -> Any:
    """Return metadata as Helm would write it back: without empty fields, and scalars as text."""
    if isinstance(value, dict):
        return {
            key: {name: _text(text) for name, text in item.items()}
            if key == "annotations" and isinstance(item, dict)
            else _normalised(item)
            for key, item in value.items()
            if item is not False and item not in (None, "", [], {})
        }
    if isinstance(value, list):
        return [_normalised(item) for item in value]
    return " ".join(_text(value).split())


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.7g}"
    return "" if value is None else str(value)


def _fields(files: Files, label: str) -> dict[str, Any]:
    if "Chart.yaml" not in files:
        hint = "Every chart needs one, and charts/ may hold nothing but charts."
        raise InputError(Problem(f"{label} has no Chart.yaml", hint))
    fields: dict[str, Any] = {}
    for name in METADATA_FILES:
        if name in files:
            fields |= _mapping(files, name, label)
    return {key: value for key, value in fields.items() if key in _FIELDS}


def _mapping(files: Files, name: str, label: str) -> dict[str, Any]:
    try:
        fields = helm_yaml.load(files[name]) or {}
    except yaml.YAMLError as error:
        raise malformed(label, f"{name} is not YAML: {' '.join(str(error).split())}") from None
    if not isinstance(fields, dict):
        raise malformed(label, f"{name} is not a mapping")
    return fields


def _dependencies(fields: Mapping[str, Any], label: str) -> tuple[Dependency, ...]:
    entries = fields.get("dependencies") or []
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise malformed(label, "`dependencies` is not a list of mappings")
    return tuple(
        Dependency(*(_text(entry.get(key)) for key in ("name", "version", "repository")))
        for entry in entries
    )


def malformed(label: str, why: str) -> InputError:
    """Return the error for a chart that cannot be loaded."""
    hint = "Correct the chart; `helm lint` shows what is wrong with it."
    return InputError(Problem(f"cannot load {label}: {why}", hint))


def _total_size(files: Files) -> int:
    return sum(map(len, files.values()))
