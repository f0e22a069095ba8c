"""Notes where a release's values hold secrets, and finds them there again in a stored revision.

After a rotation, only Helm's records have the old secret, and an undo resolves no secret at all. So
a target's record keeps the *places* of its secrets, and never a secret itself:

    db.password, env[URL].value         that value
    users.*                             every value below `users`
    clients.<key>                       every key and value below `clients`
    <objects>.ConfigMap/web.data.pin    where a patch has put a secret

A value that nobody has declared secret has no place, and is found by its name or its shape.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from typing import Any

from fleetdeploy.masking.credentials import PASSWORD_NAME, SHAPES, names_a_secret
from fleetdeploy.masking.encodings import base64_text
from fleetdeploy.masking.likely_secrets import SHORTEST_NUMBER, is_pointer
from fleetdeploy.masking.masker import DISTINCTIVE, Masker
from fleetdeploy.masking.parts import looks_generated, reads_like_words
from fleetdeploy.model.objects import Json, Manifest
from fleetdeploy.objects.fields import Path, dotted

COMPLETE = "<complete>"
"""An entry that marks a list of places as complete. Version 0.1 recorded only some places."""

_VALUES, _KEYS, _OBJECTS = "*", "<key>", "<objects>"
_MOST_PLACES = 200
_STEP = re.compile(r"\.|(?=\[)")
_SHORTEST_BY_NAME = 8
_BEFORE_A_PASSWORD = re.compile(r":|pass|pwd", re.I)
_PRIVATE_KEY = re.compile(r"PRIVATE KEY-----\s+([A-Za-z0-9+/=\s]{32,})")
_POINTS_TO_A_SECRET = re.compile(r"^(existing.*|topologyKey|.*(Password|Pull|tls)(Key|Secret))$")
_SIGNS_OR_HOLDS_A_TOKEN = re.compile(r"Token(Key|Secret)$")


def places_of(values: Json, mask: Callable[[str], str]) -> set[str]:
    """Return the places at which `mask` hides something."""
    hidden = ((path, is_key) for path, text, is_key in _entries(values) if mask(text) != text)
    return {COMPLETE, *(_place(path, is_key, mask) for path, is_key in hidden)}


def _place(path: Path, is_key: bool, mask: Callable[[str], str]) -> str:
    """Return the place of a secret. It ends before a key or an item's name that is secret too."""
    for depth, step in enumerate(path):
        if mask(step) != step:
            is_item = step.startswith("[")
            return dotted((*path[:depth], _VALUES if is_item and not is_key else _KEYS))
    return dotted((*path, _KEYS) if is_key else path)


def patched_places(
    patches: Iterable[Any], manifests: Iterable[Manifest], mask: Callable[[str], str]
) -> set[str]:
    """Return the places in rendered objects at which patches have put a secret.

    These secrets are not in the release's values, so `places_of` does not find them there.
    """
    secrets = {text for _, text, _ in _entries(list(patches)) if mask(text) != text}
    if not secrets:
        return set()
    return places_of(_as_values(manifests), Masker(secrets, parts=False).text)


def find_patched(manifests: Iterable[Manifest], noted: Collection[str]) -> set[str]:
    """Return the values that a revision's objects hold at the noted places of patched secrets."""
    places = [place for place in noted if place.startswith(_OBJECTS)]
    return find(_as_values(manifests), [COMPLETE, *places], given=dict) if places else set()


def united(noted: Collection[str], new: Iterable[str]) -> tuple[str, ...]:
    """Add new places to those that a target's record has noted.

    Above the limit, places that share a parent are replaced by a wildcard, so none is lost.
    """
    places = {*_places_or_wildcard(noted), *new}
    depth = max((len(_STEP.split(place)) for place in places), default=0)
    while len(places) > _MOST_PLACES:
        depth -= 1
        below = defaultdict(set)
        for place in sorted(places - {COMPLETE}):
            steps = _STEP.split(place)
            # A top-level wildcard covers only the values, so places in objects never merge into it.
            if len(steps) > depth and (depth or steps[0] != _OBJECTS):
                below[tuple(steps[:depth])].add(place)
        for parent, siblings in sorted(below.items(), key=lambda item: -len(item[1])):
            if len(places) > _MOST_PLACES and len(siblings) > 1:
                has_keys = any(place.endswith(_KEYS) for place in siblings)
                places -= siblings
                places.add(dotted((*parent, _KEYS if has_keys else _VALUES)))
    return tuple(sorted(places))


def find(stored: Json, noted: Collection[str], given: Callable[[], Json]) -> set[str]:
    """Return what may be secret in a revision's values.

    `given` returns the values that the inventory has now. A wildcard place does not mark those as
    secret, because each of them is either not secret or masked already.
    """
    places = _places_or_wildcard(noted)
    has_wildcards = any(place.endswith((_VALUES, _KEYS)) for place in places)
    certain, possible = set(undeclared(stored)), set()
    for path, text, is_key in _entries(stored):
        if not is_key and (dotted(path) in places or _is_named_like_a_secret(path, text)):
            certain.add(text)
        elif has_wildcards and _is_below_wildcard(path, places, is_key):
            possible.add(text)
    if possible:
        possible -= {text for _, text, _ in _entries(given())}
    return certain | possible


def undeclared(values: Json) -> Iterator[str]:
    """Yield the values that look secret by name or shape, and are safe to mask everywhere."""
    for path, text, is_key in _entries(values):
        yield from _shaped_like_secrets(text)
        if is_key or not _is_named_like_a_secret(path, text):
            continue
        name = _name_at(path)
        is_password = bool(PASSWORD_NAME.search(name))
        if _is_safe_to_mask(text, is_password=is_password) and not is_pointer(name, text):
            yield text


def everything(stored: Json) -> Iterator[str]:
    """Yield all that could be a secret, for a revision whose places are not known."""
    for _, text, is_key in _entries(stored):
        if not (is_key and reads_like_words(text)):
            yield text


# The targets of a fleet have most of their values in common.
@lru_cache(maxsize=4096)
def _shaped_like_secrets(text: str) -> tuple[str, ...]:
    """Return the credentials within a text, such as the password in a URL."""
    secrets = _PRIVATE_KEY.findall(base64_text(text) or text)
    for shape in SHAPES:
        for found in shape.finditer(text):
            lead, secret = text[found.start() : found.start(1)], found[1]
            # A placeholder, such as `$(DB_PASSWORD)` or `<password>`, starts with a symbol.
            is_password = bool(_BEFORE_A_PASSWORD.match(lead)) and secret[:1].isalnum()
            if _is_safe_to_mask(secret, is_password=is_password):
                secrets.append(secret)
    return tuple(secret for secret in secrets if len(secret) >= DISTINCTIVE)


def _is_safe_to_mask(text: str, *, is_password: bool) -> bool:
    """Tell whether a suspected secret can be masked everywhere without hiding ordinary words.

    A key or a token must look random, because otherwise it may be the name of a Secret. A password
    only has to contain something besides letters, which excludes chart defaults such as `postgres`.
    """
    return (is_password and not text.isalpha()) or not reads_like_words(text)


def _as_values(manifests: Iterable[Manifest]) -> Json:
    return {_OBJECTS: {str(manifest.ref): manifest.body for manifest in manifests}}


def _places_or_wildcard(noted: Collection[str]) -> set[str]:
    """Return the noted places, or every place if version 0.1 may have cut the list short."""
    is_cut = COMPLETE not in noted and len(noted) >= _MOST_PLACES
    return {_VALUES} if is_cut else set(noted)


def _is_below_wildcard(path: Path, places: Collection[str], is_key: bool) -> bool:
    # Split at every dot, as `united` does, because a wildcard may start within a dotted key.
    steps = _STEP.split(dotted(path)) if path else []
    wildcards = (_KEYS,) if is_key else (_KEYS, _VALUES)
    return any(
        dotted((*steps[:depth], wildcard)) in places
        for depth in range(len(steps) + 1)
        for wildcard in wildcards
    )


def _name_at(path: Path) -> str:
    """Return the last key of a path. The `value` of a variable goes by the variable's name."""
    return path[-2].strip("[]") if path[-1] == "value" and len(path) > 1 else path[-1]


def _is_named_like_a_secret(path: Path, text: str) -> bool:
    name = _name_at(path)
    if len(text) < _SHORTEST_BY_NAME or _POINTS_TO_A_SECRET.search(name):
        return False
    # These keys hold a name as often as a secret, so the value decides.
    if name == "key":
        return looks_generated(text)
    if _SIGNS_OR_HOLDS_A_TOKEN.search(name):
        return not reads_like_words(text)
    return names_a_secret(name)


def _entries(value: Any, path: Path = ()) -> Iterator[tuple[Path, str, bool]]:
    """Yield each string, long number and key as (path, text, is_key).

    For a key, the path is that of the mapping which holds it.
    """
    if isinstance(value, dict):
        for key, item in value.items():
            yield path, key, True
            yield from _entries(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            place = item.get("name", index) if isinstance(item, dict) else index
            yield from _entries(item, (*path, f"[{place}]"))
    elif isinstance(value, str):
        yield path, value, False
    elif type(value) in (int, float) and len(str(value)) >= SHORTEST_NUMBER:
        yield path, str(value), False
