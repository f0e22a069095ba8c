"""Asks the API server whether it would take an object. Helm's own dry run never does."""

from collections.abc import Collection, Mapping

from fleetdeploy.concurrency.once import Once
from fleetdeploy.engine.cluster.context import ClusterContext
from fleetdeploy.engine.cluster.shared_objects import HELM, MANAGER
from fleetdeploy.engine.plan import jobs
from fleetdeploy.engine.plan.assessment import Assessment
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import PODS, VOLUME_CLAIMS, Json, Manifest, ObjectRef, Resource
from fleetdeploy.model.plan import Action
from fleetdeploy.rules.objects.fields import merge_patch
from fleetdeploy.rules.ownership import prune, sharing
from fleetdeploy.rules.release import digests, error_classes, labels

_NO_NAMESPACE = (
    "not checked yet: the namespace does not exist, so the cluster could not try the objects out"
)


class DryRuns:
    """For one cluster. A check returns what blocks the target, and warnings."""

    def __init__(
        self,
        cluster: ClusterContext,
        live: Mapping[ObjectRef, Json],
        absent_namespaces: Collection[str],
    ) -> None:
        self._cluster = cluster
        self._live = live
        self._absent_namespaces = absent_namespaces
        self._answers = Once[ApiError | None]()

    async def check(self, assessment: Assessment) -> list[Failure | str | None]:
        cluster, contents, live = self._cluster, assessment.contents, self._live
        replaced = await jobs.to_replace(cluster, contents, assessment.observed.held)
        replaced_refs = {job.ref for job, _ in replaced}
        said: list[Failure | str | None] = [
            f"{job.ref} has finished, and will run again" for job, _ in replaced
        ]
        shared = {m.ref for m in contents.shared}
        for manifest in assessment.applied:
            ref, exists = manifest.ref, manifest.ref in live
            if ref.namespace in self._absent_namespaces:
                said.append(_NO_NAMESPACE)
            elif cluster.served.exact(manifest.api_version, ref.kind) is None:
                said.append(f"not checked yet: {ref.kind}, whose CRD is still to be made")
            elif exists and (ref in shared or sharing.is_shared(live[ref])):
                said.append(await self._check_shared(assessment, manifest))
            elif not exists or not (ref in replaced_refs or self._stays(assessment, manifest)):
                said.append(await self._check(assessment, manifest, exists=exists))
        return said

    def _stays(self, assessment: Assessment, manifest: Manifest) -> bool:
        """Whether Helm does not patch this existing object."""
        if manifest.hook or assessment.action is not Action.ROLLBACK:
            return bool(manifest.hook)
        claim = manifest.ref.group_kind == VOLUME_CLAIMS.group_kind
        return claim or prune.is_theirs(self._live[manifest.ref], assessment.release)

    async def _check(
        self, assessment: Assessment, manifest: Manifest, *, exists: bool
    ) -> Failure | str | None:
        resource = self._cluster.resource(manifest)
        assert resource
        if exists:
            refusal = await self._update(assessment, manifest, resource)
        else:
            # Only an object outside the targets' own namespaces can come up twice.
            same = (manifest.ref, id(manifest.body))
            refusal = await self._answers.get(
                same, lambda: self._create(assessment, manifest, resource)
            )
        return _judge(assessment, manifest, refusal)

    async def _check_shared(
        self, assessment: Assessment, manifest: Manifest
    ) -> Failure | str | None:
        """For an existing object that is shared, or is about to be: we apply it, with force."""
        kube, resource, ref = self._cluster.kube, self._cluster.resource(manifest), manifest.ref

        async def ask() -> ApiError | None:
            assert resource
            body = _as_sent(assessment, manifest)
            try:
                await kube.apply(
                    resource, body, ref.namespace, manager=MANAGER, force=True, dry_run=True
                )
            except ApiError as error:
                return error
            return None

        question = (ref, digests.digest(sharing.content(manifest.body)))
        return _judge(assessment, manifest, await self._answers.get(question, ask))

    async def _create(
        self, assessment: Assessment, manifest: Manifest, resource: Resource
    ) -> ApiError | None:
        body, namespace = _as_sent(assessment, manifest), manifest.ref.namespace
        try:
            await self._cluster.kube.create(resource, body, namespace, dry_run=True, strict=True)
        except ApiError as error:
            return None if error.status == 409 else error
        return None

    async def _update(
        self, assessment: Assessment, manifest: Manifest, resource: Resource
    ) -> ApiError | None:
        kube, ref = self._cluster.kube, manifest.ref
        before = assessment.previous.contents.objects if assessment.previous else ()
        old = next((m.body for m in before if m.ref == ref), {})
        try:
            if assessment.server_side:
                # Also when unchanged, as another manager may have taken one of its fields.
                body = _as_sent(assessment, manifest)
                force = self._cluster.helm.options.force_conflicts
                force |= assessment.action is Action.ROLLBACK
                await kube.apply(
                    resource, body, ref.namespace, manager=HELM, force=force, dry_run=True
                )
            elif old != manifest.body and ref.group_kind != PODS.group_kind:
                patch = merge_patch(
                    _as_sent(assessment, manifest, old), _as_sent(assessment, manifest)
                )
                await kube.patch(resource, ref.name, ref.namespace, patch, dry_run=True)
        except ApiError as error:
            if (
                assessment.server_side
                or error.status != 422
                or error_classes.is_immutable(error.api_status)
            ):
                return error
            # Helm's patch clears defaults that ours leaves. The object alone shows who is at fault.
            alone = await self._create(assessment, manifest, resource)
            return alone if alone and alone.status == 422 else None
        return None


def _judge(
    assessment: Assessment, manifest: Manifest, refusal: ApiError | None
) -> Failure | str | None:
    if refusal is None:
        return None
    if error_classes.is_unknown_field(refusal.api_status) and not assessment.server_side:
        return f"{manifest.ref} has a field that is ignored: {refusal.message}"
    if error_classes.is_premature(refusal.api_status):
        return f"not checked yet: {manifest.ref} needs what is not there yet"
    return error_classes.of_dry_run(manifest.ref, refusal.api_status)


def _as_sent(assessment: Assessment, manifest: Manifest, body: Json | None = None) -> Json:
    body = manifest.body if body is None else body
    sent = {**body} if manifest.hook else labels.owned(body, assessment.release)
    sent["metadata"] = {**sent["metadata"], "namespace": manifest.ref.namespace}
    if manifest.ref.namespace is None:
        del sent["metadata"]["namespace"]
    return sent
