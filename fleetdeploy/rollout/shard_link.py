"""Lets the shards of one rollout exchange progress reports through their clusters."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime

import anyio
from anyio.abc import TaskStatus
from pydantic import ValidationError

from fleetdeploy.inventory.selection import clusters_of_shard
from fleetdeploy.kube.client import Kube
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.events import Event, Notice
from fleetdeploy.model.objects import CONFIG_MAPS
from fleetdeploy.model.plan import WavePlan
from fleetdeploy.model.rollout import Shard
from fleetdeploy.objects.managed_fields import FLEETDEPLOY
from fleetdeploy.release.labels import MANAGED_BY
from fleetdeploy.release.namespaces import create_namespace
from fleetdeploy.rollout.pacing import Elsewhere, Standing
from fleetdeploy.rollout.shard_reports import Ledger, Report
from fleetdeploy.system.tasks import for_each

_COPIES = 3
"""On how many of its clusters a shard reports, so that an offline cluster does not silence it."""
_READS_PER_SECOND = 20
_HEARTBEAT = 10
_DEADLINE = 10
_KEY = "report.json"


class ShardLink:
    """Publishes this shard's standing in ConfigMaps, and reads the other shards' from theirs."""

    def __init__(
        self,
        shard: Shard,
        *,
        kubes: Mapping[str, Kube],
        state_namespace: str,
        name: str,
        run: str,
        inputs: str,
        waves: tuple[WavePlan, ...],
        cluster_of: Mapping[str, str],
        timeout: float,
        emit: Callable[[Event], None],
    ) -> None:
        """`kubes`, `waves` and `cluster_of` cover the whole selection, not just this shard."""
        self._kubes = kubes
        self._namespace = state_namespace
        self._name = f"fleetdeploy-shard-{_digest(name)}"
        self._heartbeat = min(_HEARTBEAT, timeout / 4)
        self._emit = emit

        # Every shard computes the same assignment of clusters to shards, and so knows on which
        # clusters the others report.
        shares = [
            sorted(clusters_of_shard(Shard(index, shard.count), list(kubes)))
            for index in range(min(shard.count, len(kubes)))
        ]
        owner = {cluster: index for index, share in enumerate(shares) for cluster in share}
        # The waves are reversed, so that each shard is left with the first in which it has targets.
        first_waves = {
            owner[cluster_of[t]]: wave.name for wave in reversed(waves) for t in wave.targets
        }
        shard_reporting_on = {c: index for index in first_waves for c in shares[index][:_COPIES]}
        self._ours = [c for c, index in shard_reporting_on.items() if index == shard.index]
        self._theirs = {c: index for c, index in shard_reporting_on.items() if index != shard.index}
        self._standing = Standing(first_waves.pop(shard.index, None))
        names = [wave.name for wave in waves]
        inputs = _digest(inputs, *(text for wave in waves for text in _describe(wave)))
        self._ledger = Ledger(shard, run, inputs, names, first_waves, timeout)
        self._news = {cluster: anyio.Event() for cluster in self._ours}
        self._warned: set[str] = set()

    async def withdraw(self, why: str) -> None:
        """Tell the others that this shard will not roll out, so that they need not wait."""
        await self.leave(Standing(self._standing.wave, ending="withdrawn", why=why))

    async def exchange(
        self, hear: Callable[[Elsewhere], None], *, task_status: TaskStatus[None]
    ) -> None:
        """Write our reports and read the others' until cancelled.

        `task_status` is told that the task has started only after the first call of `hear`.
        """
        await self._join()
        hear(self._ledger.elsewhere(_now()))
        async with anyio.create_task_group() as tasks:
            task_status.started()
            for cluster in self._ours:
                tasks.start_soon(self._keep_reporting, cluster)
            for cluster in self._theirs:
                tasks.start_soon(self._keep_listening, cluster, hear)

    def report(self, standing: Standing) -> None:
        """Have this standing published at once, if it is new."""
        if standing != self._standing:
            self._standing = standing
            for news in self._news.values():
                news.set()

    async def leave(self, standing: Standing) -> None:
        """Write the last report, even when the run has been cancelled."""
        self._standing = standing
        with anyio.CancelScope(shield=True):
            await self._join()
            await for_each(self._ours, self._write)

    async def _join(self) -> None:
        """Read every report for the first time, unless that has been done."""
        has_joined = self._ledger.round > 0
        if has_joined or not self._ours:
            return
        found: dict[str, Report | None] = {}

        async def look(cluster: str) -> None:
            with suppress(FailureError, TimeoutError, ValidationError):
                found[cluster] = await self._read(cluster)

        await for_each([*self._ours, *self._theirs], look)
        self._ledger.join([report for report in found.values() if report], _now())
        for cluster in found.keys() & self._theirs:
            self._ledger.see(self._theirs[cluster], cluster, found[cluster])

    async def _keep_listening(self, cluster: str, hear: Callable[[Elsewhere], None]) -> None:
        peer = self._theirs[cluster]
        while True:
            await anyio.sleep(max(min(1, self._heartbeat), len(self._theirs) / _READS_PER_SECOND))
            try:
                self._ledger.see(peer, cluster, await self._read(cluster))
            except (FailureError, TimeoutError) as error:
                self._ledger.miss(peer, f"cannot read its report on {cluster}: {_cause(error)}")
            except ValidationError:
                self._ledger.miss(peer, f"its report on {cluster} is damaged, or in a newer format")
            hear(self._ledger.elsewhere(_now()))

    async def _keep_reporting(self, cluster: str) -> None:
        while True:
            self._news[cluster] = anyio.Event()
            await self._write(cluster)
            with anyio.move_on_after(self._heartbeat):
                await self._news[cluster].wait()

    async def _read(self, cluster: str) -> Report | None:
        kube = self._kubes[cluster]
        with anyio.fail_after(_DEADLINE):
            stored = await kube.get(CONFIG_MAPS, self._name, self._namespace)
        if stored is None:
            return None
        report = Report.model_validate_json(stored.get("data", {}).get(_KEY, ""))
        # The report is dated by its cluster's clock, which may differ from ours.
        age = kube.now() - report.written
        return report.model_copy(update={"written": _now() - age})

    async def _write(self, cluster: str) -> None:
        kube = self._kubes[cluster]
        try:
            # Shield the write, because a cancelled request could still arrive later, and overwrite
            # the final report.
            with anyio.fail_after(_DEADLINE, shield=True):
                await self._store(kube)
        except (FailureError, TimeoutError) as error:
            if cluster not in self._warned:
                self._warned.add(cluster)
                where = f"in the namespace {self._namespace} of {cluster}"
                self._emit(Notice(f"cannot report to the other shards {where}: {_cause(error)}"))

    async def _store(self, kube: Kube) -> None:
        report = self._ledger.report(self._standing, kube.now())
        labels = {MANAGED_BY: "fleetdeploy"}
        body = {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": self._name, "namespace": self._namespace, "labels": labels},
            "data": {_KEY: report.model_dump_json(by_alias=True)},
        }

        async def apply() -> None:
            await kube.apply(CONFIG_MAPS, body, self._namespace, manager=FLEETDEPLOY, force=True)

        try:
            await apply()
        except ApiError as error:
            if error.status != 404:
                raise
            await create_namespace(kube, {"metadata": {"name": self._namespace}})
            await apply()


def _describe(wave: WavePlan) -> list[str]:
    checks = sorted(check.digest for check in wave.checks)
    return [wave.name, str(float(wave.soak)), *sorted(wave.targets), *checks]


def _digest(*texts: str) -> str:
    """Return a short digest of these texts.

    Part of the stored format: shards find and recognise each other's reports by it.
    """
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:20]


def _cause(error: Exception) -> str:
    return str(error) or f"no answer in {_DEADLINE}s"


def _now() -> datetime:
    return datetime.now(UTC)
