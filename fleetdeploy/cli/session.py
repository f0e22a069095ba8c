"""Runs a command that has an event stream: its operation, its outputs, and its signals."""

import os
import re
import secrets
import signal
import sys
import termios
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import anyio
import structlog
from anyio.abc import TaskGroup, TaskStatus

from fleetdeploy.cli import garbage, process
from fleetdeploy.cli.options import Level, LogStyle, ReportFormat
from fleetdeploy.cli.printing import print_warnings
from fleetdeploy.fleet.bus import EventBus, Subscription
from fleetdeploy.history import authors, journal_file
from fleetdeploy.inventory.resolve.demand import Demand
from fleetdeploy.inventory.selection import parse_shard
from fleetdeploy.inventory.source import Source, Unusable, read
from fleetdeploy.model.digests import digest
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.events import (
    ApprovalRequested,
    ConfirmationRequested,
    Event,
    Planned,
    RunFinished,
    RunStarted,
)
from fleetdeploy.model.operator_commands import Abort, Approve, Command, Start, Stop
from fleetdeploy.model.options import (
    RUN_ID_VARIABLE,
    Audience,
    Options,
    PlanOptions,
    RunOptions,
    UninstallOptions,
)
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.model.record import NOBODY, Author
from fleetdeploy.model.text import printable
from fleetdeploy.operations.perform import perform
from fleetdeploy.operations.setup import Invocation
from fleetdeploy.output import json_output, junit, logs, notify, plain
from fleetdeploy.output.layout import error_lines
from fleetdeploy.output.markdown import report as markdown
from fleetdeploy.output.pipe import put_now, say_lines, show
from fleetdeploy.plan.saved import format, saving
from fleetdeploy.report.run_state import RunState
from fleetdeploy.rollout.launcher import Control, Launcher
from fleetdeploy.system.signals import Signalled, exit_code_for, raising_on_signals, stop_signals
from fleetdeploy.system.tasks import first_error

log = structlog.get_logger()

Reader = Callable[[Subscription], Awaitable[None]]

# A prompt is delayed by this long, so that the task that prints the plan can finish first.
_SECONDS_BEFORE_ASKING = 0.2
_LONGEST_RUN_ID = 63


async def run_reader(
    name: str, reader: Reader, events: Subscription, warn: Callable[[str], None]
) -> bool:
    """Run a reader of events, and tell whether it succeeded. If it fails, the run goes on."""
    try:
        await reader(events)
    except Exception as raised:
        error = first_error(raised)
        log.info(f"{name} failed", exc_info=error)
        warn(f"{name} failed ({error!r}); the run goes on without it")
        events.abandon()
        return False
    return True


async def stopping_at_questions(
    events: Subscription, send: Callable[[Command], None]
) -> AsyncIterator[Sequence[Event]]:
    """Pass on a run's events, and stop the run as soon as it waits for the user.

    This takes over after the UI or the prompt has failed, when the user can no longer answer.
    """
    run = RunState()
    async for batch in events:
        for event in batch:
            run.apply(event)
        if run.unconfirmed or run.awaited_wave or run.finished or run.pace == "paused":
            send(Stop())
        yield batch


async def ask_on_terminal(
    events: AsyncIterable[Sequence[Event]], send: Callable[[Command], None], show_plan: bool
) -> None:
    """Ask for the run's confirmation and approvals on a plain terminal, and send the answers."""

    async def question(text: str, on_yes: Command) -> None:
        await anyio.sleep(_SECONDS_BEFORE_ASKING)
        try:
            # Discard earlier keystrokes, so that they are not taken for the answer.
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
            put_now(sys.stderr, printable(f"{text} [y/N] "))
            await anyio.wait_readable(sys.stdin.fileno())
            answer = os.read(sys.stdin.fileno(), 1024)
        except (OSError, termios.error):
            answer = b""
        send(on_yes if answer.strip().lower() in (b"y", b"yes") else Stop())

    async with anyio.create_task_group() as questions:
        async for batch in events:
            for event in batch:
                match event:
                    case Planned(plan) if show_plan:
                        say_lines(plain.plan_lines(plan, diffs=False))
                    case ConfirmationRequested():
                        questions.start_soon(question, "Start?", Start())
                    case ApprovalRequested(wave):
                        questions.start_soon(question, f"Approve wave {wave}?", Approve(wave))
        questions.cancel_scope.cancel()


@dataclass(frozen=True, slots=True)
class Presentation:
    """How a command shows its progress, logs and results, and whether it asks first."""

    output: ReportFormat = ReportFormat.AUTO
    log_level: Level = Level.WARNING
    log_format: LogStyle = LogStyle.CONSOLE
    log_file: Path | None = None
    junit: Path | None = None
    yes: bool = False
    diff: bool = False
    events_fd: int | None = None
    """A file descriptor for a copy of the events, which tell `schedule` what was deferred."""


def execute(options: Options, how: Presentation, shard: str | None = None) -> ExitCode:
    """Run one command to its end, and return its exit code."""
    garbage.exempt_imports()
    return anyio.run(_Session(options, how).run, shard)


class _Session:
    """One command's engine, with the readers of its events and its signal handlers."""

    def __init__(self, options: Options, how: Presentation) -> None:
        self._how = how
        self._options = options
        self._can_ask = options.writes and process.attended()
        """Whether the command can ask the user questions."""
        has_screen = self._can_ask and process.shows_screens()
        self._uses_screen = (has_screen or options.is_watch) and how.output is ReportFormat.AUTO
        is_markdown_plan = how.output is ReportFormat.MARKDOWN and options.acts_as == "plan"
        self._audience = Audience(
            diffs=how.diff or self._uses_screen or is_markdown_plan,
            interactive=self._can_ask,
            confirm=self._can_ask and not how.yes,
            linger=self._uses_screen and not how.yes,
        )
        self._source: Source | None = None
        """The inventory. An invalid inventory is kept only so that its webhooks are notified."""
        self._signalled = self._finished = False

    async def run(self, shard: str | None) -> ExitCode:
        self._bus, self._control = EventBus(), Control()
        self._screen_scope = anyio.CancelScope()
        run = run_id(os.environ.get(RUN_ID_VARIABLE, ""))
        problems: list[Problem] = []
        try:
            with raising_on_signals():
                problems = self._prepare(shard)
        except Signalled as signalled:
            self._source, self._uses_screen = None, False
            self._control.send(Abort(signalled.code))
        options = self._options
        async with anyio.create_task_group() as listeners:
            await listeners.start(self._listen_for_signals)
            author = await self._author()
            async with anyio.create_task_group() as tasks:
                self._start_readers(tasks, screen=self._uses_screen and not problems)
                self._bus.emit(
                    RunStarted(
                        run,
                        options.command,
                        str(options.inventory),
                        dry_run=options.dry_run,
                        author=replace(author, message=None),
                    )
                )
                if self._source and not problems:
                    launcher = Launcher(self._bus, self._control, self._audience)
                    invocation = Invocation(
                        run, self._source, self._bus, self._audience, launcher, author
                    )
                    code = await perform(invocation, options, self._control)
                else:
                    code = self._control.aborted or ExitCode.BAD_INPUT
                    self._bus.emit(RunFinished(code, tuple(problems)))
                self._bus.close()
                self._finished = True
                self._close_screen_if_abandoned()
            listeners.cancel_scope.cancel()
        return code

    def _prepare(self, shard: str | None) -> list[Problem]:
        """Set up the logs and read the inventory, and return any problems with the input.

        This runs before the terminal UI opens, because a program that fetches a secret may prompt
        on the terminal.
        """
        how, options, mask = self._how, self._options, self._bus.masker.text
        logs.configure(how.log_level, how.log_format, None, mask, self._uses_screen)
        try:
            if how.log_file:
                logs.configure(how.log_level, how.log_format, how.log_file, mask)
            if shard is not None:
                selection = replace(options.selection, shard=parse_shard(shard))
                self._options = options = replace(options, selection=selection)
            if options.must_ask and not (self._can_ask or how.yes):
                cause = f"{options.command} asks before it starts, and there is no terminal"
                raise InputError(Problem(cause, "Pass --yes to go ahead without asking."))
            if isinstance(options, PlanOptions | UninstallOptions) and options.out:
                saving.check_destination(options.out)
            if isinstance(options, RunOptions | UninstallOptions) and options.plan:
                self._options = options = format.with_saved_flags(
                    saving.read(options.plan), options
                )
            self._source = read(options.inventory, Demand.of(options))
        except InputError as error:
            # Someone at a terminal sees the problem, and needs no webhook.
            if isinstance(error, Unusable) and not self._can_ask:
                self._source = error.source
                self._bus.masker.add(error.source.secrets)
            return list(error.problems)
        self._bus.masker.add(self._source.secrets)
        return []

    async def _author(self) -> Author:
        options = self._options
        if not options.writes:
            return NOBODY
        found = await authors.find(options.inventory, options.message, os.environ)
        return authors.fit_to_store(found, self._bus.masker.text)

    def _start_readers(self, tasks: TaskGroup, *, screen: bool) -> None:
        """Start a task for each output."""
        how, subscribe, warn = self._how, self._bus.subscribe, self._warn

        def start(name: str, reader: Reader, *, recorder: bool = False) -> None:
            tasks.start_soon(run_reader, name, reader, subscribe(recorder=recorder), warn)

        if screen:
            show_screen = self._show_watch if self._options.is_watch else self._show_screen
            start("the output", partial(show_screen, subscribe()))
        elif how.output is ReportFormat.JSON:
            start("the output", partial(json_output.write, stream=sys.stdout))
        elif how.output is ReportFormat.JSONL:
            start("the output", partial(json_output.write_events, stream=sys.stdout))
        elif how.output is ReportFormat.MARKDOWN:
            start("the progress", partial(plain.show, stream=sys.stderr, diffs=how.diff))
            start("the output", partial(markdown.write, stream=sys.stdout))
        else:
            start("the output", partial(plain.show, stream=sys.stdout, diffs=how.diff))
        if self._can_ask and not screen:
            tasks.start_soon(self._ask, subscribe(), subscribe(), how.output.is_json)
        start("the log", partial(logs.record, printed=not how.output.is_json))
        if how.events_fd is not None:
            copy = os.fdopen(how.events_fd, "w")
            start("the schedule's copy", partial(json_output.write_events, stream=copy))
        if how.junit:
            start("the JUnit report", partial(junit.write, path=how.junit, warn=warn))
        if self._options.writes:
            start("the journal", partial(journal_file.record, warn=warn), recorder=True)
        if self._options.writes and (source := self._source) and source.webhooks:
            tell = partial(notify.send, webhooks=source.webhooks, warn=warn, name=source.name)
            start("notifying", tell)

    async def _ask(self, events: Subscription, spare: Subscription, show_plan: bool) -> None:
        """Prompt on the terminal. If prompting fails, stop the run when it next needs an answer.

        `spare` is a second subscription to the events, which is read only after such a failure.
        """
        ask = partial(ask_on_terminal, send=self._control.send, show_plan=show_plan)
        if not await run_reader("the prompt", ask, events, self._warn):
            async for _ in stopping_at_questions(spare, self._control.send):
                pass

    async def _open_screen(self, events: Subscription) -> None:
        from fleetdeploy.tui import app

        garbage.keep_pauses_short()
        with self._screen_scope:
            await app.show(events, self._control.send, close_when_done=self._how.yes)

    async def _show_watch(self, screen_events: Subscription, events: Subscription) -> None:
        """Show `status --watch` until the user closes the UI, and then print any errors."""

        async def show_until_closed() -> None:
            await run_reader("the terminal UI", self._open_screen, screen_events, self._warn)
            self._control.send(Stop())

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(show_until_closed)
            run = await RunState.gather(events)
        say_lines(error_lines(run.errors))

    async def _show_screen(self, screen_events: Subscription, events: Subscription) -> None:
        """Show the run in the UI and then print its summary, or go on as text if the UI fails."""
        send = self._control.send
        if await run_reader("the terminal UI", self._open_screen, screen_events, self._warn):
            send(Stop())
            seen: list[Event] = [event async for batch in events for event in batch]
            show(plain.summarise(seen))
        else:
            await plain.show(stopping_at_questions(events, send), sys.stdout, diffs=False)

    async def _listen_for_signals(self, *, task_status: TaskStatus[None]) -> None:
        with anyio.open_signal_receiver(*stop_signals()) as received:
            task_status.started()
            async for number in received:
                is_second_ctrl_c = number == signal.SIGINT and self._control.stopped
                if number == signal.SIGTERM or is_second_ctrl_c:
                    self._control.send(Abort(exit_code_for(number)))
                else:
                    self._control.send(Stop())
                self._signalled = True
                self._close_screen_if_abandoned()

    def _close_screen_if_abandoned(self) -> None:
        """Close the screen of a run that a signal has ended, as nobody is there to press `q`."""
        if self._signalled and self._finished:
            self._screen_scope.cancel()

    def _warn(self, message: str) -> None:
        print_warnings([self._bus.masker.text(message)])


def run_id(given: str) -> str:
    """Return the id that the user has given, made safe and short, or else a new id.

    An exported Job gives all its shards the same id, so that they count as one run.
    """
    safe = re.sub(r"[^\w.-]", "", given, flags=re.A)
    if len(safe) > _LONGEST_RUN_ID:
        # The digest keeps apart long ids that differ only at the end.
        suffix = f"-{digest(given, 10)}"
        return safe[: _LONGEST_RUN_ID - len(suffix)] + suffix
    return safe or f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
