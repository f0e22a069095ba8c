"""Runs credential plugins by the ExecCredential protocol, and decides when they run.

Clusters with the same `exec` entry share what it grants. A plugin may ask a question or open a
browser, so where there is a terminal, plugins first run on it, one at a time.
"""

import json
import math
import os
import re
import termios
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import anyio
from anyio.lowlevel import RunVar

from fleetdeploy.kube.auth.endpoint import Plugin
from fleetdeploy.kube.errors import NoCredentials
from fleetdeploy.kube.limits import Limits
from fleetdeploy.masking.credentials import named_values
from fleetdeploy.system import processes

_STDIN, _STDERR = 0, 2

_LOGIN_HINT = "Log in until kubectl works with this context without asking, then run again."
_SECRET_NAME = re.compile(r"(secret|password|token|(access|api|private)[-_]key)$", re.I)
_EVIDENCE_LINES = 10
_MOST_OUTPUT = 16 * processes.MIB

COOL_DOWN = 5
"""The seconds before a plugin is run again after it has failed or its token was rejected.

Without this pause, every queued request would run the plugin.
"""

# The most plugins that run at once. Those of the clouds each start an interpreter of about 100 MB.
_AT_ONCE = 8


def has_terminal() -> bool:
    """Tell whether a plugin can ask the user a question.

    Standard output may be a pipe, because a plugin asks on standard error.
    """
    if not (os.isatty(_STDIN) and os.isatty(_STDERR)):
        return False
    try:
        # A background job would be stopped with SIGTTIN as soon as the plugin read its input.
        return os.tcgetpgrp(_STDIN) == os.getpgrp()
    except OSError:
        return True  # It is not our controlling terminal, so there is no job control.


@contextmanager
def terminal_restored() -> Iterator[None]:
    """Restore the terminal's modes after the block.

    A plugin that is ended at its password prompt would leave the echo off.
    """
    modes = termios.tcgetattr(_STDIN)
    try:
        yield
    finally:
        with suppress(termios.error):
            termios.tcsetattr(_STDIN, termios.TCSANOW, modes)


@dataclass(frozen=True, slots=True)
class Grant:
    """A token or a client certificate, and when it expires."""

    token: bytes = field(repr=False)
    certificate: bytes = field(repr=False)
    key: bytes = field(repr=False)
    expires: float = field(default=math.inf, compare=False)
    """When it expires, by the event loop's clock."""


def secrets_given_to(plugin: Plugin) -> Iterator[str]:
    """Yield the secrets in a plugin's arguments and environment, which it may print."""
    pairs = [*plugin.env.items(), *named_values(plugin.args)]
    return (value for name, value in pairs if value and _SECRET_NAME.search(name))


async def run(plugin: Plugin, timeout: float, *, on_terminal: bool = False) -> Grant:
    """Run a plugin, and return what it grants. Raises NoCredentials."""
    title = f"the credential plugin {Path(plugin.command).name}"
    try:
        with terminal_restored() if on_terminal else nullcontext():
            result = await processes.run(_program(plugin, timeout, on_terminal))
    except processes.StartError as error:
        hint = plugin.install_hint or f"Install {plugin.command}, or put it on PATH."
        raise NoCredentials(f"cannot run {title}: {error}", " ".join(hint.split())) from None
    evidence = result.stderr.strip().splitlines()[-_EVIDENCE_LINES:]
    if result.failure:
        raise NoCredentials(f"{title} {result.failure}", _LOGIN_HINT, evidence)
    try:
        return _grant(result.stdout, plugin.api_version)
    except (ValueError, LookupError, TypeError, AttributeError):
        cause = f"{title} printed no usable ExecCredential of {plugin.api_version}"
        hint = "Check that the plugin is up to date, and the `apiVersion` in the kubeconfig."
        raise NoCredentials(cause, hint, evidence) from None


def _program(plugin: Plugin, timeout: float, on_terminal: bool) -> processes.Program:
    interactive = on_terminal and plugin.interactive_mode != "Never"
    cluster = {"cluster": plugin.cluster_info} if plugin.cluster_info else {}
    request = {
        "apiVersion": plugin.api_version,
        "kind": "ExecCredential",
        "spec": {"interactive": interactive, **cluster},
    }
    return processes.Program(
        [plugin.command, *plugin.args],
        env={**os.environ, **plugin.env, "KUBERNETES_EXEC_INFO": json.dumps(request)},
        timeout=timeout,
        max_output=_MOST_OUTPUT,
        stdin=None if interactive else b"",
        stderr="inherit" if on_terminal else "capture",
        on_terminal=on_terminal,
        # It may have started a browser or an agent.
        children="leave",
    )


def _grant(printed: bytes, api_version: str) -> Grant:
    answer = json.loads(printed)
    status = answer["status"]
    token, certificate, key = (
        (status.get(name) or "").encode()
        for name in ("token", "clientCertificateData", "clientKeyData")
    )
    if answer["apiVersion"] != api_version or bool(certificate) != bool(key) or not (token or key):
        raise ValueError
    expiry = status.get("expirationTimestamp")
    if not expiry:
        return Grant(token, certificate, key)
    lifetime = datetime.fromisoformat(expiry) - datetime.now(UTC)
    return Grant(token, certificate, key, anyio.current_time() + lifetime.total_seconds())


@dataclass(slots=True)
class _Latest:
    """The last grant and the last failure of one plugin."""

    lock: anyio.Lock = field(default_factory=anyio.Lock)
    grant: Grant | None = None
    granted_at: float = -math.inf
    failure: NoCredentials | None = None
    failure_until: float = -math.inf


class Logins:
    """Runs the credential plugins of all clusters, and shares what they grant."""

    def __init__(self) -> None:
        self._latest: dict[str, _Latest] = defaultdict(_Latest)
        self._slots = anyio.Semaphore(_AT_ONCE)
        self._terminal = anyio.Lock()
        self._programs_run: set[str] = set()

    async def on_terminal(self, plugin: Plugin, limits: Limits) -> None:
        """Run a plugin on the terminal, and keep the result for `grant`.

        A failure lasts for the whole command, so that the user is not asked to log in twice.
        """
        latest = self._latest[plugin.key]
        async with self._terminal, latest.lock:
            # A non-interactive plugin may still open a browser on its first run. It then keeps its
            # session, so further entries with the same command need no terminal.
            logged_in = plugin.interactive_mode == "Never" and plugin.command in self._programs_run
            if latest.grant or latest.failure or logged_in:
                return
            self._programs_run.add(plugin.command)
            try:
                latest.grant = await run(plugin, limits.login, on_terminal=True)
            except NoCredentials as failure:
                latest.failure, latest.failure_until = failure, math.inf

    async def grant(self, plugin: Plugin, limits: Limits, used: Grant | None) -> Grant:
        """Return a grant to replace `used`. Raises NoCredentials.

        The plugin is run only if no other caller has already obtained a newer grant.
        """
        latest = self._latest[plugin.key]
        async with latest.lock:
            now = anyio.current_time()
            known = latest.grant
            # A plugin may grant the same token again. If it has just done so for another caller,
            # take that grant instead of running the plugin once more.
            is_new = known != used or (known is not used and now < latest.granted_at + COOL_DOWN)
            if known and is_new and now < known.expires:
                return known
            if latest.failure and now < latest.failure_until:
                raise latest.failure.with_traceback(None)
            try:
                async with self._slots:
                    latest.grant = await run(plugin, limits.plugin)
            except NoCredentials as failure:
                latest.failure, latest.failure_until = failure, anyio.current_time() + COOL_DOWN
                raise
            latest.granted_at = anyio.current_time()
            return latest.grant


_LOGINS = RunVar[Logins]("logins")


def shared_logins() -> Logins:
    """Return the one `Logins` of this event loop, as all connections share the terminal."""
    if _LOGINS.get(None) is None:
        _LOGINS.set(Logins())
    return _LOGINS.get()
