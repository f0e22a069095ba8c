"""Task groups that raise plain exceptions, since callers catch ours by type, not in groups."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from contextlib import asynccontextmanager
from itertools import chain, islice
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


async def for_each(
    items: Iterable[T],
    action: Callable[[T], Coroutine[Any, Any, object]],
    at_once: int | None = None,
) -> None:
    """Concurrently. The first exception stops the rest, and is raised."""
    remaining = iter(items)

    async def work(first: T) -> None:
        for item in chain([first], remaining):
            await action(item)

    try:
        async with anyio.create_task_group() as group:
            for item in list(islice(remaining, at_once)):
                group.start_soon(work, item)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
