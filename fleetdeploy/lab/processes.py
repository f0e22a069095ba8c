"""Recognises and ends a lab's processes, from any process that knows the lab's folder."""

import json
import os
import signal
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import psutil

from fleetdeploy.system.files import write_whole

_CLOCK_SLACK = 0.05
_EXIT_TIMEOUT = 10.0


@dataclass(frozen=True)
class Process:
    """A process id with its start time, because ids alone are reused."""

    pid: int
    started: float

    @classmethod
    def of(cls, pid: int) -> Self:
        """Return the process that has this id now."""
        return cls(pid, _started(pid) or 0.0)

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """Read a process from a file, or return None if there is no such file."""
        try:
            return cls(**json.loads(path.read_text()))
        except FileNotFoundError:
            return None

    def save(self, path: Path) -> None:
        """Write the process to a file."""
        write_whole(path, json.dumps(asdict(self)))

    @property
    def running(self) -> bool:
        """Whether the process is still alive, and not just another that has its id."""
        started = _started(self.pid)
        return started is not None and abs(started - self.started) < _CLOCK_SLACK

    def end(self) -> None:
        """Send the process SIGTERM, and kill it if it does not stop."""
        self._signal_and_wait(signal.SIGTERM)
        self.kill()

    def kill(self) -> None:
        """Kill the process, and wait until it has gone."""
        self._signal_and_wait(signal.SIGKILL)

    def _signal_and_wait(self, number: signal.Signals) -> None:
        if self.running:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)
        deadline = time.monotonic() + _EXIT_TIMEOUT
        while self.running and time.monotonic() < deadline:
            time.sleep(0.02)


def _started(pid: int) -> float | None:
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        # Linux derives the start time from the boot time, which moves whenever the clock is set. So
        # count from the boot instead.
        return process.create_time() - (psutil.boot_time() if psutil.LINUX else 0)
    except (psutil.NoSuchProcess, psutil.AccessDenied):
        return None
