"""Which targets are free to start, and which never will, by how others have ended so far."""

from collections.abc import Sequence

from fleetdeploy.model.outcome import Outcome
from fleetdeploy.model.plan import TargetPlan
from fleetdeploy.rules.rollout import graph, skip_reasons


class Dependencies:
    def __init__(self, targets: Sequence[TargetPlan]) -> None:
        self.skipped: dict[str, Outcome] = {}
        """Those that cannot start, unless a retry succeeds."""
        self._targets = {target.id: target for target in targets}
        waits_for = {target.id: target.waits_for for target in targets}
        self._waiting = graph.reverse(waits_for)
        self._position = {target: n for n, target in enumerate(graph.in_order(waits_for))}
        self._ended: dict[str, Outcome] = {}

    def position(self, target: TargetPlan) -> int:
        """Higher than that of all it waits for."""
        return self._position[target.id]

    def unmet(self, target: TargetPlan) -> list[str]:
        ended = self._ended
        return [t for t in target.waits_for if not (t in ended and ended[t].state.succeeded)]

    def settle(self, outcome: Outcome) -> list[TargetPlan]:
        """Returns the targets that this may have freed, skipped, or brought back from `skipped`."""
        self._ended[outcome.target] = outcome
        later = map(self._targets.__getitem__, graph.before(self._waiting, outcome.target))
        return sorted(later, key=self.position)

    def review(self, target: TargetPlan) -> Outcome | None:
        """For a target that has not started: what it ends as, if it cannot."""
        self.skipped.pop(target.id, None)
        ends = (self._ended.get(each) or self.skipped.get(each) for each in target.waits_for)
        if obstacle := skip_reasons.after(target, filter(None, ends)):
            self.skipped[target.id] = skip_reasons.unstarted(target, obstacle)
        return self.skipped.get(target.id)
