"""What the status of one object says."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from fleetdeploy.model.objects import Json
from fleetdeploy.model.reasons import Reason


class Health(StrEnum):
    READY = "ready"
    PROGRESSING = "progressing"
    FAILED = "failed"
    SILENT = "silent"
    """There is nothing to judge by."""


class Basis(Enum):
    KNOWN = auto()
    """A rule of the user's, the table of kinds, or Kubernetes' own conventions."""
    GUESS = auto()
    """What such words usually mean."""
    BROKEN_RULE = auto()


@dataclass(frozen=True, slots=True)
class Reading:
    health: Health
    message: str
    final: bool = False
    """It has failed, and its operator will not try again."""
    basis: Basis = Basis.KNOWN
    hint: str | None = None

    @property
    def reason(self) -> Reason | None:
        """None if the object passes."""
        if self.health in (Health.READY, Health.SILENT):
            return None
        if self.basis is Basis.KNOWN:
            return Reason.NOT_READY if self.health is Health.FAILED else Reason.PROGRESSING
        return Reason.LOOKS_UNHEALTHY if self.basis is Basis.GUESS else Reason.RULE_ERROR


UNOBSERVED = Reading(Health.PROGRESSING, "its controller has not seen the change yet")


def behind(live: Json, report: Json) -> bool:
    """Whether a status or a condition says that it is about an earlier generation."""
    seen = report.get("observedGeneration")
    if isinstance(seen, str) and seen.isdecimal():
        seen = int(seen)
    return isinstance(seen, int) and seen < live["metadata"].get("generation", 0)
