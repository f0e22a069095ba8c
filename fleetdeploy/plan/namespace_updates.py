"""Plans the labels, annotations and Helm ownership of the targets' namespaces on one cluster."""

from dataclasses import replace

from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.kube.bulk import Found, read_many
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import Failure, FailureOrWarning
from fleetdeploy.model.objects import NAMESPACES, Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.plan import assessment, held_objects
from fleetdeploy.plan.assessment import Assessment, Update
from fleetdeploy.plan.preflight import refusals
from fleetdeploy.release import labels, namespace_metadata
from fleetdeploy.system.tasks import Once

_RIGHTS_HINT = "Ask for the right, or take `namespaceMetadata` off this target."


def is_due(assessment: Assessment) -> bool:
    """Tell whether a target is unblocked and has `namespaceMetadata`."""
    return not assessment.blocked and bool(assessment.target.spec.namespace_metadata.fields)


async def plan(fleet: Fleet, group: list[Assessment]) -> list[Assessment]:
    """Add an update to each target whose namespace lacks some of its `namespaceMetadata`."""
    found, dry_runs = await _read(group), Once[FailureOrWarning]()

    async def compare(assessment: Assessment) -> Assessment:
        ref, wanted = _ref(assessment), assessment.target.spec.namespace_metadata
        if ref in found.forbidden:
            return assessment.noting(
                [Failure(Reason.FORBIDDEN, f"you may not get {ref}", _RIGHTS_HINT)]
            )
        live = found.objects.get(ref)
        if not (patch := namespace_metadata.unset(wanted, live or {})):
            return assessment
        if live and (reason := await held_objects.reason_to_keep(fleet, assessment, ref)):
            return assessment.noting([f"{ref} does not get its `namespaceMetadata` yet: {reason}"])
        after = namespace_metadata.added_to({"metadata": {}}, wanted)
        update = Update(
            Manifest(ref, after), live and namespace_metadata.as_found(wanted, live), after
        )
        refusal = await dry_runs.get(ref, lambda: _dry_run(assessment, patch)) if live else None
        return replace(assessment, updates=(*assessment.updates, update)).noting([refusal])

    return await assessment.each_target(group, compare)


async def drift(group: list[Assessment]) -> dict[str, list[str]]:
    """Return a line for each label or annotation that a namespace lacks, by target."""
    found = await _read(group)
    lines = {}
    for target in group:
        ref = _ref(target)
        if live := found.objects.get(ref):
            unset = namespace_metadata.unset(target.target.spec.namespace_metadata, live)
            lines[target.id] = [
                f"{ref}: metadata.{field}.{key} is not as in `namespaceMetadata`"
                for field, entries in unset.items()
                for key in entries
            ]
    return lines


def with_owners(group: list[Assessment]) -> list[Assessment]:
    """Give each target the manifest of its namespace, if some chart of the plan renders it.

    That chart's release can own the namespace only if it has the release's ownership label and
    annotations, so whichever target creates the namespace must set them.
    """
    rendered = {
        m.ref: Manifest(m.ref, labels.owned(m.body, target.release))
        for target in group
        for m in target.contents.objects
        if m.ref.group_kind == NAMESPACES.group_kind
    }

    def with_manifest(assessment: Assessment) -> Assessment:
        if (own := rendered.get(_ref(assessment))) is None:
            return assessment
        contradictions = namespace_metadata.contradictions(
            assessment.target.spec.namespace_metadata, own
        )
        return replace(assessment, own_namespace=own.body).noting(contradictions)

    return list(map(with_manifest, group))


async def _read(group: list[Assessment]) -> Found:
    wanted = [(NAMESPACES, _ref(target)) for target in group]
    return await read_many(group[0].cluster.kube, wanted, metadata_only=True)


async def _dry_run(assessment: Assessment, metadata: Json) -> FailureOrWarning:
    ref, kube = _ref(assessment), assessment.cluster.kube
    try:
        await kube.patch(NAMESPACES, ref.name, None, {"metadata": metadata}, dry_run=True)
    except ApiError as error:
        status = error.api_status
        if status.lacks_right:
            return Failure(Reason.FORBIDDEN, f"you may not patch {ref}", _RIGHTS_HINT)
        return refusals.of_own_write(ref, status, warn=assessment.target.spec.preflight == "warn")
    return None


def _ref(assessment: Assessment) -> ObjectRef:
    return NAMESPACES.ref(assessment.release.namespace)
