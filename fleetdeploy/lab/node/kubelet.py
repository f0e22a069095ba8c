"""Keeps one task for each pod of a cluster, and finishes the deletion of pods."""

import traceback
from dataclasses import dataclass, field

import anyio
from anyio.abc import TaskGroup

from fleetdeploy.lab.layout import LOOPBACK
from fleetdeploy.lab.node.api import NODE_NAME, Api, annotations, now, path_of
from fleetdeploy.lab.node.fate import PREFIX
from fleetdeploy.lab.node.pod import FINISHED, Pod
from fleetdeploy.model.objects import Json
from fleetdeploy.objects.conditions import terminating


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


@dataclass
class _Worker:
    """The task that simulates one pod."""

    pod: Pod
    name: tuple[str, str]
    inputs: object
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    leaving: bool = False


class Kubelet:
    """Runs a simulation of each pod of one cluster."""

    def __init__(self, api: Api, tasks: TaskGroup) -> None:
        self._api = api
        self._tasks = tasks
        self._workers: dict[str, _Worker] = {}

    def pod(self, namespace: str, name: str) -> Pod | None:
        """Return the simulated pod of this name, if there is one."""
        for worker in self._workers.values():
            if worker.name == (namespace, name):
                return worker.pod
        return None

    async def on_pod(self, pod: Json) -> None:
        """Start, restart or stop a pod's simulation, after the pod has changed."""
        metadata, spec = pod["metadata"], pod["spec"]
        if spec.get("schedulingGates") or spec.get("nodeName", NODE_NAME) != NODE_NAME:
            return
        finished = pod["status"].get("phase") in FINISHED
        deleted = terminating(pod)
        worker = self._workers.get(metadata["uid"])
        if worker is None or (worker.inputs != _inputs(pod) and not finished and not deleted):
            self.on_pod_gone(metadata["uid"])
            name = (metadata["namespace"], metadata["name"])
            worker = _Worker(Pod(self._api, pod), name, _inputs(pod))
            self._workers[metadata["uid"]] = worker
            if not finished and not deleted:
                self._tasks.start_soon(_live, worker)
        if deleted and not worker.leaving:
            worker.leaving = True
            worker.scope.cancel()
            self._tasks.start_soon(self._remove, pod, None if finished else worker.pod.stop())

    def on_pod_gone(self, uid: str) -> None:
        """End the simulation of a pod that no longer exists."""
        if worker := self._workers.pop(uid, None):
            worker.scope.cancel()

    async def _remove(self, pod: Json, last_status: Json | None) -> None:
        # Only a pod that a finalizer keeps, such as a Job's, is around to show its last status.
        if last_status and pod["metadata"].get("finalizers"):
            await self._api.set_status("pods", pod, last_status)
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        await self._api.call("DELETE", path_of("pods", pod), options)


async def _live(worker: _Worker) -> None:
    with worker.scope:
        try:
            await worker.pod.live()
        except Exception:
            # A pod that the simulation cannot cope with must not take the others down.
            traceback.print_exc()


def _inputs(pod: Json) -> object:
    """Return what decides a pod's fate. When that changes, its simulation starts again."""
    containers = pod["spec"].get("initContainers", []) + pod["spec"]["containers"]
    notes = {key: value for key, value in annotations(pod).items() if key.startswith(PREFIX)}
    return [container["image"] for container in containers], notes
