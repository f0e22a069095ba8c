"""Reads the status of a live object, which a custom resource may shape as it likes."""

from datetime import UTC, datetime

from fleetdeploy.model.objects import Json


def section(obj: Json, *path: str) -> Json:
    """Return the mapping at `path`, or an empty one."""
    for key in path:
        found = obj.get(key)
        obj = found if isinstance(found, dict) else {}
    return obj


def mappings(listed: object) -> list[Json]:
    """Return the mappings in a list, or an empty list for any other value."""
    return [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []


def condition(obj: Json, type_: str, status: str | None = None) -> Json:
    """Return the condition of this type, or `{}` if it is absent or lacks the given `status`."""
    for found in mappings(section(obj, "status").get("conditions")):
        if found.get("type") == type_:
            return found if status in (None, str(found.get("status"))) else {}
    return {}


def job_failure(job: Json) -> Json:
    """Return the condition that says a Job has failed or is about to, or else an empty one."""
    return condition(job, "Failed", "True") or condition(job, "FailureTarget", "True")


def explanation(report: Json) -> str:
    """Return what a condition, an event or a container's state says, on one line."""
    return " ".join(str(report.get("message") or report.get("reason") or "no reason given").split())


def moment(timestamp: str | None) -> datetime:
    """Parse a timestamp. A missing one counts as long ago."""
    return datetime.fromisoformat(timestamp) if timestamp else datetime.fromtimestamp(0, UTC)


def created(obj: Json) -> datetime:
    """Return when an object was created."""
    return moment(obj["metadata"].get("creationTimestamp"))


def terminating(obj: Json) -> bool:
    """Tell whether an object is being deleted."""
    return bool(obj["metadata"].get("deletionTimestamp"))


def container_statuses(pod: Json) -> list[Json]:
    """Return the statuses of a pod's init containers and containers."""
    status = section(pod, "status")
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]
