"""Tells from a chart's text whether its render can depend on the cluster, or be random."""

import re
from collections.abc import Iterable
from functools import lru_cache

from fleetdeploy.model.fleet import Chart, ValuesLayer

_READS_THE_CLUSTER = re.compile(rb"\blookup\b|APIVersions|\.Capabilities(?!\.(Kube|Helm)Version)")
_USES_CHANCE = re.compile(
    rb"\b(rand[A-Z]\w+|gen[A-Z]\w+|uuidv4|shuffle|bcrypt|htpasswd|encryptAES)\b"
)


def reads_the_cluster(chart: Chart, values: Iterable[ValuesLayer]) -> bool:
    """Tell whether a chart uses `lookup`, or reads the cluster's APIs from `.Capabilities`."""
    return _uses(_READS_THE_CLUSTER, chart, values)


def uses_chance(chart: Chart, values: Iterable[ValuesLayer]) -> bool:
    """Tell whether a chart may make up passwords, keys or other random values."""
    return _uses(_USES_CHANCE, chart, values)


def _uses(functions: re.Pattern[bytes], chart: Chart, values: Iterable[ValuesLayer]) -> bool:
    # Values can call functions too, through `tpl`.
    return _in_chart(functions, chart) or _in_any(functions, (layer.content for layer in values))


@lru_cache(maxsize=32)
def _in_chart(functions: re.Pattern[bytes], chart: Chart) -> bool:
    return _in_any(functions, chart.files.values())


def _in_any(functions: re.Pattern[bytes], texts: Iterable[bytes]) -> bool:
    return any(b"{{" in text and functions.search(text) for text in texts)
