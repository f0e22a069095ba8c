"""One target in its wave's soak, which follows a `drive` that succeeded."""

from fleetdeploy.engine.reconcile.attempt import resume
from fleetdeploy.engine.reconcile.context import Context
from fleetdeploy.engine.reconcile.reconciler import Reconciler
from fleetdeploy.engine.reconcile.remediation import remediate
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.release import Stored
from fleetdeploy.rules.decisions import unfinished
from fleetdeploy.rules.release import records


class SoakingReconciler(Reconciler):
    @property
    def _soaking(self) -> Stored:
        assert self.run.serving
        return self.run.serving

    @property
    def soaked(self) -> bool:
        record = self.run.planned.cluster.records.of(self.run.planned.release)
        return record.soaked == self._soaking.revision.uid

    @property
    def time_in_contact(self) -> float:
        return self.run.planned.cluster.kube.contact.now()

    async def watch_soak(self) -> Failure:
        target = self.run.planned.target
        try:
            subject = target.subject(self._soaking.contents)
            async with target.cluster.health.follow(target.id, subject) as waiter:
                return await waiter.until_unhealthy()
        except FailureError as error:
            return error.failure

    async def record_soak(self) -> None:
        target, revision = self.run.planned.target, self._soaking.revision
        await target.cluster.records.update(target.release, lambda r: records.soaked(r, revision))

    async def remediate_soak(self, failure: Failure) -> Outcome:
        revision = self._soaking.revision
        if failure.inconclusive:
            return self.run.progress.outcome(State.FAILED, failure)

        async def act(context: Context) -> Outcome:
            await context.cluster.records.refresh(context.release)
            observed = await context.observe()
            if [each.uid for each in observed.history[-1:]] != [revision.uid]:
                note = "left alone, as it has changed since"
                return self.run.progress.outcome(State.FAILED, failure, note)
            await context.record(lambda record: records.failed_soak(record, revision))
            attempt = self.run.attempt
            if attempt is None and (change := unfinished.awaiting("soak", observed)):
                attempt = resume(self.run.planned.seeing(observed), change)
            if attempt is None:
                return self.run.progress.outcome(State.FAILED, failure)
            return await remediate(context, attempt, failure)

        return await self.run.under_lock(act)
