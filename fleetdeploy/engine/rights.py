"""What we may do on a cluster, asked as seldom as possible."""

from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import anyio

from fleetdeploy.kube.client import Kube
from fleetdeploy.model.objects import ObjectRef, Resource

T = TypeVar("T")

_ANYTHING = Resource("*", "", "", "*", False)


@dataclass(slots=True)
class Answers(Generic[T]):
    """Lets targets that have the same question share one request."""

    _known: dict[Hashable, T] = field(default_factory=dict)
    _turns: dict[Hashable, anyio.Lock] = field(default_factory=dict)

    async def get(self, question: Hashable, ask: Callable[[], Awaitable[T]]) -> T:
        if question not in self._known:
            async with self._turns.setdefault(question, anyio.Lock()):
                if question not in self._known:
                    self._known[question] = await ask()
            self._turns.pop(question, None)
        return self._known[question]


class Rights:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._answers = Answers[bool]()

    async def may(self, verb: str, resource: Resource, ref: ObjectRef) -> bool:
        """From the widest question to the narrowest, as most users pass the first."""
        return (
            await self._ask("*", _ANYTHING)
            or await self._ask(verb, resource)
            or await self._ask(verb, resource, ref.namespace)
            or await self._ask(verb, resource, ref.namespace, ref.name or None)
        )

    async def _ask(
        self, verb: str, resource: Resource, namespace: str | None = None, name: str | None = None
    ) -> bool:
        question = (verb, resource.group, resource.plural, namespace, name)
        return await self._answers.get(
            question, lambda: self._kube.allowed(verb, resource, namespace, name)
        )
