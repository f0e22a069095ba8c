"""The Node object."""

from fleetdeploy.lab.layout import LOOPBACK
from fleetdeploy.lab.node.api import Api, now

NAME = "lab-node"
PATH = f"/api/v1/nodes/{NAME}"


async def register(api: Api, port: int) -> None:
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
        "kubernetes.io/hostname": NAME,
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
    node = {"metadata": {"name": NAME, "labels": labels}, "status": status}
    await api.call("POST", "/api/v1/nodes", node)
