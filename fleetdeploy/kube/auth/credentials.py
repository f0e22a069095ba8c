"""Keeps one cluster's credentials fresh."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

import anyio

from fleetdeploy.kube.auth import plugin
from fleetdeploy.kube.auth.endpoint import Endpoint
from fleetdeploy.kube.auth.kubeconfig_files import read
from fleetdeploy.kube.auth.plugin import COOL_DOWN
from fleetdeploy.kube.errors import NoCredentials
from fleetdeploy.kube.limits import Limits
from fleetdeploy.masking.credentials import basic_auth
from fleetdeploy.model.errors import InputError
from fleetdeploy.system.files import write_whole

# A plugin can be slow, or fail for a while, so the next credential is fetched well ahead.
_HEAD_START = 120
# The seconds by which the server's clock may be ahead of the plugin's.
_SKEW = 30


class PrivateFiles:
    """Keeps a cluster's certificates in files, because `ssl` loads a key only from a file."""

    def __init__(self, endpoint: Endpoint, folder: Path) -> None:
        self.folder = folder
        self.authority = folder / "ca.pem"
        self.identity = folder / "client.pem"
        """The one file of the client certificate and its key, so that both change together."""
        self._ca = endpoint.ca
        self._written: dict[Path, bytes] = {}

    def write(self, identity: bytes) -> None:
        """Store the certificate authority and the client's identity, if they have changed."""
        for path, content in ((self.authority, self._ca), (self.identity, identity)):
            if content and self._written.get(path) != content:
                write_whole(path, content, 0o600)
                self._written[path] = content


@dataclass(frozen=True, slots=True)
class Credential:
    """What one request authenticates with."""

    authorization: str | None = field(repr=False)
    identity: bytes = field(repr=False)
    """A client certificate and its key, or nothing."""


class Credentials:
    """Obtains one cluster's credential, and renews it before it expires."""

    def __init__(
        self,
        endpoint: Endpoint,
        files: PrivateFiles,
        on_secret: Callable[[Iterable[str]], None],
        limits: Limits,
    ) -> None:
        self._login = endpoint.login
        self._files = files
        self._on_secret = on_secret
        self._limits = limits
        self._lock = anyio.Lock()
        self._obtained = anyio.Event()
        self._grant: plugin.Grant | None = None
        self._current: Credential | None = None
        self._failure: NoCredentials | None = None
        self._expires_at = -math.inf
        self._renew_at = -math.inf
        """When the credential is next renewed."""
        self._rejected_at = -math.inf
        """When a 401 last caused a renewal."""
        on_secret(_fixed_secrets(endpoint))

    async def valid(self) -> Credential:
        """Return the present credential until it expires, and only then wait for a renewal."""
        if self._current and anyio.current_time() < self._expires_at:
            return self._current
        return await self.fresh()

    async def fresh(self) -> Credential:
        """Return a credential, after renewing it if that is due. Raises NoCredentials."""
        async with self._lock:
            if anyio.current_time() >= self._renew_at:
                await self._renew()
            if failure := self._fatal_failure():
                raise failure.with_traceback(None)
            assert self._current
            return self._current

    async def replace(self, rejected: Credential) -> bool:
        """Renew a credential that met a 401, and tell whether there is now another to try."""
        if self._current == rejected and anyio.current_time() > self._rejected_at + COOL_DOWN:
            self._expires_at = self._renew_at = -math.inf
            self._rejected_at = anyio.current_time()
        if await self.fresh() == rejected and 0 < self._expires_at - anyio.current_time() < _SKEW:
            # The server's clock says that the token has expired, but a plugin that caches tokens
            # returns the same one until it has expired by our clock too.
            await anyio.sleep_until(max(self._expires_at, self._renew_at))
        return await self.fresh() != rejected

    async def keep_fresh(self) -> None:
        """Renew the credential whenever that is due, from its first use until cancelled."""
        await self._obtained.wait()
        while True:
            self._obtained = anyio.Event()
            # A failing plugin may open a browser each time. So once the credential has expired,
            # stop retrying in the background, and let the next request run the plugin.
            with anyio.CancelScope(deadline=math.inf if self._fatal_failure() else self._renew_at):
                await self._obtained.wait()
            with suppress(NoCredentials):
                await self.fresh()

    def _fatal_failure(self) -> NoCredentials | None:
        """Return why the last renewal failed, if the credential that we have has expired too."""
        return self._failure if anyio.current_time() >= self._expires_at else None

    async def _renew(self) -> None:
        try:
            self._grant = grant = await self._obtain()
            self._current = self._adopt(grant)
        except NoCredentials as failure:
            self._failure, self._renew_at = failure, anyio.current_time() + COOL_DOWN
            return
        now = anyio.current_time()
        self._failure = None
        if grant.expires == math.inf:
            self._expires_at = math.inf
            self._renew_at = math.inf if self._login.plugin else now + self._limits.reread
        else:
            # A grant that has already expired may only mean that our clock is wrong, so use it
            # briefly.
            lifetime = max(grant.expires - now, 1) if grant.expires > now else COOL_DOWN
            self._expires_at = now + lifetime
            # A plugin may return its cached token until shortly before that expires. Near the end,
            # ask again after half of the remaining time.
            self._renew_at = now + max(lifetime - _HEAD_START, lifetime / 2, 1)
        self._obtained.set()

    async def _obtain(self) -> plugin.Grant:
        login = self._login
        if login.plugin:
            return await plugin.shared_logins().grant(login.plugin, self._limits, self._grant)
        try:
            sources = (login.token, login.certificate, login.key)
            token, certificate, key = (read(s or b"", "the credentials in") for s in sources)
        except InputError as error:
            raise NoCredentials(error.problems[0].cause, str(error.problems[0].hint)) from None
        if login.token and not token.strip():
            raise NoCredentials("the token is empty", "Check what provides it.")
        return plugin.Grant(token, certificate, key)

    def _adopt(self, grant: plugin.Grant) -> Credential:
        """Check a grant, have its secrets masked, and turn it into a credential."""
        token = grant.token.decode(errors="replace").strip()
        self._on_secret(filter(None, (token, grant.key.decode(errors="replace"))))
        if not (token.isascii() and token.isprintable()):
            cause = "the token holds a line break, or another character that HTTP cannot carry"
            raise NoCredentials(cause, "Check that it is the token alone, and decoded.")
        if b"ENCRYPTED" in grant.key:  # OpenSSL would ask for the passphrase on our terminal.
            cause = "the client key is encrypted"
            raise NoCredentials(cause, "Use a plain key, or an `exec` plugin that decrypts it.")
        identity = grant.certificate + b"\n" + grant.key if grant.key else b""
        try:
            self._files.write(identity)
        except OSError as error:
            cause = f"cannot store the credentials in {self._files.folder}: {error.strerror}"
            raise NoCredentials(cause, "Make room there, or point TMPDIR elsewhere.") from None
        if self._login.basic:
            return Credential(f"Basic {basic_auth(*self._login.basic)}", identity)
        return Credential(f"Bearer {token}" if token else None, identity)


def _fixed_secrets(endpoint: Endpoint) -> list[str]:
    """Return the secrets in an endpoint's settings, which no renewal changes."""
    login = endpoint.login
    found = list(plugin.secrets_given_to(login.plugin)) if login.plugin else []
    if login.basic:
        found += [login.basic[1], basic_auth(*login.basic)]
    if password := urlsplit(endpoint.proxy or "").password:
        found += [password, unquote(password)]
    return found
