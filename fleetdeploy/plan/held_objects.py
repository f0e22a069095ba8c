"""Keeps other targets from changing what a held release needs: its namespace and its CRDs.

`crds/` and `namespaceMetadata` are not part of a release, so their updates wait until a hold ends.
A release that has such an object among its templates cannot leave it out, and so is blocked.
"""

from functools import partial

from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.objects import CRDS, NAMESPACES, Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.objects.manifests import metadata
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.release import crd_changes, version_labels
from fleetdeploy.release.revisions import in_service
from fleetdeploy.system.tasks import for_each

_ANY_CRD = CRDS.ref("*")
_AT_ONCE = 16


async def reason_to_keep(fleet: Fleet, assessment: Assessment, ref: ObjectRef) -> str | None:
    """Name the held release that keeps a target from changing a namespace or a CRD, if any."""
    if assessment.hold:
        return None  # Its plan only shows what would happen without the hold.
    cluster = assessment.cluster
    users = await cluster.held_users.get(None, partial(_held_users, fleet, cluster))
    if ref in users or ref.group_kind != CRDS.group_kind:
        return users.get(ref)
    # Helm stores no subcharts, so a held release counts as a user of all the CRDs of its chart.
    chart_name, _ = assessment.chart
    return users.get(chart_name) or users.get(_ANY_CRD)


async def check_templates(fleet: Fleet, assessment: Assessment) -> Failure | None:
    """Return a failure if a release would change a namespace or a CRD that a held one uses."""
    kinds = {resource.group_kind: resource for resource in (CRDS, NAMESPACES)}
    serving = {m.ref: m.body for m in assessment.observed.serving.everything}
    for manifest in assessment.applied:
        ref, before = manifest.ref, serving.get(manifest.ref, {})
        if ref.group_kind not in kinds or manifest.body == before:
            continue
        if reason := await reason_to_keep(fleet, assessment, ref):
            live = await assessment.cluster.kube.get(kinds[ref.group_kind], ref.name)
            if live and _alters(manifest, before, live):
                hint = "Lift that hold, or hold this target too."
                return Failure(Reason.CONFLICT, f"{ref} would change, but {reason}", hint, ref)
    return None


def _alters(manifest: Manifest, before: Json, live: Json) -> bool:
    """Tell whether a manifest changes a CRD's spec, or a namespace's labels or annotations."""
    if manifest.is_crd:
        same_spec = manifest.body.get("spec") == before.get("spec")
        return not same_spec and bool(crd_changes.differences(manifest, live))
    for field in ("labels", "annotations"):
        wanted, found = metadata(manifest.body, field), metadata(live, field)
        keys = {*metadata(before, field), *wanted}.difference(version_labels.LABELS)
        if any(wanted.get(key) != found.get(key) for key in keys):
            return True
    return False


async def _held_users(fleet: Fleet, cluster: ClusterContext) -> dict[ObjectRef | str, str]:
    """Name a held user of each namespace, CRD and chart. Selected or not, all holds count."""
    holds = {release: record.hold for release, record in cluster.records.known.items()}
    holds |= {fleet.release_of(target): target.hold for target in fleet.targets_at(cluster)}
    held = sorted((release for release in holds if holds[release]), key=str)
    used: dict[ReleaseId, list[ObjectRef | str]] = {}

    async def read(release: ReleaseId) -> None:
        try:
            used[release] = await _used_by(cluster, release)
        except FailureError:
            used[release] = [NAMESPACES.ref(release.namespace), _ANY_CRD]

    await for_each(held, read, _AT_ONCE)
    return {
        thing: f"the release {release} depends on it, and is held ({holds[release]})"
        for release in held
        for thing in used[release]
    }


async def _used_by(cluster: ClusterContext, release: ReleaseId) -> list[ObjectRef | str]:
    """Return an installed release's chart, its namespace, and the CRDs that it has or needs."""
    if (revision := in_service(await cluster.releases.history(release))) is None:
        return []
    stored = await cluster.releases.read(release, revision.number)
    manifests = stored.contents.everything
    crds = [m.ref.name for m in manifests if m.is_crd]
    crds += (f"{kind.plural}.{kind.group}" for kind in map(cluster.resource, manifests) if kind)
    for body in await cluster.releases.chart_crds(release, revision.number):
        crds.append(body.get("metadata", {}).get("name", ""))
    return [stored.chart_name, NAMESPACES.ref(release.namespace), *map(CRDS.ref, crds)]
