"""Keeps what the screens show of a run, beyond its state."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from math import ceil
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from fleetdeploy.model import events as ev
from fleetdeploy.model.plan import Action, Plan
from fleetdeploy.report.run_state import RunState
from fleetdeploy.tui.state.target import TargetView
from fleetdeploy.tui.status import Status, Tally

MOST_NOTICES = 100


def tally(targets: Iterable[TargetView]) -> Tally:
    """Count these targets by status."""
    return Tally(map(attrgetter("status"), targets))


class RunView(RunState):
    """A run's state, with what only the screens need."""

    target_type = TargetView
    targets: Mapping[str, TargetView]

    def __init__(self) -> None:
        super().__init__()
        self.is_stack = False
        self.common_warnings: set[str] = set()
        """The warnings that every target has, and that the table therefore leaves out."""
        self.work: dict[str, list[TargetView]] = {}
        """Each wave's targets that have work to do. Only they count towards progress."""
        self.most_in_flight = 0
        self.durations: list[float] = []
        """The seconds that each finished change took."""
        self.version = 0
        """Grows whenever something other than the clock may have changed."""

    @property
    def running(self) -> list[TargetView]:
        """The targets in flight."""
        return [self.targets[name] for name in self.in_flight]

    @property
    def deferred(self) -> list[TargetView]:
        """The targets that wait for a window or an approval."""
        return [target for target in self.targets.values() if target.status is Status.DEFERRED]

    @property
    def shows_waves(self) -> bool:
        """Whether the waves are worth showing, which a single one without gates is not."""
        return len(self.waves) > 1 or any(wave.gates() for wave in self.waves.values())

    def apply(self, event: ev.Event) -> None:
        if isinstance(event, ev.TargetFinished) and event.outcome.action is not Action.NONE:
            started = self.in_flight.get(event.outcome.target)
            if started:
                self.durations.append((event.at - started).total_seconds())
        super().apply(event)
        self.version += 1
        self.most_in_flight = max(self.most_in_flight, len(self.in_flight))
        del self.notices[:-MOST_NOTICES]

    def mark_stuck(self, now: datetime) -> None:
        """Mark as stuck the targets that have waited for too long."""
        for target in self.running:
            status = target.status_in_flight(now)
            if status is not target.status:
                target.status = status
                target.version += 1
                self.version += 1

    def _load(self, plan: Plan) -> None:
        super()._load(plan)
        self.is_stack = plan.is_stack
        if len(plan.targets) > 1:
            first, *others = (target.warnings for target in plan.targets)
            self.common_warnings = set(first).intersection(*others)
        for index, wave in enumerate(plan.waves):
            members = [self.targets[name] for name in wave.targets if name in self.targets]
            self.work[wave.name] = [target for target in members if target.plan.has_work]
            for target in members:
                target.wave, target.wave_index = wave.name, index


class Estimate(NamedTuple):
    """The time that the rollout still needs."""

    seconds: float
    at_least: bool
    """Whether `seconds` is only a lower bound, as the limit on parallelism is not yet known."""


def estimate(run: RunView, now: datetime) -> Estimate | None:
    """Estimate the time left from the pace so far. Return None until a target has been timed."""
    if not run.durations:
        return None
    average, parallel = fmean(run.durations), run.most_in_flight
    remaining = [max(0.0, average - (target.elapsed(now) or 0)) for target in run.running]
    seconds, at_least, limit_seen = 0.0, False, False
    for name, wave in run.waves.items():
        unstarted = sum(not target.started for target in run.work[name])
        # `most_in_flight` is the run's limit only if some target has had to wait for a slot.
        limit_seen |= len(run.work[name]) - unstarted > parallel
        limit_seen |= wave.phase == "open" and unstarted > 0
        if wave.phase == "soaking" and wave.soak_until:
            seconds += max(0.0, (wave.soak_until - now).total_seconds())
        elif wave.phase == "open":
            evenly_spread = (sum(remaining) + unstarted * average) / parallel
            seconds += max(evenly_spread, *remaining, average if unstarted else 0) + wave.plan.soak
        elif wave.phase != "finished" and unstarted:
            rounds = ceil(unstarted / parallel)
            at_least |= rounds > 1 and not limit_seen
            seconds += (rounds if limit_seen else 1) * average + wave.plan.soak
    return Estimate(seconds, at_least)
