"""Takes a deployed target through its wave's soak and checks, and undoes it if it fails them."""

from functools import partial

from fleetdeploy.history import entries, past, proof
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.reasons import Disposition, Reason
from fleetdeploy.model.record import Record
from fleetdeploy.model.release import Stored
from fleetdeploy.model.rollout import CheckReading
from fleetdeploy.plan import edits
from fleetdeploy.plan.decisions import standing
from fleetdeploy.rollout.checks import run_check
from fleetdeploy.rollout.target.attempt import resume
from fleetdeploy.rollout.target.context import Context, record_failure
from fleetdeploy.rollout.target.reconciler import Reconciler
from fleetdeploy.rollout.target.remediation import OUTSIDE_WINDOW, remediate


class SoakingReconciler(Reconciler):
    """The driver of `run`, extended with the methods that a wave's soak and checks need."""

    @property
    def _serving(self) -> Stored:
        assert self.run.serving
        return self.run.serving

    @property
    def _record(self) -> Record:
        return self.run.planned.cluster.records.of(self.run.planned.release)

    @property
    def passed(self) -> proof.Proof:
        """The soak and the checks that the current revision has already passed."""
        return proof.passed(self._record, self._serving.revision)

    @property
    def failed_check(self) -> bool:
        """Whether the target's desired chart and values have failed a check before."""
        return past.failed_a_check(self._record, self.run.planned.deployment.inputs_digest)

    @property
    def time_in_contact(self) -> float:
        """A clock that stands still while the target's cluster does not answer."""
        return self.run.planned.cluster.kube.contact.now()

    async def watch_soak(self) -> Failure:
        """Watch the target until it becomes unhealthy, and return that failure."""
        target = self.run.planned.target
        try:
            subject = target.subject(self._serving.contents)
            return await target.cluster.health.waiter(target.id, subject).until_unhealthy()
        except FailureError as error:
            return error.failure

    async def run_check(self, name: str) -> CheckReading:
        """Run the check of this name that judges the target."""
        target = self.run.planned.target
        return await run_check(self.run.fleet.checks[name, target.id], target.cluster.workdir)

    async def record_proof(self) -> Failure | None:
        """Record that the revision has passed its soak and its checks.

        Return a failure instead if its live objects have been edited, or cannot be read.
        """
        fleet, target, asked = self.run.fleet, self.run.planned.target, self.run.required
        try:
            if edited := await edits.since_the_revision(fleet, target, self._serving):
                return edited
        except FailureError as error:
            return error.failure
        this_run, revision = fleet.entry(target.cluster), self._serving.revision
        await target.cluster.records.update(
            target.release,
            lambda record: entries.proven(
                record, this_run, revision, soak=asked.soak, checks=asked.checks
            ),
        )
        return None

    async def remediate_soak(self, failure: Failure) -> Outcome:
        """Deal with a target that has failed its soak or its checks."""
        run = self.run
        if failure.reason is Reason.CHECK_UNKNOWN:
            await record_failure(run.fleet, run.planned.target, failure)
            return run.progress.outcome(State.UNKNOWN, failure, "nothing was undone")
        if failure.reason is Reason.DRIFTED:
            await record_failure(run.fleet, run.planned.target, failure)
            return run.progress.outcome(State.FAILED, failure)
        if failure.disposition is Disposition.UNKNOWN:
            return run.progress.outcome(State.FAILED, failure)
        return await run.under_lock(partial(self._after_failed_soak, failure))

    async def _after_failed_soak(self, failure: Failure, context: Context) -> Outcome:
        run, revision = self.run, self._serving.revision
        await context.cluster.records.refresh(context.release)
        observed = await context.observe()
        if not observed.history or observed.history[-1].uid != revision.uid:
            return run.progress.outcome(
                State.FAILED, failure, "left alone, as it has changed since"
            )
        if edited := await edits.since_the_revision(run.fleet, context.target, self._serving):
            return run.progress.outcome(State.FAILED, failure, f"left alone: {edited.message}")
        change = standing.unfinished_change("soak", observed)
        is_check = failure.reason is Reason.CHECK_FAILED
        if is_check and not (run.attempt or change):
            # A newly added check may itself be wrong, so the revision is not marked as failed, and
            # a later rollback can still return to it.
            note = "left in place, as a check undoes only a change that is still rolling out"
            return run.progress.outcome(State.FAILED, failure, note)
        await context.note(entries.failed_stage, revision, "checks" if is_check else "soak")
        if run.attempt:
            return await remediate(context, run.attempt, failure)
        # An earlier run's change is undone only if the plan has said that it may be.
        if not (change and (run.planned.decision.resumes or run.planned.may_be_undone)):
            return run.progress.outcome(State.FAILED, failure)
        if not run.in_window:
            return run.progress.outcome(State.FAILED, failure, OUTSIDE_WINDOW)
        resumed = resume(run.planned.seeing(observed), change)
        return await remediate(context, resumed, failure)
