"""Turns the chart of a helmfile's release, with its repository, into an inventory's `chart`."""

import os
import re

from fleetdeploy.inventory.parse import names
from fleetdeploy.masking import credentials
from fleetdeploy.migrate.draft_values import filled, literal, secret_use, vals_source
from fleetdeploy.migrate.helmfile.build import REFERENCE, Folder, LeftOutError
from fleetdeploy.model.objects import Json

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
        alias, _, name_in_repository = address.partition("/")
        repository = next((entry for entry in repositories if entry.get("name") == alias), {})
        if "://" not in address and os.path.exists(folder.path / address):  # noqa: PTH110
            self._set_local(address)
        elif repository:
            self._set_from_repository(repository, name_in_repository)
        else:
            self.source["name"] = _alias_or_url(address)
        # A release's own options win over those of its repository.
        options = repository | filled(release)
        if options.get("plainHttp"):
            self.source["plainHttp"] = True
        if options.get("verify"):
            self._add_file("keyring", options.get("keyring") or _HELMS_KEYRING)
        if self.version and not names.VERSION.allows(self.version):
            raise LeftOutError("its `version` is neither a version nor a range")

    def _set_local(self, address: str) -> None:
        path = self._folder.path / address
        if not (path.is_file() or (path / "Chart.yaml").is_file()):
            raise LeftOutError("it is made by kustomize or from plain manifests, and has no chart")
        self.version = ""  # Helm ignores the version of a local chart.
        self.source["name"] = self._folder.written(address)

    def _set_from_repository(self, repository: Json, name: str) -> None:
        alias, url = repository["name"], str(repository.get("url", ""))
        if repository.get("oci"):
            url = f"oci://{url.removeprefix('oci://')}"
        if "://" not in url or url.startswith("file:") or not names.CHART.allows(name):
            raise LeftOutError(f"its chart in the repository {alias} has no address for Helm")
        if credentials.has_unclear_login(url):
            raise LeftOutError(f"the address of the repository {alias} may hold a password")
        address = credentials.without_login(url)
        self.source = {"repo": literal(address), "name": name}
        self._add_login(repository, url_has_login=address != url)
        for key in _FILES:
            if repository.get(key):
                self._add_file(key, repository[key])
        for key, value in repository.items():
            if value and key not in _CARRIED:
                self.gaps.append(f"`{key}` of the repository {alias} is not carried over")
        if not self.version:
            self.remarks.append("it has no version, so each run takes the newest chart")

    def _add_login(self, repository: Json, *, url_has_login: bool) -> None:
        """Make secrets of the repository's user name and password, if it has any."""
        alias = repository["name"]
        for key in ("username", "password"):
            # helmfile also reads ALIAS_USERNAME and ALIAS_PASSWORD, so keep those names.
            variable = re.sub(r"\W", "_", f"{alias}_{key}").upper()
            given = str(repository.get(key, ""))
            if REFERENCE.search(given):
                self.secrets[variable] = vals_source(self._folder.reference(given))
            elif given or url_has_login or os.environ.get(variable):
                self.secrets[variable] = {"env": variable}
                self.remarks.append(f"set {variable} to the {key} of the repository {alias}")
            if variable in self.secrets:
                self.source[key] = secret_use(variable)

    def _add_file(self, key: str, name: str) -> None:
        if not (self._folder.path / os.path.expanduser(name)).is_file():  # noqa: PTH111
            raise LeftOutError(f"the `{key}` of its chart is missing")
        self.source[key] = self._folder.written(name)


def _alias_or_url(address: str) -> str:
    """Return an alias with a chart's name, or a URL that Helm can fetch without helmfile."""
    forms = (
        r"\w[\w.-]*/\w[\w.-]*",
        r"oci://[^@]+(@sha256:[0-9a-f]+)?",
        r"https?://[^@?]+\.(tgz|tar\.gz)",
    )
    if not any(re.fullmatch(form, address) for form in forms):
        raise LeftOutError("its chart is missing, or has an address that only helmfile reads")
    return literal(address)
