"""Questions about a target's merged values."""

import difflib
import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from typing import Any

import yaml

from fleetdeploy.model.chart import Chart
from fleetdeploy.model.objects import Json
from fleetdeploy.rules.objects import helm_yaml
from fleetdeploy.rules.objects.fields import Path, dotted, leaves

_SECRET_NAME = re.compile(r"(passw(or)?d|passphrase|token|secret|key|credentials?|dsn)$", re.I)
_NAMES_A_SECRET = re.compile(
    r"^(existing.*|key|topologyKey|.*(Password|Token|Pull|tls)(Key|Secret))$"
)


@lru_cache(maxsize=16)
def defaults(chart: Chart) -> Json:
    """The chart's own values, with those of its subcharts under their names."""
    found: Json = {}
    for path in sorted(chart.files, key=len):
        match = re.fullmatch(r"((?:charts/[^/]+/)*)values\.yaml", path)
        if not match:
            continue
        place: Any = found
        for subchart in match[1].split("/")[1::2]:
            if not isinstance(place.get(subchart), dict):
                place[subchart] = {}
            place = place[subchart]
        try:
            _fill(place, helm_yaml.merged_values([chart.files[path]]))
        except (yaml.YAMLError, ValueError):
            continue  # Helm will say what is wrong with it.
    return found


def dropped_keys(today: Json, wanted: Json) -> list[str]:
    """Keys that the release sets today, and that `wanted` does not set at all."""

    def is_set(path: tuple[str, ...]) -> bool:
        place: Any = wanted
        for key in path:
            if not isinstance(place, dict):
                return True
            if key not in place:
                return False
            place = place[key]
        return True

    return sorted(dotted(path) for path, _ in leaves(today) if not is_set(path))


def near_misses(values: Json, chart: Chart) -> Iterator[str]:
    known = {key.lower(): key for key in defaults(chart)}
    for key in values.keys() - defaults(chart).keys():
        close = difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.8)
        if close and not _used_by_templates(chart, key):
            yield f"the chart has no value {key!r}; did you mean {known[close[0]]!r}?"


def looks_secret(key: str) -> bool:
    return bool(_SECRET_NAME.search(key))


def secret_keys(values: Json, mask: Callable[[str], str]) -> set[str]:
    return {dotted(path) for path, text in _texts(values) if mask(text) != text}


def former_secrets(today: Json, keys: Collection[str]) -> Iterator[str]:
    """What a release holds where secrets go. After a rotation, only this knows the old ones."""
    for path, text in _texts(today):
        # The `value` of a variable goes by the variable's name.
        name = path[-2].strip("[]") if path[-1] == "value" and len(path) > 1 else path[-1]
        likely = looks_secret(name) and not _NAMES_A_SECRET.search(name) and len(text) >= 8
        if likely or dotted(path) in keys:
            yield text


@lru_cache(maxsize=256)
def _used_by_templates(chart: Chart, key: str) -> bool:
    use = re.compile(rb"\.Values\." + re.escape(key.encode(errors="replace")) + rb"\b")
    return any(use.search(content) for content in chart.files.values())


def _texts(value: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _texts(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            place = item.get("name", index) if isinstance(item, dict) else index
            yield from _texts(item, (*path, f"[{place}]"))


def _fill(place: Json, fallback: Json) -> None:
    for key, value in fallback.items():
        if isinstance(value, dict) and isinstance(place.setdefault(key, {}), dict):
            _fill(place[key], value)
        else:
            place.setdefault(key, value)
