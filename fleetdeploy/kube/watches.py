"""Keeps local copies of objects fresh, at a cost that does not depend on the cluster's size.

Each copy is a `View`. A watch uses the selectors of its views, and starts at the present resource
version without listing the objects. Once several namespaces want the same kind and selectors, as
the targets of one chart do, one cluster-wide watch serves them all. That watch is split up again if
it brings too many events from other namespaces. A view that gets no watch is polled.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import anyio
import structlog
from anyio.abc import TaskGroup

from fleetdeploy.kube.client import EXPIRED, REFUSALS, Kube
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.kube.http.session import reconnections
from fleetdeploy.model.objects import Json, Resource
from fleetdeploy.objects.managed_fields import stripped
from fleetdeploy.system import limits

log = structlog.get_logger()

MOST_WATCHES = 48
"""The most watches on one cluster. Each takes a connection."""
SHARED_FROM = 4
"""From this many namespaces on, one cluster-wide watch serves them all."""
_UNWANTED_PER_VIEW = 50
"""How many unwanted events a shared watch may bring for each view that it serves."""
_POLLS_PER_SECOND = 20
"""The most reads per second of each kind that has no watch."""


_Selection = tuple[Resource, str, str]


class View:
    """A local copy of one object, or of the objects that match some selectors.

    A watch only passes on events. The view's owner makes every read by calling `refresh`, so
    errors are raised in the owner's task.
    """

    def __init__(
        self,
        resource: Resource,
        namespace: str | None,
        changed: Callable[[], None],
        *,
        name: str | None = None,
        labels: str = "",
        fields: str = "",
    ) -> None:
        self.resource = resource
        self.namespace = namespace if resource.namespaced else None
        self.name = name
        self.labels = labels
        self.fields = f"metadata.name={name}" if name else fields
        self.objects: dict[str, Json] = {}
        self.departed: Json | None = None
        """For a view of one object: its last state before it was deleted."""
        self.forbidden = False
        self.in_contact = True
        self.stale = True
        """The copy is not to be trusted until `refresh` has run."""
        self._changed = changed
        self._version: int | None = None
        self._buffered: list[tuple[str, Json]] | None = None

    def mark_stale(self) -> None:
        """Mark the copy as stale, and wake its owner."""
        self.stale = True
        self._changed()

    async def refresh(self, kube: Kube) -> None:
        """Read the objects anew, and then apply the events that came meanwhile."""
        self.stale = False
        buffered: list[tuple[str, Json]] = []
        self._buffered = buffered
        try:
            items, version = await self._read(kube)
        except BaseException:
            self.stale = True
            raise
        finally:
            self._buffered = None
        if self.name in self.objects and not items:
            self.departed = self.objects[self.name]
        self.objects = {item["metadata"]["name"]: stripped(item) for item in items}
        self._version = _numeric(version)
        self.in_contact = True
        for type_, obj in buffered:
            self.receive(type_, obj)

    def receive(self, type_: str, obj: Json) -> None:
        """Apply one event of a watch, unless the copy is already newer."""
        name = obj["metadata"]["name"]
        if self.name not in (None, name):
            return
        if self._buffered is not None:
            self._buffered.append((type_, obj))
            return
        if self.name and type_ == "DELETED":
            self.departed = stripped(obj)
        version = _numeric(obj["metadata"].get("resourceVersion"))
        if version is None or self._version is None:
            # Without two numeric resource versions, we cannot tell if the event is newer than the
            # copy.
            self.stale = True
        elif version > self._version:
            self._version = version
            if type_ == "DELETED":
                self.objects.pop(name, None)
            else:
                self.objects[name] = stripped(obj)
        self._changed()

    async def _read(self, kube: Kube) -> tuple[list[Json], str | None]:
        self.forbidden = False
        absent = False
        try:
            if self.name is None:
                return await self._list(kube)
            if obj := await kube.get(self.resource, self.name, self.namespace):
                return [obj], obj["metadata"].get("resourceVersion")
            absent = True
            # A 404 carries no resource version, so list to get one that later events compare with.
            return await self._list(kube)
        except ApiError as error:
            if error.status not in REFUSALS:
                raise
            self.forbidden = error.status == 403 and not absent
            return [], None

    async def _list(self, kube: Kube) -> tuple[list[Json], str | None]:
        items, version = [], None
        async for page in kube.pages(
            self.resource, self.namespace, labels=self.labels, fields=self.fields
        ):
            items += page.items
            version = page.resource_version
        return items, version


def _numeric(version: str | None) -> int | None:
    return int(version) if version and version.isdecimal() else None


@dataclass(frozen=True, slots=True)
class Timing:
    """The timeouts and pauses of watches, in seconds."""

    connect: float = 5
    idle: float = 15
    """How long a watch may be silent before it is reopened, as its connection may be dead."""
    first_pause: float = 0.2
    longest_pause: float = 5
    poll: float = 2
    """How often views are read again when they have no watch."""
    linger: float = 10
    """How long a cluster-wide watch stays open without views, in case another target needs it."""


@dataclass(eq=False)
class _Watch:
    """One watch or poll, and the views that it serves, by namespace."""

    selection: _Selection
    namespace: str | None
    polled: bool
    views: dict[str | None, set[View]] = field(default_factory=dict)
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    version: str | None = None
    unwanted_left: int = 0

    def __iter__(self) -> Iterator[View]:
        return iter([view for views in self.views.values() for view in views])

    @property
    def resource(self) -> Resource:
        """The kind that it watches."""
        return self.selection[0]

    @property
    def shared(self) -> bool:
        """Whether it watches a namespaced kind in all namespaces."""
        return self.resource.namespaced and self.namespace is None


class Watches:
    """Opens, shares and closes the watches that feed one cluster's views."""

    _all_connections: ClassVar[int] = 0
    """How many watch connections are open to all clusters together."""

    def __init__(self, kube: Kube, tasks: TaskGroup, timing: Timing | None = None) -> None:
        self._kube = kube
        self._tasks = tasks
        self._timing = timing or Timing()
        self._watches: dict[_Selection, dict[str | None, _Watch]] = {}
        self._watch_of: dict[View, _Watch] = {}
        self._wanted_in: dict[_Selection, set[str | None]] = {}
        self._unshared: set[_Selection] = set()
        self._connections = 0
        self._polls: Counter[Resource] = Counter()

    def add(self, view: View, *, polled: bool = False) -> None:
        """Start to feed a view.

        Call it before the view's first refresh, so that no change falls between the two.
        """
        selection = (view.resource, view.labels, view.fields)
        by_namespace = self._watches.get(selection, {})
        may_share = not polled and selection not in self._unshared
        if may_share and self._is_common(selection, view.namespace):
            self._join(view, selection, None, polled)
            for watch in [other for other in by_namespace.values() if other.namespace]:
                self._move(watch)
        else:
            self._join(view, selection, view.namespace, polled)

    def discard(self, view: View) -> None:
        """Stop feeding a view, and end its watch if no other view needs it."""
        watch = self._watch_of.pop(view, None)
        if watch is None:
            return
        watch.views[view.namespace].remove(view)
        if not watch.views[view.namespace]:
            del watch.views[view.namespace]
        if not watch.views and watch.shared:
            watch.scope.deadline = anyio.current_time() + self._timing.linger
        elif not watch.views:
            self._end(watch)

    def _is_common(self, selection: _Selection, namespace: str | None) -> bool:
        """Note that a namespace wants a selection, and tell whether enough do to share a watch.

        Namespaces that wanted it earlier count too, because ending a watch closes its connection,
        and starting the next one costs a list request.
        """
        namespaces = self._wanted_in.setdefault(selection, set())
        if len(namespaces) < SHARED_FROM:
            namespaces.add(namespace)
        return None in namespaces or len(namespaces) >= SHARED_FROM

    def _join(self, view: View, selection: _Selection, namespace: str | None, polled: bool) -> None:
        by_namespace = self._watches.setdefault(selection, {})
        watch = by_namespace.get(namespace)
        if watch is None or watch.scope.cancel_called:
            watch = by_namespace[namespace] = _Watch(selection, namespace, polled)
            self._tasks.start_soon(self._run, watch)
        watch.scope.deadline = math.inf
        watch.unwanted_left += _UNWANTED_PER_VIEW
        watch.views.setdefault(view.namespace, set()).add(view)
        self._watch_of[view] = watch

    def _move(self, watch: _Watch) -> None:
        """End a watch, and move its views from a shared watch to their own, or the reverse."""
        views = list(watch)
        self._end(watch)
        for view in views:
            namespace = view.namespace if watch.shared else None
            self._join(view, watch.selection, namespace, watch.polled)
            view.mark_stale()

    def _end(self, watch: _Watch) -> None:
        watch.scope.cancel()
        by_namespace = self._watches.get(watch.selection, {})
        if by_namespace.get(watch.namespace) is watch:
            del by_namespace[watch.namespace]
            if not by_namespace:
                del self._watches[watch.selection]

    def _unshare(self, watch: _Watch) -> None:
        self._unshared.add(watch.selection)
        self._move(watch)

    async def _run(self, watch: _Watch) -> None:
        with watch.scope:
            while watch.polled or not self._has_room():
                await self._poll(watch)
            self._connections += 1
            Watches._all_connections += 1
            try:
                await self._keep_streaming(watch)
            finally:
                self._connections -= 1
                Watches._all_connections -= 1
        self._end(watch)

    async def _keep_streaming(self, watch: _Watch) -> None:
        async for _ in reconnections(self._timing.first_pause, self._timing.longest_pause):
            try:
                await self._stream(watch)
            except Exception as error:
                log.debug("watch ended", kind=watch.resource.kind, error=repr(error))
                await self._recover(watch, error)

    async def _stream(self, watch: _Watch) -> None:
        """Open one connection from where the last one left off, and pass on its events."""
        connected = False
        resource, labels, fields = watch.selection
        with anyio.move_on_after(self._timing.connect) as timeout:
            if watch.version is None:
                watch.version = await self._kube.present_version(resource, watch.namespace)
                for view in watch:
                    view.mark_stale()
            async with self._kube.watch(
                resource,
                watch.namespace,
                resource_version=watch.version,
                labels=labels,
                fields=fields,
            ) as stream:
                connected = True
                timeout.deadline = anyio.current_time() + self._timing.idle
                async for type_, obj in stream:
                    timeout.deadline = anyio.current_time() + self._timing.idle
                    watch.version = obj["metadata"]["resourceVersion"]
                    if type_ == "BOOKMARK":
                        continue
                    views = watch.views.get(obj["metadata"].get("namespace"), ())
                    for view in views:
                        view.receive(type_, obj)
                    if not views:
                        watch.unwanted_left -= 1
                    if watch.unwanted_left < 0:
                        self._unshare(watch)
                        return
        if not connected:
            raise TimeoutError

    async def _recover(self, watch: _Watch, error: Exception) -> None:
        status = error.status if isinstance(error, ApiError) else None
        if status:  # The server refused the watch, so the next one starts from the present.
            watch.version = None
        if status == 403 and watch.shared:
            self._unshare(watch)
        elif status in REFUSALS:
            ask_again = anyio.current_time() + self._timing.idle
            while anyio.current_time() < ask_again:
                await self._poll(watch)
        elif status != EXPIRED:
            # A read will show whether it is only watching that fails.
            for view in watch:
                view.in_contact = False
                view.mark_stale()

    async def _poll(self, watch: _Watch) -> None:
        """Wait for one polling interval, and then mark a watch's views as stale.

        The interval grows with the number of polled views of the kind, to limit the request rate.
        """
        count = len(list(watch))
        self._polls[watch.resource] += count
        try:
            pause = self._polls[watch.resource] / _POLLS_PER_SECOND
            await anyio.sleep(max(self._timing.poll, pause))
        finally:
            self._polls[watch.resource] -= count
        for view in watch:
            view.mark_stale()

    def _has_room(self) -> bool:
        return self._connections < MOST_WATCHES and self._all_connections < limits.most_watches()
