"""Marks as failed a revision that a killed run, or a killed Helm, has left pending."""

from dataclasses import replace

from fleetdeploy.fleet.locks import release_keys
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.events import Activity
from fleetdeploy.model.reasons import Reason
from fleetdeploy.plan.decisions.observed import Observed
from fleetdeploy.release import labels
from fleetdeploy.release.revisions import ReleaseState, settled, state_of
from fleetdeploy.rollout.target.context import Context


async def recover(context: Context, observed: Observed) -> Observed:
    """Mark a pending last revision as failed.

    Raises FailureError if the run that made the revision may still be working on it.
    """
    if state_of(observed.history) is not ReleaseState.PENDING:
        return observed
    last = observed.history[-1]
    left = f"revision {last.number} was left {last.status}"
    is_abandoned = _is_locked(context) or labels.is_of_run(last, context.fleet.run)
    if not (is_abandoned or context.consent.recover_pending):
        message = f"{left}, and with no lock there is no telling whether its run has ended"
        hint = "If it has, run again with --recover-pending."
        raise FailureError(Failure(Reason.RELEASE_PENDING, message, hint))
    context.progress.step(Activity.RECOVERING, left)
    storage = context.cluster.releases
    await storage.mark_failed(context.release, last.number, "Abandoned while pending")
    context.progress.history = settled(observed.history)
    return replace(observed, history=context.progress.history)


def _is_locked(context: Context) -> bool:
    """Tell whether we hold any of the target's Leases. We may lack the right to make them."""
    keys = release_keys(context.release, context.fleet.inventory.state_namespace)
    return any(key not in context.lock.unavailable for key in keys)
