"""Picks which of the waiting targets start now, within the limits and the windows.

A free slot goes to the cluster with the fewest targets in flight. Merely taking turns would let a
slow cluster collect every slot.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from fleetdeploy.model import events as ev
from fleetdeploy.model.plan import Action, TargetPlan
from fleetdeploy.rollout.pacing import Effect, Pacing
from fleetdeploy.rollout.queues import ClusterQueue
from fleetdeploy.rollout.waves import GatedWave
from fleetdeploy.rollout.windows import closure


class Dispatcher:
    """Gives free slots to cleanups, to retries and to the current wave's targets."""

    def __init__(self, pacing: Pacing, do: Callable[[Effect], None]) -> None:
        self.in_flight: dict[str, TargetPlan] = {}
        self.cleanups = ClusterQueue()
        self.retries = ClusterQueue()
        self._rechecks = ClusterQueue()
        self._load: Counter[str] = Counter()
        self._pacing = pacing
        self._do = do

    def retries_like(self, target: TargetPlan) -> ClusterQueue:
        """Return the queue for a retry of this target. An unchanged one needs no window."""
        return self._rechecks if target.action is Action.NONE else self.retries

    def starts(
        self, now: datetime, wave: GatedWave | None, *, paused: bool, changes: bool
    ) -> Iterator[TargetPlan]:
        """Yield the targets that start now, and give each a slot.

        `paused` says that the operator has paused or stopped the rollout. `changes` says whether
        the wave's changing targets may start.
        """
        self.retries.reopen(now)
        if wave:
            wave.changes.reopen(now)
        # A cleanup always starts. An unchanged target waits only while the operator pauses.
        queues = [self.cleanups]
        at_any_time = [self.cleanups, *self._unchanged(wave)]
        if not paused:
            queues += [self.retries, *self._unchanged(wave)]
            if wave and changes:
                queues.append(wave.changes)
        while chosen := self._next_in_line(queues):
            queue, cluster = chosen
            if queue in at_any_time or self._in_window(queue, cluster, now):
                target = queue.take(cluster)
                self.in_flight[target.id] = target
                self._load[cluster] += 1
                yield target
        for queue in queues:
            for target, closed in queue.take_deferred():
                self._do(ev.TargetDeferred(target.id, closed.why, closed.until, at=now))

    def release(self, target: str) -> None:
        """Free a target's slot, if it has one."""
        if finished := self.in_flight.pop(target, None):
            self._load[finished.cluster] -= 1

    def has_retries_or_unchanged(self, wave: GatedWave | None) -> bool:
        """Tell whether a retry or an unchanged target has yet to start."""
        return any(map(self.will_move, (self.retries, *self._unchanged(wave))))

    def will_move(self, queue: ClusterQueue) -> bool:
        """Tell whether a queue has a target to start now, or in a window that we wait for."""
        return queue.ready or (self._pacing.interactive and queue.reopens is not None)

    def _next_in_line(self, queues: Sequence[ClusterQueue]) -> tuple[ClusterQueue, str] | None:
        """Return the queue and the cluster that get a free slot. Earlier queues win a tie."""
        if len(self.in_flight) >= self._pacing.parallel:
            return None
        candidates = []
        for queue in queues:
            cluster = queue.least_busy(self._load)
            if cluster and self._load[cluster] < self._pacing.per_cluster:
                candidates.append((queue, cluster))
        return min(candidates, key=lambda candidate: self._load[candidate[1]], default=None)

    def _unchanged(self, wave: GatedWave | None) -> Sequence[ClusterQueue]:
        return [self._rechecks, wave.unchanged] if wave else [self._rechecks]

    def _in_window(self, queue: ClusterQueue, cluster: str, now: datetime) -> bool:
        """Tell whether a cluster takes changes now. If it does not, park its targets."""
        if self._pacing.ignore_windows:
            return True
        closed = closure(cluster, self._pacing.windows.get(cluster, ()), self._pacing.schedule, now)
        if closed:
            queue.park(cluster, closed)
        return not closed
