"""Masks the free text in an event, or in any other nest of dataclasses, lists and mappings."""

from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from itertools import islice
from typing import Any

from fleetdeploy.model.errors import Failure
from fleetdeploy.model.plan import WavePlan

Mask = Callable[[str], str]

# Consumers match up events by these fields, which hold names from the inventory and never values.
_IDENTIFIERS = {
    "id",
    "target",
    "claimants",
    "needs",
    "cluster",
    "namespace",
    "release",
    "wave",
    "run",
}
# Consumers branch on these fields, which hold fixed words or the name of a check.
_KEYWORDS = {"check", "command", "pace", "level", "source", "change"}
_NEVER_MASKED = _IDENTIFIERS | _KEYWORDS
# Fields that hold one text, split into lines.
_LINES = {"evidence", "lines"}


def masked(value: Any, mask: Mask) -> Any:
    """Return a copy in which every string has gone through `mask`, except names and keywords."""
    if isinstance(value, Enum):
        return value
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, WavePlan):
        # All else in a wave is a name or a digest.
        checks = (replace(check, description=mask(check.description)) for check in value.checks)
        return replace(value, checks=tuple(checks))
    if isinstance(value, tuple | list):
        return type(value)(masked(item, mask) for item in value)
    if isinstance(value, dict):
        return {key: masked(item, mask) for key, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **_masked_fields(value, mask))
    return value


def _masked_fields(value: Any, mask: Mask) -> dict[str, Any]:
    """Return the masked value of each field of a dataclass that may hold a secret."""
    shown: dict[str, Any] = {}
    if isinstance(value, Failure):
        # A long message continues in the evidence, so a secret can span the two.
        lines = _masked_lines((value.message, *value.evidence), mask)
        shown = {"message": lines[0], "evidence": lines[1:]}
    for name in (field.name for field in fields(value)):
        if name in _NEVER_MASKED or name in shown:
            continue
        if name in _LINES:
            shown[name] = _masked_lines(getattr(value, name), mask)
        else:
            shown[name] = masked(getattr(value, name), mask)
    return shown


def _masked_lines(texts: Sequence[str], mask: Mask) -> tuple[str, ...]:
    """Mask texts as one, because a secret can span them, and then split them up as they were."""
    lines = iter(mask("\n".join(texts)).split("\n"))
    # Masking keeps line breaks, so each text takes back as many lines as it had.
    return tuple("\n".join(islice(lines, text.count("\n") + 1)) for text in texts)
