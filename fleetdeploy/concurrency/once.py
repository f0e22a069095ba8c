"""Work that many tasks may ask for, and that must happen only once."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

import anyio

from fleetdeploy.model.errors import InputError

T = TypeVar("T")


class Once(Generic[T]):
    """Remembers bad input too. After any other error, or a cancellation, the next task tries."""

    def __init__(self) -> None:
        self._locks: defaultdict[Hashable, anyio.Lock] = defaultdict(anyio.Lock)
        self._results: dict[Hashable, T | InputError] = {}

    async def get(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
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
