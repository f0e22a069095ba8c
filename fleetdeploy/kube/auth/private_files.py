"""The one-context kubeconfig that Helm is given, and the files that it and we log in with.

Helm parses its kubeconfig again for every object, so the bulky parts are files of their own.
That also lets a running Helm see a new token: client-go rereads a `tokenFile`, never a `token`.
"""

import json
import os
import tempfile
from pathlib import Path

from fleetdeploy.kube.auth.endpoint import Endpoint
from fleetdeploy.model.objects import Json


class PrivateFiles:
    def __init__(self, endpoint: Endpoint, folder: Path) -> None:
        self._endpoint = endpoint
        self.folder = folder
        self._written: dict[Path, bytes] = {}

    @property
    def kubeconfig(self) -> Path:
        return self.folder / "kubeconfig.json"

    @property
    def authority(self) -> Path:
        return self.folder / "ca.pem"

    @property
    def identity(self) -> Path:
        """Certificate and key share a file, so that no reader meets half of a new pair."""
        return self.folder / "client.pem"

    def write(self, token: str, identity: bytes) -> None:
        endpoint = self._endpoint
        cluster = {
            "server": endpoint.server,
            "certificate-authority": self._store(self.authority, endpoint.ca),
            "insecure-skip-tls-verify": endpoint.insecure,
            "tls-server-name": endpoint.tls_server_name,
            "proxy-url": endpoint.proxy,
            "disable-compression": not endpoint.compression,
        }
        user: Json = {"tokenFile": self._store(self.folder / "token", token.encode())}
        user["client-certificate"] = user["client-key"] = self._store(self.identity, identity)
        if endpoint.login.basic:
            user["username"], user["password"] = endpoint.login.basic
        if other := endpoint.impersonation:
            user |= {"as": other.user, "as-uid": other.uid, "as-groups": other.groups}
            user["as-user-extra"] = dict(other.extra)
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "target",
            "contexts": _only("context", {"cluster": "target", "user": "target"}),
            "clusters": _only("cluster", cluster),
            "users": _only("user", user),
        }
        self._store(self.kubeconfig, json.dumps(config, ensure_ascii=False).encode())

    def _store(self, path: Path, content: bytes | None) -> str | None:
        """Replaces the file in one step. Returns its name as the kubeconfig refers to it."""
        if not content:
            return None
        if self._written.get(path) != content:
            descriptor, draft = tempfile.mkstemp(dir=self.folder)
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
            Path(draft).replace(path)
            self._written[path] = content
        return path.name


def _only(kind: str, fields: Json) -> list[Json]:
    return [{"name": "target", kind: {key: value for key, value in fields.items() if value}}]
