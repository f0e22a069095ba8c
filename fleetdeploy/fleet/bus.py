"""Hands each event to every reader. Only the journal is ever waited for, and only briefly."""

from collections import OrderedDict
from collections.abc import Hashable
from itertools import count

import anyio
import anyio.lowlevel

from fleetdeploy.masking.masker import Masker
from fleetdeploy.model.events import Event, PlanProgress, TargetWaiting
from fleetdeploy.model.text import readable

# The most seconds that a write waits for the journal.
_JOURNAL_TIMEOUT = 0.5
# Events are collected for this long before a reader wakes. Waking it for every event would cost a
# tenth of this process's CPU time.
_BATCH_DELAY = 0.05


class Subscription:
    """One reader's queue. Newer progress replaces progress that it has not read yet."""

    def __init__(self) -> None:
        self._queue: OrderedDict[Hashable, Event] = OrderedDict()
        self._arrived = anyio.Event()
        self._closed = False
        # How many events have been queued, handed to the reader, and finished by it.
        self._queued = self._taken = self._handled = 0
        self._batch_done = anyio.Event()
        self._lagging = False
        self._flush = anyio.Event()

    def put(self, key: Hashable, event: Event) -> None:
        """Queue an event, in place of any unread one with the same key."""
        if self._closed:
            return
        self._queue[key] = event
        self._queue.move_to_end(key)
        self._queued += 1
        self._arrived.set()

    def close(self) -> None:
        """Take no more events. The reader still gets those in the queue."""
        self._closed = True
        self._arrived.set()
        self._flush.set()

    def abandon(self) -> None:
        """Drop the queue of a reader that has gone, so that nobody waits for it."""
        self._queue.clear()
        self._lagging = True
        self.close()

    async def handled(self) -> None:
        """Wait a moment for the reader to finish with the events so far.

        A reader that is too slow for that is not waited for again until it has caught up.
        """
        queued = self._queued
        self._flush.set()
        with anyio.move_on_after(_JOURNAL_TIMEOUT):
            while self._handled < queued and not self._lagging:
                await self._batch_done.wait()
        if self._handled < queued:
            self._lagging = True

    def __aiter__(self) -> "Subscription":
        return self

    async def __anext__(self) -> list[Event]:
        """Return all events since the last call, so that a reader can draw once for many."""
        self._handled = self._taken
        self._lagging = self._lagging and bool(self._queue)
        self._batch_done.set()
        self._batch_done = anyio.Event()
        with anyio.move_on_after(_BATCH_DELAY):
            await self._flush.wait()
        if not self._closed:
            self._flush = anyio.Event()
        while not self._queue:
            if self._closed:
                raise StopAsyncIteration
            self._arrived = anyio.Event()
            await self._arrived.wait()
        batch = list(self._queue.values())
        self._queue.clear()
        self._taken = self._queued
        return batch


class EventBus:
    """Masks each event, and queues it for every reader."""

    def __init__(self, masker: Masker | None = None) -> None:
        self.masker = masker or Masker()
        self._subscriptions: list[Subscription] = []
        self._recorders: list[Subscription] = []
        self._serial = count()

    def subscribe(self, *, recorder: bool = False) -> Subscription:
        """Add a reader. A `recorder` is one that `recorded` waits for."""
        subscription = Subscription()
        self._subscriptions.append(subscription)
        if recorder:
            self._recorders.append(subscription)
        return subscription

    async def recorded(self) -> None:
        """Wait briefly for the journal to store the events so far, before a write to a cluster."""
        for subscription in self._recorders:
            await subscription.handled()

    def emit(self, event: Event) -> None:
        """Mask an event, cut it to a readable size, and queue it for every reader."""
        event = readable(self.masker.deep(event))
        key: Hashable
        match event:
            case TargetWaiting():
                key = event.target
            case PlanProgress():
                key = PlanProgress
            case _:
                key = next(self._serial)
        for subscription in self._subscriptions:
            subscription.put(key, event)

    def close(self) -> None:
        """End every reader's stream."""
        for subscription in self._subscriptions:
            subscription.close()
