"""Compares the charts' `crds/` with one cluster's CRDs, and plans `helm.crds: apply`."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.helm.chart_crds import has_crds
from fleetdeploy.kube.bulk import Found
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import Failure, FailureOrWarning
from fleetdeploy.model.objects import CRDS, Json, Manifest
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.status import Status
from fleetdeploy.model.text import listed
from fleetdeploy.objects.managed_fields import FLEETDEPLOY
from fleetdeploy.objects.manifests import defined_kind, identify
from fleetdeploy.plan import held_objects
from fleetdeploy.plan.assessment import Assessment, Update, each_target
from fleetdeploy.plan.preflight import refusals
from fleetdeploy.plan.render import chart_crds
from fleetdeploy.release import crd_changes
from fleetdeploy.release.pruning import Pruning
from fleetdeploy.system.tasks import Once


def is_due(assessment: Assessment) -> bool:
    """Tell whether a target's chart has CRDs to compare with the cluster's."""
    if assessment.blocked or not assessment.desired or assessment.target.spec.helm.skip_crds:
        return False
    return has_crds(assessment.deployment.chart)


async def data_at_risk(
    assessment: Assessment, crd: Manifest, live: Json, pruning: Pruning
) -> FailureOrWarning:
    """Return a failure or a warning if the chart's CRD drops a stored version or a used field."""
    if dropped := crd_changes.lost_versions(crd, live):
        return dropped
    loss = await pruning.loss(crd, assessment.operation)
    return loss.failure_or_warning(assessment.deployment.consent.allow_data_loss) if loss else None


class CrdUpdates:
    """Finds the stale CRDs of one cluster's targets.

    Most targets have the same CRDs, so each is read, compared and tried once.
    """

    def __init__(self, fleet: Fleet, group: Sequence[Assessment]) -> None:
        self._fleet = fleet
        serving = (target.observed.current for target in group)
        installed = {(s.chart_name, s.chart_version) for s in serving if s}
        # Keep the installed charts on the cluster, as a target is later planned again on its own.
        for cluster in {target.cluster for target in group}:
            cluster.crds.charts_seen |= installed
        self._found = Found()
        self._differences: dict[Hashable, list[str]] = {}
        self._pruning: dict[str, Pruning] = {}
        self._dry_runs = Once[tuple[Json, Status | None]]()

    async def plan(self, group: list[Assessment]) -> list[Assessment]:
        """Add each target's CRD updates, or warn of those that it will not make."""
        await self._read(group)
        return await each_target(group, self._plan)

    async def drift(self, group: list[Assessment]) -> dict[str, list[str]]:
        """Return a line for each stale CRD, by target.

        A CRD that a later version of the chart has applied does not count as drift.
        """
        await self._read(group)
        return {
            target.id: [
                line
                for _, live, line in self._stale(target)
                if not (live and crd_changes.is_ahead(live, target.deployment.chart))
            ]
            for target in group
        }

    async def _read(self, group: list[Assessment]) -> None:
        wanted = {m.ref: m for target in group for m in self._crds(target)}
        unread = (m for ref, m in wanted.items() if ref not in self._found.objects)
        found = await group[0].cluster.read(unread, metadata_only=False)
        self._found.objects |= found.objects
        self._found.forbidden |= found.forbidden

    async def _plan(self, assessment: Assessment) -> Assessment:
        refs = [crd.ref for crd in self._crds(assessment)]
        if not _applies_crds(assessment):
            if any(ref not in self._found.objects for ref in refs):
                # This target will create the missing CRDs without marking them with its chart.
                # Remember the chart, so that an earlier version of it does not replace them.
                assessment.cluster.crds.charts_seen.add(assessment.chart)
            return assessment.noting(
                f"{line}: set `helm.crds: apply` to upgrade it"
                for _, _, line in self._stale(assessment)
            )
        for ref in refs:
            if ref in self._found.forbidden:
                hint = "Ask for the right, or leave `helm.crds` at `create`."
                failure = Failure(Reason.FORBIDDEN, f"you may not get {ref}", hint)
                return assessment.noting([failure])
        for crd, live, line in self._stale(assessment):
            if live and (reason := await self._reason_to_keep(assessment, crd, live)):
                assessment = assessment.noting([f"{line}, which is left as it is: {reason}"])
            else:
                assessment = await self._with_update(assessment, crd, live)
        return assessment

    def _crds(self, assessment: Assessment) -> list[Manifest]:
        documents = chart_crds(self._fleet.inputs(assessment.target.spec))
        return [m for m in identify(documents, "", assessment.cluster.served) if m.is_crd]

    def _stale(self, assessment: Assessment) -> Iterator[tuple[Manifest, Json | None, str]]:
        """Yield each CRD that is not as in the chart, with the live one and a line that says so."""
        for crd in self._crds(assessment):
            if live := self._found.objects.get(crd.ref):
                key = _key(assessment, crd)
                if key not in self._differences:
                    self._differences[key] = crd_changes.differences(crd, live)
                if fields := listed(self._differences[key], 2):
                    yield crd, live, f"{crd.ref} in crds/ differs from the live one ({fields})"
            elif _applies_crds(assessment) and crd.ref not in self._found.forbidden:
                yield crd, None, f"{crd.ref} in crds/ is missing"

    async def _reason_to_keep(
        self, assessment: Assessment, crd: Manifest, live: Json
    ) -> str | None:
        crds, chart = assessment.cluster.crds, assessment.deployment.chart
        if reason := crd_changes.reason_to_keep(crd, live, chart, crds.installed_versions(chart)):
            return reason
        if reason := await held_objects.reason_to_keep(self._fleet, assessment, crd.ref):
            crds.held_back.add(defined_kind(live))
        return reason

    async def _with_update(
        self, assessment: Assessment, crd: Manifest, live: Json | None
    ) -> Assessment:
        """Try one CRD as a dry run, and add its update with any failure or warnings."""
        cluster = assessment.cluster
        data_loss: FailureOrWarning = None
        if live:
            pruning = self._pruning.setdefault(cluster.name, Pruning(cluster.kube))
            data_loss = await data_at_risk(assessment, crd, live, pruning)
            # The server itself refuses to drop a stored version, so a dry run would add nothing.
            if isinstance(data_loss, Failure) and data_loss.reason is Reason.REJECTED:
                return assessment.noting([data_loss])
        dry_run = partial(_dry_run, assessment, crd, live)
        spec, status = await self._dry_runs.get(_key(assessment, crd), dry_run)
        if live and live["spec"] == spec:
            return assessment.noting([data_loss])
        warn = assessment.target.spec.preflight == "warn"
        objection = refusals.of_own_write(crd.ref, status, warn=warn) if status else None
        if isinstance(objection, Failure):
            return assessment.noting([objection])
        update = Update(crd, live and {"spec": live["spec"]}, {"spec": spec})
        return replace(assessment, updates=(*assessment.updates, update)).noting(
            [data_loss, objection]
        )


async def _dry_run(
    assessment: Assessment, crd: Manifest, live: Json | None
) -> tuple[Json, Status | None]:
    """Return the spec that a CRD would have once it is applied, and the server's refusal if any."""
    body = crd_changes.to_apply(crd, assessment.deployment.chart, live)
    body["metadata"].pop("resourceVersion", None)
    kube = assessment.cluster.kube
    try:
        after = await kube.apply(CRDS, body, manager=FLEETDEPLOY, force=True, dry_run=True)
    except ApiError as error:
        return body["spec"], error.api_status
    return after["spec"], None


def _applies_crds(assessment: Assessment) -> bool:
    return assessment.target.spec.helm.crds == "apply"


def _key(assessment: Assessment, crd: Manifest) -> Hashable:
    """Identify one CRD of one chart, without the cost of comparing its schema."""
    return assessment.deployment.chart.digest, crd.source, crd.ref
