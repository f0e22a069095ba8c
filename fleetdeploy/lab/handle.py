"""Gives access to a running lab: its addresses, its users, and requests to its clusters."""

import base64
import http.client
import json
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from fleetdeploy.lab import credentials, programs
from fleetdeploy.lab.components import SUPERVISOR, api_server_name
from fleetdeploy.lab.layout import LOOPBACK, Folder, Settings
from fleetdeploy.lab.processes import Process
from fleetdeploy.model.errors import InputError, Problem

_READY_TIMEOUT = 180.0


class Lab:
    """A handle on the lab in a folder. Any number of processes may use the same lab."""

    def __init__(self, root: Path) -> None:
        self.folder = Folder(root)
        self._ports = Settings.load(self.folder).api_ports
        self._tokens = credentials.tokens(self.folder)
        self.tls = ssl.create_default_context(cafile=self.folder.ca_certificate)
        self.admin_headers = {"Authorization": f"Bearer {self.token()}"}

    @property
    def clusters(self) -> tuple[str, ...]:
        """The names of the clusters."""
        return tuple(self._ports)

    @property
    def kubeconfig(self) -> Path:
        """The administrator's kubeconfig, with a context named after each cluster."""
        return self.folder.kubeconfig

    @property
    def running(self) -> bool:
        """Whether the lab's supervisor is alive."""
        return is_running(self.folder)

    def helm(self, major: int = 4) -> Path:
        """Return the Helm program of a major version, which is fetched on first use."""
        return programs.helm(major)

    def server(self, cluster: str) -> str:
        """Return the URL of a cluster's API server."""
        return f"https://{LOOPBACK}:{self._ports[cluster]}"

    @property
    def ca_data(self) -> str:
        """The certificate authority in base64, as a kubeconfig holds it."""
        return _base64(self.folder.ca_certificate.read_bytes())

    def token(self, user: str = credentials.ADMIN) -> str:
        """Return the token of `admin`, or of `user-1` to `user-32`, who have no rights."""
        return self._tokens[user]

    def certificate_user(self, name: str) -> dict[str, str]:
        """Return a kubeconfig `user` with a client certificate for any name, and no rights."""
        certificate, key = credentials.client_certificate(self.folder, name)
        return {"client-certificate-data": _base64(certificate), "client-key-data": _base64(key)}

    def kubeconfig_for(self, user: Mapping[str, Any], current: str | None = None) -> dict[str, Any]:
        """Return a kubeconfig for all the clusters, with this `user` entry."""
        trust = {"certificate-authority-data": self.ca_data}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": current or self.clusters[0],
            "clusters": [
                {"name": name, "cluster": {"server": self.server(name), **trust}}
                for name in self.clusters
            ],
            "users": [{"name": "lab", "user": dict(user)}],
            "contexts": [
                {"name": name, "context": {"cluster": name, "user": "lab"}}
                for name in self.clusters
            ],
        }

    def request(
        self,
        cluster: str,
        method: str,
        path: str,
        body: object = None,
        headers: Mapping[str, str] | None = None,
    ) -> tuple[int, bytes]:
        """Make one API call, by default as the administrator, and return its status and body."""
        sent = {**self.admin_headers, "Content-Type": "application/json"}
        payload = None if body is None else json.dumps(body)
        port = self._ports[cluster]
        connection = http.client.HTTPSConnection(LOOPBACK, port, timeout=60, context=self.tls)
        with closing(connection):
            connection.request(method, path, payload, {**sent, **(headers or {})})
            response = connection.getresponse()
            return response.status, response.read()

    def serves(self, cluster: str, path: str = "/readyz", containing: bytes = b"") -> bool:
        """Tell whether a cluster answers a path with 200, and with this text in the body."""
        try:
            status, body = self.request(cluster, "GET", path)
        except (OSError, http.client.HTTPException):
            return False
        return status == 200 and containing in body

    @contextmanager
    def api_server_down(self, cluster: str) -> Iterator[None]:
        """Kill an API server with SIGKILL. After the block it is back, on the same port."""
        name = api_server_name(cluster)
        self.folder.keep_down(name).touch()
        try:
            if process := Process.load(self.folder.pid(name)):
                process.kill()
            yield
        finally:
            self.folder.keep_down(name).unlink()
        self.wait(lambda: self.serves(cluster), f"the API server of {cluster}")

    def restart_api_server(self, cluster: str) -> None:
        """Kill an API server, and wait until it is back."""
        with self.api_server_down(cluster):
            pass

    def wait(self, condition: Callable[[], bool], what: str) -> None:
        """Wait for a condition. Raises InputError if the lab stops, or it takes too long."""
        deadline = time.monotonic() + _READY_TIMEOUT
        while not condition():
            if not self.running:
                log = self.folder.log(SUPERVISOR)
                output = log.read_text().strip() if log.exists() else ""
                cause = f"the lab has stopped: {output or 'it was ended from outside'}"
                raise InputError(Problem(cause, hint="start it again"))
            if time.monotonic() > deadline:
                cause = f"{what} is not ready after {_READY_TIMEOUT:.0f} s"
                raise InputError(Problem(cause, hint="free some CPU and memory, and try again"))
            time.sleep(0.2)


def is_running(folder: Folder) -> bool:
    """Tell whether the supervisor of the lab in a folder is alive."""
    supervisor = Process.load(folder.pid(SUPERVISOR))
    return supervisor is not None and supervisor.running


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
