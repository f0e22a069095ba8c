"""Works out the values that helmfile gives Helm: `values`, then `secrets`, then `set`."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import takewhile
from operator import getitem
from typing import Any

import yaml

from fleetdeploy.inventory.parse.errors import ProblemError
from fleetdeploy.inventory.parse.values_files import prepare_file
from fleetdeploy.masking import likely_secrets
from fleetdeploy.masking.likely_secrets import KeyPath
from fleetdeploy.migrate.draft_values import filled
from fleetdeploy.migrate.existing import ValuesFile
from fleetdeploy.migrate.helmfile.build import (
    REFERENCE,
    Folder,
    LeftOutError,
    is_remote,
    is_template,
)
from fleetdeploy.migrate.helmfile.fetched_secrets import has_reference, secrets_in_file
from fleetdeploy.model.objects import Json
from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.fields import rewritten

_STEP = re.compile(r"\[(\d{1,5})\]|((?:\\.|[^.\[\\])+)", re.S)
_WORDS = {"true": True, "false": False, "null": None, "0": 0}

_BOOLEAN_WORD = re.compile(r"y|n|yes|no|on|off", re.I)
_MIDNIGHT = "T00:00:00Z"
_PRINTED_AS_FLOAT = 10**6


def _path_of(name: str) -> KeyPath:
    """Read the name in a `set`, such as `a.b[0].c`, as Helm does."""
    return tuple(int(index) if index else _unescaped(key) for index, key in _STEP.findall(name))


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text, flags=re.S)


def _typed(text: str) -> Any:
    """Give a text the type that `helm --set` gives it."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if re.fullmatch(r"[+-][0-9]{1,19}|[1-9][0-9]{0,18}", text) and -(2**63) <= int(text) < 2**63:
        return int(text)
    return text


def _set_value(given: Any, convert: Callable[[str], Any]) -> Any:
    """Return what Helm makes of a value that helmfile passes on the command line."""
    return convert(_unescaped(helm_yaml.as_text(given)))


def _assigned(holder: Any, path: Sequence[str | int], value: Any) -> Any:
    """Return a copy of `holder` that has the value at that path."""
    if not path:
        return value
    step, *rest = path
    if isinstance(step, str):
        mapping = holder if isinstance(holder, dict) else {}
        return mapping | {step: _assigned(mapping.get(step), rest, value)}
    items = list(holder) if isinstance(holder, list) else []
    items += [None] * (step + 1 - len(items))
    items[step] = _assigned(items[step], rest, value)
    return items


class Values:
    """The values of one release, as files and the inline values after them. Raises LeftOutError."""

    def __init__(self, listed: Json, embedded: Json, environment: Any, folder: Folder) -> None:
        self._inputs = [environment, listed.get("labels"), listed.get("kubeContext")]
        self._folder = folder
        self._prefix = listed.get("valuesPathPrefix", "")
        self.files: list[ValuesFile] = []
        self.inline: Json = {}
        self.secrets: set[str] = set()
        """Texts that helmfile has fetched."""
        self.gaps: list[str] = []
        self.remarks: list[str] = []
        self._merged: Json = {}
        """The files and the inline values together, without what is encrypted."""

        for entry, content in self._paired(listed.get("values"), embedded.get("values")):
            self._add_values(entry, content)
        layers = [*(file.content for file in self.files), self.inline]
        if reduce(helm_yaml.merge, layers) != self._merged:
            # Inline values now apply after all files, which gives another result if one cleared a
            # mapping between two files. In that case, inline everything.
            self.files, self.inline = [], self._merged
        for entry, content in self._paired(listed.get("secrets"), embedded.get("secrets")):
            self._add_encrypted(entry, content)
        for name, value in self._assignments(listed):
            self._assign(name, value)

    def _add_values(self, entry: str | Json, content: Json) -> None:
        file = self._plain_file(entry) if isinstance(entry, str) else None
        if file:
            self.files.append(file)
            self.inline = _without(self.inline, file.content)
            self._merged = helm_yaml.merge(self._merged, file.content)
            return
        own = self._of_file(entry, content) if isinstance(entry, str) else entry
        own = self._with_references(own)
        self.inline = helm_yaml.merge(self.inline, own)
        self._merged = helm_yaml.merge(self._merged, own)

    def _plain_file(self, name: str) -> ValuesFile | None:
        """Return the file if helmfile passes it to Helm unchanged, so the inventory can name it."""
        path = self._folder.find(name)
        if not path or is_template(path.name):
            return None
        try:
            text = prepare_file(path.read_bytes(), name)
        except (OSError, ProblemError):
            return None
        if REFERENCE.search(text.decode()):
            return None
        file = ValuesFile(self._folder.entry(path), helm_yaml.merged_values([text]))
        if secrets := likely_secrets.spotted([file.content]):
            self.secrets |= secrets
            self.remarks.append(f"{file.entry} seems to hold secrets, and a file is not masked")
        return file

    def _add_encrypted(self, entry: Any, content: Json) -> None:
        if not isinstance(entry, str) or is_remote(entry) or is_template(entry):
            raise LeftOutError("one of its `secrets` is not a plain file on this machine")
        name = os.path.relpath(self._folder.find(entry) or entry, self._folder.path)
        command = ["sops", "--decrypt", self._folder.written(name)]
        keys = {key: value for key, value in content.items() if key != "sops"}
        self.files.append(ValuesFile({"command": command}, keys))
        self.inline = _without(self.inline, keys)
        self._merged = _without(self._merged, keys)

    def _assign(self, name: str, value: Any) -> None:
        path = _path_of(name)
        if not path or not isinstance(path[0], str):
            raise LeftOutError("an entry of its `set` has no valid name")
        self._merged = _assigned(self._merged, path, value)
        # `set` can change one item of a file's list, while inline values replace a whole list.
        keys = list(takewhile(lambda step: isinstance(step, str), path))
        self.inline = _assigned(self.inline, keys, reduce(getitem, map(str, keys), self._merged))
        if type(value) is int and abs(value) >= _PRINTED_AS_FLOAT:
            self.gaps.append(f"{name} is no longer an integer, so it may be printed as 1e+06")

    def _paired(self, entries: list[Any] | None, contents: list[Any] | None) -> list[Any]:
        """Pair each entry with its content. A `missingFileHandler` can let helmfile skip a file."""
        named = [
            self._prefix + entry if isinstance(entry, str) else entry for entry in entries or ()
        ]
        present = [
            entry
            for entry in named
            if not isinstance(entry, str) or is_remote(entry) or self._folder.find(entry)
        ]
        contents = [content or {} for content in contents or ()]
        if len(present) != len(contents) or not all(isinstance(c, dict) for c in contents):
            raise LeftOutError("not all of its values files can be found")
        return list(zip(present, contents, strict=True))

    def _of_file(self, name: str, content: Json) -> Any:
        """Return the values of a file that must be inlined, as Helm would have got them."""
        source = None if is_remote(name) else self._folder.read(name)
        if source is not None and not is_template(name):
            with suppress(yaml.YAMLError):
                # helmfile passes such a file on unchanged, so parse it as Helm does. The two differ
                # on words such as `yes`.
                written = helm_yaml.merged_values([source.encode()])
                return self._restored(content, written) if REFERENCE.search(source) else written
        fetched = secrets_in_file(source, content, self._inputs)
        self.secrets |= fetched
        # To fetch a reference, helmfile reads the file and writes it anew.
        is_rewritten = has_reference([source, self._inputs if fetched else None])
        return content if source is None or is_rewritten else _as_helm(content, source)

    def _restored(self, resolved: Any, written: Any) -> Any:
        """Put each reference back in the place of what helmfile fetched for it."""
        if isinstance(written, str) and REFERENCE.search(written):
            if not isinstance(resolved, str):
                self.gaps.append("a `ref+` reference gave more than text, and a secret is text")
            self.secrets |= secrets_in_file(written, resolved)
            return written
        if isinstance(written, dict) and isinstance(resolved, dict):
            if not any(map(REFERENCE.search, written)):
                return {k: self._restored(v, written.get(k)) for k, v in resolved.items()}
        elif isinstance(written, list) and isinstance(resolved, list):
            return list(map(self._restored, resolved, written))
        # `written` is None if helmfile has parsed a key, such as `y`, differently from Helm.
        source = None if written is None else str(written)
        self.secrets |= secrets_in_file(source, resolved)
        return resolved

    def _with_references(self, values: Any) -> Any:
        def marked(value: Any) -> Any:
            is_reference = isinstance(value, str) and REFERENCE.search(value)
            return self._folder.reference(value) if is_reference else value

        return rewritten(values, marked)

    def _assignments(self, release: Json) -> Iterator[tuple[str, Any]]:
        """Yield the names and values to set, in Helm's order. helmfile skips an empty value."""
        for key, convert in (("set", _typed), ("setString", str)):
            for entry in release.get(key) or ():
                # `value` wins over `file`, and `file` over `values`.
                if entry.get("value"):
                    value = _set_value(entry["value"], convert)
                elif entry.get("values") and not entry.get("file"):
                    value = [_set_value(item, convert) for item in entry["values"]]
                else:
                    continue
                yield entry.get("name", ""), self._with_references(value)
        for entry in release.get("set") or ():
            if entry.get("file") and not entry.get("value"):
                text = self._folder.read(entry["file"])
                if text is None:
                    raise LeftOutError("a file in its `set` cannot be read")
                yield entry.get("name", ""), text


def _as_helm(value: Any, source: str, key: str = "") -> Any:
    """Return a template's values as Helm would parse them.

    helmfile prints an unquoted `yes` as a string and a date as a timestamp, which this undoes.
    """
    if isinstance(value, dict):
        return {name: _as_helm(item, source, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_as_helm(item, source) for item in value]
    if isinstance(value, str) and (_BOOLEAN_WORD.fullmatch(value) or value.endswith(_MIDNIGHT)):
        word = value.removesuffix(_MIDNIGHT)
        lead = f"{re.escape(key)}:" if key else "-"
        if re.search(rf"(?<!\S){lead} +{re.escape(word)} *(#.*)?$", source, re.M):
            return helm_yaml.load(word)
    return value


def _without(values: Json, later: Json) -> Json:
    """Return the part of `values` that `later` does not override."""
    kept: Json = {}
    for key, value in values.items():
        if key not in later:
            kept[key] = value
        elif isinstance(value, dict) and isinstance(later[key], dict):
            kept |= filled({key: _without(value, later[key])})
    return kept
