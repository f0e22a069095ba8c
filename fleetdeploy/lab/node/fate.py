"""Works out what becomes of a container, from its pod's spec and what that refers to."""

import re
from dataclasses import dataclass
from enum import Enum
from itertools import product

from fleetdeploy.lab.node.api import Api, collection_path
from fleetdeploy.model.objects import Json
from fleetdeploy.objects.manifests import metadata

PREFIX = "lab.fleetdeploy.io"

_HOST_PART = r"[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?"
_REGISTRY = rf"(?:{_HOST_PART}(?:\.{_HOST_PART})+(?::\d+)?|{_HOST_PART}:\d+)"
_PATH_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_REFERENCE = re.compile(
    rf"(?:{_REGISTRY}/)?{_PATH_PART}(?:/{_PATH_PART})*"
    r"(?::\w[\w.-]{0,127})?(?:@[a-z0-9]+:[0-9a-f]{32,})?",
    re.ASCII,
)

# Admission gives every pod a volume with this prefix. Its ConfigMap is always created, so no
# request is spent on checking for it.
_TOKEN_VOLUME = "kube-api-access-"
_NO_KEY_FOR_A_VOLUME = {
    "secret": "references non-existent secret key: {key}",
    "configMap": "configmap references non-existent config key: {key}",
}
_NO_KEY_FOR_A_VARIABLE = {
    "secret": "couldn't find key {key} in Secret {namespace}/{name}",
    "configMap": "couldn't find key {key} in ConfigMap {namespace}/{name}",
}


class Fault(Enum):
    """What goes wrong with a container. Each value is the word in an image name that causes it."""

    INVALID_IMAGE = None
    MISSING_IMAGE = "missing"
    CRASH = "crash"
    OUT_OF_MEMORY = "oom"
    UNREADY = "unready"


@dataclass(frozen=True)
class Fate:
    """What will become of one container."""

    fault: Fault | None
    completes: bool
    """It exits when its work is done, as a Job's container or an init container does."""
    restarts: bool
    probe: str | None
    """The probe that delays readiness: `Readiness`, `Startup`, or None if there is neither."""
    ready_after: float = 0
    crash_after: float | None = None
    needs_job: str | None = None
    log: str = ""


def fault_of(image: str) -> Fault | None:
    """Return the fault that an image's name asks for, if any."""
    if not _REFERENCE.fullmatch(image):
        return Fault.INVALID_IMAGE
    return next((fault for fault in Fault if fault.value and fault.value in image), None)


def fate_of(pod: Json, container: Json, *, init: bool) -> Fate:
    """Work out a container's fate from its image, its probes and its pod's annotations."""
    annotations = metadata(pod, "annotations")
    fault = fault_of(container["image"])
    policy = pod["spec"]["restartPolicy"]
    log = annotations.get(f"{PREFIX}/log", "")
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
        ready_after=_seconds(annotations.get(f"{PREFIX}/ready-after", "")) or 0,
        crash_after=_seconds(annotations.get(f"{PREFIX}/crash-after", "")),
        needs_job=annotations.get(f"{PREFIX}/needs-job"),
        log=log,
    )


def _seconds(text: str) -> float | None:
    return float(text) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) else None


async def missing_for_volumes(api: Api, pod: Json) -> str | None:
    """Return the kubelet's message about a Secret, ConfigMap or key that a volume lacks."""
    volumes = (v for v in pod["spec"].get("volumes", []) if not v["name"].startswith(_TOKEN_VOLUME))
    for volume in volumes:
        sources = [volume, *(volume.get("projected", {}).get("sources") or [])]
        for source, kind in product(sources, _NO_KEY_FOR_A_VOLUME):
            reference = source.get(kind) or {}
            if cause := await _missing(api, pod, kind, reference, _NO_KEY_FOR_A_VOLUME[kind]):
                return f'MountVolume.SetUp failed for volume "{volume["name"]}" : {cause}'
    return None


async def missing_for_environment(api: Api, pod: Json, container: Json) -> str | None:
    """Return the kubelet's message about a Secret, ConfigMap or key that a variable lacks."""
    variables = (variable.get("valueFrom", {}) for variable in container.get("env", []))
    for source, kind in product(
        [*container.get("envFrom", []), *variables], _NO_KEY_FOR_A_VARIABLE
    ):
        reference = source.get(f"{kind}Ref") or source.get(f"{kind}KeyRef") or {}
        if cause := await _missing(api, pod, kind, reference, _NO_KEY_FOR_A_VARIABLE[kind]):
            return cause
    return None


async def _missing(api: Api, pod: Json, kind: str, reference: Json, no_key: str) -> str | None:
    """Say what a reference to a Secret or a ConfigMap lacks. `no_key` is a message's template."""
    if not reference or reference.get("optional"):
        return None
    name = reference.get("secretName") or reference.get("name")
    found = await api.get(f"{collection_path(pod, f'{kind.lower()}s')}/{name}")
    if found is None:
        return f'{kind.lower()} "{name}" not found'
    present = {*found.get("data", {}), *found.get("binaryData", {})}
    for item in reference.get("items", [reference]):
        if "key" in item and item["key"] not in present:
            return no_key.format(key=item["key"], namespace=pod["metadata"]["namespace"], name=name)
    return None
