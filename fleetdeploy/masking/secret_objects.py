"""Reads the values that Secrets hold, and finds the passwords in rendered objects."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from fleetdeploy.masking import former_secrets, likely_secrets
from fleetdeploy.masking.encodings import base64_text
from fleetdeploy.masking.parts import is_word, reads_like_words
from fleetdeploy.model.objects import CONFIG_MAPS, SECRETS, Json, Manifest
from fleetdeploy.objects.conditions import mappings, section
from fleetdeploy.objects.manifests import containers_in

NOT_DATA = ("apiVersion", "kind", "metadata", "type", "immutable")
"""The fields of a Secret that hold no data. Any other may, such as a misspelled `stringdata`."""
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_TOKEN = re.compile(r"[\w+/=-]{16,256}")


def all_values(secret: Json) -> Iterator[str]:
    """Yield every value of a Secret, even a malformed one, and of its last-applied annotation."""
    for field in secret.keys() - NOT_DATA:
        data = secret[field]
        # YAML makes a map of a password that starts with a brace, so those keys count too.
        for item in data.values() if isinstance(data, dict) else [data]:
            for value in texts(item, with_keys=True):
                yield from (value, base64_text(value) or value)
    with suppress(ValueError, TypeError):
        applied = json.loads(section(secret, "metadata", "annotations").get(_LAST_APPLIED, ""))
        yield from all_values({**applied, "metadata": {}})


def passwords(secret: Json) -> set[str]:
    """Return the values that are worth masking everywhere.

    A Secret also holds host names, user names and whole files of settings, and a chart's default
    password may be a word such as `postgres`. To mask those would hide much else.
    """
    data = {key: base64_text(str(value)) for key, value in section(secret, "data").items()}
    data |= section(secret, "stringData")
    found = likely_secrets.spotted([data])
    for value in texts(data):
        if _TOKEN.fullmatch(value) and not reads_like_words(value):
            found.add(value)
    return {value for value in found if not (value.isalpha() and is_word(value))}


def passwords_in(manifests: Iterable[Manifest]) -> Iterator[str]:
    """Yield the passwords in Secrets, and those that a chart has written into other objects."""
    for manifest in manifests:
        if manifest.ref.group_kind == SECRETS.group_kind:
            yield from passwords(manifest.body)
        for name, value in _settings(manifest):
            # A script, or the path of a key's file, would often be mistaken for a secret.
            if isinstance(value, str) and "\n" not in value and not value.startswith("/"):
                yield from former_secrets.undeclared({str(name): value})


def _settings(manifest: Manifest) -> Iterator[tuple[object, object]]:
    """Yield each name and value in a ConfigMap, or in the `env` of an object's containers."""
    if manifest.ref.group_kind == CONFIG_MAPS.group_kind:
        yield from section(manifest.body, "data").items()
    for container in containers_in(manifest):
        for variable in mappings(container.get("env")):
            yield variable.get("name"), variable.get("value")


def texts(data: Any, *, with_keys: bool = False) -> Iterator[str]:
    """Yield each scalar at any depth, written as text."""
    if isinstance(data, dict):
        data = [*data.values(), *data] if with_keys else list(data.values())
    if isinstance(data, list):
        for item in data:
            yield from texts(item, with_keys=with_keys)
    elif data is not None:
        yield data if isinstance(data, str) else json.dumps(data, default=str)
