"""Tracks whether a cluster answers, and keeps a "contact clock" that stops during outages."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

import anyio

from fleetdeploy.kube.errors import Unreachable
from fleetdeploy.kube.http import fence
from fleetdeploy.model.text import duration

Listener = Callable[[str | None], None]
"""A callback that gets the cause when contact is lost, and None when it is regained."""

# While anybody reads the clock, the cluster is probed after this many seconds with no answer.
_HEARTBEAT = 2.0
# The clock stops this many seconds after the last answer, so time spent suspended does not count.
_CLOCK_STOPS_AFTER = 2 * _HEARTBEAT
_PROBE_PAUSE = 0.5


class Contact:
    """Tracks whether a cluster answers, and the total time for which it has been answering."""

    def __init__(self, server: str) -> None:
        self.outage_timeout = 0.0
        """The seconds that requests wait for an outage to end.

        Until a rollout sets this, each request waits for its own retry timeout.
        """
        self.lost: str | None = None
        """Why the cluster counts as down. The next answer resets this to None."""
        self.answered_at = self._lost_at = anyio.current_time()
        self._server = server
        self._elapsed = 0.0
        self._clock_read = anyio.Event()
        self._regained = anyio.Event()
        self._listeners: list[Listener] = []

    def now(self) -> float:
        """Return the contact clock: the seconds for which the cluster has been answering.

        Each call also asks `monitor` to probe the cluster, which keeps the clock running.
        """
        self._clock_read.set()
        return self._clock()

    def answered(self) -> None:
        """Note that the cluster has just answered."""
        self._elapsed, self.answered_at = self._clock(), anyio.current_time()
        if self.lost:
            self._regained.set()
            self._set_lost(None)

    @property
    def given_up(self) -> bool:
        """Whether the cluster has been down for longer than `outage_timeout`."""
        return bool(self.lost) and anyio.current_time() >= self._lost_at + self.outage_timeout

    def cannot_reach(self, cause: str | None, hint: str | None = None) -> Unreachable:
        """Return the error for a request that got no usable answer."""
        return Unreachable(f"cannot reach {self._server}: {cause}", hint)

    def unreachable(self) -> Unreachable:
        """Return the error that describes the present outage."""
        if not self.outage_timeout:
            return self.cannot_reach(self.lost)
        return Unreachable(
            f"cannot reach {self._server} for {duration(self.outage_timeout)}: {self.lost}",
            "Run again when the cluster is back. To wait longer, raise `rollout.outageTimeout`.",
        )

    async def regained(self, retry_timeout: float) -> None:
        """Wait until the cluster answers again.

        Raises Unreachable after `outage_timeout` if that is set, and else after `retry_timeout`.
        """
        while self.lost:
            deadline = self._lost_at + (self.outage_timeout or retry_timeout)
            if anyio.current_time() >= deadline:
                raise self.unreachable()
            with anyio.CancelScope(deadline=deadline):
                await self._regained.wait()

    @contextmanager
    def telling(self, listener: Listener) -> Iterator[None]:
        """Tell a listener whenever contact is lost or regained during the block."""
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    async def monitor(self, probe: Callable[[], Awaitable[str | None]]) -> None:
        """Probe the cluster while its clock is being read, until cancelled.

        `probe` returns why it had no answer, or None if it had one.
        """
        while True:
            await self._clock_read.wait()
            self._clock_read = anyio.Event()
            while (due := self.answered_at + _HEARTBEAT) > anyio.current_time():
                await anyio.sleep_until(due)
            began, last_answer, misses = anyio.current_time(), self.answered_at, 0
            # Stop probing as soon as any request gets an answer.
            while (cause := await probe()) and self.answered_at == last_answer:
                misses += 1
                if misses > 1 and not self.lost:  # One miss may be a passing fault.
                    self._lost_at, self._regained = began, anyio.Event()
                    self._set_lost(cause)
                await anyio.sleep(min(misses * _PROBE_PAUSE, _HEARTBEAT))

    def _clock(self) -> float:
        return self._elapsed + min(anyio.current_time() - self.answered_at, _CLOCK_STOPS_AFTER)

    def _set_lost(self, cause: str | None) -> None:
        self.lost = cause
        for listener in list(self._listeners):
            listener(cause)


class Countdown:
    """A timeout that counts only the time for which the cluster answers.

    It cancels its block when that time is over, or when an outage exceeds `outage_timeout`.
    """

    def __init__(self, contact: Contact, seconds: float) -> None:
        self._contact = contact
        self._scope = anyio.CancelScope()
        self._last_tick = contact.now()
        self._end = self._last_tick + seconds

    @property
    def expired(self) -> bool:
        """Whether the countdown has cancelled its block."""
        return self._scope.cancelled_caught

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run the block under the countdown."""
        self._tick()
        try:
            with self._scope:
                yield
        finally:
            self._timer.cancel()

    def stop(self) -> float:
        """Stop counting, and return the seconds that were left."""
        left, self._end = self._end - self._contact.now(), math.inf
        return left

    def resume(self, left: float) -> None:
        """Count again, from the seconds that were left."""
        self._end = self._contact.now() + left

    def _tick(self) -> None:
        before, self._last_tick = self._last_tick, self._contact.now()
        # The block cannot write while a lock may have lapsed, so that time does not count.
        if not fence.is_open():
            self._end += self._last_tick - before
        left = self._end - self._last_tick
        stopped = left == math.inf
        if left <= 0 or (self._contact.given_up and not stopped):
            self._scope.cancel()
        self._timer = asyncio.get_running_loop().call_later(min(max(left, 0.1), 1), self._tick)


CLOCK_ERROR = timedelta(seconds=2)
"""How far an object's timestamp may be from `ServerClock`.

Timestamps are whole seconds, and may come from another of the cluster's API servers.
"""


class ServerClock:
    """An API server's time, from the `Date` headers of its answers."""

    def __init__(self) -> None:
        self._date = ""
        self._last: tuple[datetime, float] | None = None

    def now(self) -> datetime:
        """Return the server's time, to within a second, or ours until it has answered."""
        if self._last is None:
            return datetime.now(UTC)
        then, seen = self._last
        return then + timedelta(seconds=anyio.current_time() - seen)

    def set(self, date: str) -> None:
        """Set the clock from a `Date` header, unless the clock already agrees with the header.

        The header has only whole seconds. Keeping our finer time lets two quick runs be ordered.
        """
        if date == self._date or (moment := _moment(date)) is None:
            return
        # Once the clock is set, allow for an answer that took a few seconds to arrive.
        tolerance = timedelta(seconds=5 if self._last else 1)
        ours = self.now()
        agrees = moment <= ours < moment + tolerance
        self._date, self._last = date, (ours if agrees else moment, anyio.current_time())

    def retry_after(self, header: str | None) -> float | None:
        """Return the seconds that a `Retry-After` header asks us to wait."""
        if not header:
            return None
        if header.isdecimal():
            return float(header)
        moment = _moment(header)
        return max(0, (moment - self.now()).total_seconds()) if moment else None


def _moment(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
