"""What is to become of a container, read from the pod's own spec."""

import re
from dataclasses import dataclass
from enum import Enum

from fleetdeploy.lab.node.api import Object, annotations

PREFIX = "lab.fleetdeploy.io"

_HOST_PART = r"[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?"
_REGISTRY = rf"(?:{_HOST_PART}(?:\.{_HOST_PART})+(?::\d+)?|{_HOST_PART}:\d+)"
_PATH_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_REFERENCE = re.compile(
    rf"(?:{_REGISTRY}/)?{_PATH_PART}(?:/{_PATH_PART})*"
    r"(?::\w[\w.-]{0,127})?(?:@[a-z0-9]+:[0-9a-f]{32,})?",
    re.ASCII,
)


class Fault(Enum):
    """Each value but the first is the word in an image's name that brings the fault about."""

    INVALID_IMAGE = None
    MISSING_IMAGE = "missing"
    CRASH = "crash"
    OUT_OF_MEMORY = "oom"
    UNREADY = "unready"


@dataclass(frozen=True)
class Fate:
    fault: Fault | None
    completes: bool
    """It exits when its work is done, as a Job's container or an init container does."""
    restarts: bool
    probe: str | None
    """`Readiness` or `Startup`: what holds it up. With neither, it is ready while it runs."""
    ready_after: float = 0
    crash_after: float | None = None
    needs_job: str | None = None
    log: str = ""


def fault_of(image: str) -> Fault | None:
    if not _REFERENCE.fullmatch(image):
        return Fault.INVALID_IMAGE
    return next((fault for fault in Fault if fault.value and fault.value in image), None)


def fate_of(pod: Object, container: Object, *, init: bool) -> Fate:
    notes = annotations(pod)
    fault = fault_of(container["image"])
    policy = pod["spec"]["restartPolicy"]
    log = notes.get(f"{PREFIX}/log", "")
    probes = (kind for kind in ("Readiness", "Startup") if f"{kind.lower()}Probe" in container)
    probe = next(probes, None)
    if init:
        sidecar = container.get("restartPolicy") == "Always"
        restarts = sidecar or policy != "Never"
        return Fate(fault, completes=not sidecar, restarts=restarts, probe=probe, log=log)
    return Fate(
        fault,
        completes=policy != "Always",
        restarts=policy != "Never",
        probe=probe,
        ready_after=_seconds(notes.get(f"{PREFIX}/ready-after", "")) or 0,
        crash_after=_seconds(notes.get(f"{PREFIX}/crash-after", "")),
        needs_job=notes.get(f"{PREFIX}/needs-job"),
        log=log,
    )


def _seconds(text: str) -> float | None:
    return float(text) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) else None
