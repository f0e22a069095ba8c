"""Decides when a rollout checks again that its successful targets are still healthy."""

from collections.abc import Callable
from datetime import datetime, timedelta

from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.rollout.pacing import Effect, LookAgain

# How long a look stays valid. This lets one look serve both the end of a wave and the start of the
# next, and lets a rerun that changes nothing rely on the plan's health check.
_FRESH = timedelta(seconds=5)


class LastLook:
    """Decides when to look again at the targets that have succeeded."""

    def __init__(self, do: Callable[[Effect], None]) -> None:
        self.under_way = False
        self._do = do
        self._good: dict[str, None] = {}
        self._seen: datetime | None = None
        self._changed = False

    def start(self, now: datetime) -> None:
        """Count the plan's health check as the first look. Later calls change nothing."""
        self._seen = self._seen or now

    def settle(self, outcome: Outcome) -> None:
        """Note a target's outcome. Only those that succeeded are looked at."""
        self._good.pop(outcome.target, None)
        if outcome.state in (State.DEPLOYED, State.UNCHANGED):
            self._good[outcome.target] = None
        self._changed |= outcome.state is State.DEPLOYED

    def passes(self, now: datetime) -> bool:
        """Tell whether the latest look is still valid, and request a new one if it is not."""
        if self.under_way:
            return False
        if not self._good or (self._seen and not self._changed and now - self._seen <= _FRESH):
            return True
        self.under_way, self._changed = True, False
        self._do(LookAgain(tuple(self._good)))
        return False

    def conclude(self, now: datetime) -> None:
        """Note that the look has ended."""
        self.under_way, self._seen = False, now
