"""`fleetdeploy history`: past runs and changes, from this machine's journal or the clusters."""

from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Annotated

import anyio
import typer

from fleetdeploy.cli import garbage
from fleetdeploy.cli.options import Diff, Output, OutputFormat
from fleetdeploy.cli.printing import Reply, print_warnings
from fleetdeploy.cli.process import shows_screens
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.events import Event
from fleetdeploy.model.options import Selection
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.output import json_output, logs
from fleetdeploy.output.layout import error_lines
from fleetdeploy.output.pipe import say_lines, show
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
    from fleetdeploy.history import journal
    from fleetdeploy.output import history as listings

    if inventory:
        with Reply("history", output, "changes") as reply:
            if diff:
                hint = "Leave out --inventory on the machine that made the run."
                raise InputError(Problem("the clusters keep no diffs", hint))
            _show_recorded(reply, inventory, Selection(globs=tuple(target or ())), run, limit)
    elif target:
        with Reply("history", output, "changes") as reply:
            changes = journal.past_changes(target, run, limit)
        reply.listing(map(listings.describe_change, changes), listings.change_lines(changes))
    elif run is not None:
        with Reply("history", output):
            _show_run(journal.events_of(run), diff, output)
    else:
        with Reply("history", output, "runs") as reply:
            runs = journal.past_runs(limit)
        reply.listing(map(listings.describe_run, runs), listings.run_lines(runs))


def _show_recorded(
    reply: Reply, inventory: Path, selection: Selection, prefix: str | None, limit: int
) -> None:
    """Print what the clusters have recorded, and exit 1 if some of them could not be read."""
    from fleetdeploy.operations.history import read_changes
    from fleetdeploy.output.history import describe_recorded, recorded_lines

    logs.configure(mask=reply.masker.text)
    found = anyio.run(read_changes, inventory, selection, prefix, limit, reply.masker)
    changes, unread = found.changes, found.unread
    lines = recorded_lines(changes)
    if not (changes or unread):
        lines = ["The clusters have no record of such a change."]
    code = ExitCode.FAILED if unread else ExitCode.OK
    reply.listing(map(describe_recorded, changes), lines, code, unread)
    print_warnings(found.warnings)
    say_lines(error_lines(unread))
    raise typer.Exit(code)


def _show_run(events: Sequence[Event], diffs: bool, output: OutputFormat) -> None:
    from fleetdeploy.output import plain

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
