"""Checks the objects that an action deletes or takes over, for lost data and stranded resources."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import aclosing, suppress

from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.fleet.fleet import BoundTarget
from fleetdeploy.health.hook_progress import is_persistent
from fleetdeploy.kube.bulk import Found
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import Failure, FailureOrWarning
from fleetdeploy.model.objects import SECRETS, Json, Manifest, ObjectRef, Resource
from fleetdeploy.model.options import Consent
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import Stored
from fleetdeploy.model.text import listed
from fleetdeploy.ownership import adoption, deletions, operators, passwords
from fleetdeploy.ownership.deletion_guard import DeletionGuard, Inspection
from fleetdeploy.ownership.deletions import Removal
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.release.pruning import Pruning
from fleetdeploy.system.tasks import Once

_PASSWORD_HINT = (
    "Give the chart the Secret's present values. To start afresh, delete the volume claims and the "
    "Secret, or pass --allow-data-loss."
)


def adopted(assessment: Assessment, live: Mapping[ObjectRef, Json]) -> dict[ObjectRef, Json]:
    """Return the live objects that bear the release's name, and that it would take over."""
    return adoption.unrecorded(assessment.new_objects, live, assessment.release)


async def operated_by(
    target: BoundTarget, stored: Stored, objects: Iterable[Manifest]
) -> list[Resource]:
    """Return the custom kinds for which a revision probably runs the operator."""
    cluster, own = target.cluster, (*objects, *stored.contents.shared)
    crds = []
    if any(name.startswith("crds/") for name, _ in stored.chart_files):
        crds = await cluster.releases.chart_crds(target.release, stored.revision.number)
    return operators.operated_kinds([*crds, *(m.body for m in own)], cluster.served)


class DeletionChecks:
    """Finds what the actions of one cluster's targets would delete, prune or take over."""

    def __init__(self, cluster: ClusterContext) -> None:
        self._cluster = cluster
        self._guard = DeletionGuard(cluster)
        self.claims = self._guard.claims
        self._pruning = Pruning(cluster.kube)
        self._resources = Once[dict[ObjectRef, Json]]()

    async def check(
        self,
        assessment: Assessment,
        consent: Consent,
        found: Found,
        gone_by_then: Collection[ObjectRef] = (),
    ) -> list[FailureOrWarning]:
        """Return the failures and warnings for what one target's action removes.

        `found` has the live objects that the action touches. Raises FailureError.
        """
        removal = Removal.of(
            assessment.release, assessment.with_tests, allow_data_loss=consent.allow_data_loss
        )
        inspection = await self._guard.inspect(removal, found)
        notes: list[FailureOrWarning] = list(
            deletions.report_deletions(inspection.deletions, consent.allow_data_loss)
        )
        if assessment.action in (Action.INSTALL, Action.UPGRADE):
            notes += await self._adoption(assessment, consent, found)
        notes += await self._pruned_fields(assessment, consent)
        return [*notes, await self._stranded_resources(assessment, inspection, gone_by_then)]

    async def _pruned_fields(
        self, assessment: Assessment, consent: Consent
    ) -> list[FailureOrWarning]:
        operation = assessment.operation
        if assessment.action is Action.ROLLBACK:
            # Check only the shared CRDs here, since the dry run reports on the release's own.
            losses = await self._pruning.losses(operation.contents.shared, operation)
            return [loss.rollback_note for loss in losses]
        losses = await self._pruning.losses(assessment.applied, operation)
        return [loss.failure_or_warning(consent.allow_data_loss) for loss in losses]

    async def _adoption(
        self, assessment: Assessment, consent: Consent, found: Found
    ) -> list[FailureOrWarning]:
        objects = adopted(assessment, found.objects)
        notes = await self._replaced_passwords(assessment, consent, found, objects)
        if assessment.action is Action.INSTALL:
            notes = [*adoption.check(objects, consent.adopt), *notes]
        if not notes:
            return []
        # Another run may have written the release since its history was read. Leave that case to
        # the check under the target's lock.
        history = await self._cluster.releases.history(assessment.release)
        return notes if history == assessment.observed.history else []

    async def _replaced_passwords(
        self, assessment: Assessment, consent: Consent, found: Found, left: Collection[ObjectRef]
    ) -> list[FailureOrWarning]:
        """Find where taking over a Secret would lose what may be the password of existing data."""
        contents, operation = assessment.contents, assessment.operation
        taken = [m for m in contents.objects if m.ref in left or m.ref in assessment.takes]
        if assessment.action is Action.INSTALL:
            # Every upgrade replaces its own hooks, so no data can depend on those staying the same.
            hooks = deletions.leaving(operation.named_hooks, contents.hooks_around("upgrade"))
            taken += (m for m in hooks if m.ref in found.objects and is_persistent(m))
        secrets = [m for m in taken if m.ref.group_kind == SECRETS.group_kind]
        if not (secrets and (data := (await self.claims.used_by(contents.objects, None)).data)):
            return []
        live = (await self._cluster.read(secrets, metadata_only=False, managers=True)).objects
        notes: list[FailureOrWarning] = []
        for secret in secrets:
            present = live.get(secret.ref, {})
            if keys := passwords.lost_keys(secret, present, server_side=operation.server_side):
                why = deletions.may_open(data)
                message = f"{secret.ref} loses its present {listed(keys, 3)}, although {why}"
                failure = Failure(Reason.DATA_LOSS, message, _PASSWORD_HINT, secret.ref)
                notes.append(message if consent.allow_data_loss else failure)
        return notes

    async def _stranded_resources(
        self, assessment: Assessment, inspection: Inspection, gone: Collection[ObjectRef]
    ) -> str | None:
        """Warn if an operator is removed while its custom resources remain."""
        previous = assessment.observed.current
        workloads = operators.removed_workloads(inspection.removal, inspection.deletions)
        if not (workloads and previous):
            return None
        namespace = assessment.release.namespace
        resources: dict[ObjectRef, Json] = {}
        for kind in await operated_by(assessment.target, previous, inspection.removal.before):
            # A user who may not list the whole cluster may still list the release's namespace.
            everywhere = await self._first_page(kind, None)
            resources |= everywhere or await self._first_page(kind, namespace)
        stranded = operators.outliving(resources, {*gone, *inspection.deletions.pruned})
        return operators.warning(workloads, list(stranded))

    async def _first_page(self, kind: Resource, namespace: str | None) -> dict[ObjectRef, Json]:
        """Return the first page of a kind's objects, which is enough for a warning."""

        async def read() -> dict[ObjectRef, Json]:
            pages = self._cluster.kube.pages(kind, namespace, metadata_only=True)
            with suppress(ApiError):
                async with aclosing(pages):
                    items = (await anext(pages)).items
                return {kind.ref_of(item): item for item in items}
            return {}

        return await self._resources.get((kind, namespace), read)
