"""Dry-runs a target's objects against the API server, which Helm's own dry run never does."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, replace
from itertools import chain

from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.kube import failures
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model import digests
from fleetdeploy.model.errors import Failure, FailureOrWarning
from fleetdeploy.model.objects import PODS, Json, Manifest, ObjectRef
from fleetdeploy.model.plan import Action
from fleetdeploy.model.status import Status
from fleetdeploy.objects.conditions import section
from fleetdeploy.objects.managed_fields import FLEETDEPLOY
from fleetdeploy.ownership import deletions, jobs, ports_and_paths, sharing
from fleetdeploy.ownership.deletions import Removal
from fleetdeploy.plan import drift_repair
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.preflight import refusals
from fleetdeploy.plan.preflight.refusals import Refusal
from fleetdeploy.release import one_way
from fleetdeploy.release.apply import Applier, Stayed
from fleetdeploy.system.tasks import Once, for_each

_STAND_IN = "default"
"""Where to dry-run an object whose namespace does not exist yet. Every cluster has `default`."""
_AT_ONCE = 8

_Answer = tuple[Status | None, str | None]
"""The server's refusal, if there is one, and a warning."""


@dataclass(frozen=True, slots=True)
class DryWrite:
    """Sends one object as the writer would, but as a dry run."""

    assessment: Assessment
    manifest: Manifest

    def moved_to(self, namespace: str) -> "DryWrite":
        """Return the same write, to another namespace."""
        ref = replace(self.manifest.ref, namespace=namespace)
        return replace(self, manifest=replace(self.manifest, ref=ref))

    async def create(self, *, exists: bool) -> _Answer:
        """Dry-run creating the object. The server validates it even if the name is taken."""
        if not exists and self.is_shared:
            return await self.share(), None
        # POST if the object exists, because a server-side apply would merge with the live one.
        status, warning = await self._answer(Applier.post if exists else Applier.create)
        if status and status.reason == "AlreadyExists":
            return None, warning
        return status, warning

    async def update(self, *, force: bool = False) -> _Answer:
        """Try the object as a change to the live one."""
        return await self._answer(Applier.update, force=force)

    async def share(self) -> Status | None:
        """Try the object as a shared one, which has a field manager of its own."""
        applier = self._applier(strict=True, force=True)
        kube, resource = applier.cluster.kube, self.assessment.cluster.resource(self.manifest)
        assert resource
        try:
            body = applier.body(self.manifest)
            await kube.apply(resource, body, manager=FLEETDEPLOY, force=True, dry_run=True)
        except ApiError as error:
            return error.api_status
        return None

    async def is_absent(self) -> bool:
        """Tell whether the object is known not to exist."""
        found = await self.assessment.cluster.read([self.manifest])
        return not (found.objects or found.forbidden)

    @property
    def is_shared(self) -> bool:
        """Whether the release shares the object with others."""
        return any(m.ref == self.manifest.ref for m in self.assessment.contents.shared)

    async def _answer(
        self, send: Callable[[Applier, Manifest], Awaitable[object]], *, force: bool = False
    ) -> _Answer:
        async def attempt(*, strict: bool) -> _Answer:
            try:
                result = await send(self._applier(strict=strict, force=force), self.manifest)
            except ApiError as error:
                return error.api_status, None
            return None, result.note if isinstance(result, Stayed) else None

        status, warning = await attempt(strict=True)
        # A field that waits for its CRD must not be dropped, as no later run would write it.
        awaits_crd = self.manifest.ref.group_kind in self.assessment.cluster.crds.held_back
        must_be_strict = self.assessment.with_tests.server_side or self.is_shared or awaits_crd
        if status and failures.is_unknown_field(status) and not must_be_strict:
            fields = failures.unknown_fields(status)
            warning = f"{self.manifest.ref} has a field that is ignored: {fields}"
            status, _ = await attempt(strict=False)
        return status, warning

    def _applier(self, *, strict: bool, force: bool) -> Applier:
        assessment = self.assessment
        return Applier(
            assessment.cluster.info,
            assessment.release,
            assessment.with_tests,
            force_conflicts=force or assessment.target.spec.helm.force_conflicts,
            dry_run=True,
            strict=strict,
        )


class DryRuns:
    """Tries the objects of one cluster's targets, and finds what blocks them or needs a warning."""

    def __init__(
        self,
        cluster: ClusterContext,
        live: Mapping[ObjectRef, Json],
        absent_namespaces: Collection[str],
    ) -> None:
        self._cluster = cluster
        self._live = live
        self._absent_namespaces = absent_namespaces
        self._answers = Once[_Answer]()
        self._shared_answers = Once[Status | None]()

    async def check(self, assessment: Assessment) -> list[FailureOrWarning]:
        """Try all the objects that a target's steps write."""
        removal = Removal.of(assessment.release, assessment.operation)
        rerun = await jobs.to_replace(self._cluster, removal.after, removal.before)
        warnings: list[FailureOrWarning] = [
            f"{job.ref} has finished, and will run again" for job, _ in rerun
        ]
        jobs_replaced = {job.ref for job, _ in rerun}
        manifests = assessment.applied
        found: list[list[FailureOrWarning]] = [[] for _ in manifests]

        async def try_out(index: int) -> None:
            manifest = manifests[index]
            found[index] = await self._try(assessment, manifest, manifest.ref in jobs_replaced)

        await for_each(range(len(manifests)), try_out, _AT_ONCE)
        return list(chain(warnings, *found))

    async def _try(
        self, assessment: Assessment, manifest: Manifest, is_replaced: bool
    ) -> list[FailureOrWarning]:
        ref = manifest.ref
        resource = self._cluster.served.exact(manifest.api_version, ref.kind)
        no_namespace = ref.namespace in self._absent_namespaces
        if resource is None:
            if no_namespace or assessment.upstream.defines(ref):
                return []
            return [f"not checked yet: {ref.kind}, whose CRD is still to be made"]
        write = DryWrite(assessment, manifest)
        if no_namespace:
            return [await self._in_stand_in_namespace(write)]
        if ref not in self._live or manifest.hook or is_replaced:
            return await self._as_new(write)
        return [] if self._is_left_alone(write) else await self._as_update(write)

    def _is_left_alone(self, write: DryWrite) -> bool:
        """Tell whether a rollback skips an object: a volume claim, or another release's."""
        assessment, ref = write.assessment, write.manifest.ref
        if assessment.action is not Action.ROLLBACK or write.is_shared or ref in assessment.takes:
            return False
        is_claim = bool(one_way.volume_claims([write.manifest]))
        return is_claim or deletions.is_theirs(self._live[ref], assessment.release)

    async def _as_new(self, write: DryWrite) -> list[FailureOrWarning]:
        ref = write.manifest.ref
        replaces = ref in self._live
        # Cache the answer, since several targets may create the same object outside their own
        # namespaces.
        key = (ref, repr(write.manifest.body), write.assessment.with_tests.server_side)
        status, warning = await self._answers.get(key, lambda: write.create(exists=replaces))
        # Ignore a quota or port refusal of a replacement. During the dry run, the old object still
        # counts against the quota and holds its ports.
        if status is None or (replaces and (status.over_quota or refusals.is_allocated(status))):
            return [warning]
        return [warning, self._judge(write, Refusal(status, refusals.is_malformed(status)))]

    async def _in_stand_in_namespace(self, write: DryWrite) -> FailureOrWarning:
        """Find what is malformed in an object whose namespace is still to be made."""
        ref, moved = write.manifest.ref, write.moved_to(_STAND_IN)
        if ref.group_kind == PODS.group_kind:
            return None  # A namespace's LimitRange can make a Pod invalid.

        async def ask() -> _Answer:
            return await moved.create(exists=not await moved.is_absent())

        # Many targets' objects differ only in the name of their namespace.
        key = repr(write.manifest.body).replace(write.assessment.release.namespace, "")
        status, warning = await self._answers.get(key, ask)
        if status is None or not refusals.is_malformed(status):
            return warning
        # A message can quote the namespace's name, so each target gets an answer of its own.
        status, warning = await ask()
        if status and refusals.is_malformed(status):
            return self._judge(write, Refusal(status, malformed=True))
        return warning

    async def _as_update(self, write: DryWrite) -> list[FailureOrWarning]:
        assessment, ref = write.assessment, write.manifest.ref
        warning = None
        if write.is_shared or sharing.is_shared(self._live[ref]):
            key = (ref, digests.digest(sharing.content(write.manifest.body)))
            status = await self._shared_answers.get(key, write.share)
        else:
            # Try the update even if the chart has not changed the object, because the write also
            # reverts what others have changed.
            status, warning = await write.update()
            if status and drift_repair.conflicts_only_on(status, assessment.repairs_of(ref)):
                status, warning = await write.update(force=True)
        if status is None:
            return [warning, await self._stays_headless(write)]
        # An update can be invalid for what it changes, so only a create shows a malformed object.
        as_new, _ = await write.create(exists=True)
        malformed = bool(as_new and refusals.is_malformed(as_new))
        return [warning, self._judge(write, Refusal(status, malformed))]

    async def _stays_headless(self, write: DryWrite) -> Failure | None:
        """Return a failure if an upgrade drops `clusterIP: None`, which the server would keep."""
        ref, operation = write.manifest.ref, write.assessment.operation
        if ref.group_kind != ports_and_paths.SERVICES.group_kind or operation.name == "rollback":
            return None
        earlier = operation.before.get(ref, ())
        spec = section(write.manifest.body, "spec")
        wants_address = not spec.get("clusterIP") and spec.get("type") != "ExternalName"
        if not (wants_address and any(_is_headless(old.body) for old in earlier)):
            return None
        live = await self._cluster.kube.get(ports_and_paths.SERVICES, ref.name, ref.namespace)
        return failures.immutable(ref, "spec.clusterIP") if _is_headless(live or {}) else None

    def _judge(self, write: DryWrite, refusal: Refusal) -> FailureOrWarning:
        """Return a refusal as a failure if it is certain to recur, and else as a warning."""
        assessment, ref, status = write.assessment, write.manifest.ref, refusal.status
        if refusals.gives_no_verdict(status):
            return f"not checked yet: the cluster could not try {ref} out: {status.message}"
        serving = assessment.observed.serving
        if taken := ports_and_paths.port_refused(write.manifest, status, serving.objects):
            return taken
        failure = failures.of_refusal(ref, status)
        if change := refusals.lifted_by(ref, refusal, self._changes_before(write)):
            return f"not checked yet, as {change.ref} comes first: {failure.message}"
        if assessment.upstream.may_lift(ref, refusal):
            return assessment.upstream.postpone(failure.message)
        if assessment.target.spec.preflight == "warn":
            return refusals.let_through(failure)
        return failure

    def _changes_before(self, write: DryWrite) -> list[Manifest]:
        """Return the new and changed objects that the run writes before this one."""
        assessment = write.assessment
        serving, crds = assessment.observed.serving, assessment.contents.crds
        kept = {m.ref: m.body for m in (*serving.objects, *serving.shared, *crds)}
        return [update.manifest for update in assessment.updates] + [
            m
            for m in refusals.written_before(write.manifest, assessment.with_tests)
            if m.hook or m.ref not in self._live or kept.get(m.ref) != m.body
        ]


def _is_headless(service: Json) -> bool:
    return section(service, "spec").get("clusterIP") == "None"
