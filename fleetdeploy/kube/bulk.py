"""Reads many named objects in few requests, without reading a large cluster to find them."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import aclosing
from dataclasses import dataclass, field

from fleetdeploy.kube.client import PAGE_SIZE, Kube
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.objects import SECRETS, Json, ObjectRef, Resource
from fleetdeploy.objects import managed_fields
from fleetdeploy.system.tasks import for_each

# For fewer objects than this, a list saves too few requests to risk fetching unrelated objects.
_WORTH_A_LIST = 4
# About how many listed objects cost as much as one more request.
_METADATA_PER_REQUEST = 20
_BODIES_PER_REQUEST = 6


@dataclass(slots=True)
class Found:
    """The objects that were read, and those that we may not read."""

    objects: dict[ObjectRef, Json] = field(default_factory=dict)
    """The objects that exist, with `managedFields` only if the caller asked for `managers`."""
    forbidden: set[ObjectRef] = field(default_factory=set)


async def read_many(
    kube: Kube,
    wanted: Iterable[tuple[Resource, ObjectRef]],
    *,
    metadata_only: bool,
    managers: bool = False,
) -> Found:
    """Read the wanted objects in as few requests as is worthwhile.

    For each kind, try one cluster-wide list, then a list per namespace, and then a GET per object.
    """
    kinds: dict[Resource, set[ObjectRef]] = defaultdict(set)
    for resource, ref in wanted:
        kinds[resource].add(ref)
    found = Found()

    async def read_kind(resource: Resource) -> None:
        reader = _Reader(
            kube, resource, metadata_only=metadata_only, managers=managers, found=found
        )
        await reader.read(kinds[resource])

    await for_each(kinds, read_kind)
    return found


@dataclass(frozen=True, slots=True)
class _Reader:
    """Reads the wanted objects of one kind into `found`."""

    kube: Kube
    resource: Resource
    metadata_only: bool
    managers: bool
    found: Found

    async def read(self, refs: set[ObjectRef]) -> None:
        """Read these objects by lists where that pays, and the rest one by one."""
        if len({ref.namespace for ref in refs}) > 1:
            refs = await self._list(None, refs)
        places: dict[str | None, set[ObjectRef]] = defaultdict(set)
        for ref in refs:
            places[ref.namespace].add(ref)

        async def read_in(namespace: str | None) -> None:
            await for_each(await self._list(namespace, places[namespace]), self._get)

        await for_each(places, read_in)

    async def _list(self, namespace: str | None, refs: set[ObjectRef]) -> set[ObjectRef]:
        """List pages while that is cheaper than GETs, and return the objects still to be read."""
        # A list would fetch the values of unrelated Secrets.
        secret_bodies = self.resource.group_kind == SECRETS.group_kind and not self.metadata_only
        if len(refs) < _WORTH_A_LIST or secret_bodies:
            return refs
        missing = set(refs)
        per_request = _METADATA_PER_REQUEST if self.metadata_only else _BODIES_PER_REQUEST
        budget = len(refs) * per_request
        pages = self.kube.pages(
            self.resource, namespace, metadata_only=self.metadata_only, limit=min(budget, PAGE_SIZE)
        )
        try:
            async with aclosing(pages):
                async for page in pages:
                    self._keep_wanted(page.items, missing)
                    budget -= len(page.items)
                    if page.remaining == 0 or not missing:
                        break
                    # Stop listing if the later pages would cost more than GETs of what is missing.
                    if (page.remaining or 1) > min(budget, len(missing) * per_request):
                        return missing
        except ApiError as error:
            if error.status == 404:  # The kind is not served, so none of them exists.
                return set()
            if error.status == 401:
                raise
            # Listing may be forbidden, or fail on an unrelated object, while GETs still work.
            return missing
        return set()

    def _keep_wanted(self, items: list[Json], missing: set[ObjectRef]) -> None:
        for item in items:
            ref = self.resource.ref_of(item)
            if ref in missing:
                missing.remove(ref)
                self._keep(ref, item)

    async def _get(self, ref: ObjectRef) -> None:
        try:
            live = await self.kube.get(
                self.resource, ref.name, ref.namespace, metadata_only=self.metadata_only
            )
        except ApiError as error:
            if error.status == 403:
                self.found.forbidden.add(ref)
            elif error.status != 400:  # A 400 means an invalid name, which no object can have.
                raise
        else:
            if live:
                self._keep(ref, live)

    def _keep(self, ref: ObjectRef, live: Json) -> None:
        self.found.objects[ref] = live if self.managers else managed_fields.stripped(live)
