"""Stands in for the scheduler, a volume provisioner and a load balancer."""

from functools import partial

from fleetdeploy.health.workloads import claims_of
from fleetdeploy.lab.layout import LOOPBACK
from fleetdeploy.lab.node.api import (
    NODE_NAME,
    Api,
    Recorder,
    collection_path,
    now,
    path_of,
    reference_to,
    wait_causes,
)
from fleetdeploy.lab.node.fate import PREFIX
from fleetdeploy.model.objects import Json
from fleetdeploy.objects.conditions import terminating
from fleetdeploy.objects.manifests import metadata

CLAIMS = "/api/v1/persistentvolumeclaims"
VOLUMES = "/api/v1/persistentvolumes"
SERVICES = "/api/v1/services?fieldSelector=spec.type=LoadBalancer"
CLASSES = "/apis/storage.k8s.io/v1/storageclasses"

_PROVISIONER = f"{PREFIX}/volumes"
_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
_BINDING_MODES = {"standard": "Immediate", "on-demand": "WaitForFirstConsumer"}

# This cause is never reported, because the real scheduler waits silently for a volume.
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
    spec = claim["spec"]
    # The controller sets this annotation when it is time to provision.
    provisioner = metadata(claim, "annotations").get("volume.kubernetes.io/storage-provisioner")
    if not provisioner or spec.get("volumeName"):
        return
    storage_class = spec.get("storageClassName")
    if storage_class not in _BINDING_MODES:
        await Recorder(api, "PersistentVolumeClaim", claim, provisioner).record(
            "ProvisioningFailed",
            f'failed to provision volume with StorageClass "{storage_class}": '
            "the lab serves only standard and on-demand",
        )
        return
    name = f"pvc-{claim['metadata']['uid']}"
    volume = {
        "metadata": {"name": name, "annotations": {_PROVISIONED_BY: _PROVISIONER}},
        "spec": {
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            "accessModes": spec["accessModes"],
            "volumeMode": spec["volumeMode"],
            "storageClassName": storage_class,
            "persistentVolumeReclaimPolicy": "Delete",
            "claimRef": reference_to(claim),
            "csi": {"driver": PREFIX, "volumeHandle": name},
        },
    }
    await api.call("POST", VOLUMES, volume)


async def reclaim(api: Api, volume: Json) -> None:
    """Delete a volume of ours that has been released, if its policy says so."""
    if (
        metadata(volume, "annotations").get(_PROVISIONED_BY) == _PROVISIONER
        and volume["status"].get("phase") == "Released"
        and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
    ):
        await api.call("DELETE", f"{VOLUMES}/{volume['metadata']['name']}")


async def schedule(api: Api, pod: Json) -> None:
    """Bind a pod to the node, once its node selector and its claims allow that."""
    events = Recorder(api, "Pod", pod, "default-scheduler")
    async for cause in wait_causes(partial(_unschedulable, api, pod)):
        if cause != _PROVISIONING:
            message = (
                f"0/1 nodes are available: {cause}. preemption: 0/1 nodes are available: "
                "1 Preemption is not helpful for scheduling."
            )
            unplaced = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
            unplaced |= {"message": message, "lastTransitionTime": now()}
            await api.set_status("pods", pod, {"conditions": [unplaced]})
            await events.record("FailedScheduling", message)
    binding = {
        "metadata": {key: pod["metadata"][key] for key in ("name", "uid")},
        "target": {"kind": "Node", "name": NODE_NAME},
    }
    await api.call("POST", f"{path_of(pod, 'pods')}/binding", binding)


async def _unschedulable(api: Api, pod: Json) -> str | None:
    """Say why the node cannot take a pod yet, and select it for claims that wait for a consumer."""
    if selector := pod["spec"].get("nodeSelector"):
        node = await api.get(f"/api/v1/nodes/{NODE_NAME}") or {}
        if not selector.items() <= metadata(node, "labels").items():
            return "1 node(s) didn't match Pod's node affinity/selector"
    for name in claims_of(pod):
        path = f"{collection_path(pod, 'persistentvolumeclaims')}/{name}"
        claim = await api.get(path)
        if claim is None:
            return f'persistentvolumeclaim "{name}" not found'
        if terminating(claim):
            return f'persistentvolumeclaim "{name}" is being deleted'
        if claim["status"].get("phase") != "Bound":
            if not await _waits_for_consumer(api, claim):
                return "pod has unbound immediate PersistentVolumeClaims"
            selected = {"volume.kubernetes.io/selected-node": NODE_NAME}
            await api.call("PATCH", path, {"metadata": {"annotations": selected}})
            return _PROVISIONING
    return None


async def _waits_for_consumer(api: Api, claim: Json) -> bool:
    name = claim["spec"].get("storageClassName")
    found = await api.get(f"{CLASSES}/{name}") if name else None
    return found is not None and found["volumeBindingMode"] == "WaitForFirstConsumer"


async def assign_address(api: Api, service: Json) -> None:
    """Give a LoadBalancer Service an address, unless its annotation says `never`."""
    wanted = metadata(service, "annotations").get(f"{PREFIX}/address") != "never"
    has_address = bool(service["status"].get("loadBalancer", {}).get("ingress"))
    if wanted != has_address:
        ingress = [{"ip": LOOPBACK}] if wanted else None
        await api.set_status("services", service, {"loadBalancer": {"ingress": ingress}})
