"""Queues the waiting targets, and picks those that start now, within the limits and the windows.

A free slot goes to the cluster with the fewest targets in flight. Merely taking turns would let a
slow cluster collect every slot.
"""

from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime

from fleetdeploy.model import events as ev
from fleetdeploy.model.plan import Action, TargetPlan
from fleetdeploy.rollout.pacing import Effect, Pacing
from fleetdeploy.rollout.windows import Closure, Timetable


class ClusterQueue:
    """The targets that wait for one kind of work. A closed cluster is parked until it opens."""

    def __init__(self, timetable: Timetable, do: Callable[[Effect], None]) -> None:
        self.parked: dict[str, Closure] = {}
        self.reopens: datetime | None = None
        self._timetable = timetable
        self._do = do
        self._queues: dict[str, OrderedDict[str, TargetPlan]] = {}
        self._round_robin: OrderedDict[str, None] = OrderedDict()

    def will_move(self, *, waits_for_windows: bool) -> bool:
        """Tell whether a target can start now, or in a later window that the run waits for."""
        return bool(self._round_robin or (waits_for_windows and self.reopens))

    def add(self, target: TargetPlan, *, first: bool = False) -> None:
        """Queue a target. If its cluster is parked, it is deferred with the rest."""
        queue = self._queues.setdefault(target.cluster, OrderedDict())
        if target.cluster not in self.parked:
            self._round_robin[target.cluster] = None
        elif target.id not in queue:
            self._defer([target.id], self.parked[target.cluster])
        queue[target.id] = target
        queue.move_to_end(target.id, last=not first)

    def discard(self, target: TargetPlan) -> None:
        """Remove a target if it is queued."""
        queue = self._queues.get(target.cluster)
        if queue and queue.pop(target.id, None) and not queue:
            self._unpark(self.parked.keys() & {target.cluster})
            del self._round_robin[target.cluster]

    def take(self, cluster: str, now: datetime) -> TargetPlan | None:
        """Remove and return a cluster's next target, or park the cluster if it is closed."""
        del self._round_robin[cluster]
        queue = self._queues[cluster]
        if closure := self._timetable.closure(cluster, now):
            self.parked[cluster] = closure
            self.reopens = earliest([self.reopens, closure.until])
            self._defer(queue, closure)
            return None
        _, target = queue.popitem(last=False)
        if queue:
            self._round_robin[cluster] = None
        return target

    def reopen(self, now: datetime) -> None:
        """Unpark the clusters whose closure has ended."""
        if self.reopens and self.reopens <= now:
            self._unpark([name for name, c in self.parked.items() if c.until and c.until <= now])

    def least_busy(self, load: Counter[str]) -> str | None:
        """Return the waiting cluster with the fewest targets in flight."""
        # Few clusters can be busy at once, so an idle one soon ends the search.
        idle = next((cluster for cluster in self._round_robin if not load[cluster]), None)
        return idle or min(self._round_robin, key=lambda cluster: load[cluster], default=None)

    def _defer(self, targets: Iterable[str], closure: Closure) -> None:
        for target in targets:
            self._do(ev.TargetDeferred(target, closure.why, closure.until))

    def _unpark(self, clusters: Iterable[str]) -> None:
        for cluster in clusters:
            del self.parked[cluster]
            self._round_robin[cluster] = None
        self.reopens = earliest(closure.until for closure in self.parked.values())


class Backlog:
    """The targets of one wave, or the retries, that wait for a slot. Only changes need a window."""

    def __init__(self, timetable: Timetable, do: Callable[[Effect], None]) -> None:
        self.changes = ClusterQueue(timetable, do)
        self.unchanged = ClusterQueue(Timetable(), do)

    def queue_for(self, target: TargetPlan) -> ClusterQueue:
        """Return the queue in which a target waits."""
        return self.unchanged if target.action is Action.NONE else self.changes


class Slots:
    """The targets in flight, which `parallel` and `perCluster` limit."""

    def __init__(self, pacing: Pacing) -> None:
        self.in_flight: dict[str, TargetPlan] = {}
        self._load: Counter[str] = Counter()
        self._pacing = pacing

    def fill(self, queues: Sequence[ClusterQueue], now: datetime) -> Iterator[TargetPlan]:
        """Give each free slot to a target, and yield that target. Earlier queues win a tie."""
        while len(self.in_flight) < self._pacing.parallel:
            candidates = []
            for queue in queues:
                cluster = queue.least_busy(self._load)
                if cluster and self._load[cluster] < self._pacing.per_cluster:
                    candidates.append((queue, cluster))
            if not candidates:
                return
            queue, cluster = min(candidates, key=lambda candidate: self._load[candidate[1]])
            if target := queue.take(cluster, now):
                self.in_flight[target.id] = target
                self._load[cluster] += 1
                yield target

    def release(self, target: str) -> None:
        """Free a target's slot, if it has one."""
        if finished := self.in_flight.pop(target, None):
            self._load[finished.cluster] -= 1


def earliest(moments: Iterable[datetime | None]) -> datetime | None:
    """Return the earliest of these moments, leaving out any None."""
    return min(filter(None, moments), default=None)
