"""Finds the volume claims that some objects use, and tells which of them may hold data."""

import re
from collections.abc import Sequence
from datetime import datetime

from fleetdeploy.kube.client import Kube
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.objects import VOLUME_CLAIMS, Json, Manifest
from fleetdeploy.objects import managed_fields
from fleetdeploy.objects.conditions import created, section
from fleetdeploy.objects.fields import scalars
from fleetdeploy.ownership import dependents
from fleetdeploy.ownership.dependents import VolumeClaims
from fleetdeploy.system.tasks import Once


class ClaimReader:
    """Reads the volume claims of a cluster, and lists those of each namespace only once."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._lists = Once[list[Json]]()

    async def in_namespace(self, namespace: str) -> list[Json]:
        """Return all the claims of a namespace. Raises ApiError."""

        async def read() -> list[Json]:
            claims = await self._kube.list(VOLUME_CLAIMS, namespace)
            # This saves memory, as a plan keeps every namespace's list.
            return [managed_fields.stripped(claim) for claim in claims]

        return await self._lists.get(namespace, read)

    async def used_by(self, users: Sequence[Manifest], since: datetime | None) -> VolumeClaims:
        """Return the claims that these objects create or use.

        An operator may create claims for a custom resource. Every bound claim in the resource's
        namespace therefore counts, unless it is no newer than `since`.
        """
        bound = []
        unbound = {}
        hidden = False
        namespaces = {manifest.ref.namespace for manifest in users if _may_have_claims(manifest)}
        for namespace in filter(None, namespaces):
            try:
                live = await self.in_namespace(namespace)
            except ApiError:
                hidden = True
                continue
            here = [manifest for manifest in users if manifest.ref.namespace == namespace]
            for claim in live:
                ref = VOLUME_CLAIMS.ref_of(claim)
                is_bound = bool(section(claim, "spec").get("volumeName"))
                if is_bound and any(_may_use(manifest, claim, since) for manifest in here):
                    bound.append(ref)
                elif any(_makes(manifest, claim) for manifest in here):
                    unbound[ref] = claim["metadata"]["uid"]
        return VolumeClaims(sorted(bound, key=str), unbound, hidden)


def _may_have_claims(manifest: Manifest) -> bool:
    own = manifest.ref.group_kind == VOLUME_CLAIMS.group_kind or dependents.has_claims(manifest)
    return own or dependents.is_third_party(manifest.ref) or bool(_mounted(manifest))


def _makes(manifest: Manifest, claim: Json) -> bool:
    """Tell whether an object is this claim, or is a StatefulSet with a template for it."""
    name = claim["metadata"]["name"]
    if manifest.ref.group_kind == VOLUME_CLAIMS.group_kind:
        return bool(manifest.ref.name == name)
    prefixes = dependents.claim_prefixes(manifest.ref.name, manifest.body)
    return any(re.fullmatch(rf"{re.escape(prefix)}\d+", name) for prefix in prefixes)


def _may_use(manifest: Manifest, claim: Json, since: datetime | None) -> bool:
    """Tell whether an object makes or mounts a claim, or its operator may have made the claim."""
    if _makes(manifest, claim) or claim["metadata"]["name"] in _mounted(manifest):
        return True
    return dependents.is_third_party(manifest.ref) and (since is None or created(claim) > since)


def _mounted(manifest: Manifest) -> set[str]:
    fields = scalars(section(manifest.body, "spec"))
    names = (value for path, value in fields if path[-1:] == ("claimName",))
    return {name for name in names if isinstance(name, str)}
