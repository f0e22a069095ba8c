"""The floor: a small chart's objects, already rendered, written straight to the API until ready.

It keeps no release, takes no lock and checks nothing. It waits for Deployments alone.
"""

import json
import ssl
import sys
from collections import defaultdict
from pathlib import Path

import aiohttp
import anyio

_APPLY = {"Content-Type": "application/apply-patch+yaml"}
_PATIENCE = 900


class _Cluster:
    def __init__(self, session, server):
        self._session, self._server = session, server
        self._ready = defaultdict(anyio.Event)

    async def watch(self):
        async with self._session.get(f"{self._server}/apis/apps/v1/deployments?watch=1") as stream:
            async for line in stream.content:
                deployment = json.loads(line)["object"]
                status = deployment["status"]
                counts = ("replicas", "updatedReplicas", "availableReplicas")
                if all(status.get(count) == deployment["spec"]["replicas"] for count in counts):
                    self._ready[deployment["metadata"]["uid"], status["observedGeneration"]].set()

    async def deploy(self, namespace, objects):
        await self._apply(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
        )
        for each in [await self._apply(each, f"/namespaces/{namespace}") for each in objects]:
            if each["kind"] == "Deployment":
                await self._ready[each["metadata"]["uid"], each["metadata"]["generation"]].wait()

    async def _apply(self, body, scope=""):
        root = "apis" if "/" in body["apiVersion"] else "api"
        path = f"{body['apiVersion']}{scope}/{body['kind'].lower()}s/{body['metadata']['name']}"
        url = f"{self._server}/{root}/{path}?fieldManager=floor"
        async with self._session.patch(url, data=json.dumps(body), headers=_APPLY) as answer:
            return await answer.json()


async def _main(orders_file, authority, identity):
    orders = json.loads(Path(orders_file).read_text())
    tls = ssl.create_default_context(cafile=authority)
    tls.load_cert_chain(identity)
    waiting = iter(orders["targets"])

    async def take_targets():
        for cluster, namespace, objects in waiting:
            with anyio.fail_after(_PATIENCE):
                await clusters[cluster].deploy(namespace, objects)

    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=tls, limit=0),
        timeout=aiohttp.ClientTimeout(),
        raise_for_status=True,
    )
    async with session, anyio.create_task_group() as watches:
        clusters = {name: _Cluster(session, server) for name, server in orders["servers"].items()}
        for cluster in clusters.values():
            watches.start_soon(cluster.watch)
        async with anyio.create_task_group() as workers:
            for _ in range(orders["parallel"]):
                workers.start_soon(take_targets)
        watches.cancel_scope.cancel()


if __name__ == "__main__":
    anyio.run(_main, *sys.argv[1:])
