"""Sees to it that Helm deletes all that should go, and nothing that should stay.

Helm deletes by a stored manifest, so that is where objects are spared or added.
"""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

from fleetdeploy.engine.plan.assessment import Assessment
from fleetdeploy.engine.reconcile.context import Context
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.objects import VOLUME_CLAIMS, Manifest, ObjectRef
from fleetdeploy.model.release import Stored
from fleetdeploy.rules.ownership import prune
from fleetdeploy.rules.release import labels

Expendable = Callable[[ObjectRef], bool]
"""Whether the data in this object may be deleted."""


async def before_apply(
    context: Context, assessment: Assessment, known_to_helm: Stored | None
) -> None:
    """Deletes what leaves the release and Helm would forget. Raises FailureError to keep data."""
    cluster, release, leaving = context.cluster, context.release, assessment.pruned
    live = (await cluster.read(leaving)).objects
    fates = prune.classify(leaving, live, release)
    if not context.consent.allow_data_loss and (loss := prune.data_loss(fates.data)):
        raise FailureError(loss)
    if assessment.observed.current is None:
        return
    if known_to_helm:
        await cluster.releases.amend(release, known_to_helm.revision.number, drop=fates.spared)
        leaving = prune.leaving(leaving, known_to_helm.contents.objects)
    for manifest in leaving:
        ref, kind = manifest.ref, cluster.resource(manifest)
        if kind and ref in (*fates.ordinary, *fates.data) and labels.owner(live[ref]):
            uid = live[ref]["metadata"]["uid"]
            await cluster.kube.delete(kind, ref.name, ref.namespace, uid=uid)


async def set_manifest(
    context: Context, last: Stored, existing: Iterable[Manifest], spared: Collection[ObjectRef]
) -> None:
    """Before a rollback or an uninstall, which go by the last revision alone."""
    unlisted = {m.ref: m.body for m in prune.leaving(existing, last.contents.objects)}
    add = [body for ref, body in unlisted.items() if ref not in spared]
    await context.cluster.releases.amend(
        context.release, last.revision.number, drop=spared, add=add
    )


async def new_data(assessment: Assessment) -> set[ObjectRef]:
    """The volumes that deploying is about to make, which alone a remediation may delete."""
    cluster = assessment.cluster
    holders = [m for m in assessment.contents.objects if prune.holds_data(m) and _starts_empty(m)]
    found = await cluster.read(holders)
    absent = {m.ref for m in holders} - found.objects.keys() - found.forbidden
    for ref in [ref for ref in absent if ref.kind == "StatefulSet"]:
        # A new StatefulSet takes over the claims that an earlier one of its name left.
        absent.remove(ref)
        with suppress(ApiError):
            existing = await cluster.kube.list(VOLUME_CLAIMS, ref.namespace, metadata_only=True)
            if not any(f"-{ref.name}-" in each["metadata"]["name"] for each in existing):
                absent.add(ref)
    return absent


def _starts_empty(holder: Manifest) -> bool:
    """A volume, or a claim that picks one, can be new while the data behind it is not."""
    spec = holder.body.get("spec") or {}
    if holder.ref.group_kind == VOLUME_CLAIMS.group_kind:
        return not (spec.get("volumeName") or spec.get("selector"))
    return holder.ref.kind != "PersistentVolume"
