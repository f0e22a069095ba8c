"""Compares the charts' `crds/` with one cluster's CRDs, and plans `helm.crds: apply`."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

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
from fleetdeploy.objects.manifests import identify
from fleetdeploy.plan import assessment
from fleetdeploy.plan.assessment import Assessment, Update
from fleetdeploy.plan.preflight import refusals
from fleetdeploy.plan.render import chart_crds
from fleetdeploy.release import crd_changes
from fleetdeploy.release.pruning import Pruning
from fleetdeploy.system.tasks import Once


@dataclass(frozen=True, slots=True)
class _Stale:
    """A chart's CRD that is missing from the cluster, or differs from the live one."""

    crd: Manifest
    live: Json | None
    """None where it is missing, which counts only under `apply`."""
    fields: Sequence[str] = ()

    def __str__(self) -> str:
        if self.live is None:
            return f"{self.crd.ref} in crds/ is missing"
        return f"{self.crd.ref} in crds/ differs from the live one ({listed(self.fields, 2)})"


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
    return loss.verdict(assessment.deployment.consent.allow_data_loss) if loss else None


class CrdUpdates:
    """Finds the stale CRDs of one cluster's targets.

    Most targets have the same CRDs, so each is read, compared and tried once.
    """

    def __init__(self, fleet: Fleet, group: Sequence[Assessment]) -> None:
        self._fleet = fleet
        serving = (target.observed.current for target in group)
        installed = {(s.chart_name, s.chart_version) for s in serving if s}
        # The cluster remembers them, because a target is later planned again without the others.
        for cluster in {target.cluster for target in group}:
            cluster.crds.charts_seen |= installed
        self._found = Found()
        self._differences: dict[Hashable, list[str]] = {}
        self._pruning: dict[str, Pruning] = {}
        self._trials = Once[tuple[Update | None, Status | None]]()

    async def plan(self, group: list[Assessment]) -> list[Assessment]:
        """Add each target's CRD updates, or warn of those that it will not make."""
        await self._read(group)
        return await assessment.each_target(group, self._plan)

    async def drift(self, group: list[Assessment]) -> dict[str, list[str]]:
        """Return a line for each stale CRD, by target.

        A CRD that a later version of the chart has applied is as it should be.
        """
        await self._read(group)
        return {
            target.id: [
                str(stale)
                for stale in self._stale(target)
                if not (stale.live and crd_changes.is_ahead(stale.live, target.deployment.chart))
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
        stale = self._stale(assessment)
        if not _applies(assessment):
            if any(crd.ref not in self._found.objects for crd in self._crds(assessment)):
                # This target will create the missing CRDs without marking them with its chart.
                # Remember the chart, so that an earlier version of it does not replace them.
                assessment.cluster.crds.charts_seen.add(assessment.chart)
            return assessment.noting(
                f"{crd}: set `helm.crds: apply` to upgrade it" for crd in stale
            )
        for crd in self._crds(assessment):
            if crd.ref in self._found.forbidden:
                hint = "Ask for the right, or leave `helm.crds` at `create`."
                return assessment.noting(
                    [Failure(Reason.FORBIDDEN, f"you may not get {crd.ref}", hint)]
                )
        results = [found for crd in stale for found in await self._update(assessment, crd)]
        updates = (
            *assessment.updates,
            *(result for result in results if isinstance(result, Update)),
        )
        objections = [result for result in results if not isinstance(result, Update)]
        return replace(assessment, updates=updates).noting(objections)

    def _crds(self, assessment: Assessment) -> list[Manifest]:
        documents = chart_crds(self._fleet.inputs(assessment.target.spec))
        return [m for m in identify(documents, "", assessment.cluster.served) if m.is_crd]

    def _stale(self, assessment: Assessment) -> list[_Stale]:
        stale = []
        for crd in self._crds(assessment):
            if live := self._found.objects.get(crd.ref):
                key = _key(assessment, crd)
                if key not in self._differences:
                    self._differences[key] = crd_changes.differences(crd, live)
                if fields := self._differences[key]:
                    stale.append(_Stale(crd, live, fields))
            elif _applies(assessment) and crd.ref not in self._found.forbidden:
                stale.append(_Stale(crd, None))
        return stale

    async def _update(
        self, assessment: Assessment, stale: _Stale
    ) -> list[Update | FailureOrWarning]:
        """Try one CRD as a dry run, and return its update with any failure or warnings."""
        crd, live, chart = stale.crd, stale.live, assessment.deployment.chart
        lost: FailureOrWarning = None
        if live:
            cluster = assessment.cluster
            installed = cluster.crds.installed_versions(chart)
            if reason := crd_changes.reason_to_keep(crd, live, chart, installed):
                return [f"{stale}, which is left as it is: {reason}"]
            pruning = self._pruning.setdefault(cluster.name, Pruning(cluster.kube))
            lost = await data_at_risk(assessment, crd, live, pruning)
            if isinstance(lost, Failure) and lost.reason is Reason.REJECTED:
                return [lost]

        async def try_it() -> tuple[Update | None, Status | None]:
            body, kube = crd_changes.to_apply(crd, chart, live), assessment.cluster.kube
            body["metadata"].pop("resourceVersion", None)
            refusal = None
            try:
                after = await kube.apply(CRDS, body, manager=FLEETDEPLOY, force=True, dry_run=True)
            except ApiError as error:
                after, refusal = body, error.api_status
            if live and live["spec"] == after["spec"]:
                return None, None
            return Update(crd, live and {"spec": live["spec"]}, {"spec": after["spec"]}), refusal

        update, status = await self._trials.get(_key(assessment, crd), try_it)
        if status is None:
            return [update, lost]
        warn = assessment.target.spec.preflight == "warn"
        objection = refusals.of_own_write(crd.ref, status, warn=warn)
        return [objection] if isinstance(objection, Failure) else [update, lost, objection]


def _applies(assessment: Assessment) -> bool:
    return assessment.target.spec.helm.crds == "apply"


def _key(assessment: Assessment, crd: Manifest) -> Hashable:
    """Identify one CRD of one chart, without the cost of comparing its schema."""
    return assessment.deployment.chart.digest, crd.source, crd.ref
