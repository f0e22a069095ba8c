"""A volume provisioner. Binding is left to the real controller."""

from fleetdeploy.lab.node.api import Api, Object, annotations
from fleetdeploy.lab.node.events import Recorder
from fleetdeploy.lab.node.fate import PREFIX

CLAIMS = "/api/v1/persistentvolumeclaims"
VOLUMES = "/api/v1/persistentvolumes"
CLASSES = "/apis/storage.k8s.io/v1/storageclasses"

_PROVISIONER = f"{PREFIX}/volumes"
_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
_BINDING_MODES = {"standard": "Immediate", "on-demand": "WaitForFirstConsumer"}


async def create_classes(api: Api) -> None:
    for name, mode in _BINDING_MODES.items():
        default = {"storageclass.kubernetes.io/is-default-class": str(name == "standard").lower()}
        storage_class = {
            "metadata": {"name": name, "annotations": default},
            "provisioner": _PROVISIONER,
            "volumeBindingMode": mode,
        }
        await api.call("POST", CLASSES, storage_class)


async def provision(api: Api, claim: Object) -> None:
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


async def reclaim(api: Api, volume: Object) -> None:
    if (
        annotations(volume).get(_PROVISIONED_BY) == _PROVISIONER
        and volume["status"].get("phase") == "Released"
        and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
    ):
        await api.call("DELETE", f"{VOLUMES}/{volume['metadata']['name']}")
