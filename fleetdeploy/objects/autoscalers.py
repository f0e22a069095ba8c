"""Tells which workload an autoscaler manages."""

from collections.abc import Iterable

from fleetdeploy.model.objects import Json, ObjectRef
from fleetdeploy.objects.conditions import condition, section

# A Flagger Canary and an Argo Rollout also scale a workload, and name it in these fields.
# Autoscalers name theirs in `scaleTargetRef`.
_TARGET_FIELDS = {"Canary": "targetRef", "Rollout": "workloadRef"}


def is_autoscaled(workload: ObjectRef, neighbours: Iterable[Json]) -> bool:
    """Tell whether any of `neighbours`, the objects in the workload's namespace, scales it."""
    for obj in neighbours:
        target = section(obj, "spec", _TARGET_FIELDS.get(obj.get("kind", ""), "scaleTargetRef"))
        # KEDA leaves the kind out for a Deployment.
        if (target.get("kind", "Deployment"), target.get("name")) == (workload.kind, workload.name):
            return True
    return False


def has_stopped(autoscaler: Json) -> bool:
    """Tell whether a HorizontalPodAutoscaler says that it will leave its workload at 0 replicas.

    One that has an owner does not count, because an owner such as KEDA scales up from 0 itself.
    """
    disabled = condition(autoscaler, "ScalingActive", "False").get("reason") == "ScalingDisabled"
    return disabled and not autoscaler["metadata"].get("ownerReferences")
