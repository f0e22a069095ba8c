"""How ready one live object is, and what holds for an object of any kind."""

from dataclasses import dataclass

from fleetdeploy.model.objects import JOBS, Json, Manifest
from fleetdeploy.model.reasons import Reason
from fleetdeploy.rules.health.custom.reading import Health, Reading
from fleetdeploy.rules.objects.conditions import (
    section,
    terminating,
)


@dataclass(frozen=True, slots=True)
class Readiness:
    summary: str
    reason: Reason | None = None
    """None when the object is ready."""
    final: bool = False
    """It has failed, and waiting will not help."""
    hint: str | None = None
    silent: bool = False
    """It passes only because its status says nothing."""
    note: str | None = None
    """What the user should know, although it passes."""

    @property
    def ready(self) -> bool:
        return self.reason is None


def vanishes(manifest: Manifest) -> bool:
    """Whether Kubernetes deletes the object once its work is done."""
    lifetime = section(manifest.body, "spec").get("ttlSecondsAfterFinished")
    return manifest.ref.group_kind == JOBS.group_kind and lifetime is not None


def presence(live: Json) -> Readiness:
    if not terminating(live):
        return Readiness("present")
    finalizers = ", ".join(live["metadata"].get("finalizers") or ())
    held = f"It is held by the finalizers {finalizers}. " if finalizers else ""
    return Readiness(
        "is being deleted", Reason.TERMINATING, hint=f"{held}Run again once it is gone."
    )


def readiness_of(reading: Reading) -> Readiness:
    silent = reading.health is Health.SILENT
    return Readiness(reading.message, reading.reason, reading.final, reading.hint, silent)
