"""Carries out the planned `rollback` or `uninstall` of one target."""

from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.model.desired import Reverted
from fleetdeploy.model.events import Activity
from fleetdeploy.model.objects import SECRETS
from fleetdeploy.model.options import Consent
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Action
from fleetdeploy.ownership.deletions import left_in_place
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.observe import observe
from fleetdeploy.rollout.target import actions, pending
from fleetdeploy.rollout.target.actions import Undo
from fleetdeploy.rollout.target.context import CHANGED, Context, departure, under_lock
from fleetdeploy.rollout.target.last_look import Serving
from fleetdeploy.rollout.target.progress import Progress


class Reverter:
    """The driver of `rollback` and `uninstall`: takes one target back, or removes it."""

    def __init__(self, fleet: Fleet, consent: Consent, planned: Assessment) -> None:
        self._fleet = fleet
        self._consent = consent
        self._planned = planned
        self._progress = Progress(planned, fleet.emit)

    async def drive(self) -> Outcome:
        """Carry out the planned rollback or uninstall, under the target's lock."""
        target, progress = self._planned.target, self._progress
        if self._planned.action is Action.NONE:
            return progress.outcome(State.UNCHANGED)
        return await under_lock(self._fleet, target, self._consent, progress, self._revert)

    @property
    def serving(self) -> Serving | None:
        """The revision that a rollback has made, for the last look."""
        planned, progress = self._planned, self._progress
        if planned.action is not Action.ROLLBACK:
            return None
        return Serving(planned.target, progress.history[-1], planned.contents, progress)

    async def _revert(self, context: Context) -> Outcome:
        progress, planned = self._progress, self._planned
        history = await context.cluster.releases.history(context.release)
        if not history or [r.uid for r in history] != [r.uid for r in progress.history]:
            seen = planned.observed.history
            change = await departure(planned.target, seen[-1], history) if seen else None
            return progress.outcome(State.FAILED, change or CHANGED)
        progress.history = history
        goal = planned.decision.goal
        undo = Undo(
            planned.desired.runs if isinstance(planned.desired, Reverted) else (),
            allow_data_loss=self._consent.allow_data_loss,
            takes=planned.takes,
            spares=planned.gives,
        )
        with context.deadline.running():
            observed = planned.observed
            if history != observed.history:
                observed = await observe(context.target, history)
            observed = await pending.recover(context, observed)
            if goal:
                progress.step(Activity.UNDOING, f"rolling back to revision {goal.number}")
                kept = await actions.rollback(context, observed, goal, undo)
            else:
                progress.step(Activity.REMOVING)
                kept = await actions.uninstall(context, observed, undo)
        # Mention only the Secrets, because the plan has already listed the other objects that stay.
        secrets = (ref for ref in kept if ref.group_kind == SECRETS.group_kind)
        return progress.outcome(
            State.DEPLOYED if goal else State.REMOVED, None, *map(left_in_place, secrets)
        )
