"""Asks the API server whether it would take an object. Helm's own dry run never does."""

from fleetdeploy.concurrency.once import Once
from fleetdeploy.engine.cluster.context import ClusterContext
from fleetdeploy.engine.cluster.shared_objects import HELM, MANAGER
from fleetdeploy.engine.work import Work
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.objects import JOBS, PODS, Json, Manifest, Resource
from fleetdeploy.rules.objects.fields import merge_patch
from fleetdeploy.rules.ownership import sharing
from fleetdeploy.rules.release import digests, error_classes, labels


class DryRuns:
    """For one cluster."""

    def __init__(self, site: ClusterContext, force_conflicts: bool) -> None:
        self._site = site
        self._force = force_conflicts
        self._answers = Once[ApiError | None]()

    async def check(self, work: Work, manifest: Manifest, *, exists: bool) -> None:
        resource = self._site.resource(manifest)
        assert resource
        if exists:
            refusal = await self._update(work, manifest, resource)
        else:
            # Only an object outside the targets' own namespaces can come up twice.
            same = (manifest.ref, id(manifest.body))
            refusal = await self._answers.get(same, lambda: self._create(work, manifest, resource))
        _judge(work, manifest, refusal)

    async def check_shared(self, work: Work, manifest: Manifest) -> None:
        """For an existing object that is shared, or is about to be: we apply it, with force."""
        kube, resource, ref = self._site.kube, self._site.resource(manifest), manifest.ref

        async def ask() -> ApiError | None:
            assert resource
            body = _as_sent(work, manifest)
            try:
                await kube.apply(
                    resource, body, ref.namespace, manager=MANAGER, force=True, dry_run=True
                )
            except ApiError as error:
                return error
            return None

        question = (ref, digests.digest(sharing.content(manifest.body)))
        _judge(work, manifest, await self._answers.get(question, ask))

    async def _create(self, work: Work, manifest: Manifest, resource: Resource) -> ApiError | None:
        body, namespace = _as_sent(work, manifest), manifest.ref.namespace
        try:
            await self._site.kube.create(resource, body, namespace, dry_run=True, strict=True)
        except ApiError as error:
            return None if error.status == 409 else error
        return None

    async def _update(self, work: Work, manifest: Manifest, resource: Resource) -> ApiError | None:
        kube, ref = self._site.kube, manifest.ref
        old = next((m.body for m in work.held.objects if m.ref == ref), {})
        try:
            if work.server_side:
                # Also when unchanged, as another manager may have taken one of its fields.
                body, force = _as_sent(work, manifest), self._force
                await kube.apply(
                    resource, body, ref.namespace, manager=HELM, force=force, dry_run=True
                )
            elif old != manifest.body and ref.group_kind != PODS.group_kind:
                patch = merge_patch(_as_sent(work, manifest, old), _as_sent(work, manifest))
                await kube.patch(resource, ref.name, ref.namespace, patch, dry_run=True)
        except ApiError as error:
            if work.server_side or error.status != 422 or error_classes.is_immutable(error.message):
                return error
            # Helm's patch clears defaults that ours leaves. The object alone shows who is at fault.
            alone = await self._create(work, manifest, resource)
            return alone if alone and alone.status == 422 else None
        return None


async def must_be_replaced(site: ClusterContext, job: Manifest, old: Manifest | None) -> bool:
    """Only the server knows whether a Job's template has changed, as it fills in defaults."""
    spec = merge_patch((old.body.get("spec") if old else None) or {}, job.body.get("spec") or {})
    try:
        await site.kube.patch(JOBS, job.ref.name, job.ref.namespace, {"spec": spec}, dry_run=True)
    except ApiError as error:
        return error_classes.is_immutable(error.message)
    return False


def _judge(work: Work, manifest: Manifest, refusal: ApiError | None) -> None:
    if refusal is None:
        return
    if error_classes.is_unknown_field(refusal.message) and not work.server_side:
        work.warnings.append(f"{manifest.ref} has a field that is ignored: {refusal.message}")
    elif error_classes.is_premature(refusal.message):
        work.warnings.append(f"not checked yet: {manifest.ref} needs what is not there yet")
    else:
        work.block(error_classes.of_dry_run(manifest.ref, refusal.message))


def _as_sent(work: Work, manifest: Manifest, body: Json | None = None) -> Json:
    body = manifest.body if body is None else body
    sent = {**body} if manifest.hook else labels.owned(body, work.release)
    sent["metadata"] = {**sent["metadata"], "namespace": manifest.ref.namespace}
    if manifest.ref.namespace is None:
        del sent["metadata"]["namespace"]
    return sent
