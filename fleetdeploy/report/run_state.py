"""Adds up a command's events into its state, for the outputs, the journal and the terminal UI.

An event costs the same to apply whatever the size of the fleet.
"""

from collections import Counter
from collections.abc import AsyncIterable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Literal, Self

from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import Failure, Problem
from fleetdeploy.model.outcome import ExitCode, Outcome, State, foregone, untouched
from fleetdeploy.model.plan import Plan, TargetPlan, WavePlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import NOBODY
from fleetdeploy.model.rollout import CheckPlan, CheckReading, Result
from fleetdeploy.model.text import counted, duration
from fleetdeploy.report import wording
from fleetdeploy.report.grouping import grouped

_NO_OUTCOME = Failure(Reason.INTERRUPTED, "the run ended before this target had an outcome")
_NEVER_STARTED = Failure(Reason.NOT_STARTED, "the run ended before this target started")

EMPTY_PLAN = Plan("", "", ())
"""Stands in for the plan of a command that ended before it had one."""

_WORST_FIRST = Result.FAIL, Result.UNKNOWN, Result.PASS

Phase = Literal["ahead", "approval", "open", "soaking", "checking", "finished"]

_PHASE_AFTER: dict[type, Phase] = {
    ev.ApprovalRequested: "approval",
    ev.WaveOpened: "open",
    ev.WaveSoaking: "soaking",
    ev.WaveChecking: "checking",
    ev.WaveFinished: "finished",
}

# The events that show that the rollout has begun. `TargetFinished` is not among them, because a
# refused or declined plan also finishes its targets.
_ROLLING = {*_PHASE_AFTER, ev.TargetDeferred, ev.TargetStarted} - {ev.WaveFinished}


class TargetState:
    """One target's part in a run. The times and the outcome are those of its last attempt."""

    def __init__(self, plan: TargetPlan, command: ev.CommandName) -> None:
        self.plan = plan
        self.command = command
        self.action = plan.action
        self.started: datetime | None = None
        self.ended: datetime | None = None
        self.outcome: Outcome | None = None
        self.prerequisites: list[TargetState] = []
        """The targets that it waits for."""

    @property
    def in_flight(self) -> bool:
        """Whether it has started, and has not ended."""
        return self.started is not None and self.ended is None

    @property
    def succeeded(self) -> bool:
        """Whether it has ended as the command wanted."""
        return self.outcome is not None and self.outcome.state.succeeded

    @property
    def why_queued(self) -> str:
        """What keeps it from starting, such as `waits for db`."""
        if self.started or self.outcome or self.plan.blocked:
            return ""
        unmet = [other.plan.id for other in self.prerequisites if not other.succeeded]
        return f"waits for {wording.names(self.plan, unmet)}" if unmet else ""

    @property
    def seconds(self) -> float | None:
        """How long the attempt took, once it has ended."""
        return self.elapsed(self.ended) if self.ended else None

    def elapsed(self, now: datetime) -> float | None:
        """Return how long the attempt has taken, or None if it has not started."""
        return ((self.ended or now) - self.started).total_seconds() if self.started else None

    def result(self) -> Outcome:
        """Return the outcome, or what to presume if the events end without one."""
        if self.outcome:
            return self.outcome
        plan = self.plan
        if self.started:
            return Outcome(plan.id, plan.action, State.UNKNOWN, failure=_NO_OUTCOME)
        outcome = foregone(plan)
        if outcome:
            return outcome
        if self.command == "plan":
            return untouched(plan, State.PLANNED)
        if self.command == "status":
            return untouched(plan, State.UNKNOWN, _NO_OUTCOME)
        return untouched(plan, State.SKIPPED, _NEVER_STARTED)

    def apply(self, event: ev.Event) -> None:
        """Take in an event about this target."""
        match event:
            case ev.TargetStarted():
                self.action, self.started = event.action, event.at
                self.ended = self.outcome = None
            case ev.TargetFinished(outcome):
                self.outcome, self.action = outcome, outcome.action
                # A target that fails during a soak finishes a second time. Keep the first end time,
                # so that the soak does not count towards its duration.
                self.ended = self.ended or event.at
            case ev.TargetSeen(plan):
                self.plan = plan


class CheckState:
    """A wave's checks of one name. There are several if the check is made for each target."""

    def __init__(self, plans: Sequence[CheckPlan]) -> None:
        self.name = plans[0].name
        self.plans = plans
        self.per_target = len(plans) > 1
        self.latest: dict[str, CheckReading] = {}
        """The latest reading of each `CheckPlan` that has run, by its `variant`."""
        self.final: dict[str, bool] = {}
        """Whether each of those is from the end of the soak. Only such a reading passes a check."""

    @property
    def terms(self) -> str:
        """Its kind and how often it runs, such as `http, every 30s`."""
        first = self.plans[0]
        terms = [str(first.kind)]
        if first.every:
            terms.append(f"every {duration(first.every)}")
        if self.per_target:
            terms.append(f"the first of {len(self.plans)}")
        return ", ".join(terms)

    @property
    def result(self) -> Result | None:
        """The worst of the latest results, or None if the check has not run."""
        return self.latest[self._worst_variant()].result if self.latest else None

    @property
    def summary(self) -> str:
        """The latest result, such as `the value is 0.2` or `3 of 4 pass; eu-1/a: status 503`."""
        if not self.latest:
            return "not run"
        variant = self._worst_variant()
        message = self.latest[variant].message
        if not self.per_target:
            return message
        passes = sum(reading.result is Result.PASS for reading in self.latest.values())
        return f"{passes} of {len(self.plans)} pass; {variant}: {message}"

    def _worst_variant(self) -> str:
        return min(self.latest, key=lambda variant: _WORST_FIRST.index(self.latest[variant].result))


class WaveState:
    """How far a wave has got, and what its checks have found."""

    def __init__(self, plan: WavePlan) -> None:
        self.plan = plan
        self.phase: Phase = "ahead"
        self.soak_until: datetime | None = None
        by_name = grouped((check.name, check) for check in plan.checks)
        self.checks = {name: CheckState(plans) for name, plans in by_name.items()}

    def gates(self, *, approved: bool = False) -> str:
        """Say what the wave must pass, such as `needs approval, soaks 5m, 2 checks`."""
        checks = [counted(len(self.checks), "check")] if self.checks else []
        return ", ".join([*wording.wave_terms(self.plan, approved=approved), *checks])

    def apply(self, event: ev.Event) -> None:
        """Take in an event about this wave."""
        self.phase = _PHASE_AFTER.get(type(event), self.phase)
        match event:
            case ev.WaveSoaking():
                self.soak_until = event.until
            case ev.CheckFinished(_, name, variant, reading) if name in self.checks:
                self.checks[name].latest[variant] = reading
                self.checks[name].final[variant] = self.phase == "checking"


class RunState:
    """The state of a command, which each event updates."""

    target_type = TargetState
    """The class that keeps a target's state. The terminal UI has one that keeps more."""

    def __init__(self) -> None:
        self.started: ev.RunStarted | None = None
        self.author = NOBODY
        self.planning: ev.PlanProgress | None = None
        self.plan: Plan | None = None
        self.unconfirmed = False
        """The operator was asked, and nothing has started since."""
        self.rolling_since: datetime | None = None
        self.pace, self.pace_why = "running", ""
        self.finished: ev.RunFinished | None = None
        self.notices: list[ev.Notice] = []
        self.waves: dict[str, WaveState] = {}
        self.targets: Mapping[str, TargetState] = {}
        self.in_flight: dict[str, datetime] = {}
        """When each target in flight started."""
        self.to_do = 0
        """How many targets have work to do."""
        self.done = 0
        """How many of those have an outcome."""
        self._counts: Counter[State] = Counter()

    @classmethod
    def of(cls, events: Iterable[ev.Event]) -> Self:
        """Return the state after these events."""
        run = cls()
        for event in events:
            run.apply(event)
        return run

    @classmethod
    async def gather(cls, events: AsyncIterable[Sequence[ev.Event]]) -> Self:
        """Return the state at the end of a stream of events."""
        run = cls()
        async for batch in events:
            for event in batch:
                run.apply(event)
        return run

    @property
    def id(self) -> str | None:
        """The run's id."""
        return self.started.run if self.started else None

    @property
    def command(self) -> ev.CommandName:
        """The name of the command."""
        return self.started.command if self.started else "run"

    @property
    def acts_as(self) -> ev.CommandName:
        """The command that it behaves as."""
        return ev.acting_as(self.command, dry_run=bool(self.started and self.started.dry_run))

    @property
    def writes(self) -> bool:
        """Whether the command may change a cluster."""
        return self.acts_as in ev.COMMANDS_THAT_WRITE

    @property
    def exit_code(self) -> ExitCode | None:
        """The exit code, once the command has finished."""
        return self.finished.exit_code if self.finished else None

    @property
    def errors(self) -> tuple[Problem, ...]:
        """The problems that ended the command."""
        return self.finished.errors if self.finished else ()

    @property
    def elapsed(self) -> float:
        """The seconds that the command took, or 0 until it has finished."""
        if self.started and self.finished:
            return (self.finished.at - self.started.at).total_seconds()
        return 0

    @property
    def warnings(self) -> list[str]:
        """The warnings about the whole run, each once."""
        noticed = [notice.message for notice in self.notices if notice.level == "warning"]
        return list(dict.fromkeys([*(self.plan.warnings if self.plan else ()), *noticed]))

    @property
    def awaited_wave(self) -> WaveState | None:
        """The wave that waits for approval."""
        return next((wave for wave in self.waves.values() if wave.phase == "approval"), None)

    @property
    def not_started(self) -> int:
        """How many targets count as skipped only because their turn has not come."""
        unfinished = (target for target in self.targets.values() if target.outcome is None)
        return sum(target.result().state is State.SKIPPED for target in unfinished)

    def outcomes(self) -> list[Outcome]:
        """Return the outcome of every planned target, even if the events were cut short."""
        return [target.result() for target in self.targets.values()]

    def results(self) -> list[tuple[TargetPlan, Outcome]]:
        """Return every planned target with its outcome."""
        return [(target.plan, target.result()) for target in self.targets.values()]

    def counts(self) -> Counter[State]:
        """Count the states in `results`."""
        # A Counter's unary plus makes a copy without the states whose count has fallen to zero.
        return +self._counts

    def apply(self, event: ev.Event) -> None:
        """Take in one event."""
        if type(event) in _ROLLING:
            self.rolling_since = self.rolling_since or event.at
            self.unconfirmed = False
            self.finished = None  # A retry resumes the run.
        if isinstance(event, ev.TargetFinished):
            # A declined plan leaves only these states, so any other means that it was confirmed.
            if event.outcome.state not in (State.SKIPPED, State.BLOCKED, State.HELD):
                self.unconfirmed = False
            self._apply_to_target(event.outcome.target, event)
        elif isinstance(event, ev.TargetSeen):
            self._apply_to_target(event.plan.id, event)
        elif hasattr(event, "wave"):
            self._apply_to_wave(event.wave, event)
        elif hasattr(event, "target"):
            self._apply_to_target(event.target, event)
        else:
            self._apply_to_run(event)

    def _apply_to_run(self, event: ev.Event) -> None:
        match event:
            case ev.RunStarted():
                self.started, self.author = event, event.author
            case ev.PlanProgress():
                self.planning = event
            case ev.Planned(plan, author):
                self.author = author
                self._load(plan)
            case ev.ConfirmationRequested():
                self.unconfirmed = True
            case ev.PaceChanged():
                self.pace, self.pace_why = event.pace, event.why
            case ev.Notice():
                self.notices.append(event)
            case ev.RunFinished(code):
                self.finished = event
                # A run can end without starting any target, and still count as a rollout.
                ran = code in (ExitCode.OK, ExitCode.FAILED, ExitCode.DEFERRED)
                if ran and self.plan and self.acts_as != "plan":
                    self.rolling_since = self.rolling_since or event.at

    def _load(self, plan: Plan) -> None:
        self.plan = plan
        self.to_do = sum(target.has_work for target in plan.targets)
        self.waves = {wave.name: WaveState(wave) for wave in plan.waves}
        self.targets = {t.id: self.target_type(t, self.acts_as) for t in plan.targets}
        for target in self.targets.values():
            target.prerequisites = [
                self.targets[t] for t in target.plan.waits_for if t in self.targets
            ]
        self._counts = Counter(outcome.state for outcome in self.outcomes())

    def _apply_to_wave(self, name: str, event: ev.Event) -> None:
        wave = self.waves.get(name)
        if wave is None:
            return
        if wave.phase == "finished":
            # A retry in a stack can go back to a finished wave, which reopens all later waves too.
            for later in list(self.waves.values())[list(self.waves).index(name) :]:
                later.phase = "ahead"
        wave.apply(event)

    def _apply_to_target(self, name: str, event: ev.Event) -> None:
        target = self.targets.get(name)
        if target is None:
            return
        if not isinstance(event, ev.TargetStarted | ev.TargetFinished | ev.TargetSeen):
            target.apply(event)  # These events are frequent, and change none of the totals.
            return
        self._count(target, -1)
        target.apply(event)
        self._count(target, +1)
        if target.started and target.in_flight:
            self.in_flight[name] = target.started
        else:
            self.in_flight.pop(name, None)

    def _count(self, target: TargetState, by: int) -> None:
        self._counts[target.result().state] += by
        if target.outcome and target.plan.has_work:
            self.done += by
