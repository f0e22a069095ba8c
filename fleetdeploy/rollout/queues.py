"""Queues of targets that share the two limits fairly between clusters.

A free slot goes to the cluster with the fewest targets in flight. Merely taking turns would let a
slow cluster collect every slot.
"""

from collections import Counter, OrderedDict
from collections.abc import Iterable, Sequence
from datetime import datetime

from fleetdeploy.model.plan import TargetPlan
from fleetdeploy.rollout.windows import Closure


class ClusterQueue:
    """Targets that wait for the same kind of work. A parked cluster is passed over."""

    def __init__(self) -> None:
        self.parked: dict[str, Closure] = {}
        self.reopens: datetime | None = None
        self._queues: dict[str, OrderedDict[str, TargetPlan]] = {}
        self._round_robin: OrderedDict[str, None] = OrderedDict()
        self._newly_deferred: dict[str, TargetPlan] = {}

    @property
    def ready(self) -> bool:
        """Whether a target waits on a cluster that is not parked."""
        return bool(self._round_robin)

    def add(self, target: TargetPlan, *, first: bool = False) -> None:
        """Queue a target. If its cluster is parked, it is deferred with the rest."""
        queue = self._queues.setdefault(target.cluster, OrderedDict())
        queue[target.id] = target
        queue.move_to_end(target.id, last=not first)
        if target.cluster in self.parked:
            self._newly_deferred[target.id] = target
        else:
            self._round_robin[target.cluster] = None

    def take(self, cluster: str) -> TargetPlan:
        """Remove and return a cluster's next target. The cluster goes to the back of the line."""
        _, target = self._queues[cluster].popitem(last=False)
        if self._queues[cluster]:
            self._round_robin.move_to_end(cluster)
        else:
            del self._round_robin[cluster]
        return target

    def discard(self, target: TargetPlan) -> None:
        """Remove a target if it is queued."""
        self._newly_deferred.pop(target.id, None)
        queue = self._queues.get(target.cluster)
        if queue and queue.pop(target.id, None) and not queue:
            self._unpark(self.parked.keys() & {target.cluster})
            del self._round_robin[target.cluster]

    def park(self, cluster: str, closure: Closure) -> None:
        """Pass over a closed cluster until it reopens."""
        del self._round_robin[cluster]
        self.parked[cluster] = closure
        self.reopens = earliest([self.reopens, closure.until])
        self._newly_deferred |= self._queues[cluster]

    def take_deferred(self) -> list[tuple[TargetPlan, Closure]]:
        """Return the targets that have come to wait for a closed cluster since the last call."""
        targets, self._newly_deferred = self._newly_deferred.values(), {}
        return [(t, self.parked[t.cluster]) for t in targets if t.cluster in self.parked]

    def reopen(self, now: datetime) -> None:
        """Unpark the clusters whose closure has ended."""
        if self.reopens and self.reopens <= now:
            self._unpark([name for name, c in self.parked.items() if c.until and c.until <= now])

    def least_busy(self, load: Counter[str]) -> str | None:
        """Return the waiting cluster with the fewest targets in flight."""
        # Few clusters can be busy at once, so an idle one soon ends the search.
        best = None
        for cluster in self._round_robin:
            if not load[cluster]:
                return cluster
            if best is None or load[cluster] < load[best]:
                best = cluster
        return best

    def _unpark(self, clusters: Iterable[str]) -> None:
        for cluster in clusters:
            del self.parked[cluster]
            self._round_robin[cluster] = None
        self.reopens = earliest(closure.until for closure in self.parked.values())


class Slots:
    """The targets in flight."""

    def __init__(self, parallel: int, per_cluster: int) -> None:
        self.taken: dict[str, TargetPlan] = {}
        self._parallel = parallel
        self._per_cluster = per_cluster
        self._load: Counter[str] = Counter()

    def offer(self, queues: Sequence[ClusterQueue]) -> tuple[ClusterQueue, str] | None:
        """Return the queue and cluster that get the next slot. Earlier queues win a tie."""
        if len(self.taken) >= self._parallel:
            return None
        bids = [
            (queue, cluster)
            for queue in queues
            if (cluster := queue.least_busy(self._load)) and self._load[cluster] < self._per_cluster
        ]
        return min(bids, key=lambda bid: self._load[bid[1]], default=None)

    def occupy(self, target: TargetPlan) -> None:
        """Count a target as in flight."""
        self.taken[target.id] = target
        self._load[target.cluster] += 1

    def release(self, target: str) -> None:
        """Free a target's slot, if it has one."""
        if slot := self.taken.pop(target, None):
            self._load[slot.cluster] -= 1


def earliest(moments: Iterable[datetime | None]) -> datetime | None:
    """Return the earliest of these moments, leaving out any None."""
    return min(filter(None, moments), default=None)
