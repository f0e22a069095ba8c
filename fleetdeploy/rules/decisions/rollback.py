"""What undoing one run's change takes: a rollback, an uninstall or nothing."""

from fleetdeploy.model.concerns import Concerns
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import Change
from fleetdeploy.model.release import Revision
from fleetdeploy.rules.decisions import takeover
from fleetdeploy.rules.decisions.decision import Decision
from fleetdeploy.rules.decisions.desired import Reverted
from fleetdeploy.rules.decisions.observed import Observed
from fleetdeploy.rules.release import labels
from fleetdeploy.rules.release.release_state import ReleaseState, state_of


def decide(desired: Reverted, observed: Observed) -> Decision:
    change, run, history = desired.change, desired.change.run, observed.history
    last = None if state_of(history) is ReleaseState.ABSENT else history[-1]
    if change.action is Action.UNINSTALL:
        message = f"run {run} uninstalled the release, and Helm keeps nothing to return to"
        return _blocked(Reason.REVISION_GONE, message, "Use `run` to install it again.")
    if change.undone or (last is None and change.before is None):
        return Decision(why=f"run {run} has been undone here already")
    if last and last.number + 1 == change.after:
        return Decision(why=f"run {run} did not get as far as changing it")
    if last is None or not _is_result(last, change):
        now = f"someone has made revision {last.number}" if last else "it has been uninstalled"
        hint = "Undo the later change first, or run the inventory that you want."
        return _blocked(Reason.CHANGED_SINCE, f"left alone: since run {run}, {now}", hint)

    concerns = Concerns(takeover.for_any_change(desired.inventory, desired.consent, observed))
    if change.before is None:
        return Decision(Action.UNINSTALL, f"run {run} installed it", concerns)
    if goal := next((each for each in history if each.number == change.before), None):
        why = f"to revision {goal.number}, before run {run}"
        return Decision(Action.ROLLBACK, why, concerns, goal)
    hint = "Run the earlier inventory instead. `helm.historyMax` says how many are kept."
    return _blocked(Reason.REVISION_GONE, f"Helm no longer has revision {change.before}", hint)


def _is_result(last: Revision, change: Change) -> bool:
    """The run's own revision, a copy of it, or that of an undo which did not finish."""
    restored = last.number == change.after and labels.is_ours(last)
    return restored or labels.is_of_run(last, change.run)


def _blocked(reason: Reason, message: str, hint: str) -> Decision:
    return Decision(concerns=Concerns(Failure(reason, message, hint)))
