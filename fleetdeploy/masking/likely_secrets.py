"""Guesses which of a release's values are secrets, by their keys and by their shape.

These guesses are generous, because a wrong one hides only that value. `former_secrets.undeclared`
is stricter, as what it finds is masked in all output.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from fleetdeploy.masking.credentials import embedded, names_a_secret
from fleetdeploy.masking.masker import DISTINCTIVE, Masker
from fleetdeploy.model.objects import Json

KeyPath = tuple[str | int, ...]
"""The keys and list positions that lead to one value."""

_ALSO_SECRET = re.compile(r"(^|[_.-])authorization$|(seed|dockerconfigjson)$", re.I)
_PASSWORD = re.compile(r"passw(or)?d$", re.I)
_HOLDS_SECRETS = re.compile(r"(secrets?|credentials|passwords|tokens|api_?keys|stringData)$", re.I)
# Keys with these names refer to a secret that is kept elsewhere, or merely end in "key".
_POINTER = re.compile(
    r"^existing|(topology|public|configmap)_?key$|(secret|configmap)(KeyRef|_?name)$", re.I
)
_PULL_SECRETS = re.compile(r"[Pp]ullSecrets$")
_ABOUT_A_SECRET = {"name", "namespace", "secretName", "type", "mountPath", "path", "description"}

# A key that ends in "Secret" holds either a secret or the name of a Kubernetes Secret.
_ENDS_IN_SECRET = re.compile(r"(.*?)[_.-]?secrets?", re.I)
_KEPT_IN_A_SECRET = re.compile(
    r"(certs?|certificates?|tls|ssl|ca|pull|credentials?|config|env|vars|account|store|password)$",
    re.I,
)
_IS_THE_SECRET = re.compile(
    r"(^|access|api|app|auth|client|consumer|cookie|csrf|encryption|hmac|jwt|key|session|shared"
    r"|signing|token|webhook)$",
    re.I,
)
_WORD = r"[a-z][a-z0-9]?+[a-z]*+\d?+"
_OBJECT_NAME = re.compile(rf"{_WORD}([.-]({_WORD}|\d{{1,4}}))*")
_NAME_OF_A_SECRET = re.compile(r"-(secrets?|tls|certs?|credentials|creds)$")
_KEY_IN_A_SECRET = re.compile(r"[a-z]+([A-Z][a-z]{2,}|[_.-][a-z]+)*|[A-Z]+(_[A-Z]+)+")
_KEY_OF_A_PASSWORD = re.compile(r"(passw(or)?d|user(name)?)[_.-]?(secret)?[_.-]?key$", re.I)
_ENDS_IN_PASSWORD_OR_USER = re.compile(r"(passw(or)?d|user(name)?)$", re.I)
_PLACEHOLDER = re.compile(r"\$\{\w+\}|\$\(\w+\)")

SHORTEST_NUMBER = 6
"""A number with fewer digits is a port or a count, and is not taken for a secret."""


class Reference(str):
    """Text with a `ref+` address, from which vals fetches a secret."""

    __slots__ = ()


def spotted(documents: Sequence[Json]) -> set[str]:
    """Return the secrets that are distinctive enough to be looked for in other text."""
    return {
        secret
        for document in documents
        for _, value, named in _leaves(document)
        for secret in ([str(value)] if named else embedded(str(value)))
        if len(secret) >= DISTINCTIVE
    }


def find(documents: Sequence[Json], known: Collection[str] = ()) -> list[dict[KeyPath, str | int]]:
    """Return each document's secrets by path.

    A value also counts if it contains a `known` secret, or a secret spotted in any of the
    documents.
    """
    secrets = {*known, *spotted(documents)}
    masker = Masker((text for text in secrets if len(text) >= DISTINCTIVE), parts=False)

    def holds_a_secret(value: str | int) -> bool:
        if not isinstance(value, str):
            return False
        is_secret = isinstance(value, Reference) or value in known
        return is_secret or bool(embedded(value)) or masker.text(value) != value

    return [
        {path: value for path, value, named in _leaves(document) if named or holds_a_secret(value)}
        for document in documents
    ]


def _leaves(
    value: Any, path: KeyPath = (), name: str = "", enclosed: bool = False
) -> Iterator[tuple[KeyPath, str | int, bool]]:
    """Yield each path and value, and whether its key, or a key above it, marks it as a secret.

    `enclosed` says that the value lies below a key such as `secrets`.
    """
    if isinstance(value, dict):
        inside = (enclosed or bool(_HOLDS_SECRETS.search(name))) and not _POINTER.search(name)
        for key, item in value.items():
            yield from _leaves(item, (*path, key), _name_of(key, value, name), inside)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _leaves(item, (*path, index), name, enclosed)
    elif isinstance(value, str) and value.strip():
        yield path, value, _marks_a_secret(name, enclosed) and not is_pointer(name, value)
    elif type(value) is int and _PASSWORD.search(name):
        yield path, value, True


def _name_of(key: str, mapping: Json, parent: str) -> str:
    """Return the name to judge a value by.

    The `value` of an `env` entry goes by the variable's name. A field that only names a key goes by
    `name`, which is never taken for a secret.
    """
    if key == "value":
        return str(mapping.get("name", parent))
    if _is_key_of_named_secret(key, mapping):
        return "name"
    # Tolerations, selectors and references to Secrets have a `key` that is only a name.
    selects = mapping.keys() & {"operator", "effect", "path"} or _POINTER.search(parent)
    return "name" if key == "key" and selects else key


def _is_key_of_named_secret(key: str, mapping: Json) -> bool:
    """Tell whether a field names a key in a Secret, rather than holding a secret.

    An example is `passwordSecretKey: password` beside a `passwordSecretName`.
    """
    if not key.endswith("SecretKey") or not _KEY_IN_A_SECRET.fullmatch(str(mapping[key])):
        return False
    return any(other.lower().endswith("secretname") for other in mapping)


def is_pointer(name: str, value: str) -> bool:
    """Tell whether a value only names a Secret, a key in a Secret, or a variable.

    When in doubt this returns False, so that the value is masked.
    """
    if _PLACEHOLDER.fullmatch(value):
        return True
    if _KEY_OF_A_PASSWORD.search(name) and _KEY_IN_A_SECRET.fullmatch(value):
        return bool(_ENDS_IN_PASSWORD_OR_USER.search(value))
    found = _ENDS_IN_SECRET.fullmatch(name)
    if not found or not _OBJECT_NAME.fullmatch(value):
        return False
    if _KEPT_IN_A_SECRET.search(found[1]):
        return True
    return bool(_NAME_OF_A_SECRET.search(value)) and not _IS_THE_SECRET.search(found[1])


def _marks_a_secret(name: str, enclosed: bool) -> bool:
    if name in _ABOUT_A_SECRET or _POINTER.search(name) or _PULL_SECRETS.search(name):
        return False
    is_named = names_a_secret(name) or names_a_secret(name.removesuffix("s"))
    return enclosed or is_named or bool(_ALSO_SECRET.search(name))
