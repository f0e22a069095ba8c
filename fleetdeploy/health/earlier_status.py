"""Remembers objects as they were before a write, to tell an operator's old status from its new."""

from collections.abc import Collection

from fleetdeploy.health.canaries import canaries_near
from fleetdeploy.health.custom import flagger
from fleetdeploy.health.custom.user_rules import rule_for
from fleetdeploy.health.judge import Subject
from fleetdeploy.health.readiness import is_custom, reference
from fleetdeploy.kube.cluster_info import ClusterInfo
from fleetdeploy.model.objects import Json, Manifest, ObjectRef


class EarlierStatus:
    """One target's custom resources, and the objects that Flagger tests, before its writes."""

    def __init__(self, cluster: ClusterInfo) -> None:
        self.objects: dict[ObjectRef, Json | None] = {}
        """Each object as it was before the write, or None if it did not exist."""
        self._cluster = cluster
        self._written: dict[ObjectRef, Json] = {}
        self._tested: list[Manifest] = []

    async def read(self, subject: Subject) -> None:
        """Read the objects ahead of a write. A repeated write keeps the first reading."""
        wanted = [
            manifest
            for manifest in subject.objects
            if (is_custom(manifest.ref) or rule_for(manifest.ref, subject.policy.rules))
            and subject.awaits(manifest)
            and self._written.get(manifest.ref) != manifest.body
        ]
        self.objects |= await self._read(wanted)
        self._written |= {manifest.ref: manifest.body for manifest in wanted}
        for canary in await canaries_near(self._cluster, subject):
            self.objects.setdefault(reference(canary), canary)
        # Read what a Canary tests only before the first write. An undo then shows no change to wait
        # for, which is right because Flagger does not test a return to the version it last
        # promoted.
        tested = [
            manifest
            for ref, canary in self.objects.items()
            if canary and ref.group_kind == flagger.CANARY
            for manifest in flagger.tested_by(canary, subject.objects)
        ]
        self._tested += tested
        self.objects |= await self._read([m for m in tested if m.ref not in self.objects])

    async def tested_now(self) -> dict[ObjectRef, Json | None]:
        """Read the objects that Flagger tests again, after the write."""
        return await self._read(self._tested)

    async def _read(self, manifests: Collection[Manifest]) -> dict[ObjectRef, Json | None]:
        if not manifests:
            return {}
        found = await self._cluster.read(manifests, metadata_only=False)
        return {manifest.ref: found.objects.get(manifest.ref) for manifest in manifests}
