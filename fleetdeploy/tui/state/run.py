"""The whole run. An event costs the same to fold in whatever the size of the fleet."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from fleetdeploy.model import events as ev
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.model.plan import Action, Plan, WavePlan
from fleetdeploy.rules.text import duration
from fleetdeploy.tui.state.target import Status, TargetState

MOST_NOTICES = 100

# A plan that is refused or declined also finishes its targets, so that alone starts no rollout.
_ROLLING = (
    ev.WaveOpened,
    ev.WaveSoaking,
    ev.ApprovalRequested,
    ev.TargetDeferred,
    ev.TargetStarted,
)


@dataclass(slots=True)
class WaveState:
    plan: WavePlan
    phase: Literal["ahead", "approval", "open", "soaking", "finished"] = "ahead"
    soak_until: datetime | None = None
    counts: Counter[Status] = field(default_factory=Counter)
    changing: int = 0
    """How many of its targets the plan changes."""
    unstarted: int = 0
    """How many of those are still to start."""

    def gates(self, *, approved: bool = False) -> str:
        approval = "needs approval" if self.plan.approve and not approved else ""
        soak = f"soaks {duration(self.plan.soak)}" if self.plan.soak else ""
        return ", ".join(filter(None, [approval, soak]))


class RunState:
    def __init__(self) -> None:
        self.started: ev.RunStarted | None = None
        self.planning: ev.PlanProgress | None = None
        self.plan: Plan | None = None
        self.common_warnings: set[str] = set()
        """Those of every target, which tell no target from another."""
        self.asks_confirmation = False
        self.rolling_since: datetime | None = None
        self.pace = ev.PaceChanged("running")
        self.finished: ev.RunFinished | None = None
        self.notices: list[ev.Notice] = []
        self.targets: dict[str, TargetState] = {}
        self.waves: dict[str, WaveState] = {}
        self.counts: Counter[Status] = Counter()
        self.in_flight: set[TargetState] = set()
        self.deferred: set[TargetState] = set()
        self.most_in_flight = 0
        self.changes_timed = 0
        self.change_seconds = 0.0
        self.version = 0
        """Grows whenever something other than the clock may have changed."""

    @property
    def command(self) -> ev.CommandName:
        return self.started.command if self.started else "run"

    @property
    def awaited_wave(self) -> WaveState | None:
        return next((wave for wave in self.waves.values() if wave.phase == "approval"), None)

    def apply(self, event: ev.Event) -> None:
        self.version += 1
        if isinstance(event, _ROLLING):
            self.rolling_since = self.rolling_since or event.at
            self.finished = None  # a retry resumes the run
        match event:
            case ev.TargetFinished(outcome):
                self._apply_to_target(outcome.target, event)
            case (
                ev.TargetDeferred(target)
                | ev.TargetStarted(target)
                | ev.TargetStepped(target)
                | ev.TargetWaiting(target)
                | ev.TargetOutput(target)
            ):
                self._apply_to_target(target, event)
            case ev.ApprovalRequested() | ev.WaveOpened() | ev.WaveSoaking() | ev.WaveFinished():
                if wave := self.waves.get(event.wave):
                    _apply_to_wave(wave, event)
            case _:
                self._apply_to_run(event)

    def age(self, now: datetime) -> None:
        """Mark as stuck whatever has been held up for too long."""
        for target in self.in_flight:
            self._set_status(target, target.status_in_flight(now))

    def _apply_to_run(self, event: ev.Event) -> None:
        match event:
            case ev.RunStarted():
                self.started = event
            case ev.PlanProgress():
                self.planning = event
            case ev.Planned():
                self._load(event.plan)
            case ev.ConfirmationRequested():
                self.asks_confirmation = True
            case ev.PaceChanged():
                self.pace = event
            case ev.Notice():
                self.notices = [*self.notices, event][-MOST_NOTICES:]
            case ev.RunFinished():
                self.finished = event
                ran = event.exit_code in (ExitCode.OK, ExitCode.FAILED, ExitCode.DEFERRED)
                if ran and self.plan and self.command != "plan":
                    self.rolling_since = self.rolling_since or event.at

    def _load(self, plan: Plan) -> None:
        self.plan = plan
        if len(plan.targets) > 1:
            first, *others = (target.warnings for target in plan.targets)
            self.common_warnings = set(first).intersection(*others)
        self.waves = {wave.name: WaveState(wave) for wave in plan.waves}
        wave_of = {
            target: (wave.name, turn)
            for turn, wave in enumerate(plan.waves)
            for target in wave.targets
        }
        for planned in plan.targets:
            status = Status.BLOCKED if planned.blocked else Status.QUEUED
            name, turn = wave_of.get(planned.id, ("", 0))
            target = TargetState(planned, name, turn, status, planned.action, planned.blocked)
            self.targets[planned.id] = target
            self.counts[status] += 1
            if wave := self.waves.get(name):
                changing = planned.action is not Action.NONE and not planned.blocked
                wave.counts[status] += 1
                wave.changing += changing
                wave.unstarted += changing

    def _apply_to_target(self, name: str, event: ev.Event) -> None:
        if (target := self.targets.get(name)) is None:
            return
        target.version += 1
        match event:
            case ev.TargetDeferred():
                target.defer(event)
                self._set_status(target, Status.DEFERRED)
            case ev.TargetStarted():
                self._start(target, event)
            case ev.TargetStepped():
                target.take_step(event)
            case ev.TargetWaiting() if target in self.in_flight:
                target.wait(event)
            case ev.TargetOutput():
                target.add_output(event)
            case ev.TargetFinished():
                self._finish(target, event)
        if target in self.in_flight:
            self._set_status(target, target.status_in_flight(event.at))

    def _start(self, target: TargetState, event: ev.TargetStarted) -> None:
        wave = self.waves.get(target.wave)
        if wave and target.started is None and target.plan.action is not Action.NONE:
            wave.unstarted -= 1
        target.start(event)
        self.in_flight.add(target)
        self.most_in_flight = max(self.most_in_flight, len(self.in_flight))

    def _finish(self, target: TargetState, event: ev.TargetFinished) -> None:
        self._set_status(target, target.finish(event))
        if target in self.in_flight and target.action is not Action.NONE:
            self.changes_timed += 1
            self.change_seconds += target.elapsed(event.at) or 0
        self.in_flight.discard(target)

    def _set_status(self, target: TargetState, status: Status) -> None:
        if status is target.status:
            return
        wave = self.waves.get(target.wave)
        for counts in (self.counts, wave.counts) if wave else (self.counts,):
            counts[target.status] -= 1
            counts[status] += 1
        if status is Status.DEFERRED:
            self.deferred.add(target)
        else:
            self.deferred.discard(target)
        target.status = status
        target.version += 1
        self.version += 1


def _apply_to_wave(wave: WaveState, event: ev.Event) -> None:
    match event:
        case ev.ApprovalRequested():
            wave.phase = "approval"
        case ev.WaveOpened():
            wave.phase = "open"
        case ev.WaveSoaking():
            wave.phase, wave.soak_until = "soaking", event.until
        case ev.WaveFinished():
            wave.phase = "finished"
