"""Creates or updates one object of a release, for real or as a dry run.

A release that applies on the server does so as the field manager `helm`. Any other gets a three-way
merge, because server-side apply refuses charts that Helm 3 accepts.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from fleetdeploy.kube.client import retry_on_conflict
from fleetdeploy.kube.cluster_info import ClusterInfo
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.kube.failures import is_immutable
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.objects import AUTOSCALERS, NAMESPACES, SECRETS, Json, Manifest, Resource
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.model.status import Status
from fleetdeploy.model.text import listed
from fleetdeploy.objects import managed_fields, merge
from fleetdeploy.objects.autoscalers import is_autoscaled
from fleetdeploy.objects.built_in import is_built_in
from fleetdeploy.objects.conditions import section
from fleetdeploy.objects.fields import Path, dotted, nested, value_at
from fleetdeploy.objects.managed_fields import HELM
from fleetdeploy.objects.shapes import PLAIN
from fleetdeploy.release import field_managers, labels, one_way
from fleetdeploy.release.drift import REPLICAS, as_stored, secret_data
from fleetdeploy.release.pruning import Pruning
from fleetdeploy.release.steps import Operation

_POD = ("spec", "template", "spec")
_CRON_JOB_POD = ("spec", "jobTemplate", *_POD)


@dataclass(frozen=True, slots=True)
class Stayed:
    """An object that a rollback could restore only in part."""

    manifest: Manifest
    """The object as it was written, with the live values of the fields that did not go back."""
    note: str
    is_frozen: bool = False
    """Whether it is a ConfigMap or a Secret that the undone change has made immutable."""


@dataclass(frozen=True, slots=True)
class Applier:
    """Writes the objects of one operation. A refusal is raised as an ApiError."""

    cluster: ClusterInfo
    release: ReleaseId
    operation: Operation
    force_conflicts: bool = False
    dry_run: bool = False
    strict: bool = False
    """Refuse a field that the kind does not have. Server-side apply always does."""

    async def create(self, manifest: Manifest) -> Json:
        """Create an object that is not known to exist, and return it."""
        if self.operation.server_side and manifest.ref.name:
            return await self._apply(manifest)
        return await self.post(manifest)

    async def post(self, manifest: Manifest) -> Json:
        """Create an object with a POST, which fails if the object exists, and return it."""
        return await self.cluster.kube.create(
            self._resource(manifest),
            self.body(manifest),
            dry_run=self.dry_run,
            strict=self.strict,
            manager=HELM,
        )

    async def update(self, manifest: Manifest) -> Stayed | None:
        """Update an object, or create it if it has gone.

        In a rollback, the fields that cannot go back, or must not, keep their live values.
        """
        if self.operation.name != "rollback":
            await self._update(manifest)
            return None
        stayed = await self._without_losses(manifest)
        try:
            await self._update(stayed.manifest if stayed else manifest)
        except ApiError as error:
            paths = one_way.refused_fields(manifest, error.api_status)
            # A plan stops at frozen data, so that the user can delete the object and get it back.
            is_frozen = one_way.FROZEN in paths
            if not paths or (is_frozen and self.dry_run):
                raise
            if (live := await self._read(manifest)) is None:
                raise
            fields = listed([dotted(path) for path in paths])
            note = f"{manifest.ref} cannot go back in full, and keeps its {fields}"
            stayed = _keeping(stayed.manifest if stayed else manifest, live, paths, note)
            stayed = replace(stayed, is_frozen=is_frozen)
            await self._update(stayed.manifest)
        return stayed

    def body(self, manifest: Manifest) -> Json:
        """Return an object as it is sent: in its namespace, and marked as the release's own."""
        body = manifest.body if manifest.hook else labels.owned(manifest.body, self.release)
        metadata = {**section(body, "metadata"), "namespace": manifest.ref.namespace}
        if manifest.ref.namespace is None:
            del metadata["namespace"]
        return {**body, "metadata": metadata}

    async def _without_losses(self, manifest: Manifest) -> Stayed | None:
        """Return an object with the live values that a rollback must keep, if there are any."""
        ref = manifest.ref
        if manifest.is_crd:
            loss = await Pruning(self.cluster.kube).loss(manifest, self.operation)
            if loss and (live := await self._read(manifest)):
                return _keeping(manifest, live, one_way.SCHEMAS, loss.rollback_note)
        elif ref in self.operation.unshrunk and (live := await self._read(manifest)):
            note = f"{ref} keeps its replicas, as shrinking it would delete their volumes"
            return _keeping(manifest, live, one_way.ORDINALS, note)
        elif ref.group_kind == SECRETS.group_kind and (live := await self._read(manifest)):
            return self._with_kept_keys(manifest, live)
        return None

    def _with_kept_keys(self, secret: Manifest, live: Json) -> Stayed | None:
        """Return a Secret with the live keys that a rollback must keep, if there are any."""
        earlier = self.operation.before.get(secret.ref, ())
        keys, reasons = [], []
        if theirs := one_way.keys_of_others(secret, earlier, live):
            keys += theirs
            reasons.append(f"what someone else has set: {listed(theirs)}")
        if self.operation.leaves_data and (added := one_way.added_keys(secret, earlier, live)):
            keys += added
            reasons.append(f"what may open a volume that stays: {listed(added)}")
        if not keys:
            return None
        note = f"{secret.ref} keeps {', and '.join(reasons)}"
        return _keeping(secret, live, [("data", key) for key in keys], note)

    async def _update(self, manifest: Manifest) -> None:
        earlier = [self.body(old) for old in self.operation.before.get(manifest.ref, ())]
        manifest = _without_former_account(manifest, earlier)
        keep_replicas = await self._leaves_replicas_to_autoscaler(manifest, earlier)
        if self.operation.server_side:
            await self._update_on_the_server(manifest, earlier, keep_replicas=keep_replicas)
        else:
            await self._merge(manifest, earlier, keep_replicas=keep_replicas)

    async def _update_on_the_server(
        self, manifest: Manifest, earlier: Sequence[Json], *, keep_replicas: bool
    ) -> None:
        is_taken = manifest.ref in self.operation.taken
        is_namespace = manifest.ref.group_kind == NAMESPACES.group_kind
        if keep_replicas or is_taken:
            moved = partial(field_managers.moved_to_apply, keep_replicas=keep_replicas)
            await self._set_managers(manifest, moved)
        if is_namespace:
            await self._set_managers(
                manifest, partial(field_managers.left_to_helm, [*earlier, self.body(manifest)])
            )
        try:
            await self._apply(manifest)
        except ApiError as error:
            refusal = error.api_status
            # A dry run has not disowned the Namespace's fields, as the real run will.
            if is_namespace and self.dry_run and field_managers.conflicts_only_with_us(refusal):
                return
            if not _may_be_caused_by_a_default(manifest, refusal):
                raise
            # Unlike an apply, a merge can remove a default.
            await self._merge(manifest, earlier, keep_replicas=keep_replicas)
            if not self.dry_run:
                await self._apply(manifest)
                await self._set_managers(manifest, field_managers.without_client_side)
        await self._remove_dropped_strings(manifest, earlier)
        if is_taken and not earlier:
            await self._set_managers(manifest, field_managers.only_helm)

    async def _apply(self, manifest: Manifest) -> Json:
        # A rollback that stopped at a conflict would leave the release between two revisions.
        force = self.force_conflicts or self.operation.name == "rollback"
        return await self.cluster.kube.apply(
            self._resource(manifest),
            self.body(manifest),
            manager=HELM,
            force=force or manifest.ref in self.operation.taken,
            dry_run=self.dry_run,
        )

    async def _merge(
        self, manifest: Manifest, earlier: Sequence[Json], *, keep_replicas: bool
    ) -> None:
        """Merge an object three ways, and remove the defaults that no longer fit the result."""
        olds, wanted = [as_stored(old) for old in earlier], as_stored(self.body(manifest))

        async def attempt(defaults: Sequence[Path] = ()) -> None:
            if (live := await self._read(manifest)) is None:
                await self.post(manifest)
                return
            shape = await self.cluster.openapi.shape(self._resource(manifest))
            merged = merge.three_way(olds, wanted, live, shape)
            merged = merge.strategic(merged, nested(dict.fromkeys(defaults)), PLAIN)
            if keep_replicas:
                merged = one_way.with_live_fields(merged, live, [REPLICAS])
            if patch := merge.as_patch(live, merged):
                await self._patch(manifest, patch, live)

        try:
            await retry_on_conflict(attempt)
        except ApiError as error:
            if not (defaults := _refused_defaults(manifest, error.api_status)):
                raise
            await retry_on_conflict(partial(attempt, defaults))

    async def _set_managers(self, manifest: Manifest, wanted: Callable[[Json], list[Json]]) -> None:
        """Replace an object's `managedFields` with those that `wanted` makes of the live object."""

        async def attempt() -> None:
            live = await self._read(manifest)
            if live and (entries := wanted(live)) != managed_fields.entries(live):
                await self._patch(manifest, {"metadata": {"managedFields": entries}}, live)

        if not self.dry_run:
            await retry_on_conflict(attempt)

    async def _remove_dropped_strings(self, manifest: Manifest, earlier: Sequence[Json]) -> None:
        """Remove the keys that the chart has dropped from a Secret's `stringData`.

        The server stores them under `data`, where no manager owns them, so an apply leaves them
        there.
        """
        if self.dry_run or manifest.ref.group_kind != SECRETS.group_kind:
            return
        had = {key for old in earlier for key in section(old, "stringData")}
        if dropped := had - secret_data(manifest).keys():
            await self._patch(manifest, {"data": dict.fromkeys(dropped)})

    async def _leaves_replicas_to_autoscaler(
        self, manifest: Manifest, earlier: Sequence[Json]
    ) -> bool:
        """Tell whether the chart stops setting the replicas of a workload that is autoscaled."""
        was_set = any(value_at(old, REPLICAS) is not None for old in earlier)
        is_dropped = was_set and value_at(manifest.body, REPLICAS) is None
        if not is_dropped:
            return False
        if value_at(await self._read(manifest), REPLICAS) == 0:
            return False  # A HorizontalPodAutoscaler never scales up from 0.
        namespace = manifest.ref.namespace
        scalers = [m.body for m in self.operation.contents.objects if m.ref.namespace == namespace]
        try:
            scalers += await self.cluster.kube.list(AUTOSCALERS, namespace)
        except ApiError as error:
            if error.status != 403:
                raise
            return True  # There may be an autoscaler, and keeping the count is safer.
        return is_autoscaled(manifest.ref, scalers)

    async def _patch(self, manifest: Manifest, patch: Json, live: Json | None = None) -> None:
        """Send a merge patch, on condition that the object is still as in `live`."""
        await self.cluster.kube.patch(
            self._resource(manifest),
            manifest.ref.name,
            manifest.ref.namespace,
            patch,
            unchanged_since=live,
            dry_run=self.dry_run,
            strict=self.strict,
            metadata_only=True,
            manager=HELM,
        )

    async def _read(self, manifest: Manifest) -> Json | None:
        ref = manifest.ref
        return await self.cluster.kube.get(self._resource(manifest), ref.name, ref.namespace)

    def _resource(self, manifest: Manifest) -> Resource:
        if resource := self.cluster.served.exact(manifest.api_version, manifest.ref.kind):
            return resource
        message = f"{manifest.ref}: the cluster does not serve {manifest.api_version} for its kind"
        hint = "Install its CRD first, or use a version that the cluster serves."
        raise FailureError(Failure(Reason.API_NOT_SERVED, message, hint, manifest.ref))


def _keeping(manifest: Manifest, live: Json, paths: Sequence[Path], note: str) -> Stayed:
    body = one_way.with_live_fields(as_stored(manifest.body), live, paths)
    return Stayed(replace(manifest, body=body), note)


def _without_former_account(manifest: Manifest, earlier: Sequence[Json]) -> Manifest:
    """Clear a workload's ServiceAccount explicitly, if the chart has stopped naming one.

    The server copies the name to a deprecated field, from which it would otherwise restore it.
    """
    pod = _CRON_JOB_POD if manifest.ref.kind == "CronJob" else _POD
    paths = [(*pod, "serviceAccountName"), (*pod, "serviceAccount")]

    def names_one(body: Json) -> bool:
        return any(value_at(body, path) for path in paths)

    was_dropped = any(map(names_one, earlier)) and not names_one(manifest.body)
    if not (was_dropped and is_built_in(manifest.ref.group)):
        return manifest
    cleared = nested(dict.fromkeys(paths, ""))
    return replace(manifest, body=merge.strategic(manifest.body, cleared, PLAIN))


def _may_be_caused_by_a_default(manifest: Manifest, refusal: Status) -> bool:
    """Tell whether a write may have been refused for a default that the server set earlier.

    No manager owns a default, so an apply keeps it even where it is no longer valid, such as
    `rollingUpdate` under another strategy, or `emptyDir` in a volume that now has a source.
    """
    is_invalid = refusal.reason == "Invalid" and not refusal.by_admission
    return is_invalid and is_built_in(manifest.ref.group) and not is_immutable(refusal)


def _refused_defaults(manifest: Manifest, refusal: Status) -> list[Path]:
    """Return the refused fields that the chart leaves out of a mapping which it sets."""
    if not _may_be_caused_by_a_default(manifest, refusal):
        return []
    causes = (cause for cause in refusal.causes if cause.type != "FieldValueRequired")
    paths = (tuple(cause.field.split(".")) for cause in causes if "[" not in cause.field)
    in_a_set_mapping = (p for p in paths if len(p) > 1 and value_at(manifest.body, p[:-1]))
    return [path for path in in_a_set_mapping if value_at(manifest.body, path) is None]
