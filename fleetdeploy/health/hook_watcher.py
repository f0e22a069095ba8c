"""Follows one Job or Pod hook to its end, and says what it is waiting for meanwhile."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

import anyio

from fleetdeploy.health import pod_logs
from fleetdeploy.health.diagnosis import failed_and_vanished
from fleetdeploy.health.hook_progress import hook_wait
from fleetdeploy.health.judge import Snapshot
from fleetdeploy.health.patience import StartupGrace
from fleetdeploy.health.readiness import vanishes
from fleetdeploy.health.status_watcher import EXPLAIN_AFTER, StatusWatcher, WatchContext
from fleetdeploy.health.waits import LogSource, Wait, found
from fleetdeploy.health.workloads import current_pods
from fleetdeploy.kube.http.contact import CLOCK_ERROR
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import Json, Manifest
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import TEST
from fleetdeploy.objects.conditions import container_statuses, created, section

Tell = Callable[[Wait | None], Awaitable[Failure | None]]
"""Reports a wait to the user, and returns the wait's failure with its evidence added."""
ShowLog = Callable[[LogSource, tuple[str, ...]], None]


class HookWatcher:
    """Watches the hook that has this uid, and ignores an earlier one of the same name."""

    def __init__(
        self, context: WatchContext, hook: Manifest, uid: str | None, tell: Tell, role: str
    ) -> None:
        self._context = context
        self._hook = hook
        self._uid = uid
        self._tell = tell
        self._role = role
        self._began = context.kube.now() - CLOCK_ERROR
        self.watcher = StatusWatcher(context, [hook])
        """The hook's watcher, which the caller enters and exits as a context manager."""
        self._last_wait: Wait | None = None

    async def until_ended(self, patience: StartupGrace | None = None) -> Failure | None:
        """Return None once the hook has succeeded, or else why it has failed.

        With `patience`, it also gives up on a hook that is unlikely ever to start.
        """
        watcher, ref = self.watcher, self._hook.ref
        snapshot = await watcher.start()
        explain_from = anyio.current_time() + EXPLAIN_AFTER
        while True:
            wait = self._wait(snapshot)
            # A Job's pods are deleted with it when its TTL ends, so follow them from the start.
            explain = vanishes(self._hook) or anyio.current_time() >= explain_from
            if (explain or (wait and wait.final)) and watcher.investigate([ref]):
                snapshot = await watcher.look()
                wait = self._wait(snapshot)
            if wait is None and watcher.error is None:
                return await self._tell(None)
            failure, self._last_wait = await self._tell(wait), wait
            now = self._context.kube.contact.now()
            if wait and (wait.final or (patience and patience.exhausted_by([wait], now))):
                return failure
            await watcher.pause()
            snapshot = await watcher.look()

    async def logs(self, show: ShowLog) -> list[str]:
        """Show and return the ends of the logs of all the hook's containers."""
        ref = self._hook.ref
        self.watcher.investigate([ref])
        snapshot = await self.watcher.look()
        live = self._ours(snapshot.live.get(ref))
        lines: list[str] = []
        pods = current_pods(ref, live, snapshot.around(ref)) if live else []
        for pod in sorted(pods, key=created):
            for container in container_statuses(pod):
                if "waiting" in section(container, "state"):
                    continue
                source = LogSource.of(pod, container["name"])
                if log := await pod_logs.tail(self._context.kube, source):
                    show(source, log)
                    lines += log
        return lines

    def _wait(self, snapshot: Snapshot) -> Wait | None:
        hook, ref = self._hook, self._hook.ref
        if ref in snapshot.forbidden:
            hint = f"Ask for the right to get {ref.kind}s."
            return replace(found(ref, Reason.FORBIDDEN, "you may not read it", hint), final=True)
        if live := self._ours(snapshot.live.get(ref)):
            return hook_wait(hook, live, snapshot, self._role)
        if self.watcher.error:
            return self._last_wait
        if last := self._ours(snapshot.departed.get(ref)):
            wait = hook_wait(hook, last, snapshot, self._role)
            if wait is None or wait.final:
                return wait
        reason = Reason.TEST_FAILED if self._role == TEST else Reason.HOOK_FAILED
        if not vanishes(hook):
            what = f"the {self._role} was deleted before it had finished"
            wait = found(ref, reason, what, "Find out what deleted it, and run again.")
            return replace(wait, final=True)
        if failed := failed_and_vanished(ref, snapshot.around(ref), self._began):
            message = f"{ref}: the {self._role} {failed.failure.what}"
            return failed.reworded(reason, message, failed.failure.hint)
        return None

    def _ours(self, live: Json | None) -> Json | None:
        return live if live and live["metadata"]["uid"] == self._uid else None
