"""Hands each event to every reader, without ever waiting for one."""

from collections import OrderedDict
from collections.abc import Hashable
from itertools import count

import anyio
import anyio.lowlevel

from fleetdeploy.model.events import Event, PlanProgress, TargetWaiting
from fleetdeploy.rules.masking import Masker


class Subscription:
    """One reader's queue. Newer progress replaces progress that it has not read yet."""

    def __init__(self) -> None:
        self._queue: OrderedDict[Hashable, Event] = OrderedDict()
        self._arrived = anyio.Event()
        self._closed = False

    def put(self, key: Hashable, event: Event) -> None:
        self._queue[key] = event
        self._queue.move_to_end(key)
        self._arrived.set()

    def close(self) -> None:
        self._closed = True
        self._arrived.set()

    def __aiter__(self) -> "Subscription":
        return self

    async def __anext__(self) -> list[Event]:
        """All events since the last call, so that a reader can write or draw once for many."""
        await anyio.lowlevel.checkpoint()
        while not self._queue:
            if self._closed:
                raise StopAsyncIteration
            self._arrived = anyio.Event()
            await self._arrived.wait()
        batch = list(self._queue.values())
        self._queue.clear()
        return batch


class EventBus:
    def __init__(self, masker: Masker | None = None) -> None:
        self.masker = masker or Masker()
        self._subscriptions: list[Subscription] = []
        self._serial = count()

    def subscribe(self) -> Subscription:
        self._subscriptions.append(subscription := Subscription())
        return subscription

    def emit(self, event: Event) -> None:
        event = self.masker.deep(event)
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
        for subscription in self._subscriptions:
            subscription.close()
