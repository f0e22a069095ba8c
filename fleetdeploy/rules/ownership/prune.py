"""What Helm would delete, and what it must not."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import CRDS, NAMESPACES, VOLUME_CLAIMS, Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.rules.objects.manifests import metadata
from fleetdeploy.rules.ownership import sharing
from fleetdeploy.rules.release import labels
from fleetdeploy.rules.text import listed

_STATEFUL_SET = ("apps", "StatefulSet")


@dataclass(frozen=True, slots=True)
class Deletions:
    spared: tuple[ObjectRef, ...] = ()
    """Namespaces, CRDs, and what others own now. Helm must forget these first."""
    data: tuple[ObjectRef, ...] = ()
    """What takes stored data with it."""
    ordinary: tuple[ObjectRef, ...] = ()


def leaving(old: Iterable[Manifest], new: Iterable[Manifest]) -> list[Manifest]:
    staying = {m.ref for m in new}
    return [m for m in old if m.ref not in staying]


def classify(
    leaving: Iterable[Manifest],
    live: Mapping[ObjectRef, Json],
    release: ReleaseId,
    *,
    uninstall: bool = False,
) -> Deletions:
    spared, data, ordinary = [], [], []
    for manifest in leaving:
        found = live.get(manifest.ref)
        if found is None:
            continue
        # Helm reads the policy from the manifest when it uninstalls, and otherwise from the object.
        if not manifest.hook and _kept(manifest.body if uninstall else found):
            continue
        theirs = is_theirs(found, release)
        if theirs or _is_permanent(manifest.ref) or (not manifest.hook and _kept(found)):
            spared.append(manifest.ref)
        elif holds_data(manifest):
            data.append(manifest.ref)
        else:
            ordinary.append(manifest.ref)
    return Deletions(tuple(spared), tuple(data), tuple(ordinary))


def is_theirs(live: Json, release: ReleaseId) -> bool:
    """Whether another release owns the object, or it is shared."""
    return labels.owner(live) not in (None, release) or sharing.is_shared(live)


def is_precious(manifest: Manifest) -> bool:
    return _is_permanent(manifest.ref) or holds_data(manifest) or _kept(manifest.body)


def _is_permanent(ref: ObjectRef) -> bool:
    return ref.group_kind in (NAMESPACES.group_kind, CRDS.group_kind)


def holds_data(manifest: Manifest) -> bool:
    volume = manifest.ref.group_kind in (VOLUME_CLAIMS.group_kind, ("", "PersistentVolume"))
    return volume or _deletes_claims(manifest, "whenDeleted")


def scaled_away(old: Iterable[Manifest], new: Iterable[Manifest]) -> Failure | None:
    """For a StatefulSet that shrinks, and deletes the volume claims of the pods that go."""
    before = {m.ref: _replicas(m) for m in old if m.ref.group_kind == _STATEFUL_SET}
    for manifest in new:
        ref = manifest.ref
        if _deletes_claims(manifest, "whenScaled") and _replicas(manifest) < before.get(ref, 0):
            message = f"{ref} would shrink, and delete volume claims with the data in them"
            hint = "Set its retention policy's `whenScaled` to Retain, or pass --allow-data-loss."
            return Failure(Reason.DATA_LOSS, message, hint, ref)
    return None


def data_loss(data: tuple[ObjectRef, ...]) -> Failure | None:
    if not data:
        return None
    return Failure(
        Reason.DATA_LOSS,
        f"{listed([str(ref) for ref in data])} would be deleted, with the data in it",
        "Annotate it with helm.sh/resource-policy=keep, or pass --allow-data-loss.",
        data[0],
    )


def concerns(
    fates: Deletions, old: Iterable[Manifest], new: Iterable[Manifest], allow_data_loss: bool
) -> Iterator[Failure | str | None]:
    """What a plan says of going from the `old` objects to the `new`."""
    yield from (f"{ref} stays, as it is not this release's to delete" for ref in fates.spared)
    if allow_data_loss:
        yield from (f"{ref} will be deleted, with the data in it" for ref in fates.data)
    else:
        yield data_loss(fates.data)
        yield scaled_away(old, new)


def _deletes_claims(manifest: Manifest, when: str) -> bool:
    if manifest.ref.group_kind != _STATEFUL_SET:
        return False
    spec = manifest.body.get("spec") or {}
    policy = spec.get("persistentVolumeClaimRetentionPolicy") or {}
    return bool(spec.get("volumeClaimTemplates")) and policy.get(when) == "Delete"


def _replicas(manifest: Manifest) -> int:
    count = (manifest.body.get("spec") or {}).get("replicas")
    return count if isinstance(count, int) else 1


def _kept(body: Json) -> bool:
    return metadata(body, "annotations").get("helm.sh/resource-policy") == "keep"
