"""Finds the secrets that helmfile has already fetched or decrypted in what it prints."""

import json
import re
from collections.abc import Iterator
from typing import Any

from fleetdeploy.inventory.scaffold.helmfile.build import State
from fleetdeploy.inventory.scaffold.helmfile.folder import REFERENCE, Folder, is_remote

_FUNCTIONS = re.compile(r"fetchSecretValue|expandSecretRefs")
# Shorter texts could add up to a secret by chance.
_TELLING = 3


def in_file(source: str | None, resolved: Any, inputs: Any = None) -> set[str]:
    """Where a file may fetch secrets, any text that is not made of its source and `inputs`.

    The `inputs` are what a template can see. A reference among them is fetched once it is used.
    """
    if source is not None and not (_FUNCTIONS.search(source) or has_reference([source, inputs])):
        return set()
    plain = set(_texts(inputs))
    telling = sorted((each for each in plain if len(each) >= _TELLING), key=len, reverse=True)
    separator = "|".join(map(re.escape, telling)) or "(?!)"
    return {
        text
        for text in _not_in(source or "", resolved) - plain
        if not all(piece in (source or "") for piece in re.split(separator, text))
    }


def has_reference(value: Any) -> bool:
    return any(map(REFERENCE.search, _texts(value)))


def in_state(state: State, folder: Folder, environment: str) -> set[str]:
    """Those of the environment, and those that the helmfile's own template fetches."""
    chosen = (state.listed.get("environments") or {}).get(environment) or {}
    entries = [*(state.listed.get("values") or ()), *(chosen.get("values") or ())]
    own = folder.read(state.file.name) or ""
    sources = [
        (folder.read(each) or "") if isinstance(each, str) else json.dumps(each, ensure_ascii=False)
        for each in entries
    ]
    source, rendered = "\n".join(sources), state.listed.get("renderedvalues")
    # References stay as they are here, so only these can have brought a secret.
    unseen = chosen.get("secrets") or any(isinstance(e, str) and is_remote(e) for e in entries)
    found = _not_in(source, rendered) if unseen or _FUNCTIONS.search(source) else set()
    if _FUNCTIONS.search(own):
        inline = [
            [each for each in release.get(key) or () if not isinstance(each, str)]
            for release in state.listed.get("releases") or ()
            for key in ("values", "set", "setString")
        ]
        files = (text for text, entry in zip(sources, entries, strict=True) if type(entry) is str)
        found |= _not_in("\n".join([own, *files]), [inline, rendered])
    return found


def _not_in(source: str, resolved: Any) -> set[str]:
    return {text for text in _texts(resolved) if text not in source and not REFERENCE.search(text)}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
