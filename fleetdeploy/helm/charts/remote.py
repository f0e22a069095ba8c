"""Fetches charts from repositories and OCI registries, with the credentials of each."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import anyio
import yaml
from anyio import to_thread

from fleetdeploy.helm.charts.archive import unpack
from fleetdeploy.helm.charts.client import Client, redacted
from fleetdeploy.helm.charts.contents import metadata
from fleetdeploy.helm.runner import Helm
from fleetdeploy.helm.versions import Range, newest_first
from fleetdeploy.masking import credentials
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.fleet import ChartSource
from fleetdeploy.model.text import listed
from fleetdeploy.objects import helm_yaml
from fleetdeploy.system.tasks import Once

# Registry configs store Docker Hub's login under its legacy index URL.
_LOGIN_NAMES = dict.fromkeys(("docker.io", "registry-1.docker.io"), "https://index.docker.io/v1/")

# Each server has a repositories.yaml of its own, which lists it under this name.
_NAME = "source"

_Entry = dict[str, Any]
_CHART_NAME = re.compile(r"\w[\w.+-]*(/\w[\w.+-]*)*")


class Registry:
    """One chart in an OCI registry."""

    def __init__(self, client: Client, source: ChartSource) -> None:
        self._client = client
        self._source = source
        self._env = self._login() if source.username or source.password else {}
        self._resolved: Once[str] = Once()
        self._by_version: dict[str, Path] = {}
        # Helm resolves a range only by pulling the chart. Pulls run one at a time, so that an exact
        # version is not pulled again after a range has fetched it.
        self._pulling = anyio.Lock()

    async def chart(self, wanted: Range | None) -> Path:
        """Return the archive of the best version in a range, or else of the newest."""
        return self._by_version[await self.version(wanted)]

    async def version(self, wanted: Range | None) -> str:
        """Return the version that `chart` would fetch."""
        text = wanted.text if wanted else ""
        return await self._resolved.get(text, lambda: self._fetch(text))

    async def _fetch(self, wanted: str) -> str:
        async with self._pulling:
            if wanted in self._by_version:
                return wanted
            label = f"{self._source.location} {wanted}".strip()
            args = [f"--version={wanted}", *self._flags(), self._source.location]
            archive = await self._client.pull(f"fetch {label}", args, self._env)
            files = await to_thread.run_sync(unpack, archive.read_bytes(), label)
            version = metadata(files, label).version
            self._by_version.setdefault(version, archive)
            return version

    def _flags(self) -> list[str]:
        source = self._source
        if source.plain_http:
            return ["--plain-http"]
        files = {"ca": source.ca_file, "cert": source.cert_file, "key": source.key_file}
        return [f"--{kind}-file={path}" for kind, path in files.items() if path]

    def _login(self) -> dict[str, str]:
        """Write a login as `helm registry login` would, and return the variable that names it."""
        host = self._source.location.split("/")[2]
        user, password = self._source.username or "", self._source.password or ""
        login = {"auth": credentials.basic_auth(user, password)}
        config = self._client.home / "registry.json"
        config.write_text(json.dumps({"auths": {_LOGIN_NAMES.get(host, host): login}}))
        return {"HELM_REGISTRY_CONFIG": str(config)}


class Repository:
    """One chart repository, which serves an index.yaml."""

    def __init__(self, client: Client, entry: Mapping[str, Any]) -> None:
        """Set up the repository that `entry` describes in the format of repositories.yaml."""
        self._client = client
        self._url = str(entry["url"])
        self._index = client.home / f"{_NAME}-index.yaml"
        self._listing: Once[dict[str, list[str]]] = Once()
        self._archives: Once[Path] = Once()
        client.repositories.write_text(helm_yaml.dump({"repositories": [{**entry, "name": _NAME}]}))

    async def chart(self, name: str, wanted: Range | None) -> Path:
        """Return the archive of the best version in a range, or else of the newest."""
        version = await self.version(name, wanted)
        task = f"fetch {name} {version} from {redacted(self._url)}"
        args = [f"--version={version}", f"{_NAME}/{name}"]
        return await self._archives.get((name, version), lambda: self._client.pull(task, args))

    async def file(self) -> Path:
        """Download the archive at this URL, by giving Helm an index that lists only that URL."""
        listed_chart = {"name": "chart", "version": "1.0.0", "urls": [self._url]}
        index = {"apiVersion": "v1", "entries": {"chart": [listed_chart]}}
        self._index.write_text(helm_yaml.dump(index))
        return await self._client.pull(f"fetch {redacted(self._url)}", [f"{_NAME}/chart"])

    async def version(self, name: str, wanted: Range | None) -> str:
        """Return the version that `chart` would fetch."""
        wanted = wanted or Range("*")
        charts = await self._listing.get(None, self._list)
        where = f"the repository {redacted(self._url)}"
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
        task = f"read the repository {redacted(self._url)}"
        update = await self._client.run(task, ["repo", "update"])
        if not self._index.exists():
            # Helm 3 exits with 0 when the update fails. Helm 3 and 4 both print the cause on
            # standard output.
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


class Remote:
    """Fetches charts from any server, reading each index and each chart version only once."""

    def __init__(self, helm: Helm, deadline: float = 60) -> None:
        """Give each server `deadline` seconds to deliver one index or one archive."""
        self._helm = helm
        self._deadline = deadline
        self._added: Once[list[_Entry]] = Once()
        self._repositories: dict[tuple[str, Path | None], Repository] = {}
        self._registries: dict[ChartSource, Registry] = {}

    async def chart(self, source: ChartSource, wanted: Range | None) -> Path:
        """Return a private archive of the best version in a range, or else of the newest."""
        if source.kind == "url":
            return await (await self._repository(source)).file()
        if source.kind == "oci":
            return await self._registry(source).chart(wanted)
        repository, name = await self._listed_in(source)
        return await repository.chart(name, wanted)

    async def version(self, source: ChartSource, wanted: Range | None) -> str:
        """Return the version that `chart` would fetch from a repository or a registry."""
        if source.kind == "oci":
            return await self._registry(source).version(wanted)
        repository, name = await self._listed_in(source)
        return await repository.version(name, wanted)

    async def _listed_in(self, source: ChartSource) -> tuple[Repository, str]:
        """Return the repository of a chart, and the chart's name in it."""
        name = source.name or ""
        if source.kind == "alias":
            alias, _, name = source.location.partition("/")
            source = replace(source, location=f"@{alias}")
        _check_name(name)
        return await self._repository(source), name

    def _registry(self, source: ChartSource) -> Registry:
        source = replace(_with_login_apart(source), version=None)
        if source not in self._registries:
            client = Client(self._helm, self._deadline, source.password, source.keyring)
            self._registries[source] = Registry(client, source)
        return self._registries[source]

    async def _repository(self, source: ChartSource) -> Repository:
        added = await self._added.get(None, self._read_added)
        if source.location.startswith(("@", "alias:")):
            entry = _by_alias(added, source.location.removeprefix("alias:").removeprefix("@"))
        else:
            source = _with_login_apart(source)
            entry = _by_address(added, source) | {"url": source.location}
        given = {"username": source.username, "password": source.password, **source.tls_files}
        entry = entry | {field: str(value) for field, value in given.items() if value}
        login = {field: str(entry.get(field) or "") for field in given}
        key = f"{entry['url'].rstrip('/')} {login}", source.keyring
        if key not in self._repositories:
            client = Client(self._helm, self._deadline, login["password"], source.keyring)
            self._repositories[key] = Repository(client, _with_lone_login_in_url(entry))
        return self._repositories[key]

    async def _read_added(self) -> list[_Entry]:
        """Return the repositories that the user has added to Helm."""
        printed = await self._helm.run(["env", "HELM_REPOSITORY_CONFIG"])
        file = Path(printed.stdout.decode().strip())
        try:
            content = helm_yaml.load(file.read_bytes()) if file.is_file() else None
            entries = (content or {}).get("repositories") or []
            return [entry for entry in entries if isinstance(entry.get("url"), str)]
        except (OSError, yaml.YAMLError, AttributeError, TypeError):
            hint = "Repair it, so that `helm repo list` works."
            raise InputError(Problem(f"cannot read Helm's repositories in {file}", hint)) from None


def dependency_source(parent: ChartSource, repository: str, name: str) -> ChartSource:
    """Return the source of a chart's dependency, with the parent's certificates and keyring."""
    _check_name(name)
    # The chart's author chose this server, so it must not get the inventory's password.
    source = replace(parent, username=None, password=None)
    if repository.startswith("oci://"):
        return replace(source, kind="oci", location=f"{repository.rstrip('/')}/{name}")
    return replace(source, kind="repo", location=repository, name=name)


def _check_name(name: str) -> None:
    if not _CHART_NAME.fullmatch(name):
        hint = "Use letters, digits, dots, dashes and underscores."
        raise InputError(Problem(f"{name!r} is not the name of a chart", hint))


def _by_alias(added: list[_Entry], alias: str) -> _Entry:
    by_name = {str(entry.get("name")): entry for entry in added}
    if alias not in by_name:
        known = f" It knows: {listed(sorted(by_name), 10)}." if by_name else ""
        hint = f"Add it with `helm repo add`, or start the path of a folder with ./ instead.{known}"
        raise InputError(Problem(f"Helm has no repository named {alias!r}", hint))
    return by_name[alias]


def _by_address(added: list[_Entry], source: ChartSource) -> _Entry:
    """Return the added repository that is at this address, or that holds this archive."""
    address = f"{source.location.rstrip('/')}/"
    for entry in sorted(added, key=lambda entry: -len(entry["url"])):
        base = f"{entry['url'].rstrip('/')}/"
        if address == base or (source.kind == "url" and address.startswith(base)):
            return entry
    return {}


def _with_login_apart(source: ChartSource) -> ChartSource:
    """Move a user and a password out of the address."""
    url = credentials.split_url(source.location)
    if url is None:
        hint = "Write it as scheme://host/path, and percent-encode a password in it."
        where = redacted(re.sub(r"^(\w+://)?.*@", r"\1", source.location, flags=re.S))
        raise InputError(Problem(f"{where!r} is not the address of a chart server", hint))
    username, password = credentials.url_login(url)
    return replace(
        source,
        location=credentials.without_login(source.location),
        username=source.username or username or None,
        password=source.password or password or None,
    )


def _with_lone_login_in_url(entry: _Entry) -> _Entry:
    """Move a user without a password, or a password without a user, into the entry's URL.

    Helm sends the `username` and `password` fields only if both are set.
    """
    user, password = (str(entry.get(field) or "") for field in ("username", "password"))
    if bool(user) == bool(password):
        return entry
    login = f"{quote(user, safe='')}:{quote(password, safe='')}"
    return entry | {"url": entry["url"].replace("://", f"://{login}@", 1)}
