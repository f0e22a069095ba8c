"""Brings one target of `run` to its inputs: locks it, checks its plan again, and changes it."""

from dataclasses import replace
from functools import partial

from fleetdeploy.helm.cluster_view import lookups_unchanged
from fleetdeploy.history import past
from fleetdeploy.model.errors import Failure, FailureError, raise_blocker
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import Change
from fleetdeploy.model.release import History
from fleetdeploy.plan import edits, planner
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.decisions import deploy
from fleetdeploy.plan.saved import staleness
from fleetdeploy.release import labels
from fleetdeploy.release.revisions import in_service
from fleetdeploy.rollout.target import (
    actions,
    chart_tests,
    drift_repair,
    pending,
    unchanged,
    updates,
    wait,
)
from fleetdeploy.rollout.target.attempt import begin, begin_in_place, resume
from fleetdeploy.rollout.target.context import CHANGED, Context
from fleetdeploy.rollout.target.last_look import Serving
from fleetdeploy.rollout.target.remediation import remediate
from fleetdeploy.rollout.target.target_run import TargetRun

_MOST_TRIES = 3


class Reconciler:
    """The driver of `run`: brings one target to its chart and values."""

    def __init__(self, run: TargetRun) -> None:
        self.run = run
        self._tried = False

    async def drive(self) -> Outcome:
        """Bring the target to its inputs, starting over if one request never gets an answer."""
        contact = self.run.planned.cluster.kube.contact
        for _ in range(_MOST_TRIES - 1):
            outcome = await self._drive()
            unreachable = outcome.failure and outcome.failure.reason is Reason.UNREACHABLE
            if not unreachable or contact.given_up:
                return outcome
            self.run.progress.waiting(outcome.failure)
        return await self._drive()

    async def _drive(self) -> Outcome:
        planned, progress = self.run.planned, self.run.progress
        retry, self._tried = self._tried, True
        if not retry and unchanged.needs_nothing(self.run):
            return progress.outcome(State.UNCHANGED)
        if failure := self._reason_to_skip(planned):
            return progress.outcome(State.FAILED, failure)
        if self.run.gate and (failure := await self.run.gate.failure(planned)):
            return progress.outcome(State.BLOCKED, failure)
        try:
            # Create the namespace first, because one of the target's Leases is stored in it.
            if planned.action is Action.INSTALL:
                await updates.create_namespace(planned)
        except FailureError as error:
            return progress.outcome(State.FAILED, error.failure)
        return await self.run.under_lock(partial(self._reconcile, retry=retry))

    @property
    def serving(self) -> Serving | None:
        """The revision that the target now runs, which `last_look` checks again later."""
        stored, target, progress = self.run.serving, self.run.planned.target, self.run.progress
        return Serving(target, stored.revision, stored.contents, progress) if stored else None

    async def _reconcile(self, context: Context, *, retry: bool) -> Outcome:
        assessment = self.run.planned
        history = await context.history()
        changed = _uids_and_statuses(history) != _uids_and_statuses(assessment.observed.history)
        postponed = assessment.checked.postponed
        if postponed:
            await updates.rediscover(assessment)
        # An attempt that looked unfinished in the plan may have belonged to the lock's previous
        # holder, who has finished it since.
        plan_may_be_outdated = changed or retry or postponed or assessment.decision.resumes
        if plan_may_be_outdated or not await _lookups_hold(assessment):
            assessment = await self._assess_again()
        stale = await staleness.under_lock(self.run.options.saved, assessment)
        if blocked := stale or assessment.blocked:
            return self.run.progress.outcome(State.BLOCKED, blocked)
        if assessment.action is not Action.NONE and (overtaken := self._overtaken(assessment)):
            return self.run.progress.outcome(State.FAILED, overtaken)
        # These inputs failed in an earlier run, whose rollback did not finish. Finish it now.
        failed_change = assessment.decision.resumes
        if failed_change and assessment.decision.goal:
            attempt = resume(assessment, failed_change)
            return await remediate(context, attempt, _failed_in(failed_change))
        # The gate has passed the plan's render, but not a new one.
        gate, rendered_again = self.run.gate, assessment.render is not self.run.planned.render
        if gate and rendered_again and (unmet := await gate.failure(assessment)):
            return self.run.progress.outcome(State.BLOCKED, unmet)
        # No window or approval was checked for a target that the plan left alone, so tests that
        # have become due since then must not run.
        if assessment.decision.tests and self.run.planned.overall_action is Action.NONE:
            return self.run.progress.outcome(State.FAILED, CHANGED)
        if assessment.action is Action.NONE:
            return await unchanged.keep(self.run, context, assessment)
        if self.run.planned.action is Action.NONE:
            return self.run.progress.outcome(State.FAILED, CHANGED)
        if failure := self._reason_to_skip(assessment):
            return self.run.progress.outcome(State.FAILED, failure)
        return await self._change(context, assessment)

    async def _change(self, context: Context, assessment: Assessment) -> Outcome:
        attempt = None
        try:
            with context.deadline.running():
                # The decision already treats a pending revision as failed, so it stays valid.
                observed = await pending.recover(context, assessment.observed)
                assessment = replace(assessment, observed=observed)
                if assessment.updates:
                    await begin_in_place(context, assessment, self.run.placement, Action.UPDATE)
                # The chart may look up what has just been written, such as its namespace's labels.
                if await updates.apply(context, assessment) and not await _lookups_hold(assessment):
                    assessment = await self._assess_again()
                    raise_blocker([assessment.blocked])
                attempt = self.run.attempt = await begin(context, assessment, self.run.placement)
                await drift_repair.clear_conflicts(context, assessment)
                stored = self.run.serving = await actions.deploy(context, assessment)
                await drift_repair.apply(context, assessment, stored)
                await wait.until_healthy(context, stored.contents)
            if assessment.decision.tests:
                await chart_tests.run(context, stored)
            # Someone who saw the pods crash may have run `kubectl rollout undo`. The health wait
            # notices such edits, except those made while a hook or a test runs.
            steps = assessment.with_tests.steps
            ends_with_hooks = bool(steps and steps[-1].event)
            if context.waiter.saw_edits or ends_with_hooks:
                raise_blocker(
                    [await edits.since_the_revision(context.fleet, context.target, stored)]
                )
        except FailureError as error:
            if attempt is None:
                raise
            return await remediate(context, attempt, error.failure)
        await self.run.record_health(context, stored.revision)
        await drift_repair.verify(context, assessment, stored)
        return self.run.progress.outcome(State.DEPLOYED)

    async def _assess_again(self) -> Assessment:
        planned, options = self.run.planned, self.run.options
        target = planned.target
        start = replace(
            Assessment.of(target),
            earlier_render=planned.render,
            takes=planned.takes,
            gives=planned.gives,
        )
        await target.cluster.records.refresh(target.release)
        assessed = await planner.assess(
            self.run.fleet,
            [start],
            options.consent,
            reapply=options.reapply,
            saved=options.saved,
        )
        (assessment,) = assessed.targets
        self.run.progress.action = assessment.overall_action
        self.run.progress.drift = assessment.drift
        return assessment

    def _overtaken(self, assessment: Assessment) -> Failure | None:
        """Return a failure if someone else has changed the release since the plan."""
        planned, history = self.run.planned.observed.history, assessment.observed.history
        known = {revision.uid for revision in planned}
        own = {self.run.fleet.run}
        if resumed := self.run.planned.decision.resumes:
            own.add(resumed.run)
        for revision in reversed(history):
            if revision.uid in known or any(labels.is_of_run(revision, run) for run in own):
                continue
            maker = past.maker_of(assessment.observed.record, revision)
            message = f"since the plan, {maker} has made revision {revision.number}"
            return replace(CHANGED, message=message)
        uninstalled = in_service(planned) and not in_service(history)
        if uninstalled and self.run.planned.action is not Action.INSTALL:
            return replace(CHANGED, message="it has been uninstalled since the plan")
        return None

    def _reason_to_skip(self, assessment: Assessment) -> Failure | None:
        """Return a failure if `--skip-failed` leaves this target alone."""
        if not self.run.options.skip_failed or assessment.decision.goal:
            return None
        # A retry must see what the first try has recorded.
        record = assessment.cluster.records.of(assessment.release)
        observed = replace(assessment.observed, record=record)
        if assessment.action is Action.NONE:
            tests, checks = assessment.decision.tests, bool(self.run.required.checks)
            return deploy.reason_to_skip_kept(observed, tests=tests, checks=checks)
        return deploy.reason_to_skip(assessment.deployment, observed)


def _uids_and_statuses(history: History) -> list[tuple[str, str]]:
    return [(revision.uid, revision.status) for revision in history]


async def _lookups_hold(assessment: Assessment) -> bool:
    """Tell whether the chart's `lookup` calls still get the answers that its render used.

    Otherwise a late wave could, for example, put back a password that has been rotated.
    """
    render = assessment.render
    if render is None or assessment.action is Action.NONE:
        return True
    return await lookups_unchanged(assessment.cluster.info, render.lookups)


def _failed_in(change: Change) -> Failure:
    message = f"this chart and these values failed here in run {change.run}"
    return Failure(Reason.FAILED_BEFORE, message, "Correct them, or run again to try them anew.")
