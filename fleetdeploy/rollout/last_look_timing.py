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
        self._succeeded: dict[str, None] = {}
        self._looked_at: datetime | None = None
        self._changed = False

    def start(self, now: datetime) -> None:
        """Count the plan's health check as the first look. Later calls change nothing."""
        self._looked_at = self._looked_at or now

    def settle(self, outcome: Outcome) -> None:
        """Note a target's outcome. Only those that succeeded are looked at."""
        self._succeeded.pop(outcome.target, None)
        if outcome.state in (State.DEPLOYED, State.UNCHANGED):
            self._succeeded[outcome.target] = None
        self._changed |= outcome.state is State.DEPLOYED

    def ensure_fresh(self, now: datetime) -> bool:
        """Tell whether the latest look is still valid, and request a new one if it is not."""
        if self.under_way:
            return False
        is_recent = self._looked_at and now - self._looked_at <= _FRESH
        if not self._succeeded or (is_recent and not self._changed):
            return True
        self.under_way, self._changed = True, False
        self._do(LookAgain(tuple(self._succeeded)))
        return False

    def conclude(self, now: datetime) -> None:
        """Note that the look has ended."""
        self.under_way, self._looked_at = False, now
