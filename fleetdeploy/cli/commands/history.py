"""`fleetdeploy history`: past runs and changes, from this machine's journal or the clusters."""

from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Annotated

import anyio
import typer

from fleetdeploy.cli import garbage
from fleetdeploy.cli.options import Diff, Output, OutputFormat
from fleetdeploy.cli.printing import print_list, print_warnings, report_errors, reporting_errors
from fleetdeploy.cli.process import shows_screens
from fleetdeploy.model.errors import Problem
from fleetdeploy.model.events import Event
from fleetdeploy.model.options import Selection
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.output import json_output, logs
from fleetdeploy.output.pipe import say, show, show_lines
from fleetdeploy.report.run_state import RunState


def history(
    run: Annotated[
        str | None, typer.Argument(metavar="RUN", help="A run's id, or the start of it.")
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(
            "--target",
            "-t",
            metavar="GLOB",
            help="List the changes to the targets whose id matches. Can be repeated.",
        ),
    ] = None,
    inventory: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            readable=False,
            help="Read everyone's changes from this inventory's clusters, and not the journal.",
        ),
    ] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many to list.")] = 20,
    diff: Diff = False,
    output: Output = OutputFormat.AUTO,
) -> None:
    """List past runs or a target's changes, or show one run in detail."""
    if inventory and diff:
        hint = "Leave out --inventory on the machine that made the run."
        report_errors(
            [Problem("the clusters keep no diffs", hint)], output, "history", lists=["changes"]
        )
        raise typer.Exit(ExitCode.BAD_INPUT)
    if inventory:
        _show_recorded(inventory, Selection(globs=tuple(target or ())), run, limit, output)
    elif target:
        _show_changes(target, run, limit, output)
    elif run is not None:
        _show_run(run, diff, output)
    else:
        _show_runs(limit, output)


def _show_recorded(
    inventory: Path, selection: Selection, prefix: str | None, limit: int, output: OutputFormat
) -> None:
    """Print what the clusters have recorded, and exit 1 if some of them could not be read."""
    from fleetdeploy.operations.history import read_changes
    from fleetdeploy.output.history import describe_recorded, recorded_lines

    with reporting_errors(output, "history", lists=["changes"]) as masker:
        logs.configure(mask=masker.text)
        found = anyio.run(read_changes, inventory, selection, prefix, limit, masker)
    code = ExitCode.FAILED if found.unread else ExitCode.OK
    if output.is_json:
        entries = map(describe_recorded, found.changes)
        print_list(output, "history", "changes", entries, code, found.unread)
    elif found.changes or not found.unread:
        show_lines(recorded_lines(found.changes))
    print_warnings(found.warnings)
    say(*(f"error: {problem}" for problem in found.unread))
    raise typer.Exit(code)


def _show_runs(limit: int, output: OutputFormat) -> None:
    from fleetdeploy.history.journal import past_runs
    from fleetdeploy.output.history import describe_run, run_lines

    with reporting_errors(output, "history", lists=["runs"]):
        runs = past_runs(limit)
    if output.is_json:
        print_list(output, "history", "runs", map(describe_run, runs))
    else:
        show_lines(run_lines(runs))


def _show_changes(
    globs: Sequence[str], prefix: str | None, limit: int, output: OutputFormat
) -> None:
    from fleetdeploy.history.journal import past_changes
    from fleetdeploy.output.history import change_lines, describe_change

    with reporting_errors(output, "history", lists=["changes"]):
        changes = past_changes(globs, prefix, limit)
    if output.is_json:
        print_list(output, "history", "changes", map(describe_change, changes))
    else:
        show_lines(change_lines(changes))


def _show_run(prefix: str, diffs: bool, output: OutputFormat) -> None:
    from fleetdeploy.history.journal import events_of
    from fleetdeploy.output import plain

    with reporting_errors(output, "history"):
        events = events_of(prefix)
    if output is OutputFormat.JSON:
        show(json_output.as_text(json_output.describe(RunState.of(events))))
    elif output is OutputFormat.JSONL:
        show(json_output.event_lines(events))
    elif output is OutputFormat.AUTO and shows_screens():
        anyio.run(_replay, events)
        show(plain.summarise(events))
    else:
        printer = plain.Printer(diffs=diffs)
        show(printer.text(events) + printer.ending() + printer.take_errors())


async def _replay(events: Sequence[Event]) -> None:
    from fleetdeploy.tui import app

    async def batches() -> AsyncIterator[Sequence[Event]]:
        yield events

    garbage.keep_pauses_short()
    await app.show(batches(), lambda _: None, close_when_done=False, replay=True)
