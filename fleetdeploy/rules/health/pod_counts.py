"""How many pods a workload wants, and how many its status reports."""

from fleetdeploy.model.objects import Json
from fleetdeploy.rules.objects.conditions import (
    section,
)


def observed(workload: Json) -> bool:
    """Whether the status describes the current spec."""
    seen: int = section(workload, "status").get("observedGeneration", 0)
    return seen >= int(workload["metadata"].get("generation", 1))


def wanted_pods(workload: Json) -> int:
    if workload["kind"] == "DaemonSet":
        return status_count(workload, "desiredNumberScheduled")
    return int(section(workload, "spec").get("replicas", 1))


def pods_to_update(workload: Json) -> int:
    """How many pods the controller will move to the new revision by itself."""
    strategy = section(workload, "spec", "updateStrategy")
    if strategy.get("type") == "OnDelete" or section(workload, "spec").get("paused"):
        return 0
    partition: int = section(strategy, "rollingUpdate").get("partition", 0)
    return max(0, wanted_pods(workload) - partition)


def status_count(live: Json, field: str) -> int:
    return int(section(live, "status").get(field) or 0)
