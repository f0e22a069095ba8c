"""Reads each cluster's targets, and reads them again when there is a reason to."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

import anyio

from fleetdeploy.fleet.fleet import ANY_NAMESPACE, Fleet, all_waves
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.events import Planned
from fleetdeploy.model.objects import JOBS, PODS
from fleetdeploy.model.options import StatusOptions
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.model.plan import WavePlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import Contents, History, ReleaseId
from fleetdeploy.objects.conditions import created
from fleetdeploy.operations.setup import Invocation, open_fleet
from fleetdeploy.operations.watch.news import News
from fleetdeploy.operations.watch.signs import Lock, Signs
from fleetdeploy.plan import assessment, observe
from fleetdeploy.plan.assessment import Assessment, is_installed
from fleetdeploy.plan.status_reader import status_plan
from fleetdeploy.release.revisions import ReleaseState, state_of
from fleetdeploy.system.tasks import background, for_each

_SHORTEST_PAUSE = 1.0
_PAUSE_PER_TARGET = 0.25
_LONGEST_PAUSE = 15.0
_RETRY_SECONDS = 30.0
_SWEEP_SECONDS = 600.0
_TARGETS_PER_SWEEP = 500
"""For each further batch of this many targets, sweeps are `_SWEEP_SECONDS` further apart."""
_MOST_READ_ONE_BY_ONE = 32
_READS_AT_ONCE = 8


async def watch(invocation: Invocation, options: StatusOptions) -> ExitCode:
    """Follow the selected targets until the command is stopped."""
    async with open_fleet(invocation, options.selection, renders=False) as fleet:
        waves = all_waves(fleet.inventory, fleet.selected)
        unread = [Assessment.of(target) for target in fleet.targets()]
        fleet.emit(Planned(status_plan(fleet, unread, waves, compared=False)))
        followers = [
            Follower(fleet, waves, [target for target in unread if target.cluster is cluster])
            for cluster in {target.cluster for target in unread}
        ]
        await for_each(followers, Follower.run)
    return ExitCode.OK


class Follower:
    """Follows the targets of one cluster."""

    def __init__(self, fleet: Fleet, waves: Sequence[WavePlan], unread: list[Assessment]) -> None:
        self._fleet = fleet
        self._waves = waves
        self._cluster = unread[0].cluster
        self._known = {target.id: target for target in unread}
        self._news = {target.id: News(fleet.emit) for target in unread}

    async def run(self) -> None:
        """Read every target, and then those that are locked or show a sign of change.

        The watches miss some changes, such as a deleted Service, so a rare sweep reads all again.
        """
        await self._wait_for_cluster()
        targets = [known.target for known in self._known.values()]
        sweep_seconds = _SWEEP_SECONDS * math.ceil(len(targets) / _TARGETS_PER_SWEEP)
        async with background() as tasks:
            signs = Signs(self._cluster, targets, self._fleet.inventory.state_namespace, tasks)
            await signs.start()
            due: set[str] = set()
            next_sweep = next_retry = 0.0
            while True:
                now = anyio.current_time()
                if now >= next_sweep:
                    due, next_sweep = set(self._known), now + sweep_seconds
                if now >= next_retry:
                    due |= {t.id for t in self._known.values() if _is_worth_rereading(t)}
                    next_retry = now + _RETRY_SECONDS
                locked = await self._update(due, signs)
                # The pause grows with the work, so that a large rollout does not flood the server.
                await anyio.sleep(_pause(len(due) if locked else 0))
                due = locked | await signs.wait(0 if locked else _RETRY_SECONDS)

    async def _wait_for_cluster(self) -> None:
        """Wait for a cluster that did not answer at the start."""
        info = self._cluster.info
        # `namespacesFrom` is resolved only at the start. If that failed, there are no targets to
        # follow, and reconnecting would not help.
        is_placeholder = any(k.release.namespace == ANY_NAMESPACE for k in self._known.values())
        while info.failure:
            self._emit_news([Assessment.of(known.target) for known in self._known.values()], {}, {})
            await anyio.sleep(math.inf if is_placeholder else _RETRY_SECONDS)
            info.failure = None
            await info.ask()

    async def _update(self, due: Collection[str], signs: Signs) -> set[str]:
        """Read these targets, emit what changed, and return the ids of all locked targets."""
        # Note the locks both before and after reading. If a run ends in between, the half-finished
        # state that was read must not be shown as its result.
        locks = signs.locks()
        fresh = [Assessment.of(self._known[name].target) for name in due]
        group = await assessment.each_cluster(fresh, self._read)
        await signs.follow_workloads(m for found in group for m in found.observed.serving.objects)
        group = await assessment.each_cluster(group, observe.health, where=is_installed)
        locks |= signs.locks()
        waits: dict[str, Failure | None] = {}

        async def find_wait(changing: Assessment) -> Assessment:
            waits[changing.id] = await _wait_of(changing)
            return changing

        group = await assessment.each_target(
            group, find_wait, where=lambda found: found.id in locks and not found.blocked
        )
        self._known |= {found.id: found for found in group}
        self._emit_news(group, locks, waits)
        return set(locks)

    async def _read(self, group: list[Assessment]) -> list[Assessment]:
        """Read the targets' revisions and records, in bulk if many or all targets are due."""
        cluster, releases = self._cluster, [target.release for target in group]
        histories: Mapping[ReleaseId, History] | None = None
        if len(group) > _MOST_READ_ONE_BY_ONE or len(group) == len(self._known):
            histories = await cluster.releases.histories(releases)
        if histories is not None:
            await cluster.records.load(releases)
        read = partial(self._read_one, histories)
        return await assessment.each_target(group, read, at_once=_READS_AT_ONCE)

    async def _read_one(
        self, histories: Mapping[ReleaseId, History] | None, target: Assessment
    ) -> Assessment:
        cluster, release = self._cluster, target.release
        if histories is None:
            history = await cluster.releases.history(release)
            # Read the record after the history, so that the record knows which fields of the newest
            # revision to mask.
            await cluster.records.refresh(release)
        else:
            history = histories.get(release, ())
        before, record = self._known[target.id].observed, cluster.records.of(release)
        if history == before.history and record == before.record:
            return target.seeing(replace(before, at=cluster.kube.now(), health=None))
        target = target.seeing(await observe.observe(target.target, history))
        observe.mask_stored_secrets(self._fleet, target)
        return target

    def _emit_news(
        self,
        group: Sequence[Assessment],
        locks: Mapping[str, Lock],
        waits: Mapping[str, Failure | None],
    ) -> None:
        """Emit the news of these targets. `waits` has an entry for each that a run is changing."""
        plan = status_plan(self._fleet, group, self._waves, compared=False)
        for found, target in zip(group, plan.targets, strict=True):
            if found.id in waits:
                self._news[found.id].of_locked(found, target, locks[found.id], waits[found.id])
            else:
                self._news[found.id].of_unlocked(found, target)


def _pause(targets_read: int) -> float:
    return min(_LONGEST_PAUSE, max(_SHORTEST_PAUSE, targets_read * _PAUSE_PER_TARGET))


def _is_worth_rereading(known: Assessment) -> bool:
    """Tell whether reading a target failed for a transient reason, and should be retried."""
    permanent = (Reason.FORBIDDEN, Reason.RELEASE_UNREADABLE)
    return known.blocked is not None and known.blocked.reason not in permanent


async def _wait_of(changing: Assessment) -> Failure | None:
    """Find what a locked target is waiting for: a hook, or an object of its newest revision."""
    observed, cluster = changing.observed, changing.cluster
    if observed.health is None:
        return None
    newest = observed.last
    hooks = [m for m in newest.contents.hooks if m.ref.kind in (JOBS.kind, PODS.kind)]
    live = (await cluster.read(hooks)).objects
    # Ignore hook objects that are older than this revision, which an earlier revision left behind.
    since = newest.revision.created
    started = tuple(h for h in hooks if h.ref in live and created(live[h.ref]) >= since)
    is_pending = state_of(observed.history) is ReleaseState.PENDING
    for contents in (Contents(started), newest.contents if is_pending else Contents()):
        if contents.objects:
            verdicts = await cluster.health.check({changing.id: changing.target.subject(contents)})
            if verdicts[changing.id].waiting_for:
                return verdicts[changing.id].waiting_for
    if is_pending:
        revision = newest.revision
        return Failure(Reason.PROGRESSING, f"revision {revision.number} is {revision.status}")
    return observed.health.waiting_for
