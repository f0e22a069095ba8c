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
    idle: float = 15
    """A quiet watch cannot be told from a dead one, so it is opened again."""
    first_pause: float = 0.2
    longest_pause: float = 5
    poll: float = 2
    """How often views are read again when watching is refused."""
    linger: float = 10
    """How long a cluster-wide watch waits for the next target."""


@dataclass(eq=False)
class _Watch:
    resource: Resource
    namespace: str | None
    fields: str
    views: dict[str | None, set[View]] = field(default_factory=dict)
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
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
        self._watches: dict[tuple[Resource, str | None, str], _Watch] = {}
        self._watch_of: dict[View, _Watch] = {}
        self._by_namespace: set[Resource] = set()

    def add(self, view: View) -> None:
        """Call this before the view's first refresh, so that no change falls between the two."""
        namespace = view.namespace if view.resource in self._by_namespace else None
        watch = self._watches.get((view.resource, namespace, view.fields))
        if watch is None or watch.scope.cancel_called:
            watch = _Watch(view.resource, namespace, view.fields)
            self._watches[watch.key] = watch
            self._tasks.start_soon(self._run, watch)
        watch.scope.deadline = math.inf
        watch.views.setdefault(view.namespace, set()).add(view)
        self._watch_of[view] = watch

    def discard(self, view: View) -> None:
        watch = self._watch_of.pop(view, None)
        if watch is None:
            return
        watch.views[view.namespace].remove(view)
        if not watch.views[view.namespace]:
            del watch.views[view.namespace]
        if not watch.views:
            linger = 0 if watch.namespace else self._timing.linger
            watch.scope.deadline = anyio.current_time() + linger

    async def _run(self, watch: _Watch) -> None:
        pause = self._timing.first_pause
        with watch.scope:
            while True:
                began = anyio.current_time()
                try:
                    await self._stream(watch)
                except Exception as error:
                    log.debug("watch ended", kind=watch.resource.kind, error=repr(error))
                    await self._recover(watch, error)
                if anyio.current_time() - began > self._timing.connect * 2:
                    pause = self._timing.first_pause
                await anyio.sleep(random.uniform(pause / 2, pause))
                pause = min(pause * 2, self._timing.longest_pause)
        if self._watches.get(watch.key) is watch:
            del self._watches[watch.key]

    async def _stream(self, watch: _Watch) -> None:
        """One connection, from where the last one left off."""
        connected = False
        with anyio.move_on_after(self._timing.connect) as timeout:
            if watch.version is None:
                watch.version = await self._present_version(watch)
                for view in watch:
                    view.doubt()
            async with self._kube.watch(
                watch.resource, watch.namespace, resource_version=watch.version, fields=watch.fields
            ) as stream:
                connected = True
                timeout.deadline = anyio.current_time() + self._timing.idle
                async for type_, obj in stream:
                    timeout.deadline = anyio.current_time() + self._timing.idle
                    watch.version = obj["metadata"]["resourceVersion"]
                    if type_ != "BOOKMARK":
                        for view in watch.views.get(obj["metadata"].get("namespace"), ()):
                            view.receive(type_, obj)
        if not connected:
            raise TimeoutError

    async def _present_version(self, watch: _Watch) -> str:
        pages = self._kube.pages(watch.resource, watch.namespace, metadata_only=True, limit=1)
        async with aclosing(pages):
            return (await anext(pages)).resource_version

    async def _recover(self, watch: _Watch, error: Exception) -> None:
        status = error.status if isinstance(error, ApiError) else None
        if status:
            watch.version = None
        if status == 403 and watch.resource.namespaced and watch.namespace is None:
            self._narrow(watch)
        elif status in _REFUSALS:
            await self._poll(watch)
        elif status != 410:
            # A read will show whether it is only watching that fails.
            for view in watch:
                view.in_contact = False
                view.doubt()

    def _narrow(self, watch: _Watch) -> None:
        self._by_namespace.add(watch.resource)
        for view in watch:
            self.discard(view)
            self.add(view)
        watch.scope.cancel()

    async def _poll(self, watch: _Watch) -> None:
        """Stands in for the watch until it is time to ask again."""
        with anyio.move_on_after(self._timing.idle):
            while True:
                await anyio.sleep(self._timing.poll)
                for view in watch:
                    view.doubt()
