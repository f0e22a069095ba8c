"""Masks the free text in an event, or in any other nest of dataclasses, lists and mappings."""

from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass, replace
from enum import Enum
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
    shown: dict[str, Any] = {}
    if isinstance(value, Failure):  # A long message continues in the evidence.
        lines = _masked_lines((value.message, *value.evidence), mask)
        shown = {"message": lines[0], "evidence": lines[1:]}
    for name in {field.name for field in fields(value)} - _NEVER_MASKED - shown.keys():
        walk = _masked_lines if name in _LINES else masked
        shown[name] = walk(getattr(value, name), mask)
    return shown


def _masked_lines(lines: Sequence[str], mask: Mask) -> tuple[str, ...]:
    """Mask lines together, as a secret can span them."""
    shown = iter(mask("\n".join(lines)).split("\n"))
    return tuple("\n".join(next(shown) for _ in line.split("\n")) for line in lines)
