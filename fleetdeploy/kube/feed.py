"""Passes every change to the objects of one kind to a callback, and keeps no copies.

Unlike `watches`, it reconnects only when the server ends a watch, so it costs about one request a
minute.
"""

from collections.abc import Callable
from typing import Protocol

import anyio

from fleetdeploy.kube.client import EXPIRED, REFUSALS, Kube
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.kube.http.session import reconnections
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.objects import Json, Resource

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30


class Listener(Protocol):
    """Is called with each object that has changed, or has been deleted."""

    def __call__(self, live: Json, *, deleted: bool) -> None: ...


async def follow(
    kube: Kube,
    resource: Resource,
    namespace: str | None,
    labels: str,
    *,
    changed: Listener,
    interrupted: Callable[[], None],
    started: Callable[[list[Json]], None] | None = None,
    ready: anyio.Event | None = None,
) -> None:
    """Pass on each change until cancelled. Raise ApiError if the server refuses the watch.

    `interrupted` is called when the cluster stops answering, and when changes may have been missed.
    `started` gets all existing objects, at the start and whenever the watch cannot be resumed.
    Once `ready` is set, every change leads to a call of `changed` or `interrupted`.
    """
    version = None
    ready = ready or anyio.Event()
    failing = False
    async for _ in reconnections(_FIRST_PAUSE, _LONGEST_PAUSE):
        try:
            if version is None:
                version = await _start(kube, resource, namespace, labels, started)
                if ready.is_set():  # This is a restart, so changes may have been missed.
                    interrupted()
                ready.set()
            watch = kube.watch(resource, namespace, resource_version=version, labels=labels)
            async with watch as events:
                failing = False
                async for type_, live in events:
                    version = live["metadata"]["resourceVersion"]
                    if type_ != "BOOKMARK":
                        changed(live, deleted=type_ == "DELETED")
        except FailureError as error:
            status = error.status if isinstance(error, ApiError) else None
            ready.set()
            if status in REFUSALS:
                raise
            if status != EXPIRED and not failing:
                failing = True
                interrupted()
            version = None


async def _start(
    kube: Kube,
    resource: Resource,
    namespace: str | None,
    labels: str,
    started: Callable[[list[Json]], None] | None,
) -> str:
    """Return the present resource version, and pass all objects to `started` if it is given."""
    if started is None:
        return await kube.present_version(resource, namespace)
    listed = [page async for page in kube.pages(resource, namespace, labels=labels)]
    started([item for page in listed for item in page.items])
    return listed[0].resource_version
