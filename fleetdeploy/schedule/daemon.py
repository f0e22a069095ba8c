"""Starts the runs of `schedule`.

Each run is a child process, so that its leaks and crashes cannot affect the daemon.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import anyio
import structlog
from anyio.abc import Process, TaskStatus

from fleetdeploy.inventory.includes import read_checked
from fleetdeploy.model.errors import InputError
from fleetdeploy.model.events import Event, decode_event
from fleetdeploy.model.options import RUN_ID_VARIABLE
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.rollout.windows import Timetable
from fleetdeploy.schedule import next_run
from fleetdeploy.schedule.next_run import Firing
from fleetdeploy.schedule.state import Busy, ScheduleState
from fleetdeploy.system.signals import exit_code_for, stop_signals

log = structlog.get_logger()

# Timers stop while the machine is suspended, so the daemon wakes this often to read the wall clock.
# It also checks then whether the inventory has changed.
_LONGEST_SLEEP = 2.0
# An edit to an included file is not detected, so the inventory is also reread this often.
_REREAD_SECONDS = 60.0
_LATE = timedelta(minutes=1)


def read_timetable(path: Path) -> Timetable:
    """Read an inventory's schedule and windows. Raises InputError."""
    spec = read_checked(path)
    windows = {cluster.name: cluster.windows for cluster in spec.clusters}
    return Timetable(spec.schedule, windows)


class Daemon:
    """Waits for each firing of an inventory's schedule, and starts a run for it."""

    def __init__(
        self,
        inventory: Path,
        timetable: Timetable,
        state: ScheduleState,
        flags: Sequence[str],
        say: Callable[[str], None],
    ) -> None:
        """Set up the schedule of one inventory. `flags` are handed to each `run`."""
        self._inventory = inventory
        self._timetable = timetable
        self._state = state
        self._flags = flags
        self._say = say
        self._file_version: object = None
        self._read_at = time.monotonic()
        self._last_problem = ""
        self._last_message = ""
        self._child: Process | None = None
        self._exit_code: ExitCode | None = None
        """Set once a signal has asked the daemon to stop."""

    async def run(self) -> ExitCode:
        """Keep the schedule until a signal comes, and the run in progress has stopped."""
        self._sleep_scope = anyio.CancelScope()
        async with anyio.create_task_group() as tasks:
            await tasks.start(self._forward_signals)
            while self._exit_code is None:
                seconds = await self._fire_if_due()
                with anyio.CancelScope() as self._sleep_scope:
                    await anyio.sleep(0 if self._exit_code else seconds)
            tasks.cancel_scope.cancel()
        assert self._exit_code
        return self._exit_code

    async def _fire_if_due(self) -> float:
        """Start a run if one is due, and return the seconds until the next check."""
        self._reread()
        try:
            with self._state.locked() as lock:
                now = datetime.now(UTC)
                memory = next_run.align(self._state.recall(), self._timetable.schedule, now)
                self._state.remember(memory)
                firing = next_run.upcoming(memory, self._timetable, now)
                if firing is None or firing.at > now:
                    self._announce(self._describe_next(firing))
                    left = (firing.at - now).total_seconds() if firing else _LONGEST_SLEEP
                    return min(left, _LONGEST_SLEEP)
                self._announce(self._describe_start(firing, now))
                waiting = await self._fire(lock)
                # An interrupted run is not recorded, so that it is repeated after a restart.
                if self._exit_code is None:
                    self._state.remember(next_run.after_run(memory, now, waiting))
                return 0
        except Busy:
            self._announce("Waiting for another `schedule` of this inventory.")
            return _LONGEST_SLEEP

    def _reread(self) -> None:
        """Read the timetable again if the inventory has changed, or once a minute."""
        version = None
        with suppress(OSError):
            status = self._inventory.stat()
            version = status.st_ino, status.st_size, status.st_ctime_ns
        edited = version != self._file_version
        if not edited and time.monotonic() - self._read_at < _REREAD_SECONDS:
            return
        self._file_version, self._read_at = version, time.monotonic()
        try:
            self._timetable, self._last_problem = read_timetable(self._inventory), ""
        except InputError as error:
            if edited or str(error) != self._last_problem:
                log.warning(f"the inventory is broken, so the schedule stays as it was: {error}")
            self._last_problem = str(error)

    async def _fire(self, lock: Sequence[int]) -> frozenset[str]:
        """Run the inventory once, and return the clusters that the run found closed."""
        try:
            with tempfile.TemporaryFile() as events:
                code = await self._run_child(events.fileno(), lock)
                if code < 0:
                    # A signal has killed it, which a shell reports as 128 plus the signal's number.
                    code = 128 + abs(code)
                self._announce(f"The run ended with exit code {code}.")
                events.seek(0)
                return next_run.closed_clusters(_decoded(events))
        except OSError as error:
            log.error(f"cannot start the run: {error}")
            return frozenset()

    async def _run_child(self, events: int, lock: Sequence[int]) -> int:
        run = ["run", "--skip-failed", "--yes", f"--events-fd={events}", *self._flags]
        async with await anyio.open_process(
            [sys.executable, "-P", "-m", "fleetdeploy", *run, "--", self._inventory],
            stdin=subprocess.DEVNULL,
            stdout=None,
            stderr=None,
            # Drop an inherited run id, so that each firing gets a new id.
            env={name: text for name, text in os.environ.items() if name != RUN_ID_VARIABLE},
            pass_fds=(events, *lock),
            # Otherwise the child would get each Ctrl-C twice, from the terminal and from the
            # daemon.
            start_new_session=True,
        ) as self._child:
            if self._exit_code:
                self._child.terminate()
            return await self._child.wait()

    async def _forward_signals(self, *, task_status: TaskStatus[None]) -> None:
        with anyio.open_signal_receiver(*stop_signals()) as received:
            task_status.started()
            async for number in received:
                self._exit_code = exit_code_for(number)
                if self._child and self._child.returncode is None:
                    with suppress(ProcessLookupError):
                        self._child.send_signal(number)
                self._sleep_scope.cancel()

    def _describe_next(self, firing: Firing | None) -> str:
        if firing is None:
            return "Paused: the inventory has no `schedule.cron`."
        what = "Next firing" if firing.kind == "cron" else "Deferred targets continue"
        return f"{what}: {self._local_time(firing.at)}."

    def _describe_start(self, firing: Firing, now: datetime) -> str:
        if firing.kind == "continuation":
            return "Continuing the deferred targets."
        what = "Catching up on the firing" if now - firing.at > _LATE else "Starting the firing"
        return f"{what} of {self._local_time(firing.at)}."

    def _local_time(self, moment: datetime) -> str:
        return local_time(moment, self._timetable.schedule.timezone)

    def _announce(self, message: str) -> None:
        if message != self._last_message:
            self._last_message = message
            self._say(message)


def local_time(moment: datetime, timezone: str) -> str:
    """Write a moment in a time zone, with its weekday."""
    return f"{moment.astimezone(ZoneInfo(timezone)):%a %Y-%m-%d %H:%M %Z}"


def _decoded(lines: Iterable[bytes]) -> Iterator[Event]:
    for line in lines:
        # A run that was killed can leave half a line.
        with suppress(ValueError):
            if event := decode_event(json.loads(line)):
                yield event
