"""Custom resources as they were before a write, to tell an operator's answer from an old one."""

from fleetdeploy.engine.health.status_watcher import WatchContext, served
from fleetdeploy.kube.bulk import read_many
from fleetdeploy.model.objects import Json, ObjectRef
from fleetdeploy.rules.health.aggregate import Subject
from fleetdeploy.rules.health.by_kind import is_custom


class EarlierStatus:
    def __init__(self, context: WatchContext) -> None:
        self.objects: dict[ObjectRef, Json | None] = {}
        """None for one that did not exist."""
        self._context = context
        self._written: dict[ObjectRef, Json] = {}

    async def read(self, subject: Subject) -> None:
        """Call this before writing. A write that is repeated keeps the first reading."""
        wanted = [
            each
            for each in subject.objects
            if is_custom(each.ref)
            and subject.awaits(each)
            and self._written.get(each.ref) != each.body
        ]
        if not wanted or not subject.policy.settle:
            return
        kinds = served(wanted, self._context.discovery())
        pairs = [(resource, ref) for ref, resource in kinds.items()]
        found = await read_many(self._context.kube, pairs, metadata_only=False)
        for each in wanted:
            self.objects[each.ref] = found.objects.get(each.ref)
            self._written[each.ref] = each.body
