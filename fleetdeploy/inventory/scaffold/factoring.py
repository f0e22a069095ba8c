"""Splits documents into what they share and what each adds: the reverse of Helm's merge."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from fleetdeploy.model.objects import Json

# A bare majority is often chance, and would make a poor default.
_MOST = 3 / 4


def factor(
    documents: Sequence[Json], needs_all: Callable[[Any], bool] = lambda _: False
) -> tuple[Json, list[Json]]:
    """Merging a document's rest over the common part gives exactly that document.

    A later layer can replace a key but never remove it, so only keys that all have can move up.
    A value that most have moves up too, unless `needs_all` holds for it.
    """
    common: Json = {}
    rests = [dict(document) for document in documents]
    for key in documents[0]:
        if not all(key in document for document in documents):
            continue
        values = [document[key] for document in documents]
        if any(values) and all(isinstance(value, dict) for value in values):
            shared, own = factor(values, needs_all)
            if not shared:
                continue
            inherits = [not each for each in own]
        else:
            spellings = [_spelling(value) for value in values]
            usual, count = Counter(spellings).most_common(1)[0]
            shared, own = values[spellings.index(usual)], values
            # A mapping cannot be a default for some: a later one would be merged into it.
            unanimous = isinstance(shared, dict) or needs_all(shared)
            if count < len(values) * (1 if unanimous else _MOST):
                continue
            inherits = [spelling == usual for spelling in spellings]
        common[key] = shared
        for rest, value, inherited in zip(rests, own, inherits, strict=True):
            if inherited:
                del rest[key]
            else:
                rest[key] = value
    return common, rests


def _spelling(value: Any) -> str:
    """Python holds that True == 1. A chart does not."""
    return json.dumps(value, sort_keys=True)
