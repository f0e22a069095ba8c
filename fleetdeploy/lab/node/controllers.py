"""Stands in for the scheduler, a volume provisioner and a load balancer."""

from fleetdeploy.lab.layout import LOOPBACK
from fleetdeploy.lab.node.api import (
    NODE_NAME,
    NODE_PATH,
    Api,
    Recorder,
    annotations,
    now,
    path_of,
    polling,
)
from fleetdeploy.lab.node.fate import PREFIX
from fleetdeploy.model.objects import Json
from fleetdeploy.objects.conditions import terminating

CLAIMS = "/api/v1/persistentvolumeclaims"
VOLUMES = "/api/v1/persistentvolumes"
SERVICES = "/api/v1/services?fieldSelector=spec.type=LoadBalancer"
CLASSES = "/apis/storage.k8s.io/v1/storageclasses"

_PROVISIONER = f"{PREFIX}/volumes"
_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
_BINDING_MODES = {"standard": "Immediate", "on-demand": "WaitForFirstConsumer"}

_UNBOUND = "pod has unbound immediate PersistentVolumeClaims"
_NO_MATCH = "1 node(s) didn't match Pod's node affinity/selector"
# This cause is never reported, because the real scheduler waits silently for a volume to be
# provisioned.
_PROVISIONING = "provisioning"


async def create_classes(api: Api) -> None:
    """Create the lab's storage classes."""
    for name, mode in _BINDING_MODES.items():
        default = {"storageclass.kubernetes.io/is-default-class": str(name == "standard").lower()}
        storage_class = {
            "metadata": {"name": name, "annotations": default},
            "provisioner": _PROVISIONER,
            "volumeBindingMode": mode,
        }
        await api.call("POST", CLASSES, storage_class)


async def provision(api: Api, claim: Json) -> None:
    """Create the volume that a claim is waiting for."""
    metadata, spec = claim["metadata"], claim["spec"]
    # The controller sets this annotation when it is time to provision.
    asked = annotations(claim).get("volume.kubernetes.io/storage-provisioner")
    if not asked or spec.get("volumeName"):
        return
    storage_class = spec.get("storageClassName")
    if storage_class not in _BINDING_MODES:
        await Recorder(api, "PersistentVolumeClaim", claim, asked).record(
            "ProvisioningFailed",
            f'failed to provision volume with StorageClass "{storage_class}": '
            "the lab serves only standard and on-demand",
        )
        return
    name = f"pvc-{metadata['uid']}"
    volume = {
        "metadata": {"name": name, "annotations": {_PROVISIONED_BY: _PROVISIONER}},
        "spec": {
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            "accessModes": spec["accessModes"],
            "volumeMode": spec["volumeMode"],
            "storageClassName": storage_class,
            "persistentVolumeReclaimPolicy": "Delete",
            "claimRef": {key: metadata[key] for key in ("namespace", "name", "uid")},
            "csi": {"driver": PREFIX, "volumeHandle": name},
        },
    }
    await api.call("POST", VOLUMES, volume)


async def reclaim(api: Api, volume: Json) -> None:
    """Delete a volume of ours that has been released, if its policy says so."""
    if (
        annotations(volume).get(_PROVISIONED_BY) == _PROVISIONER
        and volume["status"].get("phase") == "Released"
        and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
    ):
        await api.call("DELETE", f"{VOLUMES}/{volume['metadata']['name']}")


async def schedule(api: Api, pod: Json) -> None:
    """Bind a pod to the node, once its node selector and its claims allow that."""
    events = Recorder(api, "Pod", pod, "default-scheduler")
    reported = {_PROVISIONING}
    async for _ in polling():
        why = await _unmatched_selector(api, pod) or await _unbound_claim(api, pod)
        if why is None:
            break
        if why not in reported:
            reported = {_PROVISIONING, why}
            message = (
                f"0/1 nodes are available: {why}. preemption: 0/1 nodes are available: "
                "1 Preemption is not helpful for scheduling."
            )
            await api.set_status("pods", pod, {"conditions": [_unschedulable(message)]})
            await events.record("FailedScheduling", message)
    binding = {
        "metadata": {key: pod["metadata"][key] for key in ("name", "uid")},
        "target": {"kind": "Node", "name": NODE_NAME},
    }
    await api.call("POST", f"{path_of('pods', pod)}/binding", binding)


def _unschedulable(message: str) -> Json:
    return {
        "type": "PodScheduled",
        "status": "False",
        "reason": "Unschedulable",
        "message": message,
        "lastTransitionTime": now(),
    }


async def _unmatched_selector(api: Api, pod: Json) -> str | None:
    if selector := pod["spec"].get("nodeSelector"):
        node = await api.get(NODE_PATH)
        if node is None or not selector.items() <= node["metadata"].get("labels", {}).items():
            return _NO_MATCH
    return None


async def _unbound_claim(api: Api, pod: Json) -> str | None:
    claims = f"/api/v1/namespaces/{pod['metadata']['namespace']}/persistentvolumeclaims"
    for volume in pod["spec"].get("volumes", []):
        if not (name := volume.get("persistentVolumeClaim", {}).get("claimName")):
            continue
        claim = await api.get(f"{claims}/{name}")
        if claim is None:
            return f'persistentvolumeclaim "{name}" not found'
        if terminating(claim):
            return f'persistentvolumeclaim "{name}" is being deleted'
        if claim["status"].get("phase") != "Bound":
            if not await _waits_for_consumer(api, claim):
                return _UNBOUND
            selected = {"volume.kubernetes.io/selected-node": NODE_NAME}
            await api.call("PATCH", f"{claims}/{name}", {"metadata": {"annotations": selected}})
            return _PROVISIONING
    return None


async def _waits_for_consumer(api: Api, claim: Json) -> bool:
    name = claim["spec"].get("storageClassName")
    found = await api.get(f"{CLASSES}/{name}") if name else None
    return found is not None and found["volumeBindingMode"] == "WaitForFirstConsumer"


async def assign_address(api: Api, service: Json) -> None:
    """Give a LoadBalancer Service an address, unless its annotation says `never`."""
    wanted = annotations(service).get(f"{PREFIX}/address") != "never"
    if wanted != bool(service["status"].get("loadBalancer", {}).get("ingress")):
        ingress = [{"ip": LOOPBACK}] if wanted else None
        await api.set_status("services", service, {"loadBalancer": {"ingress": ingress}})
