"""Plain output, for pipelines and logs: the plan, a line per change of state, and a summary."""

import sys
from collections.abc import AsyncIterable, Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import TextIO

import anyio

from fleetdeploy.model import events as ev
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.model.plan import Plan
from fleetdeploy.output.layout import Lines, as_text, error_lines, paragraphs
from fleetdeploy.output.pipe import put
from fleetdeploy.output.text import report_lines
from fleetdeploy.output.timeline import Timeline
from fleetdeploy.report.document import Report
from fleetdeploy.report.failures import explain_blockers
from fleetdeploy.report.plan import plan_report
from fleetdeploy.report.run_state import RunState
from fleetdeploy.report.status import status_report
from fleetdeploy.report.summary import summary_report

HEARTBEAT_SECONDS = 30.0
_OVERDUE_SECONDS = 1.0
_STATUS_WIDTH = 80


def plan_lines(plan: Plan, *, diffs: bool) -> Lines:
    """Lay out a plan."""
    return report_lines(plan_report(plan, diffs=diffs))


def summarise(events: Iterable[ev.Event]) -> str:
    """Return the text that stays in the scrollback once the terminal UI has closed."""
    run = RunState.of(events)
    refused = run.plan if run.exit_code is ExitCode.BLOCKED else None
    blocks = [
        [f"warning: {warning}" for warning in run.warnings],
        report_lines(Report("", explain_blockers(refused))) if refused else [],
        report_lines(summary_report(run)),
        error_lines(run.errors),
    ]
    return as_text(paragraphs(blocks))


async def show(events: AsyncIterable[Sequence[ev.Event]], stream: TextIO, *, diffs: bool) -> None:
    """Print the events as they come, and a heartbeat at regular intervals."""
    printer = Printer(diffs=diffs)
    writing = anyio.Lock()

    async def every(seconds: float, text: Callable[[datetime], str]) -> None:
        while True:
            await anyio.sleep(seconds)
            async with writing:
                await put(stream, text(datetime.now(UTC)))

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(every, HEARTBEAT_SECONDS, printer.heartbeat)
        tasks.start_soon(every, _OVERDUE_SECONDS, printer.overdue)
        async for batch in events:
            async with writing:
                await put(stream, printer.text(batch))
                await put(sys.stderr, printer.take_errors())
        tasks.cancel_scope.cancel()
    await put(stream, printer.ending())


class Printer:
    """Turns events into text. It writes nothing, so that `history` can use it too."""

    def __init__(self, *, diffs: bool) -> None:
        self._diffs = diffs
        self._run = RunState()
        self._timeline = Timeline(self._run)
        self._errors: Lines = []
        self._printed_notices: set[str] = set()
        self._concluded = False
        self._last_section: str | None = None

    def text(self, events: Sequence[ev.Event]) -> str:
        """Take in the events, and return what to print for them."""
        return "".join(self.overdue(event.at) + as_text(self._lines(event)) for event in events)

    def overdue(self, now: datetime) -> str:
        """Return a line for each routine wait that, by `now`, has lasted long enough to report."""
        lines = self._timeline.overdue(now)
        return as_text(self._section("timeline", lines)) if self._run.writes else ""

    def take_errors(self) -> str:
        """Return the errors that have not been printed yet, and forget them."""
        errors, self._errors = self._errors, []
        return as_text(errors)

    def heartbeat(self, now: datetime) -> str:
        """Say what the run is still waiting for."""
        run = self._run
        # Print nothing while a prompt waits for its answer.
        if run.finished or run.unconfirmed or not run.writes:
            return ""
        return as_text(self._section("timeline", self._timeline.heartbeat(now)))

    def ending(self) -> str:
        """Return the summary, if the events ended before it was printed."""
        return as_text(self._conclusion())

    def _lines(self, event: ev.Event) -> Lines:
        self._run.apply(event)
        timeline = self._timeline.lines(event)
        match event:
            case ev.Planned(plan) if self._run.command != "status":
                return self._section("plan", plan_lines(plan, diffs=self._diffs))
            case ev.Notice(message, level) if message not in self._printed_notices:
                self._printed_notices.add(message)
                label = "note" if level == "info" else level
                return self._section("timeline", [f"{label}: {message}"])
            case ev.RunFinished():
                self._errors += error_lines(event.errors)
                return self._conclusion()
            case ev.TargetStarted() | ev.TargetFinished():
                self._concluded = False  # After a retry, the summary is printed again.
        return self._section("timeline", timeline) if self._run.writes else []

    def _conclusion(self) -> Lines:
        run = self._run
        if self._concluded or run.plan is None or run.acts_as == "plan":
            return []
        self._concluded = True
        if run.writes:
            return self._section("summary", report_lines(summary_report(run, below_plan=True)))
        report = status_report(run, run.plan.warnings)
        return self._section("summary", report_lines(report, _STATUS_WIDTH))

    def _section(self, name: str, lines: Lines) -> Lines:
        """Put an empty line before these lines, if they begin another section."""
        if not lines:
            return []
        gap = [""] if self._last_section not in (None, name) else []
        self._last_section = name
        return gap + lines
