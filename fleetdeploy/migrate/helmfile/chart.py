"""Turns the chart of a helmfile's release, with its repository, into an inventory's `chart`."""

import os
import re

from fleetdeploy.inventory.parse import names
from fleetdeploy.masking import credentials
from fleetdeploy.migrate.draft_values import literal, secret_use, vals_source
from fleetdeploy.migrate.helmfile.build import REFERENCE, Folder, LeftOutError
from fleetdeploy.model.objects import Json

# Matches a password that was not removed from a URL, as it has an unencoded /, ? or # in it.
_UNCLEAR_LOGIN = re.compile(r"://[^/]*[:?#].*@")
_FILES = ("caFile", "certFile", "keyFile")
_CARRIED = {"name", "url", "oci", "username", "password", "plainHttp", "verify", "keyring", *_FILES}
_HELMS_KEYRING = "~/.gnupg/pubring.gpg"


class Chart:
    """Translates the chart of one release. Raises LeftOutError if that is not possible.

    `release` must have `helmDefaults` merged in.
    """

    def __init__(self, release: Json, repositories: list[Json], folder: Folder) -> None:
        self._folder = folder
        self.version = str(release.get("version", ""))
        self.source: Json = {}
        """The `chart` of the inventory, without the version."""
        self.secrets: Json = {}
        self.gaps: list[str] = []
        self.remarks: list[str] = []
        address = str(release.get("chart") or release.get("directory") or "")
        self.name = address.rstrip("/").rpartition("/")[2]
        alias, _, rest = address.partition("/")
        repository = next((entry for entry in repositories if entry.get("name") == alias), {})
        if "://" not in address and os.path.exists(folder.path / address):  # noqa: PTH110
            self._local(address)
        elif repository:
            self._in_repository(repository, rest)
        else:
            self.source["name"] = _checked(address)
        options = repository | {key: value for key, value in release.items() if value}
        if options.get("plainHttp"):
            self.source["plainHttp"] = True
        if options.get("verify"):
            self._add_file("keyring", options.get("keyring") or _HELMS_KEYRING)
        if self.version and not names.VERSION.allows(self.version):
            raise LeftOutError("its `version` is neither a version nor a range")

    def _local(self, address: str) -> None:
        path = self._folder.path / address
        if not (path.is_file() or (path / "Chart.yaml").is_file()):
            raise LeftOutError("it is made by kustomize or from plain manifests, and has no chart")
        self.version = ""  # Helm ignores the version of a local chart.
        self.source["name"] = self._folder.written(address)

    def _in_repository(self, repository: Json, name: str) -> None:
        alias, url = repository["name"], str(repository.get("url", ""))
        if repository.get("oci"):
            url = f"oci://{url.removeprefix('oci://')}"
        if "://" not in url or url.startswith("file:") or not names.CHART.allows(name):
            raise LeftOutError(f"its chart in the repository {alias} has no address for Helm")
        address = credentials.without_login(url)
        if _UNCLEAR_LOGIN.search(address):
            raise LeftOutError(f"the address of the repository {alias} may hold a password")
        self.source = {"repo": literal(address), "name": name}
        for key in ("username", "password"):
            # helmfile also reads ALIAS_USERNAME and ALIAS_PASSWORD, so keep those names.
            variable = re.sub(r"\W", "_", f"{alias}_{key}").upper()
            given = str(repository.get(key, ""))
            if REFERENCE.search(given):
                self.secrets[variable] = vals_source(self._folder.reference(given))
            elif given or address != url or os.environ.get(variable):
                self.secrets[variable] = {"env": variable}
                self.remarks.append(f"set {variable} to the {key} of the repository {alias}")
            if variable in self.secrets:
                self.source[key] = secret_use(variable)
        for key in filter(repository.get, _FILES):
            self._add_file(key, repository[key])
        for key in filter(repository.get, repository):
            if key not in _CARRIED:
                self.gaps.append(f"`{key}` of the repository {alias} is not carried over")
        if not self.version:
            self.remarks.append("it has no version, so each run takes the newest chart")

    def _add_file(self, key: str, name: str) -> None:
        if not (self._folder.path / os.path.expanduser(name)).is_file():  # noqa: PTH111
            raise LeftOutError(f"the `{key}` of its chart is missing")
        self.source[key] = self._folder.written(name)


def _checked(address: str) -> str:
    """Return an alias with a chart's name, or a URL that Helm can fetch without helmfile."""
    forms = (r"\w[\w.-]*/\w[\w.-]*", r"oci://[^@]+", r"https?://[^@?]+\.(tgz|tar\.gz)")
    if not any(re.fullmatch(form, address) for form in forms):
        raise LeftOutError("its chart is missing, or has an address that only helmfile reads")
    return literal(address)
