"""Moves what several releases have in common into an earlier layer, so that it is written once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

from fleetdeploy.migrate.draft_values import NAMESPACE, filled, uses_secret
from fleetdeploy.migrate.existing import Place, ValuesFile
from fleetdeploy.model.objects import Json
from fleetdeploy.objects.fields import comparable
from fleetdeploy.objects.helm_yaml import merge

SETTINGS = ("helm", "health", "rollout")

# The share of releases that must agree on a value for it to become the default. A bare majority is
# often chance.
_MOST = 3 / 4


def factor(
    documents: Sequence[Json], all_must_agree: Callable[[Any], bool] = lambda _: False
) -> tuple[Json, list[Json]]:
    """Split documents into a common part, and the rest of each, which is merged over it.

    A later layer can replace a key but never remove it, so only keys that all have can move up.
    A value that most have moves up too, unless `all_must_agree` holds for it.
    """
    common: Json = {}
    rests = [dict(document) for document in documents]
    for key in documents[0]:
        if not all(key in document for document in documents):
            continue
        values = [document[key] for document in documents]
        if any(values) and all(isinstance(value, dict) for value in values):
            shared, own = factor(values, all_must_agree)
            if not shared:
                continue
            inherits = [not rest for rest in own]
        else:
            spellings = [comparable(value) for value in values]
            usual, count = Counter(spellings).most_common(1)[0]
            shared, own = values[spellings.index(usual)], values
            # A mapping cannot be a default for some: a later one would be merged into it.
            must_be_unanimous = isinstance(shared, dict) or all_must_agree(shared)
            if count < len(values) * (1 if must_be_unanimous else _MOST):
                continue
            inherits = [spelling == usual for spelling in spellings]
        common[key] = shared
        for rest, value, inherited in zip(rests, own, inherits, strict=True):
            if inherited:
                del rest[key]
            else:
                rest[key] = value
    return common, rests


def _factor_layers(layers: Sequence[Json]) -> tuple[Json, list[Json]]:
    """Split layers into a common one, and what each must still say after it.

    Their `valuesFiles` hold `ValuesFile` objects.
    """
    files = [layer.get("valuesFiles", []) for layer in layers]
    shared_files = _common_start(files)
    own_files = [listed[len(shared_files) :] for listed in files]
    shared_values, own_values = _factor_values(
        [layer.get("values", {}) for layer in layers], own_files
    )
    common = filled({"valuesFiles": shared_files, "values": shared_values})
    rests = [
        filled(layer | {"valuesFiles": listed, "values": values})
        for layer, listed, values in zip(layers, own_files, own_values, strict=True)
    ]
    shared, rests = factor_sections(rests, ("chartVersion", *SETTINGS, "secrets", "patches"))
    return common | shared, rests


def spread(
    layers: Mapping[Place, Json], *, lift_single_namespace: bool
) -> tuple[Json, dict[Place, Json]]:
    """Split the layers of some places into the top level's, the clusters' and the namespaces'.

    With `lift_single_namespace`, a cluster also takes over the layer of its only namespace.
    """
    top, rests = _factor_layers(list(layers.values()))
    by_place = dict(zip(layers, rests, strict=True))
    by_cluster: dict[Place, list[Place]] = defaultdict(list)
    for place in layers:
        by_cluster[place[:1]].append(place)
    for cluster, inside in by_cluster.items():
        if lift_single_namespace or len(inside) > 1:
            by_place[cluster], rests = _factor_layers([by_place[place] for place in inside])
            by_place |= dict(zip(inside, rests, strict=True))
    return top, by_place


def factor_sections(layers: Sequence[Json], sections: Sequence[str]) -> tuple[Json, list[Json]]:
    """Split layers as `factor` does, but consider only the keys in `sections`."""
    common: Json = {}
    rests = [dict(layer) for layer in layers]
    for name in sections:
        parts = [{name: rest.pop(name)} if name in rest else {} for rest in rests]
        # Move patches and secrets up only if all layers agree. A later layer cannot replace a
        # patch, and a new target must not inherit another target's secret.
        all_must_agree = (lambda _: True) if name in ("secrets", "patches") else uses_secret
        shared, own = factor(parts, all_must_agree)
        common |= shared
        for rest, part in zip(rests, own, strict=True):
            rest |= part
    return common, rests


def _common_start(lists: Sequence[list[ValuesFile]]) -> list[ValuesFile]:
    start = []
    for first, *others in zip(*lists, strict=False):
        if any(other.entry != first.entry for other in others):
            break
        start.append(first)
    return start


def _factor_values(
    documents: Sequence[Json], own_files: Sequence[list[ValuesFile]]
) -> tuple[Json, list[Json]]:
    """Split values as `factor` does, allowing for each release's own values files.

    Those files apply after the common part, and before the rest of the release's values.
    """
    # A key can be common even if one release lacks it, provided that the release's own file
    # overrides it. So pad each document with such keys.
    known = reduce(merge, documents)
    padded = []
    for document, files in zip(documents, own_files, strict=True):
        for file in files:
            document = merge(_replaced_by(known, file.content), document)
        padded.append(document)
    common, rests = factor(padded, uses_secret)

    own = []
    for document, rest, files in zip(documents, rests, own_files, strict=True):
        # An inline value that overrides one of the release's files must stay in its own layer.
        parts = [_touched_by(document, other) for other in (rest, *(f.content for f in files))]
        own.append(reduce(merge, parts))
    return common, own


def _replaced_by(values: Json, later: Json) -> Json:
    """Return the part of `values` that `later` overwrites, without mappings and secrets.

    Two mappings under the same key are compared recursively.
    """
    found: Json = {}
    for key, other in later.items():
        if key not in values:
            continue
        value = values[key]
        if isinstance(value, dict) and isinstance(other, dict):
            found |= filled({key: _replaced_by(value, other)})
        elif not (isinstance(value, dict) or isinstance(other, dict) or uses_secret(value)):
            found[key] = value
    return found


def _touched_by(values: Json, other: Json) -> Json:
    """Return the part of `values` that `other` also says something about."""
    found: Json = {}
    for key, value in values.items():
        if key not in other:
            continue
        if value and isinstance(value, dict) and isinstance(other[key], dict):
            found |= filled({key: _touched_by(value, other[key])})
        else:
            found[key] = value
    return found


def with_namespace(values: Sequence[Any], namespaces: Sequence[str]) -> list[Any]:
    """Replace text that differs only in each release's namespace with one expression."""
    first = values[0]
    if all(isinstance(value, dict) for value in values):
        columns = {
            key: with_namespace([value[key] for value in values], namespaces)
            for key in first
            if all(key in value for value in values)
        }
        return [
            value | {key: column[index] for key, column in columns.items()}
            for index, value in enumerate(values)
        ]
    if all(isinstance(value, list) and len(value) == len(first) for value in values):
        items = [with_namespace(column, namespaces) for column in zip(*values, strict=True)]
        return [[column[index] for column in items] for index in range(len(values))]
    # A `$` may start an expression, or would escape the new one.
    if all(isinstance(value, str) and "$" not in value for value in values):
        pairs = zip(values, namespaces, strict=True)
        general = [value.replace(namespace, NAMESPACE) for value, namespace in pairs]
        if len(set(values)) > 1 and len(set(general)) == 1:
            return general
    return list(values)
