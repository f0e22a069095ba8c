"""Reads and writes YAML with the types that Helm and Kubernetes give it.

Go's reader and PyYAML disagree: to Go, `y` is true, `1e3` and `089` are numbers, and `1:30` and
`2027-01-05` are text. It then converts to JSON, so keys are text and `1.0` is `1`.
"""

import base64
import json
import math
import re
import struct
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import lru_cache
from typing import Any

import yaml

from fleetdeploy.model.fleet import ValuesLayer
from fleetdeploy.model.objects import Json
from fleetdeploy.objects.yaml_nodes import (
    NULLS,
    Items,
    Node,
    Pairs,
    Scalar,
    YamlError,
    compose,
    is_merge_key,
    merge_sources,
)

_TAG = "tag:yaml.org,2002:"
_WORDS: dict[str, Any] = {
    spelling: value
    for value, words in (
        (None, NULLS),
        (True, ("y", "yes", "true", "on")),
        (False, ("n", "no", "false", "off")),
        (math.inf, (".inf", "+.inf")),
        (-math.inf, ("-.inf",)),
    )
    for word in words
    for spelling in (word, word.title(), word.upper())
} | dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan)
_NUMBER_START = frozenset("+-.0123456789")
_INTEGER = re.compile(r"[-+]?(0x[0-9a-f]+|0o[0-7]+|0b[01]+|[1-9][0-9]{0,19})", re.IGNORECASE)
_OCTAL = re.compile(r"[-+]?0[0-7]*")
_SIGNED_BITS = re.compile(r"0b[-+][01]{1,63}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_FRACTION = re.compile(r"\.[0-9]+(_[0-9]+)*([eE][-+]?[0-9]+(_[0-9]+)*)?")
# JSON allows these characters unescaped, but YAML refuses them or takes them for line breaks.
_NEEDS_ESCAPE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_JSON = json.JSONEncoder(ensure_ascii=False)
_TAGGED_TYPES = {"null": (type(None),), "bool": (bool,), "int": (int,), "float": (int, float)}


def load(text: str | bytes) -> Any:
    """Read one document as data that JSON can hold. Raises yaml.YAMLError."""
    documents = compose(text)
    if len(documents) > 1:
        raise YamlError("expected one document, but found another", documents[1].line)
    return construct(documents[0]) if documents else None


def dump(data: Any) -> str:
    """Write block-style YAML, in the order given, that Helm reads back as exactly `data`."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)


def dump_json(data: Any) -> str:
    """Write JSON that is also YAML. YAML refuses the usual surrogate escapes of an emoji."""
    text = _JSON.encode(data)
    return _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def as_text(value: Any) -> str:
    """Return a string as it is, and any other value as JSON, such as `true` or `3`."""
    return value if isinstance(value, str) else dump_json(value)


def values_of(layers: Iterable[ValuesLayer]) -> Json:
    """Return the merged values of a target's layers."""
    return merged_values(layer.content for layer in layers)


def merged_values(layers: Iterable[bytes]) -> Json:
    """Return what Helm records as a release's `config` when given these files with -f.

    Results share the parts that no later layer changes, so they must not be changed in place.
    """
    merged: Json = {}
    for layer in layers:
        for document in values_documents(layer):
            merged = merge(merged, document)
    return merged


@lru_cache(maxsize=256)
def values_documents(layer: bytes) -> tuple[Json, ...]:
    """Return the documents of a values file. Raises YamlError.

    The result is cached, because the large values files are those that all targets share.
    """
    documents = compose(layer)
    for document in documents:
        if not isinstance(document, Pairs):
            raise YamlError("values must be a mapping", document.line)
    return tuple(_construct(document, _as_chart_value, shared={}) for document in documents)


def construct(node: Node, *, read_only: bool = False) -> Any:
    """Return the data that a node stands for. If it is `read_only`, aliases share one object."""
    return _construct(node, scalar_value, shared={} if read_only else None)


def _construct(node: Node, read: Callable[[Scalar], Any], shared: dict[Node, Any] | None) -> Any:
    """Build a node's data. With `shared`, all aliases of a node get one object."""
    if isinstance(node, Scalar):
        return read(node)
    if shared and node in shared:
        return shared[node]
    if isinstance(node, Items):
        data: Any = [_construct(item, read, shared) for item in node.items]
    else:
        data = {}
        for key, value in node.pairs:
            if is_merge_key(key):
                # Against the YAML specification, Go lets a merge replace the keys above it.
                for source in merge_sources(value):
                    data.update(_construct(source, read, shared))
            else:
                data[key_text(key)] = _construct(value, read, shared)
    if node.aliased and shared is not None:
        shared[node] = data
    return data


def scalar_value(node: Scalar) -> Any:
    """Return a scalar's value, with the type that Helm gives it."""
    value = _typed(node)
    if not isinstance(value, float):
        return value
    if not math.isfinite(value):
        raise YamlError("Helm cannot read an infinite or undefined number", node.line)
    return _as_json_number(value)


def key_text(node: Scalar) -> str:
    """Return the text that a key becomes when Helm converts YAML to JSON."""
    key = _typed(node)
    if isinstance(key, str):
        return key
    if key is None:
        raise YamlError("Helm cannot read a key that is empty or null", node.line)
    if isinstance(key, int) and key >= 2**63:
        raise YamlError("Helm cannot read so large a number as a key", node.line)
    return _float_key(key) if isinstance(key, float) else str(key).lower()


def _typed(node: Scalar) -> Any:
    if node.plain:
        return _resolve(node.text)
    if node.tag is None:
        return node.text
    kind = node.tag.removeprefix(_TAG)
    if kind == "binary":
        try:
            return base64.b64decode(node.text).decode(errors="replace")
        except ValueError:
            raise YamlError("the value is not base64, as its tag says", node.line) from None
    if kind not in _TAGGED_TYPES:
        return node.text
    value = _resolve(node.text)
    if type(value) not in _TAGGED_TYPES[kind]:
        raise YamlError(f"the value does not fit its tag, !!{kind}", node.line)
    return value


def _resolve(text: str) -> Any:
    """Return the value that Go reads from unquoted text."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in _NUMBER_START or (text[0] == "." and not _FRACTION.fullmatch(text)):
        return text
    digits = text.replace("_", "")
    integer = _integer(digits)
    # Go tries a signed 64-bit integer, and then an unsigned one, which takes no plus sign.
    limit = 2**63 if text[0] == "+" else 2**64
    if integer is not None and -(2**63) <= integer < limit:
        return integer
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return number
    return text


def _integer(digits: str) -> int | None:
    if _OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _INTEGER.fullmatch(digits):
        return int(digits, 0)
    return int(digits[2:], 2) if _SIGNED_BITS.fullmatch(digits) else None


def _as_json_number(number: float) -> int | float:
    """Turn a whole number into an int, unless Go's JSON would write it with an exponent."""
    return int(Decimal(repr(number))) if number.is_integer() and abs(number) < 1e21 else number


def _float_key(number: float) -> str:
    """Spell a number that is a key as Go does: as briefly as single precision allows."""
    if math.isnan(number):
        return ".nan"
    single = _single_precision(number)
    if math.isinf(single):
        return ".inf" if single > 0 else "-.inf"
    spellings = (f"{single:.{decimals}e}" for decimals in range(9))
    shortest = next(text for text in spellings if _single_precision(float(text)) == single)
    return f"{Decimal(shortest):f}" if -4 <= int(shortest.partition("e")[2]) < 6 else shortest


def _single_precision(number: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def _as_chart_value(node: Scalar) -> Any:
    """Round a whole number as Helm does, which holds every number of its values as a float."""
    value = scalar_value(node)
    return _as_json_number(float(value)) if type(value) is int else value


def merge(base: Json, layer: Json) -> Json:
    """Lay values over others as Helm does: mappings merge, and all else is replaced."""
    merged = base | layer
    for key in base.keys() & layer.keys():
        if isinstance(base[key], dict) and isinstance(layer[key], dict):
            merged[key] = merge(base[key], layer[key])
    return merged


class _Dumper(yaml.CSafeDumper):
    """Writes YAML that Go reads back unchanged."""

    def ignore_aliases(self, data: Any) -> bool:
        """Write repeated data out in full, and never as an alias."""
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = "|" if "\n" in text else None
    if not isinstance(_resolve(text), str) or re.search("[\x85\u2028\u2029]", text):
        style = '"'
    return dumper.represent_scalar(f"{_TAG}str", text, style)


_Dumper.add_representer(str, _represent_text)
