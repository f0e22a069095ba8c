"""Orders the targets that depend on each other: their starts, and their cleanups in reverse."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from fleetdeploy.model import graph
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.outcome import Outcome
from fleetdeploy.model.plan import TargetPlan
from fleetdeploy.rollout import outcomes
from fleetdeploy.rollout.dispatch import ClusterQueue


class Cleanups:
    """Orders the cleanups after a failed soak or check, so that dependents go first."""

    def __init__(self, targets: Mapping[str, TargetPlan], queue: ClusterQueue) -> None:
        self.failures: dict[str, Failure] = {}
        """The failure of each target whose cleanup has not ended."""
        self.queue = queue
        self._targets = targets
        self._waits_for = {target.id: target.waits_for for target in targets.values()}
        self._dependents = graph.reverse(self._waits_for)
        self._awaited: dict[str, set[str]] = {}

    def add(self, failures: Mapping[str, Failure]) -> None:
        """Queue these targets' cleanups. Each waits until those of its dependents have ended."""
        self.failures |= failures
        for target in failures:
            if awaited := self.failures.keys() & graph.before(self._dependents, target):
                self._awaited[target] = awaited
            else:
                self.queue.add(self._targets[target])

    def settle(self, target: str) -> None:
        """Note that a target's cleanup has ended, and queue those that waited only for it."""
        if not self.failures.pop(target, None):
            return
        for needed in graph.before(self._waits_for, target):
            if needed not in self._awaited:
                continue
            self._awaited[needed].discard(target)
            if not self._awaited[needed]:
                del self._awaited[needed]
                self.queue.add(self._targets[needed])


class Dependencies:
    """Tracks which targets still wait for others, and which can no longer start.

    One target can wait for thousands, so each outcome updates its dependents, and nothing is
    scanned.
    """

    def __init__(self, targets: Sequence[TargetPlan]) -> None:
        self.skipped: set[str] = set()
        """The targets that cannot start, unless a retry succeeds."""
        self.unmet = {target.id: set(target.waits_for) for target in targets}
        """For each target, the dependencies that have not succeeded yet."""
        self._unsuccessful: dict[str, dict[str, Outcome]] = defaultdict(dict)
        self._targets = {target.id: target for target in targets}
        waits_for = {target.id: target.waits_for for target in targets}
        self._dependents = graph.reverse(waits_for)
        self._position = {target: n for n, target in enumerate(graph.in_order(waits_for))}

    def position(self, target: TargetPlan) -> int:
        """Return a target's position in an order that puts its dependencies before it."""
        return self._position[target.id]

    def settle(self, outcome: Outcome) -> list[TargetPlan]:
        """Note an outcome, and return the target's direct and indirect dependents, in order."""
        self._tell_dependents(outcome.target, outcome)
        later = [self._targets[name] for name in graph.before(self._dependents, outcome.target)]
        return sorted(later, key=self.position)

    def review(self, target: TargetPlan) -> Outcome | None:
        """Return the outcome of an unstarted target if its dependencies keep it from starting."""
        if not_started := outcomes.held_back(target, self._unsuccessful[target.id].values()):
            outcome = outcomes.unstarted(target, not_started)
            self.skipped.add(target.id)
            self._tell_dependents(target.id, outcome)
            return outcome
        if target.id in self.skipped:
            self.skipped.remove(target.id)
            self._tell_dependents(target.id, None)
        return None

    def _tell_dependents(self, target: str, outcome: Outcome | None) -> None:
        """Pass a target's outcome to its dependents. None means that it is no longer skipped."""
        for waiting in self._dependents.get(target, ()):
            if outcome is None:
                del self._unsuccessful[waiting][target]
            elif outcome.state.succeeded:
                self.unmet[waiting].discard(target)
                self._unsuccessful[waiting].pop(target, None)
            else:
                self.unmet[waiting].add(target)
                self._unsuccessful[waiting][target] = outcome
