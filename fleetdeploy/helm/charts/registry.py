"""One chart in an OCI registry."""

import base64
import json
from pathlib import Path

import anyio
from anyio import to_thread

from fleetdeploy.concurrency.once import Once
from fleetdeploy.helm.charts.archive import unpack
from fleetdeploy.helm.charts.client import Client, verifying
from fleetdeploy.helm.charts.contents import metadata
from fleetdeploy.model.fleet import ChartSource
from fleetdeploy.rules.release.versions import Range

# Logins for Docker Hub are kept under a name from its past.
_LOGIN_NAMES = dict.fromkeys(("docker.io", "registry-1.docker.io"), "https://index.docker.io/v1/")


class Registry:
    def __init__(self, client: Client, source: ChartSource) -> None:
        self._client = client
        self._source = source
        self._env = self._login() if source.username or source.password else {}
        self._answers: Once[Path] = Once()
        self._by_version: dict[str, Path] = {}
        # Helm resolves a range only by pulling it. In turns, a later request sees the result.
        self._turn = anyio.Lock()

    async def chart(self, wanted: Range | None) -> Path:
        version = wanted.text if wanted else ""
        return await self._answers.get(version, lambda: self._fetch(version))

    async def _fetch(self, version: str) -> Path:
        async with self._turn:
            if version in self._by_version:
                return self._by_version[version]
            label = f"{self._source.location} {version}".strip()
            args = [f"--version={version}", *self._flags(), self._source.location]
            archive = await self._client.pull(f"fetch {label}", args, self._env)
            files = await to_thread.run_sync(unpack, archive.read_bytes(), label)
            return self._by_version.setdefault(metadata(files, label).version, archive)

    def _flags(self) -> list[str]:
        source = self._source
        if source.plain_http:
            return ["--plain-http", *verifying(source.keyring)]
        files = {"ca": source.ca_file, "cert": source.cert_file, "key": source.key_file}
        flags = [f"--{kind}-file={path}" for kind, path in files.items() if path]
        return [*flags, *verifying(source.keyring)]

    def _login(self) -> dict[str, str]:
        """What `helm registry login` would leave behind, in a file of our own."""
        host = self._source.location.split("/")[2]
        pair = f"{self._source.username or ''}:{self._source.password or ''}"
        login = {"auth": base64.b64encode(pair.encode()).decode()}
        config = self._client.home / "registry.json"
        config.write_text(json.dumps({"auths": {_LOGIN_NAMES.get(host, host): login}}))
        return {"HELM_REGISTRY_CONFIG": str(config)}
