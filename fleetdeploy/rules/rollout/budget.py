"""The failures that count against `maxFailures`. A place counts once, however much fails there."""

from fleetdeploy.model.errors import Failure
from fleetdeploy.model.plan import TargetPlan
from fleetdeploy.rules.rollout import skip_reasons


class Budget:
    def __init__(self, allowed: int | None, *, stack: bool) -> None:
        self._allowed = allowed
        self._unit = "place" if stack else "target"
        self._failed: dict[str, set[str]] = {}

    @property
    def failures(self) -> int:
        return len(self._failed)

    def has_failed(self, target: TargetPlan) -> bool:
        return target.id in self._failed.get(target.place, ())

    def count(self, target: TargetPlan, *, failed: bool) -> None:
        here = self._failed.pop(target.place, set()) - {target.id}
        if failed:
            here.add(target.id)
        if here:
            self._failed[target.place] = here

    def spent(self, elsewhere: int) -> Failure | None:
        if self._allowed is None or self.failures + elsewhere <= self._allowed:
            return None
        return skip_reasons.budget_spent(self.failures, elsewhere, self._allowed, self._unit)
