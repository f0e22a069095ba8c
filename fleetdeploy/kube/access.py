"""Asks a cluster which rights we have, with as few requests as possible."""

from fleetdeploy.kube.client import Kube
from fleetdeploy.model.objects import ObjectRef, Resource
from fleetdeploy.system.tasks import Once

_ANYTHING = Resource("*", "", "", "*", False)


class AccessReview:
    """Asks one cluster about our rights, and remembers the answers."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._answers = Once[bool]()

    async def may(self, verb: str, resource: Resource, ref: ObjectRef) -> bool:
        """Tell whether we may use a verb on an object.

        The questions go from the widest to the narrowest, because one cached "yes" to a wide
        question answers for many objects.
        """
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
