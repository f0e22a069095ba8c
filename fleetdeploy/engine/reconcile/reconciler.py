"""One target of `run`, from the scheduler to Helm and back."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from fleetdeploy.engine.fleet import Fleet
from fleetdeploy.engine.plan import planner
from fleetdeploy.engine.plan.assessment import Assessment
from fleetdeploy.engine.reconcile.actions.install import install
from fleetdeploy.engine.reconcile.actions.upgrade import upgrade
from fleetdeploy.engine.reconcile.attempt import Attempt, Placement, begin, recover, resume
from fleetdeploy.engine.reconcile.context import CHANGED, Context, under_lock
from fleetdeploy.engine.reconcile.last_look import Serving
from fleetdeploy.engine.reconcile.progress import Progress
from fleetdeploy.engine.reconcile.remediation import remediate
from fleetdeploy.engine.reconcile.steps import shared_owners, updates, wait
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.options import RunOptions
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import History, Revision
from fleetdeploy.rules.decisions import earlier_tries, unfinished
from fleetdeploy.rules.release import labels, records
from fleetdeploy.rules.schedule.windows import closure

# For so long, the plan's own look at an unchanged target's health is recent enough.
_FRESH = timedelta(seconds=15)
_STARTS = 3


class Reconciler:
    def __init__(
        self, fleet: Fleet, options: RunOptions, planned: Assessment, placement: Placement
    ) -> None:
        self._fleet = fleet
        self._options = options
        self._planned = planned
        self._placement = placement
        self._progress = Progress(planned, fleet.emit)
        self._tried = False
        self._attempt: Attempt | None = None
        self._serving = planned.observed.current

    async def drive(self) -> Outcome:
        """Helm has limits of its own that an outage can outlast. We then look again, and go on."""
        contact = self._planned.cluster.kube.contact
        for _ in range(_STARTS - 1):
            outcome = await self._drive()
            cut_short = outcome.failure and outcome.failure.reason is Reason.UNREACHABLE
            if not cut_short or contact.given_up:
                return outcome
            self._progress.waiting(outcome.failure)
        return await self._drive()

    async def _drive(self) -> Outcome:
        planned, progress = self._planned, self._progress
        retry, self._tried = self._tried, True
        if not retry and _needs_nothing(planned):
            return progress.outcome(State.UNCHANGED)
        if failure := self._reason_to_skip(planned):
            return progress.outcome(State.FAILED, failure)
        try:
            # One of its locks lives there.
            if planned.action is Action.INSTALL:
                await updates.create_namespace(planned)
        except FailureError as error:
            return progress.outcome(State.FAILED, error.failure)
        return await self._under_lock(partial(self._reconcile, retry=retry))

    @property
    def serving(self) -> Serving | None:
        stored, target = self._serving, self._planned.target
        return Serving(target, stored.revision, stored.contents, self._progress) if stored else None

    async def _reconcile(self, context: Context, *, retry: bool) -> Outcome:
        assessment = self._planned
        changed = _states(await context.history()) != _states(assessment.observed.history)
        if postponed := assessment.concerns.postponed:
            await updates.rediscover(assessment)
        # An attempt that looked unfinished may have been that of the lock's last holder.
        if changed or retry or postponed or assessment.decision.resumes:
            assessment = await self._assess_again()
        if assessment.blocked:
            return self._progress.outcome(State.BLOCKED, assessment.blocked)
        if assessment.action is Action.NONE:
            return await self._keep(context, assessment)
        # Windows and approvals were not asked about a target that was to stay as it is.
        if self._planned.action is Action.NONE:
            return self._progress.outcome(State.FAILED, CHANGED)
        if failure := self._reason_to_skip(assessment):
            return self._progress.outcome(State.FAILED, failure)
        return await self._change(context, assessment)

    async def _change(self, context: Context, assessment: Assessment) -> Outcome:
        act = install if assessment.action is Action.INSTALL else upgrade
        attempt = None
        try:
            with context.deadline.running():
                assessment = await recover(context, assessment)
                await updates.apply(context, assessment)
                attempt = self._attempt = await begin(context, assessment, self._placement)
                stored = self._serving = await act(context, assessment)
                await wait.until_healthy(context, stored.contents)
        except FailureError as error:
            if attempt is None:
                raise
            return await remediate(context, attempt, error.failure)
        await self._record_health(context, stored.revision)
        return self._progress.outcome(State.DEPLOYED)

    async def _keep(self, context: Context, assessment: Assessment) -> Outcome:
        """The release stays as it is, while its namespace or its CRDs may change."""
        updated = False
        if assessment.updates and self._planned.overall_action is not Action.NONE:
            with context.deadline.running():
                updated = await updates.apply(context, assessment)
        self._progress.action = Action.UPDATE if updated else Action.NONE
        outcome = await self._confirm(context, assessment)
        succeeded = outcome.state is State.UNCHANGED
        return replace(outcome, state=State.DEPLOYED) if updated and succeeded else outcome

    async def _confirm(self, context: Context, assessment: Assessment) -> Outcome:
        """An unchanged target that is unhealthy fails. Only an unfinished attempt is undone."""
        fleet, desired, stale = self._fleet, assessment.deployment, assessment.stale_claimants
        last, held = assessment.observed.history[-1], assessment.observed.held
        self._serving = assessment.observed.current
        with context.deadline.running():
            if not _is_labelled(assessment):
                stamp = labels.stamp(fleet.name, fleet.run, last.number, desired.inputs_digest)
                await context.cluster.releases.label(context.release, last, stamp)
                keys = fleet.secret_keys(desired.values)
                await context.record(lambda record: records.with_secret_keys(record, keys))
            if stale and self._may_change():
                await shared_owners.claim(
                    context, held, *assessment.chart, leading=False, stale=stale
                )
        try:
            with context.deadline.running():
                await wait.until_healthy(context, held, applied=False)
        except FailureError as error:
            soaking = unfinished.awaiting("soak", assessment.observed)
            if soaking and not error.failure.inconclusive:
                await context.record(lambda record: records.failed_soak(record, last))
            if change := assessment.decision.resumes or soaking:
                return await remediate(context, resume(assessment, change), error.failure)
            raise
        await self._record_health(context, last)
        return self._progress.outcome(State.UNCHANGED)

    async def _assess_again(self) -> Assessment:
        target, options = self._planned.target, self._options
        await target.cluster.records.refresh(target.release)
        assessed = await planner.assess(
            self._fleet, [Assessment.of(target)], options.consent, reapply=options.reapply
        )
        (assessment,) = assessed.targets
        self._progress.action = assessment.overall_action
        return assessment

    async def _under_lock(self, act: Callable[[Context], Awaitable[Outcome]]) -> Outcome:
        target, consent = self._planned.target, self._options.consent
        return await under_lock(self._fleet, target, consent, self._progress, act)

    async def _record_health(self, context: Context, revision: Revision) -> None:
        soaks = bool(self._placement.wave.soak)
        await context.record(lambda record: records.passed_wait(record, revision, soaks=soaks))

    def _may_change(self) -> bool:
        """An unchanged target starts without regard to windows, freezes and approvals."""
        flags, wave, name = self._options.rollout, self._placement.wave, self._planned.cluster.name
        inventory = self._fleet.inventory
        windows = next(each.windows for each in inventory.clusters if each.name == name)
        closed = closure(name, windows, inventory.schedule, datetime.now(UTC))
        approved = not wave.approve or wave.name in flags.approved
        return approved and (flags.ignore_windows or not closed)

    def _reason_to_skip(self, assessment: Assessment) -> Failure | None:
        if not self._options.skip_failed or assessment.action is Action.NONE:
            return None
        # A retry must see what the first try has recorded.
        record = assessment.cluster.records.of(assessment.release)
        observed = replace(assessment.observed, record=record)
        return earlier_tries.reason_to_skip(assessment.deployment, observed)


def _needs_nothing(planned: Assessment) -> bool:
    """The common case of a rerun, which takes no lock and makes no request."""
    observed = planned.observed
    return (
        planned.overall_action is Action.NONE
        and observed.health is not None
        and observed.health.holdup is None
        and planned.cluster.kube.now() - observed.at < _FRESH
        and not planned.stale_claimants
        and _is_labelled(planned)
        and observed.history[-1].uid in observed.record.healthy
    )


def _is_labelled(assessment: Assessment) -> bool:
    last, inventory = assessment.observed.history[-1], assessment.deployment.inventory
    ours = last.labels.get(labels.INVENTORY) == labels.label_value(inventory)
    return ours and labels.inputs_of(last) is not None


def _states(history: History) -> list[tuple[str, str]]:
    return [(revision.uid, revision.status) for revision in history]
