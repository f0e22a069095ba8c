"""Keeps the memory of `schedule`, and a lock for each inventory, in the state folder.

If the folder cannot be used, the schedule warns and goes on with the state that it has in memory.
"""

import fcntl
import hashlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from fleetdeploy.schedule.next_run import Memory
from fleetdeploy.system.files import state_dir, write_whole


class Busy(Exception):
    """Another process holds this inventory's lock."""


class _Stored(BaseModel):
    version: Literal[1] = Field(alias="formatVersion")
    cron: str | None
    timezone: str
    settled: AwareDatetime
    waiting: frozenset[str]


class ScheduleState:
    """The stored state of one inventory's schedule."""

    def __init__(
        self, inventory: Path, selection: Sequence[str], warn: Callable[[str], None]
    ) -> None:
        """Locate the state files. Each selection has its own memory, and all share one lock."""
        folder, name = state_dir() / "schedules", _digest(str(inventory.absolute()))
        self._lock = folder / f"{name}.lock"
        self._file = folder / f"{name}-{_digest(*selection)}.json"
        self._warn = warn
        self._warned: set[str] = set()
        self._known: Memory | None = None
        self._unsaved = False

    @contextmanager
    def locked(self) -> Iterator[tuple[int, ...]]:
        """Hold the inventory's lock, or raise Busy.

        Yields the lock's file descriptors. A run inherits them, so that the lock stays held even if
        the daemon is killed.
        """
        with ExitStack() as stack:
            held: tuple[int, ...] = ()
            try:
                self._lock.parent.mkdir(parents=True, exist_ok=True)
                file = stack.enter_context(self._lock.open("a"))
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                held = (file.fileno(),)
            except BlockingIOError:
                raise Busy from None
            except OSError as error:
                self._warn_once(f"cannot lock {self._lock}: {error.strerror}")
            yield held

    def recall(self) -> Memory | None:
        """Return the stored memory, or the last known one if the file cannot be used."""
        if self._unsaved:
            return self._known
        try:
            stored = _Stored.model_validate_json(self._file.read_bytes())
            self._known = Memory(stored.cron, stored.timezone, stored.settled, stored.waiting)
        except FileNotFoundError:
            pass
        except (OSError, ValidationError):
            self._warn_once(f"{self._file} is unreadable, damaged or in a newer format")
        return self._known

    def remember(self, memory: Memory) -> None:
        """Store the memory, if it has changed."""
        if memory == self._known and not self._unsaved:
            return
        self._known, self._unsaved = memory, True
        stored = {
            "formatVersion": 1,
            "cron": memory.cron,
            "timezone": memory.timezone,
            "settled": memory.settled.isoformat(),
            "waiting": sorted(memory.waiting),
        }
        try:
            write_whole(self._file, json.dumps(stored) + "\n")
            self._unsaved = False
        except OSError as error:
            self._warn_once(f"cannot write {self._file}: {error.strerror}")

    def _warn_once(self, cause: str) -> None:
        if cause not in self._warned:
            self._warned.add(cause)
            self._warn(f"{cause}; a firing that is missed during downtime may not be caught up")


def _digest(*texts: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join(texts))).hexdigest()[:16]
