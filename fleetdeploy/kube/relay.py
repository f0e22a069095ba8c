"""A server on loopback that answers the reads of one Helm process, and refuses every write.

client-go sends a kubeconfig's credentials only over TLS, but Go sends a password that is part of
the server's URL in any case. Putting the password in the URL therefore lets the relay use plain
HTTP, with no handshake and no certificate.
"""

import asyncio
import json
import re
import secrets
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import unquote

from aiohttp import web

from fleetdeploy.kube.http.messages import JSON, Response
from fleetdeploy.masking.credentials import basic_auth
from fleetdeploy.model.errors import Failure, FailureError

Answer = Callable[[str, Mapping[str, str]], Awaitable[Response]]
"""Answers a GET request, given its path and its query."""


@asynccontextmanager
async def open_relay(folder: Path, answer: Answer) -> AsyncIterator["Relay"]:
    """Serve one process while the body runs. Its kubeconfig goes into the private `folder`."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        relay = Relay(answer, listening, folder / "kubeconfig.json")
        server = web.Server(relay.handle, handler_cancellation=True, access_log=None)
        listener = await asyncio.get_running_loop().create_server(server, sock=listening)
        try:
            yield relay
        finally:
            listener.close()
            for connection in server.connections:
                connection.force_close()


class Relay:
    """Answers the requests of one Helm process, which has its own port and password."""

    def __init__(self, answer: Answer, listening: socket.socket, kubeconfig: Path) -> None:
        self.kubeconfig = kubeconfig
        self.failure: Failure | None = None
        """Why a read could not be answered. The process's result is then of no use."""
        self._answer = answer
        self._password = secrets.token_hex(16)
        address = f"127.0.0.1:{listening.getsockname()[1]}"
        self._authorization = f"Basic {basic_auth('helm', self._password)}".encode()
        self._url = re.compile(rf"(http://)?(helm:\S+?@)?{re.escape(address)}\b")
        kubeconfig.touch(mode=0o600)
        kubeconfig.write_text(_kubeconfig(f"http://helm:{self._password}@{address}"))

    def reworded(self, text: str, server: str) -> str:
        """Return the process's message with the cluster's address in place of the relay's."""
        return self._url.sub(lambda _: server, text).replace(self._password, "")

    async def handle(self, request: web.BaseRequest) -> web.Response:
        """Answer one request."""
        given = request.headers.get("Authorization", "").encode(errors="replace")
        path = request.rel_url.raw_path
        if not secrets.compare_digest(given, self._authorization):
            response = refusal(401, "this port is for one Helm process of fleetdeploy")
        elif request.method != "GET":
            response = refusal(405, "Helm only renders, and may not write")
        elif not path.startswith("/") or ".." in unquote(path).split("/"):
            # Behind a gateway such as Rancher, `..` could lead to the path of another cluster.
            response = refusal(400, "the path leads out of the cluster's API")
        else:
            try:
                response = await self._answer(path, request.query)
            except FailureError as error:
                self.failure = self.failure or error.failure
                response = refusal(503, str(error))
        headers = {"Content-Type": response.content_type or JSON}
        return web.Response(status=response.code, body=response.body, headers=headers)


def refusal(code: int, message: str, reason: str = "") -> Response:
    """Return a refusal in the form that an API server gives it."""
    status = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code}
    return Response(code, json.dumps(status | {"reason": reason, "message": message}).encode())


def _kubeconfig(server: str) -> str:
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "relay",
            "contexts": [{"name": "relay", "context": {"cluster": "relay"}}],
            "clusters": [{"name": "relay", "cluster": {"server": server}}],
        }
    )
