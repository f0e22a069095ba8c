"""Lets targets that have the same question share one request."""

from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import anyio

T = TypeVar("T")


@dataclass(slots=True)
class Answers(Generic[T]):
    _known: dict[Hashable, T] = field(default_factory=dict)
    _turns: dict[Hashable, anyio.Lock] = field(default_factory=dict)

    async def get(self, question: Hashable, ask: Callable[[], Awaitable[T]]) -> T:
        if question not in self._known:
            async with self._turns.setdefault(question, anyio.Lock()):
                if question not in self._known:
                    self._known[question] = await ask()
            self._turns.pop(question, None)
        return self._known[question]
