"""Completes a diagnosis with the ends of containers' logs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import anyio

from fleetdeploy.health.waits import LogSource, Wait
from fleetdeploy.kube.client import Kube
from fleetdeploy.masking import logs
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.objects import ObjectRef

_LOG_DEADLINE = 3.0
_LONG_LOG = 2000

OnLog = Callable[[LogSource, tuple[str, ...]], None]


class PodLogs:
    """Turns one target's waits into failures with evidence, reading each log once."""

    def __init__(self, kube: Kube, on_log: OnLog = lambda source, lines: None) -> None:
        self._kube = kube
        self._on_log = on_log
        self._read: set[LogSource] = set()
        self._last_evidence: dict[ObjectRef, tuple[str, ...]] = {}
        """The evidence that each object's wait had when its log was last read."""
        self._tails: dict[ObjectRef, tuple[str, ...]] = {}
        """The last lines of the log that was last read for each object."""

    async def complete(self, wait: Wait) -> Failure:
        """Return the wait's failure, with the end of its log and its events."""
        if wait.log and wait.log not in self._read:
            log = await tail(self._kube, wait.log)
            self._read.add(wait.log)
            self._last_evidence[wait.ref] = wait.evidence
            if log and log != self._tails.get(wait.ref):
                self._tails[wait.ref] = log
                self._on_log(wait.log, log)
        lines = wait.evidence
        if wait.log or wait.final:
            # The pods of a failed Job may be gone by now.
            lines = (lines or self._last_evidence.get(wait.ref, ())) + self._tails.get(wait.ref, ())
        return replace(wait.failure, evidence=lines + wait.events)


async def tail(kube: Kube, source: LogSource) -> tuple[str, ...]:
    """Read the last lines of a container's log, or none if it cannot be read."""
    text = ""
    with anyio.move_on_after(_LOG_DEADLINE), suppress(FailureError):
        text = await kube.pod_log(
            source.namespace, source.pod, source.container, previous=source.previous
        )
    lines = logs.masked(text).splitlines()
    # The server cuts a long log short, perhaps in a secret, and half of one is not masked.
    if len(text) > _LONG_LOG and not text.endswith("\n"):
        lines[-1] = f"(an unfinished line of {len(lines[-1])} characters)"
    return tuple(lines)
