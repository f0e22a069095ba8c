"""Wording that every kind of output shares, and the cutting of long text to a readable size.

Only masked text may be cut, as half a secret would not be recognised.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from fleetdeploy.model.errors import Failure
from fleetdeploy.model.events import TargetOutput
from fleetdeploy.model.rollout import CheckReading

# Control characters other than newline, and the marks that reorder text.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_LONGEST_MESSAGE = 1000
_LONGEST_LINE = 500
_MOST_LINES = 60

T = TypeVar("T")


def printable(text: str) -> str:
    """Escape the characters that a terminal would act on, as charts and clusters are untrusted."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\t", "    "))


def duration(seconds: float) -> str:
    """Write a duration in its two largest units, such as `45s`, `3m05s` or `2d4h`."""
    minutes, rest = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d{hours}h"
    if hours:
        return f"{hours}h{minutes:02}m"
    if minutes:
        return f"{minutes}m{rest:02}s" if rest else f"{minutes}m"
    return f"{rest}s"


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, such as `1 target` or `3 targets`."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listed(names: Sequence[str], most: int = 5) -> str:
    """Join the first names with commas, and say how many more there are."""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def field_value(value: object) -> str:
    """Write the value of an object's field as JSON, or as `unset` if there is none."""
    return "unset" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def readable(value: T) -> T:
    """Return an event, or any other data, with its failures and logs cut to size."""
    return cast(T, _cut_to_size(value))


def shortened(text: str, longest: int) -> str:
    """Cut out the middle of a long text.

    Both ends are kept, because Go's errors name the place first and the cause last.
    """
    if len(text) <= longest:
        return text
    kept = longest * 2 // 5
    return f"{text[:kept]} [{len(text) - 2 * kept:,} characters left out] {text[-kept:]}"


def _cut_to_size(value: Any) -> Any:
    if isinstance(value, Failure | CheckReading):
        evidence = [line for line in value.evidence if line != value.message]
        message = shortened(value.message, _LONGEST_MESSAGE)
        return replace(value, message=message, evidence=_shortened_lines(evidence))
    if isinstance(value, TargetOutput):
        return replace(value, lines=tuple(shortened(line, _LONGEST_LINE) for line in value.lines))
    if type(value) is tuple:
        return tuple(map(_cut_to_size, value))
    if is_dataclass(value) and not isinstance(value, type):
        cut = {}
        for field in fields(value):
            old = getattr(value, field.name)
            new = _cut_to_size(old)
            if new != old:
                cut[field.name] = new
        return replace(value, **cut) if cut else value
    return value


def _shortened_lines(evidence: Sequence[str]) -> tuple[str, ...]:
    lines = [line for text in evidence for line in text.split("\n")]
    if len(lines) > _MOST_LINES:
        first, last = _MOST_LINES // 3, _MOST_LINES // 2
        lines[first:-last] = [f"[{len(lines) - first - last:,} lines left out]"]
    return tuple(shortened(line, _LONGEST_LINE) for line in lines)
