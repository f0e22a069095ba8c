"""Decides which values of a live object may be shown.

Anyone may have typed a password into a live object, under any name. So a value is hidden unless it
is known to be harmless: a boolean, a small number, or the value of a field that is never secret.
"""

import re
from typing import Any

from fleetdeploy.masking import likely_secrets
from fleetdeploy.masking.masker import MASK
from fleetdeploy.masking.parts import reads_like_words
from fleetdeploy.objects.fields import Path, comparable

FREE_FORM = {"annotations", "args", "binaryData", "command", "data", "stringData", "value"}
"""Fields that take any text. Users choose the keys in them, so a key there proves nothing."""

# These fields, and all fields below them, hold only names, quantities or fixed keywords.
_PUBLIC_FIELD = re.compile(
    r"""
      image | resources | hard | minAvailable | maxUnavailable | finalizers
    | labels | selector | \w+Selector | affinity | tolerations | topologySpreadConstraints
    | securityContext | updateStrategy | rollingUpdate | apiGroups | verbs
    | ports | valueFrom | envFrom
    """,
    re.VERBOSE,
)
# These fields are harmless only as scalars, because a custom resource may have a mapping with
# credentials under such a name.
_PUBLIC_SCALAR = re.compile(
    r"""
      name | namespace | kind | type | version | hosts? | protocol | port | mountPath | storage
    | schedule | timeZone | [a-z]\w*(Name|Policy|Port|Seconds)
    """,
    re.VERBOSE,
)


def masked(value: Any, path: Path, known: Any = None) -> Any:
    """Hide what may be secret in the live value at `path`.

    `known` is the chart's value at that path. List items that the chart also has stay visible.
    """
    if isinstance(value, list):
        own = set(map(comparable, known)) if isinstance(known, list) else set()
        return [item if comparable(item) in own else masked(item, path) for item in value]
    if isinstance(value, dict):
        if not all(map(reads_like_words, value)):
            return MASK  # A key can be a token too.
        return {key: masked(item, (*path, key)) for key, item in value.items()}
    return value if _is_harmless(value, path) else MASK


def _is_harmless(value: object, path: Path) -> bool:
    if value is None or isinstance(value, bool):
        return True
    fields = [step for step in path if not step.startswith("[")]
    (secrets,) = likely_secrets.find([{fields[-1]: value}])
    if secrets or not FREE_FORM.isdisjoint(fields):
        return False
    if not isinstance(value, str) and len(str(value)) < likely_secrets.SHORTEST_NUMBER:
        return True
    return any(map(_PUBLIC_FIELD.fullmatch, fields)) or bool(_PUBLIC_SCALAR.fullmatch(fields[-1]))
