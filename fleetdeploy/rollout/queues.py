"""A queue of targets for each cluster, which passes over the clusters that are closed."""

from collections import Counter, OrderedDict
from collections.abc import Iterable
from datetime import datetime

from fleetdeploy.model.plan import TargetPlan
from fleetdeploy.rollout.windows import Closure


class ClusterQueue:
    """The targets that wait for one kind of work. A closed cluster is parked until it opens."""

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


def earliest(moments: Iterable[datetime | None]) -> datetime | None:
    """Return the earliest of these moments, leaving out any None."""
    return min(filter(None, moments), default=None)
