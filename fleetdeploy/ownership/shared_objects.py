"""Writes the objects that several releases share. The caller holds each object's lock."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace
from functools import partial

from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.fleet.locks import release_key
from fleetdeploy.helm import contents
from fleetdeploy.helm.record import HelmRecord
from fleetdeploy.kube.client import retry_on_conflict
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.kube.locks import may_be_in_use
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.objects import LEASES, Json, Manifest, Resource
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import Contents, History, ReleaseId
from fleetdeploy.objects import managed_fields
from fleetdeploy.objects.managed_fields import FLEETDEPLOY, HELM
from fleetdeploy.ownership import sharing
from fleetdeploy.ownership.sharing import Share, Sharer
from fleetdeploy.release import labels, revisions


async def has_gone(cluster: ClusterContext, release: ReleaseId) -> bool:
    """Tell whether a release is certainly neither installed nor being installed.

    A first install claims its shared objects before Helm's record exists, so a release whose lock
    is held counts as being installed.
    """
    try:
        lease = await cluster.kube.get(LEASES, release_key(release).name, release.namespace)
        history = await cluster.releases.history(release)
    except ApiError:
        return False
    if lease and may_be_in_use(lease, cluster.kube.now()):
        return False
    return revisions.in_service(history) is None


class SharedObject:
    """One object that several releases hold, each with a claim in its annotation."""

    def __init__(self, cluster: ClusterContext, manifest: Manifest) -> None:
        self._cluster = cluster
        self._manifest = manifest
        self._ref = manifest.ref

    async def claim(
        self,
        sharer: Sharer,
        *,
        ours: Collection[ReleaseId] = (),
        inventory: str | None = None,
        stale: Collection[ReleaseId] = (),
        overrule: bool = True,
        keep_content: bool = False,
    ) -> None:
        """Add or renew a release's claim, and write the object.

        Content that another claimant wants otherwise is replaced only with `overrule`. With
        `keep_content`, an existing object's content is never replaced. The claims of `stale`
        releases are dropped if those releases are still uninstalled.

        An object is taken from the release that owns it only if that release is in `ours`, and
        belongs to no inventory other than `inventory`. If `inventory` is None, as under --adopt, an
        object that has no owner is taken too.
        """

        async def attempt(live: Json | None) -> None:
            shares = await self._shares(live, sharer.release, ours, inventory)
            for release in stale:
                if release in shares and await has_gone(self._cluster, release):
                    del shares[release]
            others = [share for release, share in shares.items() if release != sharer.release]
            shares[sharer.release] = sharer.share
            gives_way = not overrule and any(s.content != sharer.share.content for s in others)
            if live and (gives_way or keep_content):
                await self._update_claimants(live, shares)
            else:
                await self._apply(live, shares)

        await self._retrying(attempt)

    async def release(self, release: ReleaseId, may_delete: Callable[[], Awaitable[bool]]) -> None:
        """Remove a release's claim. The last claimant to leave deletes the object, if it may."""

        async def attempt(live: Json | None) -> None:
            if live is None or release not in sharing.sharers_of(live):
                return
            shares = sharing.shares_of(live)
            del shares[release]
            # Drop uninstalled claimants, or they would keep the object from ever being deleted.
            for other in list(shares):
                if not await has_gone(self._cluster, other):
                    break
                del shares[other]
            if shares or not await may_delete():
                await self._update_claimants(live, shares)
            else:
                version = live["metadata"]["resourceVersion"]
                await self._cluster.kube.delete(
                    self._resource, self._ref.name, self._ref.namespace, resource_version=version
                )

        await self._retrying(attempt)

    async def hand_back(self, release: ReleaseId) -> None:
        """Turn the shared object into an ordinary object that this release owns."""
        live = await _apply_as_helm(self._cluster, self._manifest, release)
        # Remove our field manager, or Helm 4's next server-side apply could conflict with it.
        kept = [e for e in managed_fields.entries(live) if e.get("manager") != FLEETDEPLOY]
        marks = {sharing.CLAIMANTS: None}
        await self._patch({"metadata": {"annotations": marks, "managedFields": kept}})

    @property
    def _resource(self) -> Resource:
        return _resource(self._cluster, self._manifest)

    async def _retrying(self, attempt: Callable[[Json | None], Awaitable[None]]) -> None:
        """Read the object and try a write, again after each conflict.

        The lock is not enough, because a run with another state namespace uses other locks. Writes
        are therefore conditional on the resourceVersion.
        """

        async def read_and_write() -> None:
            ref = self._ref
            await attempt(await self._cluster.kube.get(self._resource, ref.name, ref.namespace))

        await retry_on_conflict(read_and_write)

    async def _shares(
        self,
        live: Json | None,
        claimant: ReleaseId,
        ours: Collection[ReleaseId],
        inventory: str | None,
    ) -> dict[ReleaseId, Share]:
        """Return the shares of a live object, after taking it from its owner if it has one."""
        if live is None or sharing.is_shared(live):
            return sharing.shares_of(live or {})
        owner = labels.owner(live)
        if owner is None and inventory is None:
            return {}
        if owner is None or (owner != claimant and owner not in ours):
            message = f"{self._ref}: owned by {owner or 'no release'}, so it cannot be shared"
            hint = "`fleetdeploy plan` shows the conflict, and any fix."
            raise FailureError(Failure(Reason.CONFLICT, message, hint, self._ref))
        history = await self._cluster.releases.history(owner)
        if inventory and (foreign := revisions.other_inventory(history, inventory)):
            message = f"{self._ref}: owned by {owner}, and {foreign.message}"
            raise FailureError(replace(foreign, message=message, object=self._ref))
        return await self._take_from(owner, history)

    async def _take_from(self, owner: ReleaseId, history: History) -> dict[ReleaseId, Share]:
        """Take the object out of its owner's revisions, and return the owner's share.

        That keeps a later uninstall, upgrade or rollback of the owner from deleting the object.
        """
        releases, shares = self._cluster.releases, {}
        for revision in history:
            stored = await releases.read(owner, revision.number)
            after = contents.with_shared(stored.contents, {self._ref}, owner)
            if after is not stored.contents:
                await releases.edit(owner, revision.number, partial(_with_claims, after))
            shared = next((m for m in after.shared if m.ref == self._ref), None)
            if shared and revision == revisions.in_service(history):
                shares[owner] = Sharer(owner, stored.chart_version, shared, stored.chart_name).share
                # The edited revision lists a Secret with the owner's claims. Write it now, because
                # the owner may not be in this run, and would then seem to be missing an object.
                claims = next(m for m in after.objects if m.ref == contents.claims_ref(owner))
                await _apply_as_helm(self._cluster, claims, owner)
        return shares

    async def _apply(self, live: Json | None, shares: sharing.Shares) -> None:
        body = sharing.shared_object(self._manifest.body, shares)
        kube, namespace = self._cluster.kube, self._ref.namespace
        if live is None:
            # Unlike an apply, a create fails if another run has just created the object.
            live = await kube.create(self._resource, body, namespace)
        body["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"]
        live = await kube.apply(self._resource, body, namespace, manager=FLEETDEPLOY, force=True)
        # Drop the managedFields entries of Helm and of the create above. A later apply could never
        # remove the fields that they still manage.
        entries = managed_fields.entries(live)
        kept = [e for e in entries if e.get("manager") != HELM and not _made_by_create(e)]
        if labels.owner(live) or kept != entries:
            marks = dict.fromkeys((labels.OWNER_NAME, labels.OWNER_NAMESPACE))
            await self._patch({"metadata": {"annotations": marks, "managedFields": kept}})

    async def _update_claimants(self, live: Json, shares: sharing.Shares) -> None:
        """Write only the claimants, and the subjects or rules that follow from them."""
        shared = sharing.shared_object(self._manifest.body, shares)
        record = {sharing.CLAIMANTS: shared["metadata"]["annotations"][sharing.CLAIMANTS]}
        version = live["metadata"]["resourceVersion"]
        patch: Json = {"metadata": {"annotations": record, "resourceVersion": version}}
        if field := sharing.merged_field(shared):
            patch[field] = shared[field]
        await self._patch(patch)

    async def _patch(self, patch: Json) -> None:
        await self._cluster.kube.patch(self._resource, self._ref.name, self._ref.namespace, patch)


def _resource(cluster: ClusterContext, manifest: Manifest) -> Resource:
    if resource := cluster.resource(manifest):
        return resource
    raise FailureError(Failure(Reason.API_NOT_SERVED, f"{manifest.ref}: its kind is not served"))


async def _apply_as_helm(cluster: ClusterContext, manifest: Manifest, release: ReleaseId) -> Json:
    body, namespace = labels.owned(manifest.body, release), manifest.ref.namespace
    body["metadata"].pop("namespace", None)
    resource = _resource(cluster, manifest)
    return await cluster.kube.apply(resource, body, namespace, manager=HELM, force=True)


def _made_by_create(entry: Json) -> bool:
    return managed_fields.is_of(entry, FLEETDEPLOY, "Update")


def _with_claims(after: Contents, record: HelmRecord) -> HelmRecord:
    text = contents.with_claims(record.fields["manifest"], after, record.release)
    return record.with_fields(manifest=text)
