"""Adds up a command's events into its state, for the outputs, the journal and the terminal UI.

An event costs the same to apply whatever the size of the fleet.
"""

from collections import Counter
from collections.abc import AsyncIterable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, Self

from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import Failure, Problem
from fleetdeploy.model.outcome import ExitCode, Outcome, State, foregone, untouched
from fleetdeploy.model.plan import Action, Plan, TargetPlan, WavePlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import NOBODY, Author
from fleetdeploy.model.rollout import CheckPlan, CheckReading, Result
from fleetdeploy.model.text import duration
from fleetdeploy.report import wording
from fleetdeploy.report.grouping import grouped

_NO_OUTCOME = Failure(Reason.INTERRUPTED, "the run ended before this target had an outcome")
_NEVER_STARTED = Failure(Reason.NOT_STARTED, "the run ended before this target started")

_WORST_FIRST = Result.FAIL, Result.UNKNOWN, Result.PASS

# The events that show that the rollout has begun. `TargetFinished` is not among them, because a
# refused or declined plan also finishes its targets.
_ROLLING = (
    ev.WaveOpened,
    ev.WaveSoaking,
    ev.WaveChecking,
    ev.ApprovalRequested,
    ev.TargetDeferred,
    ev.TargetStarted,
)


@dataclass(slots=True)
class TargetState:
    """One target's part in a run. The times and the outcome are those of its last attempt."""

    plan: TargetPlan
    action: Action
    started: datetime | None = None
    ended: datetime | None = None
    outcome: Outcome | None = None
    earlier: list["TargetState"] = field(default_factory=list, repr=False, compare=False)
    """The targets that it waits for."""

    @property
    def awaited(self) -> str:
        """What keeps it from starting, such as `waits for db`."""
        if self.started or self.outcome or self.plan.blocked:
            return ""
        unmet = [t.plan.id for t in self.earlier if not (t.outcome and t.outcome.state.succeeded)]
        return f"waits for {wording.names(self.plan, unmet)}" if unmet else ""

    @property
    def seconds(self) -> float | None:
        """How long the attempt took, once it has ended."""
        return self.elapsed(self.ended) if self.ended else None

    def elapsed(self, now: datetime) -> float | None:
        """Return how long the attempt has taken, or None if it has not started."""
        return ((self.ended or now) - self.started).total_seconds() if self.started else None

    def result(self, command: ev.CommandName) -> Outcome:
        """Return the outcome, or what to presume if the events end without one."""
        if self.outcome:
            return self.outcome
        plan = self.plan
        if self.started:
            return Outcome(plan.id, plan.action, State.UNKNOWN, failure=_NO_OUTCOME)
        outcome = foregone(plan)
        if outcome:
            return outcome
        if command == "plan":
            return untouched(plan, State.PLANNED)
        if command == "status":
            return untouched(plan, State.UNKNOWN, _NO_OUTCOME)
        return untouched(plan, State.SKIPPED, _NEVER_STARTED)

    def start(self, event: ev.TargetStarted) -> None:
        """Begin a new attempt."""
        self.action, self.started = event.action, event.at
        self.ended = self.outcome = None

    def finish(self, event: ev.TargetFinished) -> None:
        """Take in an outcome."""
        self.outcome, self.action = event.outcome, event.outcome.action
        # A target that fails during a soak finishes a second time. Keep the first end time, so that
        # the soak does not count towards its duration.
        self.ended = self.ended or event.at


@dataclass(slots=True)
class Latest:
    """The most recent reading of a check."""

    reading: CheckReading
    final: bool
    """Whether it is from the end of the soak. Only such a reading can pass a check."""


class CheckState:
    """A wave's checks of one name. There are several if the check is made for each target."""

    def __init__(self, plans: Sequence[CheckPlan]) -> None:
        self.name = plans[0].name
        self.plans = plans
        self.latest: dict[str, Latest] = {}
        """The latest reading of each `CheckPlan` that has run, by that plan's first target."""

    @property
    def terms(self) -> str:
        """Its kind and how often it runs, such as `http, every 30s`."""
        first = self.plans[0]
        terms = [str(first.kind)]
        if first.every:
            terms.append(f"every {duration(first.every)}")
        if len(self.plans) > 1:
            terms.append(f"the first of {len(self.plans)}")
        return ", ".join(terms)

    @property
    def worst(self) -> tuple[str, CheckReading] | None:
        """The worst of the latest readings, with its target."""
        readings = ((target, latest.reading) for target, latest in self.latest.items())
        return min(readings, key=lambda latest: _WORST_FIRST.index(latest[1].result), default=None)

    @property
    def summary(self) -> str:
        """The latest result, such as `the value is 0.2` or `3 of 4 pass; eu-1/a: status 503`."""
        worst = self.worst
        if not worst:
            return "not run"
        target, reading = worst
        if len(self.plans) == 1:
            return reading.message
        passes = sum(latest.reading.result is Result.PASS for latest in self.latest.values())
        return f"{passes} of {len(self.plans)} pass; {target}: {reading.message}"


def checks_of_wave(wave: WavePlan) -> dict[str, CheckState]:
    """Group a wave's checks by name."""
    by_name = grouped((check.name, check) for check in wave.checks)
    return {name: CheckState(plans) for name, plans in by_name.items()}


@dataclass(slots=True)
class WaveState:
    """How far a wave has got, and what its checks have found."""

    plan: WavePlan
    phase: Literal["ahead", "approval", "open", "soaking", "checking", "finished"] = "ahead"
    soak_until: datetime | None = None
    checks: dict[str, CheckState] = field(init=False)

    def __post_init__(self) -> None:
        self.checks = checks_of_wave(self.plan)


@dataclass(slots=True)
class RunState:
    """The state of a command, which each event updates."""

    started: ev.RunStarted | None = None
    author: Author = NOBODY
    planning: ev.PlanProgress | None = None
    plan: Plan | None = None
    unconfirmed: bool = False
    """The operator was asked, and nothing has started since."""
    rolling_since: datetime | None = None
    pace: ev.PaceChanged = field(default_factory=lambda: ev.PaceChanged("running"))
    finished: ev.RunFinished | None = None
    notices: list[ev.Notice] = field(default_factory=list)
    waves: dict[str, WaveState] = field(default_factory=dict)
    targets: dict[str, TargetState] = field(default_factory=dict)
    in_flight: dict[str, datetime] = field(default_factory=dict)
    """When each target in flight started."""
    to_do: int = 0
    """How many targets have work to do."""
    done: int = 0
    """How many of those have an outcome."""
    _counts: Counter[State] = field(default_factory=Counter)

    @classmethod
    def of(cls, events: Iterable[ev.Event]) -> Self:
        """Add up events that are at hand."""
        run = cls()
        for event in events:
            run.apply(event)
        return run

    @classmethod
    async def gather(cls, events: AsyncIterable[Sequence[ev.Event]]) -> Self:
        """Add up events until their stream ends."""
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
        """The command, except that a dry run of any command is a plan."""
        return "plan" if self.started and self.started.dry_run else self.command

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
        return sum(target.result(self.acts_as).state is State.SKIPPED for target in unfinished)

    def results(self) -> list[tuple[TargetPlan, Outcome]]:
        """Return every planned target with its outcome, even if the events were cut short."""
        return [(target.plan, target.result(self.acts_as)) for target in self.targets.values()]

    def counts(self) -> Counter[State]:
        """Count the states in `results`."""
        # A Counter's unary plus makes a copy without the states whose count has fallen to zero.
        return +self._counts

    def apply(self, event: ev.Event) -> None:
        """Take in one event."""
        if isinstance(event, _ROLLING):
            self.rolling_since = self.rolling_since or event.at
            self.unconfirmed = False
            self.finished = None  # A retry resumes the run.
        match event:
            case (
                ev.ApprovalRequested()
                | ev.WaveOpened()
                | ev.WaveSoaking()
                | ev.WaveChecking()
                | ev.CheckFinished()
                | ev.WaveFinished()
            ):
                wave = self.waves.get(event.wave)
                if wave:
                    self._return_to(wave)
                    _apply_to_wave(wave, event)
            case ev.TargetStarted(target):
                self._apply_to_target(target, event)
            case ev.TargetFinished(outcome):
                if outcome.state not in (State.SKIPPED, State.BLOCKED, State.HELD):
                    self.unconfirmed = False
                self._apply_to_target(outcome.target, event)
            case ev.TargetSeen(plan) if plan.id in self.targets:
                self._count(self.targets[plan.id], -1)
                self.targets[plan.id].plan = plan
                self._count(self.targets[plan.id], +1)
            case _:
                self._apply_to_run(event)

    def _return_to(self, wave: WaveState) -> None:
        """Reopen a finished wave and all later waves, because a retry in a stack can go back."""
        if wave.phase == "finished":
            position = list(self.waves).index(wave.plan.name)
            for later in list(self.waves.values())[position:]:
                later.phase = "ahead"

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
                self.pace = event
            case ev.Notice():
                self.notices.append(event)
            case ev.RunFinished(code):
                self.finished = event
                ran = code in (ExitCode.OK, ExitCode.FAILED, ExitCode.DEFERRED)
                if ran and self.plan and self.acts_as != "plan":
                    self.rolling_since = self.rolling_since or event.at

    def _load(self, plan: Plan) -> None:
        self.plan = plan
        self.to_do = sum(target.has_work for target in plan.targets)
        self.waves = {wave.name: WaveState(wave) for wave in plan.waves}
        self.targets = {target.id: TargetState(target, target.action) for target in plan.targets}
        for target in self.targets.values():
            target.earlier = [self.targets[t] for t in target.plan.waits_for if t in self.targets]
        self._counts = Counter(outcome.state for _, outcome in self.results())

    def _apply_to_target(self, name: str, event: ev.TargetStarted | ev.TargetFinished) -> None:
        target = self.targets.get(name)
        if target is None:
            return
        self._count(target, -1)
        if isinstance(event, ev.TargetStarted):
            target.start(event)
            self.in_flight[name] = event.at
        else:
            target.finish(event)
            self.in_flight.pop(name, None)
        self._count(target, +1)

    def _count(self, target: TargetState, by: int) -> None:
        self._counts[target.result(self.acts_as).state] += by
        if target.outcome and target.plan.has_work:
            self.done += by


def _apply_to_wave(wave: WaveState, event: ev.Event) -> None:
    match event:
        case ev.ApprovalRequested():
            wave.phase = "approval"
        case ev.WaveOpened():
            wave.phase = "open"
        case ev.WaveSoaking():
            wave.phase, wave.soak_until = "soaking", event.until
        case ev.WaveChecking():
            wave.phase = "checking"
        case ev.CheckFinished(_, name, target, reading) if name in wave.checks:
            wave.checks[name].latest[target] = Latest(reading, wave.phase == "checking")
        case ev.WaveFinished():
            wave.phase = "finished"
