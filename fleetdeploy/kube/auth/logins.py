"""Decides when credential plugins run, for all the clusters of one command.

Clusters with the same `exec` entry share what it grants. A plugin may ask a question or open a
browser, so where there is a terminal, plugins first run on it, one at a time.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from anyio.lowlevel import RunVar

from fleetdeploy.kube.auth import plugin as plugins
from fleetdeploy.kube.auth.endpoint import Plugin
from fleetdeploy.kube.auth.plugin import Grant
from fleetdeploy.kube.errors import NoCredentials
from fleetdeploy.kube.limits import Limits

COOL_DOWN = 5
"""How long a failure or a rejection stands, so that a queue of calls runs the plugin once."""

# The clouds' plugins each start an interpreter of 100 MB or so.
_AT_ONCE = 8


@dataclass(slots=True)
class _Latest:
    lock: anyio.Lock = field(default_factory=anyio.Lock)
    grant: Grant | None = None
    granted: float = -math.inf
    failure: NoCredentials | None = None
    failure_until: float = -math.inf


class Logins:
    def __init__(self) -> None:
        self._latest: dict[str, _Latest] = defaultdict(_Latest)
        self._slots = anyio.Semaphore(_AT_ONCE)
        self._terminal = anyio.Lock()
        self._programs_run: set[str] = set()

    async def on_terminal(self, plugin: Plugin, folder: Path, limits: Limits) -> None:
        """Keeps the result for `grant`. A failure stands, so that nobody is asked twice."""
        latest = self._latest[plugin.key]
        async with self._terminal, latest.lock:
            # One that reads no input may still open a browser, but then it keeps the session.
            can_wait = plugin.interactive_mode == "Never" and plugin.command in self._programs_run
            if latest.grant or latest.failure or can_wait:
                return
            self._programs_run.add(plugin.command)
            try:
                latest.grant = await plugins.run(plugin, folder, limits.login, on_terminal=True)
            except NoCredentials as failure:
                latest.failure, latest.failure_until = failure, math.inf

    async def grant(
        self, plugin: Plugin, folder: Path, limits: Limits, used: Grant | None
    ) -> Grant:
        """A later grant than the one that the caller has `used`. Raises NoCredentials."""
        latest = self._latest[plugin.key]
        async with latest.lock:
            now = anyio.current_time()
            known = latest.grant
            # The same token again is news only while it shows what the plugin would say now.
            news = known != used or (known is not used and now < latest.granted + COOL_DOWN)
            if known and news and now < known.expires:
                return known
            if latest.failure and now < latest.failure_until:
                raise latest.failure.with_traceback(None)
            try:
                async with self._slots:
                    latest.grant = await plugins.run(plugin, folder, limits.plugin)
            except NoCredentials as failure:
                latest.failure, latest.failure_until = failure, anyio.current_time() + COOL_DOWN
                raise
            latest.granted = anyio.current_time()
            return latest.grant


_LOGINS = RunVar[Logins]("logins")


def shared() -> Logins:
    """There is one terminal and one machine, so all connections of an event loop have the same."""
    if (logins := _LOGINS.get(None)) is None:
        _LOGINS.set(logins := Logins())
    return logins
