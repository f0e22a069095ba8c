"""Task groups that raise plain exceptions, since callers catch ours by type, not in groups."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import anyio
from anyio.abc import TaskGroup

T = TypeVar("T")


@asynccontextmanager
async def background() -> AsyncIterator[TaskGroup]:
    """Its tasks end with the body, whose exception passes through as it is."""
    raised: Exception | None = None
    async with anyio.create_task_group() as group:
        try:
            yield group
        except Exception as error:
            raised = error
        group.cancel_scope.cancel()
    if raised is not None:
        raise raised


async def for_each(items: Iterable[T], action: Callable[[T], Coroutine[Any, Any, None]]) -> None:
    """Concurrently. The first exception stops the rest, and is raised."""
    try:
        async with anyio.create_task_group() as group:
            for item in items:
                group.start_soon(action, item)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
