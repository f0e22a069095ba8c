"""Runs tasks together, shares work between them, and passes values down to them."""

from collections import defaultdict
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Hashable,
    Iterable,
    Iterator,
)
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from typing import Any, Generic, TypeVar

import anyio
from anyio.abc import TaskGroup

from fleetdeploy.model.errors import InputError

T = TypeVar("T")


@asynccontextmanager
async def background() -> AsyncIterator[TaskGroup]:
    """Yield a task group that is cancelled when the body ends.

    The body's exception passes through as it is, and not in an exception group.
    """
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
    """Act on all items concurrently. The first exception stops the rest, and is raised."""
    remaining = iter(items)

    async def work(first: T) -> None:
        # The workers share `remaining`, so each item is taken by only one of them.
        for item in chain([first], remaining):
            await action(item)

    try:
        async with anyio.create_task_group() as group:
            for item in list(islice(remaining, at_once)):
                group.start_soon(work, item)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


class Once(Generic[T]):
    """Does a piece of work once for each key, however many tasks ask for it.

    An InputError is cached like a result. After any other error, or a cancellation, the next task
    tries again.
    """

    def __init__(self) -> None:
        self._locks: defaultdict[Hashable, anyio.Lock] = defaultdict(anyio.Lock)
        self._results: dict[Hashable, T | InputError] = {}

    async def get(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        """Return the result for a key, doing the work if nobody has yet."""
        if key not in self._results:
            await self._do(key, work)
        result = self._results[key]
        if isinstance(result, InputError):
            raise InputError(*result.problems)
        return result

    async def _do(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> None:
        async with self._locks[key]:
            if key not in self._results:
                try:
                    self._results[key] = await work()
                except InputError as error:
                    self._results[key] = error
        self._locks.pop(key, None)


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    """Give a context variable a value for the length of a block."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def first_error(error: Exception) -> Exception:
    """Return the first error inside the groups that nested task groups have wrapped it in."""
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    return error
