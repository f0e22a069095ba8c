"""`fleetdeploy schedule`: stays up, and starts a run at each of the inventory's times."""

from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Annotated

import anyio
import structlog
import typer

from fleetdeploy.cli import options as opt
from fleetdeploy.cli.printing import Reply
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.options import Selection
from fleetdeploy.model.rollout import Schedule
from fleetdeploy.output import logs
from fleetdeploy.output.pipe import show

Next = Annotated[
    int | None,
    typer.Option("--next", metavar="N", min=1, max=1000, help="Print the coming times, and exit."),
]


def schedule(
    inventory: opt.InventoryPath,
    coming: Next = None,
    selector: opt.Selector = None,
    target: opt.Targets = None,
    release: opt.Releases = None,
    output: opt.Output = opt.OutputFormat.AUTO,
    message: opt.Message = None,
    diff: opt.Diff = False,
    junit: opt.JUnit = None,
    log_level: opt.LogLevel = opt.Level.WARNING,
    log_format: opt.LogFormat = opt.LogStyle.CONSOLE,
    log_file: opt.LogFile = None,
) -> None:
    """Stay up, and run at the times of the inventory's `schedule`."""
    from fleetdeploy.schedule.daemon import Daemon, read_timetable
    from fleetdeploy.schedule.state import ScheduleState

    # A program that follows a schedule reads it line by line, under `-o json` too.
    errors_as = opt.OutputFormat.JSONL if output.is_json else output
    lists = ["firings"] if coming else []
    with Reply("schedule", errors_as, *lists):
        logs.configure(log_level, log_format, log_file)
        timetable = read_timetable(inventory)
        if timetable.schedule.cron is None:
            hint = 'Add one, such as `schedule: {cron: "0 2 * * 1-5", timezone: UTC}`.'
            raise InputError(Problem("there is no `schedule.cron`", hint, str(inventory)))
        if coming:
            _show_coming_times(timetable.schedule, coming, output)
            return
        _check(inventory, opt.selection(selector, target, release))

    log = structlog.get_logger()

    def announce(message: str) -> None:
        log.info(message)
        if not output.is_json:
            show(f"{message}\n")

    selection = opt.as_flags(
        selector=selector, target=sorted(target or ()), release=sorted(release or ())
    )
    flags = opt.as_flags(output=output, message=message, diff=diff, junit=junit)
    flags += opt.as_flags(log_level=log_level, log_format=log_format, log_file=log_file)
    state = ScheduleState(inventory, selection, log.warning)
    daemon = Daemon(inventory, timetable, state, selection + flags, announce)
    raise typer.Exit(anyio.run(daemon.run))


def _check(path: Path, selection: Selection) -> None:
    """Check the inventory and the selection now, while someone is there to see an error."""
    from fleetdeploy.inventory.resolve.demand import Demand
    from fleetdeploy.inventory.selection import select
    from fleetdeploy.inventory.source import read

    source = read(path, Demand(selection))
    select(source.inventory().targets, selection, may_be_empty=bool(source.live_queries))


def _show_coming_times(schedule: Schedule, count: int, output: opt.OutputFormat) -> None:
    from fleetdeploy.rollout import windows
    from fleetdeploy.schedule import next_run
    from fleetdeploy.schedule.daemon import local_time

    assert schedule.cron
    entries, lines = [], []
    for at in islice(next_run.times(schedule.cron, schedule.timezone, datetime.now(UTC)), count):
        # With no windows given, only a freeze can put the opening later.
        frozen = windows.next_open((), schedule, at) != at
        entries.append({"at": at.isoformat(), "frozen": frozen})
        lines.append(local_time(at, schedule.timezone) + ("  frozen" if frozen else ""))
    Reply("schedule", output, "firings").listing(entries, lines)
