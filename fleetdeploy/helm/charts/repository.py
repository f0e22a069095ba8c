"""A chart repository. Its address and credentials reach Helm in a private file, never as flags."""

import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fleetdeploy.concurrency.once import Once
from fleetdeploy.helm.charts.client import Client, shown, verifying
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.rules.objects import helm_yaml
from fleetdeploy.rules.release.versions import Range, newest_first
from fleetdeploy.rules.text import listed

_NAME = "source"


class Repository:
    def __init__(self, client: Client, entry: Mapping[str, Any], keyring: Path | None) -> None:
        """`entry` has the fields of one repository in Helm's repositories.yaml."""
        self._client = client
        self._url = str(entry["url"])
        self._keyring = keyring
        self._index = client.home / f"{_NAME}-index.yaml"
        self._listing: Once[dict[str, list[str]]] = Once()
        self._archives: Once[Path] = Once()
        client.repositories.write_text(helm_yaml.dump({"repositories": [{**entry, "name": _NAME}]}))

    async def chart(self, name: str, wanted: Range | None) -> Path:
        version = await self._resolve(name, wanted or Range("*"))
        task = f"fetch {name} {version} from {shown(self._url)}"
        return await self._archives.get((name, version), lambda: self._pull(task, name, version))

    async def file(self) -> Path:
        """Takes the address for that of an archive, by way of an index that lists nothing else."""
        listed_chart = {"name": "chart", "version": "1.0.0", "urls": [self._url]}
        index = {"apiVersion": "v1", "entries": {"chart": [listed_chart]}}
        self._index.write_text(helm_yaml.dump(index))
        return await self._pull(f"fetch {shown(self._url)}", "chart", "1.0.0")

    async def _pull(self, task: str, name: str, version: str) -> Path:
        args = [f"--version={version}", *verifying(self._keyring), f"{_NAME}/{name}"]
        return await self._client.pull(task, args)

    async def _resolve(self, name: str, wanted: Range) -> str:
        charts = await self._listing.get(None, self._list)
        where = f"the repository {shown(self._url)}"
        if name not in charts:
            hint = f"Check the name. It has: {listed(sorted(charts), 10) or 'no charts'}."
            raise InputError(Problem(f"{where} has no chart {name!r}", hint))
        if version := wanted.best(charts[name]):
            return version
        raise InputError(
            Problem(
                f"{where} has no version of {name} that matches {wanted.text!r}",
                f"Choose one that it has: {listed(newest_first(charts[name]), 10)}.",
            )
        )

    async def _list(self) -> dict[str, list[str]]:
        task = f"read the repository {shown(self._url)}"
        update = await self._client.run(task, ["repo", "update"])
        if not self._index.exists():
            # Helm 3 exits with 0 here, and both majors print the cause on standard output.
            lines = update.stdout.decode(errors="replace").splitlines()
            why = " ".join(line for line in lines if line.startswith("\t"))
            raise self._client.refusal(task, why or update.error)
        # Helm reads an index of many megabytes far faster than Python can.
        search = ["search", "repo", "--versions", "--version=>=0.0.0-0", "--output=json"]
        result = await self._client.run(task, search)
        if result.code:
            raise self._client.refusal(task, result.error)
        charts = defaultdict(list)
        for found in json.loads(result.stdout):
            charts[found["name"].removeprefix(f"{_NAME}/")].append(found["version"])
        return dict(charts)
