"""`python -m fleetdeploy.lab.node FOLDER`: one process plays the node of every cluster."""

import sys
from functools import partial
from pathlib import Path

import aiohttp
import anyio

from fleetdeploy.lab.handle import Lab
from fleetdeploy.lab.layout import Settings
from fleetdeploy.lab.node import controllers, logs
from fleetdeploy.lab.node.api import Api
from fleetdeploy.lab.node.kubelet import Kubelet, register_node


async def simulate(lab: Lab, cluster: str, port: int) -> None:
    """Play the node of one cluster, until cancelled."""
    async with (
        aiohttp.ClientSession(
            lab.server(cluster),
            headers=lab.admin_headers,
            connector=aiohttp.TCPConnector(ssl=lab.tls, limit=24),
            timeout=aiohttp.ClientTimeout(total=None),
        ) as session,
        anyio.create_task_group() as tasks,
    ):
        api = Api(session)
        kubelet = Kubelet(api, tasks)
        await logs.serve(kubelet, port, lab.folder.server_identity)
        while not await api.get("/api/v1/namespaces/default"):
            await anyio.sleep(0.2)
        await controllers.create_classes(api)
        await register_node(api, port)
        tasks.start_soon(api.follow, "/api/v1/pods", kubelet.on_pod, kubelet.on_pod_gone)
        tasks.start_soon(api.follow, controllers.CLAIMS, partial(controllers.provision, api))
        tasks.start_soon(api.follow, controllers.VOLUMES, partial(controllers.reclaim, api))
        tasks.start_soon(api.follow, controllers.SERVICES, partial(controllers.assign_address, api))


async def main(lab: Lab) -> None:
    """Play the node of every cluster of a lab."""
    async with anyio.create_task_group() as tasks:
        for cluster, port in Settings.load(lab.folder).node_ports.items():
            tasks.start_soon(simulate, lab, cluster, port)


if __name__ == "__main__":
    anyio.run(main, Lab(Path(sys.argv[1])))
