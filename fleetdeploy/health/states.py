"""The states that one object can be in: ready, progressing, failed or silent."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

from fleetdeploy.model.objects import Json
from fleetdeploy.model.reasons import Reason


class Health(StrEnum):
    """An object's state in one word, from the worst to the best."""

    FAILED = "failed"
    PROGRESSING = "progressing"
    READY = "ready"
    SILENT = "silent"


@dataclass(frozen=True, slots=True)
class Readiness:
    """Whether one object is ready, and if not, why."""

    summary: str
    reason: Reason | None = None
    """None when the object is ready."""
    final: bool = False
    """Whether the object has failed in a way that waiting will not fix."""
    hint: str | None = None
    silent: bool = False
    """Whether the object passes only because its status says nothing."""
    under_way: bool = False
    """Whether the status shows work in progress, although `reason` could mean a failure."""
    note: str | None = None
    """What the user should know about the object, although it passes."""

    @property
    def ready(self) -> bool:
        """Whether the object passes."""
        return self.reason is None

    @property
    def health(self) -> Health:
        """The state in one word."""
        if self.ready:
            return Health.SILENT if self.silent else Health.READY
        bad = self.reason in (Reason.NOT_READY, Reason.LOOKS_UNHEALTHY, Reason.RULE_ERROR)
        return Health.FAILED if self.final or (bad and not self.under_way) else Health.PROGRESSING

    def as_guess(self, hint: str | None) -> "Readiness":
        """Mark an unready state as a guess, which can fail a target but never causes an undo."""
        under_way = self.health is Health.PROGRESSING
        return replace(self, reason=Reason.LOOKS_UNHEALTHY, under_way=under_way, hint=hint)


def progressing(summary: str) -> Readiness:
    """Describe an object that is not ready yet, but reports no failure."""
    return Readiness(summary, Reason.PROGRESSING)


def failed(summary: str, *, final: bool = False) -> Readiness:
    """Describe an object that reports a failure, which its operator may yet mend unless `final`."""
    return Readiness(summary, Reason.NOT_READY, final)


UNOBSERVED = progressing("its controller has not seen the change yet")
SILENT = Readiness("present", silent=True)


def worst(states: Iterable[Readiness]) -> Readiness:
    """Return the first of the worst states."""
    order = list(Health)
    return min(
        states, key=lambda state: (not state.final, order.index(state.health)), default=SILENT
    )


def behind(live: Json, report: Json) -> bool:
    """Tell whether a status or a condition says that it is about an earlier generation."""
    seen = report.get("observedGeneration")
    if isinstance(seen, str) and seen.isdecimal():
        seen = int(seen)
    return isinstance(seen, int) and seen < live["metadata"].get("generation", 0)
