"""Runs Helm against a chart server: in private folders, with a deadline, and with clear errors."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from fleetdeploy.helm.runner import Helm, HelmResult
from fleetdeploy.masking.masker import Masker
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.text import duration

_REACH_HINT = "Check the address, the network and HTTPS_PROXY, and that the server is up."
_SIGNATURE_HINT = (
    "Do not deploy this chart until you know why. "
    "It must be signed by a key in `keyring`, which is a binary file from `gpg --export`."
)
_HINTS = {
    r"provenance|openpgp|keyring|signature|sha256 sum": _SIGNATURE_HINT,
    r"unknown authority|not trusted": "Set the chart's `caFile` to the CA of the server.",
    r"certificate required|bad certificate|unknown certificate": (
        "Set the chart's `certFile` and `keyFile` to a client certificate that the server accepts."
    ),
    # A server that wants a client certificate often hangs up before its reason is read.
    r"broken pipe|connection reset|\bEOF\b|closed": (
        "The server hung up. Check that it is well, and whether it wants `certFile` and `keyFile`."
    ),
    r"HTTP response to HTTPS": "Use http:// for a repository, or `plainHttp` for a registry.",
    r"x509|tls:|TLS config": "Check the server's certificate, `caFile`, `certFile` and `keyFile`.",
    r"\b40[13]\b|unauthorized|denied|credential": (
        "Check the chart's `username` and `password`, "
        "or those given to `helm repo add` or `helm registry login`."
    ),
    r"\b404\b|not found|name unknown|locate a": "Check the chart's address, name and version.",
    r"unmarshal|converting YAML|no API version|empty index": (
        "Check that the address is that of a chart repository, which serves index.yaml."
    ),
    r"protocol handler|scheme .* not supported": "Install the Helm plugin for such an address.",
}


def redacted(text: str) -> str:
    """Drop the parts of each URL in a text that can hold credentials: the user and the query."""
    text = re.sub(r"(?<=://)\S*@(?!sha256:)", "", text)
    return re.sub(r"(://[^\s?]*)\?[^\s\"]*", r"\1", text)


class Client:
    """Runs Helm for one server, with its cache and repositories in `home` and not the user's."""

    def __init__(
        self, helm: Helm, deadline: float, password: str | None, keyring: Path | None
    ) -> None:
        """Give the server `deadline` seconds to deliver one index or one archive."""
        self.home = helm.workdir.folder("server")
        self.repositories = self.home / "repositories.yaml"
        self._helm = helm
        self._deadline = deadline
        self._verify_flags = ["--verify", f"--keyring={keyring}"] if keyring else []
        self._masker = Masker([password] if password else [])

    async def run(
        self, task: str, args: Sequence[str | Path], env: Mapping[str, str] | None = None
    ) -> HelmResult:
        """Run a Helm command. `task` completes the sentence "cannot ..."."""
        private = {
            "HELM_REPOSITORY_CONFIG": str(self.repositories),
            "HELM_REPOSITORY_CACHE": str(self.home),
            "HELM_CONTENT_CACHE": str(self.home / "content"),
            "HELM_CACHE_HOME": str(self.home),
        }
        # The deadline counts from the start of the process, not from the wait for a Helm slot.
        result = await self._helm.run(args, env={**private, **(env or {})}, limit=self._deadline)
        if result.timed_out:
            raise self.refusal(task, f"no complete answer within {duration(self._deadline)}")
        return result

    async def pull(
        self, task: str, args: Sequence[str], env: Mapping[str, str] | None = None
    ) -> Path:
        """Download a chart, verify it if there is a keyring, and return its archive."""
        folder = self._helm.workdir.folder("pulled")
        command = ["pull", f"--destination={folder}", *self._verify_flags, *args]
        result = await self.run(task, command, env)
        if result.code:
            raise self.refusal(task, result.error)
        # The folder may also hold NAME.tgz.prov, which sorts after NAME.tgz.
        return min(folder.iterdir())

    def refusal(self, task: str, why: str) -> InputError:
        """Turn Helm's message into an error, with a hint that fits it."""
        why = " ".join(self._masker.text(redacted(why)).split())
        # Drop URLs and paths, or a chart named `credential-operator` would match a hint.
        words = re.sub(r"\S*/\S*", "", why)
        hints = (hint for pattern, hint in _HINTS.items() if re.search(pattern, words))
        return InputError(Problem(f"cannot {task}: {why}", next(hints, _REACH_HINT)))


def unverified(label: str, why: str) -> InputError:
    """Return the error for a chart whose signature is missing or wrong."""
    return InputError(Problem(f"cannot verify {label}: {why}", _SIGNATURE_HINT))
