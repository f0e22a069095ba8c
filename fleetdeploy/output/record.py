"""What a stream of events adds up to. Every report is written from this."""

from collections import Counter
from collections.abc import AsyncIterable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import Failure, Problem
from fleetdeploy.model.outcome import ExitCode, Outcome, State
from fleetdeploy.model.plan import Plan, TargetPlan
from fleetdeploy.model.reasons import Reason

_NO_OUTCOME = Failure(Reason.INTERRUPTED, "the run ended before this target had an outcome")
_NEVER_STARTED = Failure(Reason.NOT_STARTED, "the run ended before this target started")


@dataclass
class RunRecord:
    started: ev.RunStarted | None = None
    plan: Plan | None = None
    finished: ev.RunFinished | None = None
    unconfirmed: bool = False
    """The operator was asked, and nothing has started since."""
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    in_flight: dict[str, datetime] = field(default_factory=dict)
    """When each target that has started, and not finished, did start."""
    seconds: dict[str, float] = field(default_factory=dict)
    """How long each target's last attempt took."""
    notices: list[ev.Notice] = field(default_factory=list)

    @classmethod
    def of(cls, events: Iterable[ev.Event]) -> "RunRecord":
        record = cls()
        for event in events:
            record.add(event)
        return record

    @classmethod
    async def gather(cls, events: AsyncIterable[Sequence[ev.Event]]) -> "RunRecord":
        record = cls()
        async for batch in events:
            for event in batch:
                record.add(event)
        return record

    def add(self, event: ev.Event) -> None:
        match event:
            case ev.RunStarted():
                self.started = event
            case ev.Planned():
                self.plan = event.plan
            case ev.ConfirmationRequested():
                self.unconfirmed = True
            case ev.WaveOpened() | ev.TargetDeferred() | ev.ApprovalRequested():
                self.unconfirmed = False
            case ev.TargetStarted():
                self.unconfirmed = False
                self.finished = None
                self.in_flight[event.target] = event.at
                self.outcomes.pop(event.target, None)
            case ev.TargetFinished(outcome):
                self.unconfirmed &= outcome.state in (State.SKIPPED, State.BLOCKED)
                self.outcomes[outcome.target] = outcome
                if since := self.in_flight.pop(outcome.target, None):
                    self.seconds[outcome.target] = (event.at - since).total_seconds()
            case ev.Notice():
                self.notices.append(event)
            case ev.RunFinished():
                self.finished = event

    @property
    def command(self) -> ev.CommandName:
        return self.started.command if self.started else "run"

    @property
    def exit_code(self) -> ExitCode | None:
        return self.finished.exit_code if self.finished else None

    @property
    def errors(self) -> tuple[Problem, ...]:
        return self.finished.errors if self.finished else ()

    @property
    def elapsed(self) -> float:
        if self.started and self.finished:
            return (self.finished.at - self.started.at).total_seconds()
        return 0

    @property
    def warnings(self) -> list[str]:
        """Those about the whole run, each once."""
        noticed = [notice.message for notice in self.notices if notice.level == "warning"]
        return list(dict.fromkeys([*(self.plan.warnings if self.plan else ()), *noticed]))

    def results(self) -> list[tuple[TargetPlan, Outcome]]:
        """Every planned target with its outcome, even when the stream was cut short."""
        targets = self.plan.targets if self.plan else ()
        return [(t, self.outcomes.get(t.id) or self._presumed(t)) for t in targets]

    def counts(self) -> Counter[State]:
        return Counter(outcome.state for _, outcome in self.results())

    def _presumed(self, target: TargetPlan) -> Outcome:
        failure: Failure | None
        if target.id in self.in_flight:
            return Outcome(target.id, target.action, State.UNKNOWN, failure=_NO_OUTCOME)
        if target.blocked:
            state, failure = State.BLOCKED, target.blocked
        elif self.command == "plan":
            state, failure = State.PLANNED, None
        elif self.command == "status":
            state, failure = State.UNKNOWN, _NO_OUTCOME
        else:
            state, failure = State.SKIPPED, _NEVER_STARTED
        return Outcome(target.id, target.action, state, target.revision, failure)
