"""Looks at targets for `status`: their health, their drift, and what a run would do."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.history import past
from fleetdeploy.model.errors import Failure, FailureAndWarnings
from fleetdeploy.model.options import READ_ONLY_CONSENT
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Action, Plan, TargetPlan, WavePlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.objects.manifests import images_in
from fleetdeploy.plan import crd_updates, drift_check, namespace_updates, observe
from fleetdeploy.plan.assessment import Assessment, Filter, each_cluster, each_target, is_installed
from fleetdeploy.plan.planner import without_action
from fleetdeploy.plan.presentation import as_plan, with_awaited

_CHECK_FAILED = Failure(
    Reason.CHECK_FAILED,
    "the release failed a check of its wave, and was left in place",
    "Correct or roll back the release, or check it again with `fleetdeploy run`.",
)


class StatusReader:
    """Reads the status of a fleet's targets. Values and charts are needed only with `compare`."""

    def __init__(self, fleet: Fleet, *, compare: bool, with_drift: bool) -> None:
        self.drifts: dict[str, tuple[str, ...]] = defaultdict(tuple)
        """The drift of each target's CRDs and namespace, which a plan shows as updates."""
        self._fleet = fleet
        self._compare = compare
        self._with_drift = with_drift

    async def read(self, group: list[Assessment]) -> list[Assessment]:
        """Read the targets of one cluster."""
        group = await each_cluster(group, observe.releases)
        if self._compare:
            group = await each_target(group, self._decide)
        else:
            for target in group:
                observe.mask_stored_secrets(self._fleet, target)
        group = await each_cluster(group, observe.health, where=is_installed)
        examine = partial(drift_check.examine, self._fleet)
        group = await each_cluster(group, examine, where=self._is_checked_for_drift)
        crds = crd_updates.CrdUpdates(self._fleet, group)
        group = await self._add_drift(group, crds.drift, crd_updates.is_due)
        group = await self._add_drift(group, namespace_updates.drift, namespace_updates.is_due)
        return list(map(_without_blockers_of_a_run, group))

    async def _add_drift(
        self,
        group: list[Assessment],
        find: Callable[[list[Assessment]], Awaitable[Mapping[str, list[str]]]],
        where: Filter,
    ) -> list[Assessment]:
        async def add(due: list[Assessment]) -> list[Assessment]:
            for target, lines in (await find(due)).items():
                self.drifts[target] += tuple(lines)
            return due

        return await each_cluster(
            group, add, lambda target: self._is_checked_for_drift(target) and where(target)
        )

    async def _decide(self, assessment: Assessment) -> Assessment:
        assessment = assessment.desiring(
            self._fleet.desired(assessment.target.spec, READ_ONLY_CONSENT)
        )
        if assessment.action is not Action.NONE:
            observe.mask_replaced_secrets(self._fleet, assessment)
        return await observe.render_to_compare(self._fleet, assessment)

    def _is_checked_for_drift(self, assessment: Assessment) -> bool:
        return drift_check.is_due(assessment) or (self._with_drift and is_installed(assessment))


def status_plan(
    fleet: Fleet, assessments: Sequence[Assessment], waves: Sequence[WavePlan], *, compared: bool
) -> Plan:
    """Describe the targets as they were found, with what each has yet to pass in its wave."""
    plan = as_plan(fleet, list(map(without_action, assessments)))
    plan = with_awaited(plan, waves, assessments)
    if compared:
        return plan
    # The inventory was not compared, so show no actions. A drift repair would otherwise look like
    # the only pending change.
    targets = (
        target if target.hold else replace(target, action=Action.NONE, why="")
        for target in plan.targets
    )
    return replace(plan, targets=tuple(targets), compared=False)


def outcome_of(assessment: Assessment, target: TargetPlan, drift: Sequence[str] = ()) -> Outcome:
    """Summarize a target's state. `drift` holds extra lines for its CRDs and its namespace."""
    observed, failure = assessment.observed, assessment.failure
    if "checks" in target.awaits and observed.verdicts.failed_stage == "checks":
        failure = failure or _CHECK_FAILED
    if assessment.hold:
        state = State.HELD
    elif assessment.blocked or (failure and failure.reason is Reason.FORBIDDEN):
        state = State.UNKNOWN
    else:
        state = State.FAILED if failure else State.UNCHANGED
    return Outcome(
        target=target.id,
        action=target.action,
        state=state,
        revision=observed.revision,
        failure=failure,
        notes=observed.health.notes if observed.health else (),
        drift=(*(found.line for found in assessment.drift), *drift),
        images=images_in((*observed.serving.objects, *observed.serving.shared)),
        last_run=past.last_run(observed.record, observed.history),
        last_failure=past.last_failure(observed.record),
    )


def _without_blockers_of_a_run(assessment: Assessment) -> Assessment:
    """Drop what the decision would block or warn of, as `status` changes nothing."""
    decision = replace(assessment.decision, checked=FailureAndWarnings())
    return replace(assessment, decision=decision)
