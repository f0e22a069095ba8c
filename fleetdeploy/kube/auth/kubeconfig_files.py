"""Finds kubeconfig files and merges them by client-go's rules."""

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from fleetdeploy.kube.auth.endpoint import Material
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import PrintedKubeconfig
from fleetdeploy.model.objects import Json
from fleetdeploy.model.text import listed
from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.yaml_nodes import YamlError

_KINDS = ("cluster", "context", "user")
_CURRENT = "current-context"
_TYPE_NAMES = {str: "text", bool: "true or false", list: "a list", dict: "a mapping"}
_CHECK_HINT = "Correct the kubeconfig; `kubectl config view` shows how it is read."

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Entry:
    """A cluster, context or user, or a part of one. Its errors never quote a value."""

    file: Path
    title: str
    fields: Json = field(repr=False)

    def error(self, cause: str, hint: str = _CHECK_HINT) -> InputError:
        """Return an error that names this entry and its file."""
        return InputError(Problem(f"{self.title}: {cause}", hint, str(self.file)))

    def get(self, key: str, kind: type[T]) -> T:
        """Return a field of the given type. An absent one is empty or false, as in Go."""
        value = self.fields.get(key)
        if value is None:
            return kind()
        if not isinstance(value, kind):
            raise self.error(f"`{key}` must be {_TYPE_NAMES[kind]}")
        return value

    def part(self, key: str) -> "Entry":
        """Return the mapping in a field as an entry."""
        return Entry(self.file, self.title, self.get(key, dict))

    def parts(self, key: str) -> list["Entry"]:
        """Return the mappings that a field lists as entries."""
        return [Entry(self.file, self.title, item) for item in self._items(key, dict)]

    def texts(self, key: str) -> tuple[str, ...]:
        """Return the texts that a field lists."""
        return tuple(self._items(key, str))

    def path(self, key: str) -> Path | None:
        """Return the path in a field, which is relative to the file that holds this entry."""
        name = self.get(key, str)
        return self.file.parent / name if name else None

    def material(self, key: str) -> Material | None:
        """Return what `<key>-data` holds, or else the file that `<key>` names."""
        encoded = self.get(f"{key}-data", str)
        if not encoded:
            return self.path(key)
        try:
            return base64.b64decode("".join(encoded.split()), validate=True)
        except ValueError:
            raise self.error(f"`{key}-data` is not base64") from None

    def _items(self, key: str, kind: type[T]) -> list[T]:
        items: list[Any] = self.get(key, list)
        if not all(isinstance(item, kind) for item in items):
            raise self.error(f"each item of `{key}` must be {_TYPE_NAMES[kind]}")
        return items


class Kubeconfig:
    """The merged entries of one or more kubeconfig files.

    The first file to define a name wins, with its whole entry: fields are never mixed.
    """

    def __init__(
        self, files: Sequence[Path] = (), printed: PrintedKubeconfig | None = None
    ) -> None:
        """Read `printed`, or else `files`, or else those of $KUBECONFIG, or ~/.kube/config."""
        self._entries: dict[tuple[str, str], Entry] = {}
        if printed:
            self._origin, self._entries = printed.origin, _entries(printed.file, printed.content)
            return
        wanted = [path.absolute() for path in files or _default_files()]
        found = [path for path in dict.fromkeys(wanted) if os.path.exists(path)]  # noqa: PTH110
        if not found:
            cause = f"there is no kubeconfig at {listed([str(path) for path in wanted])}"
            hint = "Set KUBECONFIG, or give the cluster a `kubeconfig`, or a `server` and `token`."
            raise InputError(Problem(cause, hint))
        self._origin = listed([str(path) for path in found])
        for path in found:
            self._entries = _entries(path, read(path, "the kubeconfig")) | self._entries

    def names(self, kind: str) -> list[str]:
        """Return the names of all clusters, contexts or users."""
        return sorted(name for its_kind, name in self._entries if its_kind == kind)

    def current_context(self) -> str:
        """Return the name of the current context. Raises InputError."""
        if entry := self._entries.get((_CURRENT, "")):
            return entry.get(_CURRENT, str)
        hint = "Choose one with `kubectl config use-context`, or name an inventory."
        raise InputError(Problem("the kubeconfig has no current context", hint))

    def find(self, kind: str, name: str) -> Entry:
        """Return a cluster, context or user, or raise an InputError that suggests similar names."""
        if entry := self._entries.get((kind, name)):
            return entry
        names = self.names(kind)
        # Also try substrings: cloud tools add long prefixes to names, which defeat a fuzzy match.
        near = get_close_matches(name, names) or [n for n in names if name and name in n]
        if near:
            hint = f"Did you mean {' or '.join(map(repr, near[:3]))}?"
        else:
            hint = f"Its {kind}s are: {listed(names, 10)}." if names else f"It has no {kind}s."
        raise InputError(Problem(f"there is no {kind} {name!r} in {self._origin}", hint))


def read(material: Material, what: str) -> bytes:
    """Return the content of a credential or a file. `what` names it in the error."""
    if isinstance(material, bytes):
        return material
    try:
        return material.read_bytes()
    except (OSError, ValueError) as error:
        cause = f"cannot read {what} {material}: {getattr(error, 'strerror', error)}"
        raise InputError(Problem(cause, "Check the path and its permissions.")) from None


def _default_files() -> list[Path]:
    names = os.environ.get("KUBECONFIG", "").split(os.pathsep)
    return [Path(name) for name in names if name] or [Path.home() / ".kube" / "config"]


@lru_cache(maxsize=16)  # A hundred clusters often share one large file.
def _entries(path: Path, content: bytes) -> dict[tuple[str, str], Entry]:
    try:
        document = helm_yaml.load(content) or {}
    except YamlError as error:
        problem = Problem("this is not valid YAML", _CHECK_HINT, str(path), error.line)
        raise InputError(problem) from None
    if not isinstance(document, dict):
        raise InputError(Problem("this is not a kubeconfig", _CHECK_HINT, str(path)))
    top = Entry(path, "kubeconfig", document)
    entries = {(_CURRENT, ""): top} if document.get(_CURRENT) else {}
    for kind in _KINDS:
        for item in top.parts(f"{kind}s"):
            name = item.get("name", str)
            entry = Entry(path, f"{kind} {name!r}", item.get(kind, dict))
            if (kind, name) in entries:
                raise entry.error("it is defined twice", "Remove or rename one of the two.")
            entries[kind, name] = entry
    return entries
