"""The kubelet's log endpoint, which the API server calls for `pods/NAME/log`."""

import ssl
from pathlib import Path

from aiohttp import web

from fleetdeploy.lab.layout import LOOPBACK
from fleetdeploy.lab.node.container import Container
from fleetdeploy.lab.node.kubelet import Kubelet

_WAITING = {
    "ErrImagePull": "image can't be pulled",
    "ImagePullBackOff": "trying and failing to pull image",
}


async def serve(kubelet: Kubelet, port: int, identity: Path) -> None:
    """Start to serve the containers' logs on a port of loopback."""

    async def container_log(request: web.Request) -> web.Response:
        names, query = request.match_info, request.query
        pod = kubelet.pod(names["namespace"], names["pod"])
        container = pod.container(names["container"]) if pod else None
        if container is None:
            raise web.HTTPNotFound(text=f'pod "{names["pod"]}" does not exist')
        lines = _lines(container, names["pod"], previous=query.get("previous") == "true")
        if "tailLines" in query:
            lines = lines[max(len(lines) - int(query["tailLines"]), 0) :]
        body = "".join(f"{line}\n" for line in lines).encode()
        limit = int(query.get("limitBytes", len(body)))
        return web.Response(body=body[:limit], content_type="text/plain")

    app = web.Application()
    app.router.add_get("/containerLogs/{namespace}/{pod}/{container}", container_log)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(identity)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, LOOPBACK, port, ssl_context=tls).start()


def _lines(container: Container, pod: str, *, previous: bool) -> list[str]:
    subject = f'container "{container.name}" in pod "{pod}"'
    if previous:
        if not container.previous_log:
            raise web.HTTPBadRequest(text=f"previous terminated {subject} not found")
        return container.previous_log
    if not container.has_started:
        reason = container.state["waiting"]["reason"]
        raise web.HTTPBadRequest(
            text=f"{subject} is waiting to start: {_WAITING.get(reason, reason)}"
        )
    return container.log
