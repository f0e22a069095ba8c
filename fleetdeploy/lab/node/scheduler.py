"""Binding pods to the node, or saying why they do not fit."""

from fleetdeploy.lab.node import machine, storage
from fleetdeploy.lab.node.api import Api, Object, now, path_of, polling
from fleetdeploy.lab.node.events import Recorder

_UNBOUND = "pod has unbound immediate PersistentVolumeClaims"
_NO_MATCH = "1 node(s) didn't match Pod's node affinity/selector"
# Not an obstacle to report: the scheduler waits in silence for a volume that it has asked for.
_PROVISIONING = "provisioning"


async def schedule(api: Api, pod: Object) -> None:
    """Returns once the pod is bound."""
    events = Recorder(api, "Pod", pod, "default-scheduler")
    reported = {_PROVISIONING}
    async for _ in polling():
        obstacle = await _selector_obstacle(api, pod) or await _claim_obstacle(api, pod)
        if obstacle is None:
            break
        if obstacle not in reported:
            reported = {_PROVISIONING, obstacle}
            message = (
                f"0/1 nodes are available: {obstacle}. preemption: 0/1 nodes are available: "
                "1 Preemption is not helpful for scheduling."
            )
            await api.set_status("pods", pod, {"conditions": [_unschedulable(message)]})
            await events.record("FailedScheduling", message)
    binding = {
        "metadata": {key: pod["metadata"][key] for key in ("name", "uid")},
        "target": {"kind": "Node", "name": machine.NAME},
    }
    await api.call("POST", f"{path_of('pods', pod)}/binding", binding)


def _unschedulable(message: str) -> Object:
    return {
        "type": "PodScheduled",
        "status": "False",
        "reason": "Unschedulable",
        "message": message,
        "lastTransitionTime": now(),
    }


async def _selector_obstacle(api: Api, pod: Object) -> str | None:
    if selector := pod["spec"].get("nodeSelector"):
        node = await api.get(machine.PATH)
        if node is None or not selector.items() <= node["metadata"].get("labels", {}).items():
            return _NO_MATCH
    return None


async def _claim_obstacle(api: Api, pod: Object) -> str | None:
    claims = f"/api/v1/namespaces/{pod['metadata']['namespace']}/persistentvolumeclaims"
    for volume in pod["spec"].get("volumes", []):
        if not (name := volume.get("persistentVolumeClaim", {}).get("claimName")):
            continue
        claim = await api.get(f"{claims}/{name}")
        if claim is None:
            return f'persistentvolumeclaim "{name}" not found'
        if "deletionTimestamp" in claim["metadata"]:
            return f'persistentvolumeclaim "{name}" is being deleted'
        if claim["status"].get("phase") != "Bound":
            if not await _waits_for_consumer(api, claim):
                return _UNBOUND
            selected = {"volume.kubernetes.io/selected-node": machine.NAME}
            await api.call("PATCH", f"{claims}/{name}", {"metadata": {"annotations": selected}})
            return _PROVISIONING
    return None


async def _waits_for_consumer(api: Api, claim: Object) -> bool:
    name = claim["spec"].get("storageClassName")
    found = await api.get(f"{storage.CLASSES}/{name}") if name else None
    return found is not None and found["volumeBindingMode"] == "WaitForFirstConsumer"
