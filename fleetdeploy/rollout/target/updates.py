"""Writes what comes before a release: its namespace, the namespace's metadata, and `crds/`.

No remediation or rollback undoes these writes. Every public function may raise FailureError.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial

from fleetdeploy.kube.client import Kube, retry_on_conflict
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.discovery import kinds_in
from fleetdeploy.model.errors import raise_blocker
from fleetdeploy.model.events import Activity
from fleetdeploy.model.fleet import Chart
from fleetdeploy.model.objects import CRDS, NAMESPACES, Json, Manifest, ObjectRef
from fleetdeploy.objects.managed_fields import FLEETDEPLOY
from fleetdeploy.objects.manifests import metadata
from fleetdeploy.plan import crd_updates
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.preflight.prerequisites import namespaces_created
from fleetdeploy.release import crd_changes
from fleetdeploy.release.pruning import Pruning
from fleetdeploy.rollout.target.context import Context, objects_locked


async def create_namespace(planned: Assessment) -> None:
    """Create a target's namespace, if the inventory asks for that or the chart renders it."""
    spec = planned.target.spec
    if spec.namespace in namespaces_created(spec, planned.contents):
        await planned.cluster.namespaces.ensure_for_release(
            spec.namespace, planned.own_namespace, spec.namespace_metadata
        )


async def rediscover(planned: Assessment) -> None:
    """Wait until the kinds that a target's dependencies have brought are served."""
    own = kinds_in(m.body for m in planned.contents.everything if m.is_crd)
    used = {(m.api_version, m.ref.kind) for m in planned.applied}
    await planned.cluster.crds.refresh(kinds_in(planned.upstream.crds) | (used - own))


async def apply(context: Context, assessment: Assessment) -> bool:
    """Write the namespace's metadata and the CRDs, and tell whether anything was written."""
    spec = context.target.spec
    planned = {update.manifest.ref: update.manifest for update in assessment.updates}
    wrote = False
    if planned.pop(NAMESPACES.ref(spec.namespace), None):
        namespaces = context.cluster.namespaces
        wrote = await namespaces.set_metadata(spec.namespace, spec.namespace_metadata)
    own = {m.ref: m for m in assessment.contents.crds if m.is_crd} | planned
    if own and spec.helm.crds == "apply":
        wrote |= await _apply_crds(context, assessment, list(own.values()), planned.keys())
    return wrote


async def _apply_crds(
    context: Context,
    assessment: Assessment,
    own: Sequence[Manifest],
    planned: Collection[ObjectRef],
) -> bool:
    cluster, chart = context.cluster, assessment.deployment.chart
    written: list[Manifest] = []

    async def apply_all() -> None:
        context.progress.step(Activity.APPLYING, f"the CRDs of {chart.name} {chart.version}")
        async with objects_locked(context, own):
            for crd in own:
                attempt = partial(_apply_crd, assessment, crd, planned=crd.ref in planned)
                if await retry_on_conflict(attempt):
                    written.append(crd)
        # Repeat discovery even if we wrote nothing, as another run may have written them.
        if planned:
            await cluster.crds.refresh(kinds_in(m.body for m in written))

    refs = frozenset(m.ref for m in own)
    await cluster.crds.applied.get((chart.digest, refs, frozenset(planned)), apply_all)
    return bool(written)


async def _apply_crd(assessment: Assessment, crd: Manifest, *, planned: bool) -> bool:
    """Create or replace one CRD if that is allowed, and tell whether it was written.

    It is judged again, as a later chart may have been applied since the plan.
    """
    cluster, chart = assessment.cluster, assessment.deployment.chart
    kube = cluster.kube
    live = await kube.get(CRDS, crd.ref.name)
    body = crd_changes.to_apply(crd, chart, live)
    if live is None:
        await kube.create(CRDS, body)
        return True
    if crd_changes.reason_to_keep(crd, live, chart):
        return False
    if not crd_changes.differences(crd, live):
        await _mark(kube, chart, live)
        return False
    installed = cluster.crds.installed_versions(chart)
    if not planned or crd_changes.reason_to_keep(crd, live, chart, installed):
        return False
    raise_blocker([await crd_updates.data_at_risk(assessment, crd, live, Pruning(kube))])
    await kube.apply(CRDS, body, manager=FLEETDEPLOY, force=True)
    return True


async def _mark(kube: Kube, chart: Chart, live: Json) -> None:
    """Mark a CRD with its chart, so that no earlier chart replaces it.

    A refusal is ignored, as the plan did not ask for the right to do this.
    """
    marks, meta = crd_changes.marks(chart), live["metadata"]
    if not marks.items() <= metadata(live, "annotations").items():
        patch = {"metadata": {"annotations": marks}}
        with suppress(ApiError):
            await kube.patch(CRDS, meta["name"], None, patch, unchanged_since=live)
