"""Work that many tasks may ask for, and that must happen only once."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

import anyio

from fleetdeploy.model.errors import InputError

T = TypeVar("T")


class Once(Generic[T]):
    """Remembers refusals too. If the working task is cancelled, the next one takes over."""

    def __init__(self) -> None:
        self._locks: defaultdict[Hashable, anyio.Lock] = defaultdict(anyio.Lock)
        self._results: dict[Hashable, T | InputError] = {}

    async def get(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        async with self._locks[key]:
            if key not in self._results:
                try:
                    self._results[key] = await work()
                except InputError as error:
                    self._results[key] = error
        result = self._results[key]
        if isinstance(result, InputError):
            raise InputError(*result.problems)
        return result
