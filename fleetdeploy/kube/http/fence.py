"""Keeps a task from writing while a lock that it holds may have lapsed.

The locks are kept in a context variable, which child tasks inherit, so no write misses the check.
"""

import time
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Protocol

import anyio

from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.system.tasks import setting

_POLL = 0.1
# Linux's monotonic clock stops while the machine sleeps, so use its boot clock. The monotonic
# clock of macOS keeps running.
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


class Lock(Protocol):
    """A lock that writes depend on."""

    @property
    def certain(self) -> bool:
        """Whether the lock was renewed so recently that nobody else can have taken it."""

    @property
    def loss(self) -> Failure | None:
        """Why it was lost, if it was."""


_LOCKS: ContextVar[tuple[Lock, ...]] = ContextVar("locks", default=())


def uptime() -> float:
    """Return a monotonic time that counts suspension too, as a lock ages during it."""
    return time.clock_gettime(_CLOCK)


def locks() -> tuple[Lock, ...]:
    """Return the locks that the current task holds."""
    return _LOCKS.get()


def behind(*held: Lock) -> AbstractContextManager[None]:
    """Make a block's writes wait until these locks are certain, in place of any outer locks."""
    return setting(_LOCKS, held)


def is_open() -> bool:
    """Tell whether the current task may write, because all its locks are certain."""
    return all(lock.certain for lock in locks())


async def opened() -> None:
    """Wait until every lock has been renewed. Raises FailureError if one is lost instead."""
    while not is_open():
        for lock in locks():
            if lock.loss:
                raise FailureError(lock.loss)
        await anyio.sleep(_POLL)
