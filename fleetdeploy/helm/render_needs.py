"""Tells from a chart's text what its render needs from the cluster, and whether it is random."""

import re
from collections.abc import Iterable
from functools import lru_cache

from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.fleet import Chart, ValuesLayer

_CLUSTER_READS = re.compile(rb"\blookup\b|APIVersions|\.Capabilities(?!\.(Kube|Helm)Version)")
_CAPITALISED = re.compile(rb"[A-Z][A-Za-z0-9]*")
_RANDOM_FUNCTIONS = re.compile(
    rb"\b(rand[A-Z]\w+|gen[A-Z]\w+|uuidv4|shuffle|bcrypt|htpasswd|encryptAES)\b"
)


def reads_the_cluster(chart: Chart, values: Iterable[ValuesLayer]) -> bool:
    """Tell whether a chart uses `lookup`, or reads the cluster's APIs from `.Capabilities`."""
    return _uses(_CLUSTER_READS, chart, values)


def is_random(chart: Chart, values: Iterable[ValuesLayer]) -> bool:
    """Tell whether a chart may make up passwords, keys or other random values."""
    return _uses(_RANDOM_FUNCTIONS, chart, values)


def kinds_named(served: Discovery, chart: Chart, values: Iterable[ValuesLayer]) -> frozenset[str]:
    """Return the served kinds whose names appear anywhere in a chart or its values."""
    in_chart, in_values = _words_in_chart(chart), _words_in(layer.content for layer in values)
    kinds = (resource.kind for resource in served.resources)
    return frozenset(kind for kind in kinds if kind in in_chart or kind in in_values)


@lru_cache(maxsize=32)
def _words_in_chart(chart: Chart) -> set[str]:
    return _words_in(chart.files.values())


def _words_in(texts: Iterable[bytes]) -> set[str]:
    return {word.decode() for text in texts for word in set(_CAPITALISED.findall(text))}


def _uses(functions: re.Pattern[bytes], chart: Chart, values: Iterable[ValuesLayer]) -> bool:
    # Values can call functions too, through `tpl`.
    return _in_chart(functions, chart) or _in_any(functions, (layer.content for layer in values))


@lru_cache(maxsize=32)
def _in_chart(functions: re.Pattern[bytes], chart: Chart) -> bool:
    return _in_any(functions, chart.files.values())


def _in_any(functions: re.Pattern[bytes], texts: Iterable[bytes]) -> bool:
    return any(b"{{" in text and functions.search(text) for text in texts)
