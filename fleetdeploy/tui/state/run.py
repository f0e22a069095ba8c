"""Keeps what the screens show of a run, beyond its state."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from math import ceil
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from fleetdeploy.model import events as ev
from fleetdeploy.model.outcome import foregone
from fleetdeploy.model.plan import Action, Plan, WavePlan
from fleetdeploy.model.text import counted
from fleetdeploy.report.run_state import RunState, WaveState
from fleetdeploy.report.wording import wave_terms
from fleetdeploy.tui.state.target import Status, TargetView

MOST_NOTICES = 100


def count_by_status(targets: Iterable[TargetView]) -> Counter[Status]:
    """Count how many of these targets have each status."""
    return Counter(map(attrgetter("status"), targets))


def failed_in(counts: Counter[Status]) -> int:
    """Add up the counts of the statuses that are failures."""
    return sum(count for status, count in counts.items() if status.failed)


@dataclass(slots=True)
class WaveView:
    """A wave, with its targets."""

    state: WaveState
    targets: list[TargetView]
    work: list[TargetView]
    """The targets that have work to do. The others can still fail their health check."""

    @property
    def plan(self) -> WavePlan:
        """The wave as it was planned."""
        return self.state.plan

    def gates(self, *, approved: bool = False) -> str:
        """Say what the wave must pass, such as `needs approval, soaks 5m, 2 checks`."""
        checks = [counted(len(self.state.checks), "check")] if self.state.checks else []
        return ", ".join([*wave_terms(self.plan, approved=approved), *checks])


class RunView:
    """A run's state, with a view of each target and of each wave."""

    def __init__(self) -> None:
        self.state = RunState()
        self.is_stack = False
        self.common_warnings: set[str] = set()
        """The warnings that every target has, and that the table therefore leaves out."""
        self.targets: dict[str, TargetView] = {}
        self.work: list[TargetView] = []
        """The targets that have work to do, which alone count as progress."""
        self.waves: dict[str, WaveView] = {}
        self.most_in_flight = 0
        self.durations: list[float] = []
        """The seconds that each finished change took."""
        self.version = 0
        """Grows whenever something other than the clock may have changed."""

    @property
    def counts(self) -> Counter[Status]:
        """How many targets have each status."""
        return count_by_status(self.targets.values())

    @property
    def in_flight(self) -> list[TargetView]:
        """The targets that have started, and not finished."""
        return [self.targets[name] for name in self.state.in_flight]

    @property
    def deferred(self) -> list[TargetView]:
        """The targets that wait for a window or an approval."""
        return [target for target in self.targets.values() if target.status is Status.DEFERRED]

    @property
    def notices(self) -> list[ev.Notice]:
        """The latest notices, oldest first."""
        return self.state.notices[-MOST_NOTICES:]

    @property
    def shows_waves(self) -> bool:
        """Whether the waves are worth showing, which a single one without gates is not."""
        return len(self.waves) > 1 or any(wave.gates() for wave in self.waves.values())

    @property
    def awaited_wave(self) -> WaveView | None:
        """The wave that waits for an approval, if any."""
        wave = self.state.awaited_wave
        return self.waves[wave.plan.name] if wave else None

    def apply(self, event: ev.Event) -> None:
        """Take in one event."""
        self.version += 1
        self.state.apply(event)
        self.most_in_flight = max(self.most_in_flight, len(self.state.in_flight))
        match event:
            case ev.Planned(plan):
                self._load(plan)
            case ev.TargetFinished(outcome):
                self._apply_to_target(outcome.target, event)
            case ev.TargetSeen(seen):
                self._apply_to_target(seen.id, event)
            case (
                ev.TargetDeferred(target)
                | ev.TargetStarted(target)
                | ev.TargetStepped(target)
                | ev.TargetWaiting(target)
                | ev.TargetOutput(target)
            ):
                self._apply_to_target(target, event)

    def age(self, now: datetime) -> None:
        """Mark as stuck whatever has been held up for too long."""
        for target in self.in_flight:
            status = target.status_in_flight(now)
            if status is not target.status:
                target.status = status
                target.version += 1
                self.version += 1

    def _load(self, plan: Plan) -> None:
        self.is_stack = plan.is_stack
        if len(plan.targets) > 1:
            first, *others = (target.warnings for target in plan.targets)
            self.common_warnings = set(first).intersection(*others)
        for name, state in self.state.targets.items():
            ending = foregone(state.plan)
            status = Status.of(ending.state) if ending else Status.QUEUED
            self.targets[name] = TargetView(state, self.state.command, status, state.plan.blocked)
        self.work = [target for target in self.targets.values() if target.plan.has_work]
        for index, (name, wave) in enumerate(self.state.waves.items()):
            members = [self.targets[t] for t in wave.plan.targets if t in self.targets]
            self.waves[name] = WaveView(wave, members, [t for t in members if t.plan.has_work])
            for target in members:
                target.wave, target.wave_index = name, index

    def _apply_to_target(self, name: str, event: ev.Event) -> None:
        target = self.targets.get(name)
        if target is None:
            return
        was_in_flight = target.status in (Status.RUNNING, Status.STUCK)
        target.apply(event)
        changed_something = was_in_flight and target.state.action is not Action.NONE
        if isinstance(event, ev.TargetFinished) and changed_something:
            self.durations.append(target.state.seconds or 0)


class Estimate(NamedTuple):
    """The time that the rollout still needs."""

    seconds: float
    at_least: bool
    """Whether `seconds` is only a lower bound, as the limit on parallelism is not yet known."""


def estimate(run: RunView, now: datetime) -> Estimate | None:
    """Estimate the time left from the pace so far. Return None until a target has been timed."""
    if not run.durations:
        return None
    average, together = fmean(run.durations), run.most_in_flight
    owed = [max(0.0, average - (target.state.elapsed(now) or 0)) for target in run.in_flight]
    waves = [(wave, sum(not t.state.started for t in wave.work)) for wave in run.waves.values()]
    # `most_in_flight` is the run's limit only if some target has had to wait for a slot.
    limit_seen = any(
        len(wave.work) - unstarted > together or (wave.state.phase == "open" and unstarted)
        for wave, unstarted in waves
        if wave.state.phase != "ahead"
    )
    seconds, at_least = 0.0, False
    for wave, unstarted in waves:
        if wave.state.phase == "soaking" and wave.state.soak_until:
            seconds += max(0.0, (wave.state.soak_until - now).total_seconds())
        elif wave.state.phase == "open":
            shared_out = (sum(owed) + unstarted * average) / together
            seconds += max(shared_out, *owed, average if unstarted else 0) + wave.plan.soak
        elif wave.state.phase != "finished" and unstarted:
            rounds = ceil(unstarted / together)
            at_least |= rounds > 1 and not limit_seen
            seconds += (rounds if limit_seen else 1) * average + wave.plan.soak
    return Estimate(seconds, at_least)
