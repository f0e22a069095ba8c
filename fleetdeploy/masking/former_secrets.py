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
from fleetdeploy.masking.likely_secrets import SHORTEST_NUMBER, only_points
from fleetdeploy.masking.masker import Masker
from fleetdeploy.masking.parts import reads_like_words
from fleetdeploy.model.objects import Json, Manifest
from fleetdeploy.objects.fields import Path, dotted

COMPLETE = "<complete>"
"""An entry that marks a list of places as complete. Version 0.1 recorded only some places."""

_VALUES, _KEYS, _OBJECTS = "*", "<key>", "<objects>"
_MOST_PLACES = 200
_STEP = re.compile(r"\.|(?=\[)")
_SHORTEST_IN_A_TEXT = 6
_BEFORE_A_PASSWORD = re.compile(r"://|pass|pwd", re.I)
_PRIVATE_KEY = re.compile(r"PRIVATE KEY-----\s+([A-Za-z0-9+/=\s]{32,})")
_POINTS_TO_A_SECRET = re.compile(
    r"^(existing.*|key|topologyKey|.*(Password|Token|Pull|tls)(Key|Secret))$"
)


def places_of(values: Json, mask: Callable[[str], str]) -> set[str]:
    """Return the places at which `mask` hides something."""
    places = {COMPLETE}
    for path, text, is_key in _entries(values):
        if mask(text) != text:
            # The path itself may lead through a secret: a key, or the name of a list's item.
            secret_steps = (at for at, step in enumerate(path) if mask(step) != step)
            at = next(secret_steps, None)
            if at is None and not is_key:
                places.add(dotted(path))
            else:
                is_item = at is not None and path[at].startswith("[")
                places.add(dotted((*path[:at], _VALUES if is_item and not is_key else _KEYS)))
    return places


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
    return find(_as_values(manifests), [COMPLETE, *places], dict) if places else set()


def united(noted: Collection[str], new: Iterable[str]) -> tuple[str, ...]:
    """Add new places to those that a target's record has noted.

    Above the limit, places that share a parent are replaced by a wildcard, so none is lost.
    """
    places = {*_with_dropped(noted), *new}
    depth = max((len(_STEP.split(place)) for place in places), default=0)
    while len(places) > _MOST_PLACES:
        depth -= 1
        below = defaultdict(set)
        for place in sorted(places - {COMPLETE}):
            steps = _STEP.split(place)
            # A top-level wildcard covers only the values, so places in objects never merge into it.
            if len(steps) > depth and (depth or steps[0] != _OBJECTS):
                below[tuple(steps[:depth])].add(place)
        for parent, crowd in sorted(below.items(), key=lambda item: -len(item[1])):
            if len(places) > _MOST_PLACES and len(crowd) > 1:
                has_keys = any(place.endswith(_KEYS) for place in crowd)
                places -= crowd
                places.add(dotted((*parent, _KEYS if has_keys else _VALUES)))
    return tuple(sorted(places))


def find(stored: Json, noted: Collection[str], given: Callable[[], Json]) -> set[str]:
    """Return what may be secret in a revision's values.

    `given` returns the values that the inventory has now. A wildcard place does not mark those as
    secret, because each of them is either not secret or masked already.
    """
    places = _with_dropped(noted)
    has_wide_places = any(place.endswith((_VALUES, _KEYS)) for place in places)
    certain, possible = set(undeclared(stored)), set()
    for path, text, is_key in _entries(stored):
        if not is_key and (dotted(path) in places or _is_named_like_a_secret(path, text)):
            certain.add(text)
        elif has_wide_places and _lies_below(path, places, is_key):
            possible.add(text)
    if possible:
        possible -= {text for _, text, _ in _entries(given())}
    return certain | possible


def undeclared(values: Json) -> Iterator[str]:
    """Yield the values whose name or shape marks them as secrets that are safe to mask everywhere.

    A key or a token must look random, because otherwise it may be the name of a Secret. A password
    only has to contain something besides letters, which excludes chart defaults such as `postgres`.
    """
    for path, text, is_key in _entries(values):
        yield from _shaped_like_secrets(text)
        if is_key or not _is_named_like_a_secret(path, text):
            continue
        name = _name_at(path)
        is_password = PASSWORD_NAME.search(name) and not text.isalpha()
        if (is_password or not reads_like_words(text)) and not only_points(name, text):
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
            is_password = _BEFORE_A_PASSWORD.match(lead) and secret[:1].isalnum()
            if (is_password and not secret.isalpha()) or not reads_like_words(secret):
                secrets.append(secret)
    return tuple(secret for secret in secrets if len(secret) >= _SHORTEST_IN_A_TEXT)


def _as_values(manifests: Iterable[Manifest]) -> Json:
    return {_OBJECTS: {str(manifest.ref): manifest.body for manifest in manifests}}


def _with_dropped(noted: Collection[str]) -> set[str]:
    """Return the noted places, or every place if version 0.1 may have cut the list short."""
    is_cut = COMPLETE not in noted and len(noted) >= _MOST_PLACES
    return {_VALUES} if is_cut else set(noted)


def _lies_below(path: Path, places: Collection[str], is_key: bool) -> bool:
    # Split the path at every dot, as `united` does, because a wildcard may start within a dotted
    # key.
    steps = _STEP.split(dotted(path)) if path else []
    kinds = (_KEYS,) if is_key else (_KEYS, _VALUES)
    return any(
        dotted((*steps[:depth], kind)) in places
        for depth in range(len(steps) + 1)
        for kind in kinds
    )


def _name_at(path: Path) -> str:
    """Return the last key of a path. The `value` of a variable goes by the variable's name."""
    return path[-2].strip("[]") if path[-1] == "value" and len(path) > 1 else path[-1]


def _is_named_like_a_secret(path: Path, text: str) -> bool:
    name = _name_at(path)
    return len(text) >= 8 and names_a_secret(name) and not _POINTS_TO_A_SECRET.search(name)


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
