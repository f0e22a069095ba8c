"""What the status of one object says."""

from dataclasses import dataclass
from enum import StrEnum

from fleetdeploy.model.objects import Json


class Health(StrEnum):
    READY = "ready"
    PROGRESSING = "progressing"
    FAILED = "failed"
    SILENT = "silent"
    """There is nothing to judge by."""


@dataclass(frozen=True, slots=True)
class Reading:
    health: Health
    message: str
    final: bool = False
    """It has failed, and its operator will not try again."""
    guessed: bool = False
    """It rests only on what such words usually mean."""
    hint: str | None = None


UNOBSERVED = Reading(Health.PROGRESSING, "its controller has not seen the change yet")


def behind(live: Json, report: Json) -> bool:
    """Whether a status or a condition says that it is about an earlier generation."""
    seen = report.get("observedGeneration")
    if isinstance(seen, str) and seen.isdecimal():
        seen = int(seen)
    return isinstance(seen, int) and seen < live["metadata"].get("generation", 0)
