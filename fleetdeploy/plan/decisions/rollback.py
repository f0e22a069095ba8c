"""Decides whether undoing earlier runs takes a rollback, an uninstall or nothing."""

from itertools import pairwise

from fleetdeploy.history import past
from fleetdeploy.model.desired import Reverted
from fleetdeploy.model.errors import Failure, FailureAndWarnings
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import Change
from fleetdeploy.model.release import Revision
from fleetdeploy.model.text import listed
from fleetdeploy.plan.decisions import takeover
from fleetdeploy.plan.decisions.changed_inputs import changed_keys
from fleetdeploy.plan.decisions.decision import Decision
from fleetdeploy.plan.decisions.observed import Observed
from fleetdeploy.release import labels
from fleetdeploy.release.revisions import ReleaseState, state_of

NO_REVISION = "changed only CRDs, its namespace or drifted fields, which cannot be taken back"
_MOST_KEYS_NAMED = 12


def decide(desired: Reverted, observed: Observed) -> Decision:
    """Decide how to return a release to its state before a run, or why that cannot be done."""
    history = observed.history
    last = None if state_of(history) is ReleaseState.ABSENT else history[-1]
    changes = _in_effect(desired, last)
    first, run = changes[0], changes[0].run
    if first.made_no_revision:
        return Decision(why=f"run {run} {NO_REVISION}")
    if removal := next((change for change in changes if change.action is Action.UNINSTALL), None):
        message = f"run {removal.run} uninstalled the release, and Helm keeps nothing to return to"
        return _blocked(Reason.REVISION_GONE, message, "Use `run` to install it again.")
    was_install = first.before is None
    if was_install and not first.undone and _still_claims(observed, desired.runs):
        return Decision(Action.UNINSTALL, f"undoing run {run} did not finish")
    if first.undone or (was_install and last is None):
        return Decision(why=f"run {run} has been undone here already; --run names an earlier one")
    if _never_applied(first, last):
        return Decision(why=f"run {run} did not get as far as changing it")
    if since := _changed_since(changes, desired.runs, observed, last):
        hint = "Undo the later change first, or run the inventory that you want."
        return _blocked(Reason.CHANGED_SINCE, f"left alone: {since}", hint)

    blocker = takeover.for_any_change(desired.inventory, desired.consent, observed)
    warnings = [f"also undoes {past.described(change)}" for change in changes[1:]]
    if hold := observed.record.hold:
        warnings.append(f"the last run found it held: {hold}")
    checked = FailureAndWarnings.of([blocker, *warnings])
    if was_install:
        return Decision(Action.UNINSTALL, f"run {run} installed it", checked)
    goal = next((revision for revision in history if revision.number == first.before), None)
    if goal is None:
        hint = "Run the earlier inventory instead. `helm.historyMax` says how many are kept."
        return _blocked(Reason.REVISION_GONE, f"Helm no longer has revision {first.before}", hint)
    verdicts = past.of_revision(observed.record, goal)
    if verdicts.failed_stage or (verdicts.blamed and not verdicts.healthy):
        makers = (c.run for c in past.changes(observed.record) if c.after == goal.number)
        maker = next(makers, "RUN")
        hint = f"Go back further with `rollback --since {maker}`, or run the inventory you want."
        how = "failed its soak or its checks" if verdicts.failed_stage else "was never healthy"
        message = f"revision {goal.number}, before run {run}, {how}"
        return _blocked(Reason.FAILED_BEFORE, message, hint)
    why = f"to revision {goal.number}, before run {run}"
    # The goal's values are known only once its revision has been read.
    current, old = observed.current, observed.stored.get(goal.number)
    if current and old and (keys := changed_keys(current.values, old.values)):
        why += f"; values go back: {listed(keys, _MOST_KEYS_NAMED)}"
    return Decision(Action.ROLLBACK, why, checked, goal)


def _in_effect(desired: Reverted, last: Revision | None) -> list[Change]:
    """Return the changes that are still to be undone, oldest first.

    If none is left, return the run's own change, so that the caller can say why.
    """
    found = [
        change
        for change in (desired.change, *desired.later)
        if change.after or change.action is Action.UNINSTALL
        if not (change.undone or _never_applied(change, last))
    ]
    return found or [desired.change]


def _still_claims(observed: Observed, runs: list[str]) -> bool:
    """Tell whether an undo uninstalled the release, and left its claims on shared objects.

    An uninstall keeps Helm's record until it has let go of the shared objects.
    """
    if not observed.history or observed.history[-1].status != "uninstalled":
        return False
    by_these_runs = any(labels.is_of_run(observed.history[-1], run) for run in runs)
    return by_these_runs and bool(observed.last.contents.shared)


def _never_applied(change: Change, last: Revision | None) -> bool:
    """Tell whether a change announced a revision that was never stored."""
    return last is not None and last.number + 1 == change.after


def _changed_since(
    changes: list[Change], runs: list[str], observed: Observed, last: Revision | None
) -> str | None:
    """Say what else has happened to the release, after these changes or between them."""
    newest = changes[-1]
    if last is None:
        return f"since run {newest.run}, it has been uninstalled"
    if not _is_result(last, newest, runs):
        maker = past.maker_of(observed.record, last)
        return f"since run {newest.run}, {maker} has made revision {last.number}"
    for earlier, later in pairwise(changes):
        # An upgrade that fails leaves the revision before it in service.
        own = [r.number for r in observed.history if labels.is_of_run(r, earlier.run)]
        if later.before not in (earlier.before, earlier.after, *own):
            return f"someone changed it between the runs {earlier.run} and {later.run}"
    return None


def _is_result(last: Revision, change: Change, runs: list[str]) -> bool:
    """Tell whether a revision results from the runs that are being undone.

    It does if one of them, or an unfinished undo of one, made it. So does any revision of ours that
    has the number which the change recorded.
    """
    restored = last.number == change.after and labels.is_ours(last)
    return restored or any(labels.is_of_run(last, run) for run in runs)


def _blocked(reason: Reason, message: str, hint: str) -> Decision:
    return Decision(checked=FailureAndWarnings(Failure(reason, message, hint)))
