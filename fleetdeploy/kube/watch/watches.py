"""Watches that many views share: one for each kind, or for each namespace where rights demand it.

A watch starts from the present, with no list, and drops whatever no view asks for. So neither
time nor memory grows with the number of objects in the cluster.
"""

import math
import random
from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import dataclass, field

import anyio
import structlog
from anyio.abc import TaskGroup

from fleetdeploy.kube.client import Kube
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.kube.watch.views import View
from fleetdeploy.model.objects import Resource

log = structlog.get_logger()

_REFUSALS = (403, 404, 405)


@dataclass(frozen=True, slots=True)
class Timing:
    """In seconds."""

    connect: float = 5
    silence: float = 15
    """A quiet watch cannot be told from a dead one, so it is opened again."""
    first_pause: float = 0.2
    longest_pause: float = 5
    poll: float = 2
    """How often views are read again when watching is refused."""
    linger: float = 10
    """How long a cluster-wide watch waits for the next target."""


@dataclass(eq=False)
class _Feed:
    resource: Resource
    namespace: str | None
    fields: str
    views: dict[str | None, set[View]] = field(default_factory=dict)
    life: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    version: str | None = None

    def __iter__(self) -> Iterator[View]:
        return iter([view for views in self.views.values() for view in views])

    @property
    def key(self) -> tuple[Resource, str | None, str]:
        return self.resource, self.namespace, self.fields


class Watches:
    def __init__(self, kube: Kube, tasks: TaskGroup, timing: Timing | None = None) -> None:
        self._kube = kube
        self._tasks = tasks
        self._timing = timing or Timing()
        self._feeds: dict[tuple[Resource, str | None, str], _Feed] = {}
        self._feed_of: dict[View, _Feed] = {}
        self._by_namespace: set[Resource] = set()

    def add(self, view: View) -> None:
        """Call this before the view's first refresh, so that no change falls between the two."""
        namespace = view.namespace if view.resource in self._by_namespace else None
        feed = self._feeds.get((view.resource, namespace, view.fields))
        if feed is None or feed.life.cancel_called:
            feed = _Feed(view.resource, namespace, view.fields)
            self._feeds[feed.key] = feed
            self._tasks.start_soon(self._run, feed)
        feed.life.deadline = math.inf
        feed.views.setdefault(view.namespace, set()).add(view)
        self._feed_of[view] = feed

    def discard(self, view: View) -> None:
        feed = self._feed_of.pop(view, None)
        if feed is None:
            return
        feed.views[view.namespace].remove(view)
        if not feed.views[view.namespace]:
            del feed.views[view.namespace]
        if not feed.views:
            linger = 0 if feed.namespace else self._timing.linger
            feed.life.deadline = anyio.current_time() + linger

    async def _run(self, feed: _Feed) -> None:
        pause = self._timing.first_pause
        with feed.life:
            while True:
                began = anyio.current_time()
                try:
                    await self._stream(feed)
                except Exception as error:
                    log.debug("watch ended", kind=feed.resource.kind, error=repr(error))
                    await self._recover(feed, error)
                if anyio.current_time() - began > self._timing.connect * 2:
                    pause = self._timing.first_pause
                await anyio.sleep(random.uniform(pause / 2, pause))
                pause = min(pause * 2, self._timing.longest_pause)
        if self._feeds.get(feed.key) is feed:
            del self._feeds[feed.key]

    async def _stream(self, feed: _Feed) -> None:
        """One connection, from where the last one left off."""
        connected = False
        with anyio.move_on_after(self._timing.connect) as patience:
            if feed.version is None:
                feed.version = await self._present_version(feed)
                for view in feed:
                    view.doubt()
            async with self._kube.watch(
                feed.resource, feed.namespace, resource_version=feed.version, fields=feed.fields
            ) as stream:
                connected = True
                patience.deadline = anyio.current_time() + self._timing.silence
                async for type_, obj in stream:
                    patience.deadline = anyio.current_time() + self._timing.silence
                    feed.version = obj["metadata"]["resourceVersion"]
                    if type_ != "BOOKMARK":
                        for view in feed.views.get(obj["metadata"].get("namespace"), ()):
                            view.receive(type_, obj)
        if not connected:
            raise TimeoutError

    async def _present_version(self, feed: _Feed) -> str:
        pages = self._kube.pages(feed.resource, feed.namespace, metadata_only=True, limit=1)
        async with aclosing(pages):
            return (await anext(pages)).resource_version

    async def _recover(self, feed: _Feed, error: Exception) -> None:
        status = error.status if isinstance(error, ApiError) else None
        if status:
            feed.version = None
        if status == 403 and feed.resource.namespaced and feed.namespace is None:
            self._narrow(feed)
        elif status in _REFUSALS:
            await self._poll(feed)
        elif status != 410:
            # A read will show whether it is only watching that fails.
            for view in feed:
                view.in_contact = False
                view.doubt()

    def _narrow(self, feed: _Feed) -> None:
        self._by_namespace.add(feed.resource)
        for view in feed:
            self.discard(view)
            self.add(view)
        feed.life.cancel()

    async def _poll(self, feed: _Feed) -> None:
        """Stands in for the watch until it is time to ask again."""
        with anyio.move_on_after(self._timing.silence):
            while True:
                await anyio.sleep(self._timing.poll)
                for view in feed:
                    view.doubt()
