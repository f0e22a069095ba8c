"""Compares a target's values with its chart's defaults, and with those of its release."""

import difflib
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import yaml

from fleetdeploy.helm.chart_tree import root_of
from fleetdeploy.model.fleet import Chart
from fleetdeploy.model.objects import Json
from fleetdeploy.objects.fields import dotted, leaves


@lru_cache(maxsize=16)
def defaults(chart: Chart) -> Json:
    """Return the chart's own values, with those of its subcharts under their names or aliases."""
    try:
        return root_of(chart).with_defaults({})
    except yaml.YAMLError:
        return {}  # Helm will say what is wrong with them.


def dropped_keys(current: Json, wanted: Json) -> list[str]:
    """Return the keys that the release sets now, and that `wanted` does not set at all."""

    def is_set(path: tuple[str, ...]) -> bool:
        place: Any = wanted
        for key in path:
            if not isinstance(place, dict):
                return True
            if key not in place:
                return False
            place = place[key]
        return True

    return sorted(dotted(path) for path, _ in leaves(current) if not is_set(path))


def near_misses(values: Json, chart: Chart) -> Iterator[str]:
    """Yield a warning for each top-level key that looks like a misspelling of the chart's."""
    known = {key.lower(): key for key in defaults(chart)}
    for key in sorted(values.keys() - defaults(chart).keys()):
        close = difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.8)
        if close and not _used_by_templates(chart, key):
            yield f"the chart has no value {key!r}; did you mean {known[close[0]]!r}?"


@lru_cache(maxsize=256)
def _used_by_templates(chart: Chart, key: str) -> bool:
    use = re.compile(rb"\.Values\." + re.escape(key.encode(errors="replace")) + rb"\b")
    return any(use.search(content) for content in chart.files.values())
