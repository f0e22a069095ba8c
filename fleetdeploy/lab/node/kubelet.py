"""Keeps one task for each pod of a cluster, and finishes the deletion of pods."""

import traceback

from anyio.abc import TaskGroup

from fleetdeploy.health.workloads import container_specs, has_ended
from fleetdeploy.lab.layout import LOOPBACK
from fleetdeploy.lab.node.api import NODE_NAME, Api, now, path_of
from fleetdeploy.lab.node.fate import PREFIX
from fleetdeploy.lab.node.pod import Pod
from fleetdeploy.model.objects import Json
from fleetdeploy.objects.conditions import terminating
from fleetdeploy.objects.manifests import metadata


async def register_node(api: Api, port: int) -> None:
    """Create the one Node, ready and with room for any number of pods."""
    room = {"cpu": "1000", "memory": "4Ti", "pods": "100000"}
    ready = {
        "type": "Ready",
        "status": "True",
        "reason": "KubeletReady",
        "message": "the simulated node is ready",
        "lastHeartbeatTime": now(),
        "lastTransitionTime": now(),
    }
    labels = {
        "kubernetes.io/hostname": NODE_NAME,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
    }
    status = {
        "capacity": room,
        "allocatable": room,
        "conditions": [ready],
        "addresses": [{"type": "InternalIP", "address": LOOPBACK}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        "nodeInfo": {"operatingSystem": "linux", "architecture": "amd64"},
    }
    node = {"metadata": {"name": NODE_NAME, "labels": labels}, "status": status}
    await api.call("POST", "/api/v1/nodes", node)


class Kubelet:
    """Runs a simulation of each pod of one cluster."""

    def __init__(self, api: Api, tasks: TaskGroup) -> None:
        self._api = api
        self._tasks = tasks
        self._pods: dict[str, Pod] = {}
        self._terminating: set[str] = set()

    def pod(self, namespace: str, name: str) -> Pod | None:
        """Return the simulated pod of this name, if there is one."""
        for pod in self._pods.values():
            meta = pod.body["metadata"]
            if (meta["namespace"], meta["name"]) == (namespace, name):
                return pod
        return None

    async def on_pod(self, pod: Json) -> None:
        """Start, restart or stop a pod's simulation, after the pod has changed."""
        uid, spec = pod["metadata"]["uid"], pod["spec"]
        if spec.get("schedulingGates") or spec.get("nodeName", NODE_NAME) != NODE_NAME:
            return
        should_run = not has_ended(pod) and not terminating(pod)
        known = self._pods.get(uid)
        if known is None or (should_run and _fate_inputs(known.body) != _fate_inputs(pod)):
            self.on_pod_gone(uid)
            self._pods[uid] = Pod(self._api, pod)
            if should_run:
                self._tasks.start_soon(_live, self._pods[uid])
        if terminating(pod) and uid not in self._terminating:
            self._terminating.add(uid)
            self._pods[uid].life.cancel()
            last_status = None if has_ended(pod) else self._pods[uid].stop()
            self._tasks.start_soon(self._remove, pod, last_status)

    def on_pod_gone(self, uid: str) -> None:
        """End the simulation of a pod that no longer exists."""
        self._terminating.discard(uid)
        if pod := self._pods.pop(uid, None):
            pod.life.cancel()

    async def _remove(self, pod: Json, last_status: Json | None) -> None:
        # Only a pod that a finalizer keeps, such as a Job's, is around to show its last status.
        if last_status and pod["metadata"].get("finalizers"):
            await self._api.set_status("pods", pod, last_status)
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        await self._api.call("DELETE", path_of(pod, "pods"), options)


async def _live(pod: Pod) -> None:
    with pod.life:
        try:
            await pod.live()
        except Exception:
            # A pod that the simulation cannot cope with must not take the others down.
            traceback.print_exc()


def _fate_inputs(pod: Json) -> object:
    """Return what decides a pod's fate. When that changes, its simulation starts again."""
    annotations = metadata(pod, "annotations")
    ours = {key: value for key, value in annotations.items() if key.startswith(PREFIX)}
    return [container["image"] for container in container_specs(pod)], ours
