"""Finds the secrets that helmfile has fetched or decrypted, which its output does not mark.

A text counts as fetched if a file may fetch secrets, and the text is not in that file's source.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from fleetdeploy.migrate.helmfile.build import REFERENCE, Folder, State, is_remote
from fleetdeploy.objects.fields import scalars

_FUNCTIONS = re.compile(r"fetchSecretValue|expandSecretRefs")
_INLINE_KEYS = ("values", "set", "setString", "jsonPatches", "strategicMergePatches")
# Shorter inputs are ignored, because a real secret could be made up of them by chance.
_SHORTEST_INPUT = 3


def secrets_in_file(source: str | None, resolved: Any, inputs: Any = None) -> set[str]:
    """Return what a values file may have fetched. Without a `source`, that is every text.

    The `inputs` are the values that a template can see. helmfile fetches a `ref+` reference among
    them when the template uses it.
    """
    if source is not None and not (_FUNCTIONS.search(source) or has_reference([source, inputs])):
        return set()
    plain = set(_texts(inputs))
    long_inputs = (text for text in plain if len(text) >= _SHORTEST_INPUT)
    longest_first = sorted(long_inputs, key=len, reverse=True)
    # Cut the inputs out of each text. If all the pieces are in the source, a template joined them.
    # Without inputs, the pattern is one that never matches.
    separator = "|".join(map(re.escape, longest_first)) or "(?!)"
    return {
        text
        for text in _not_in(source or "", resolved) - plain
        if not all(piece in (source or "") for piece in re.split(separator, text))
    }


def secrets_in_state(state: State, folder: Folder, environment: str) -> set[str]:
    """Return the secrets of the environment, and those that the helmfile's own template fetches."""
    settings = state.settings_of(environment)
    entries = [*(state.listed.get("values") or ()), *(settings.get("values") or ())]
    names = [entry for entry in entries if isinstance(entry, str)]
    files = [folder.read(name) or "" for name in names]
    inline = [json.dumps(entry, ensure_ascii=False) for entry in entries if entry not in names]
    source, rendered = "\n".join([*files, *inline]), state.environment

    found = set()
    # helmfile leaves `ref+` references in an environment unresolved. A secret can come only from
    # encrypted files, remote files or a template function.
    if settings.get("secrets") or any(map(is_remote, names)) or _FUNCTIONS.search(source):
        found |= _not_in(source, rendered)
    template = folder.read(state.file.name) or ""
    if _FUNCTIONS.search(template):
        written = [
            entry
            for release in state.releases
            for key in _INLINE_KEYS
            for entry in release.get(key) or ()
            if not isinstance(entry, str)
        ]
        found |= _not_in("\n".join([template, *files]), [written, rendered])
    return found


def has_reference(value: Any) -> bool:
    """Say whether any text in some data holds a `ref+` address."""
    return any(map(REFERENCE.search, _texts(value)))


def _not_in(source: str, resolved: Any) -> set[str]:
    return {text for text in _texts(resolved) if text not in source and not REFERENCE.search(text)}


def _texts(data: Any) -> Iterator[str]:
    return (value for _, value in scalars(data) if isinstance(value, str))
