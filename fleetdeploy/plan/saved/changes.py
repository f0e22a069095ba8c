"""Finds what has happened to a target since its plan was saved, other than the plan's own work.

A revision is the plan's own work if it has the reviewed inputs, or undoes a revision that has them.
No progress has to be noted in the plan's file, so any machine can resume the plan.
"""

from collections.abc import Collection, Iterable, Mapping

from fleetdeploy.history import past
from fleetdeploy.model.desired import Deployed
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import Change
from fleetdeploy.model.release import History
from fleetdeploy.model.saved_plan import SavedChart, SavedCluster, SavedDecision
from fleetdeploy.model.text import listed
from fleetdeploy.plan.decisions.decision import Decision
from fleetdeploy.plan.decisions.observed import Observed
from fleetdeploy.release import labels
from fleetdeploy.release.revisions import is_uninstalled

NEW_PLAN = "Save a new plan with `fleetdeploy plan --out`, and review it."
NO_LONGER_A_TARGET = "it is in the saved plan, and no longer among the targets"


def stale(changes: Iterable[str | None]) -> Failure | None:
    """Return the failure for a target with these changes, if there are any."""
    message = "; ".join(filter(None, changes))
    return Failure(Reason.PLAN_STALE, message, NEW_PLAN) if message else None


def still_blocked(saved: SavedDecision | None) -> Failure | None:
    """Return a failure if the target was blocked when the plan was saved."""
    if not (saved and saved.blocked):
        return None
    message = "it is blocked in the saved plan, so no change to it was reviewed"
    return Failure(saved.blocked, message, NEW_PLAN)


def of_chart(saved: SavedChart, current: SavedChart) -> str | None:
    """Say how a chart differs from the saved one, if it does."""
    if (saved.name, saved.version) != (current.name, current.version):
        return (
            f"the chart is {current.name} {current.version}, and was {saved.name} {saved.version}"
        )
    return (
        None
        if saved == current
        else f"the files of the chart {current.name} {current.version} changed"
    )


def is_other_cluster(saved: SavedCluster, current: SavedCluster, *, same_revision: bool) -> bool:
    """Tell whether a name now leads to another cluster than the one that was planned for.

    One cluster can have different addresses on different machines. The uid of kube-system is
    therefore compared if it is known. Otherwise `same_revision`, which says that a saved revision's
    uid was found again, proves that the cluster is the same.
    """
    if saved.uid and current.uid:
        return saved.uid != current.uid
    return saved.address != current.address and not same_revision


def of_release(saved: SavedDecision, desired: Deployed, observed: Observed) -> str | None:
    """Say what someone else has done to a release since the plan was saved, if anything."""
    history = observed.history
    later = _revisions_since(saved, history)
    attempts = [made for made in later if labels.inputs_of(made) == desired.inputs_digest]
    runs = {made.labels.get(labels.RUN) for made in attempts}
    every_change = past.changes(observed.record)
    undone = {labels.label_value(change.run) for change in every_change if change.undone}
    for revision in reversed(later):
        run = revision.labels.get(labels.RUN)
        if not labels.is_ours(revision):
            return f"someone has made revision {revision.number}"
        adopted = revision in attempts and not labels.is_of_inventory(revision, desired.inventory)
        if run not in runs or adopted:
            who = past.maker_of(observed.record, revision)
            if run in undone:  # A rollback is labelled with the run that it takes back.
                who = f"undoing run {run}"
            return f"{who} has made revision {revision.number}"

    changes = [change for change in every_change if change.at > saved.at]
    if changes and past.were_rolled_back(observed.record, desired.inputs_digest):
        return "the planned change was made, and then rolled back by hand"
    if is_uninstalled(history):
        # A release that is planned for an install is expected to be absent, unless it has been
        # installed since.
        was_installed = bool(changes) and _shows_an_install(changes[-1], observed)
        gone = saved.action is not Action.INSTALL or was_installed
        return "the release has been uninstalled" if gone else None
    if saved.revision and not later:
        last, was = history[-1], saved.revision.status
        # A run marks a pending revision as failed before it writes the next one.
        recovered = was.startswith("pending") and last.status == "failed"
        if last.status != was and not recovered:
            return f"revision {last.number} has become {last.status}"
    return None


def of_decision(
    saved: SavedDecision,
    decision: Decision,
    updates: Collection[str],
    repairs: Mapping[str, str],
    observed: Observed,
) -> str | None:
    """Describe any work that is now needed and was not reviewed. Less work than planned is fine."""
    allowed = {Action.NONE, saved.action}
    attempted = _revisions_since(saved, observed.history)
    if saved.action is not Action.NONE and attempted:
        # A retry can be an upgrade or a rollback, depending on how the first attempt ended.
        allowed |= {Action.UPGRADE, Action.ROLLBACK}
    if decision.action not in allowed:
        return f"it now needs a change that was not reviewed ({decision.action}: {decision.why})"
    new = set() if saved.awaits_render else set(updates) - set(saved.updates)
    # An attempt that did not finish leaves objects that look drifted.
    if not attempted or decision.action is Action.REPAIR:
        new |= {name for key, name in repairs.items() if key not in saved.repairs}
    if new:
        return f"{listed(sorted(new), 3)} would now be changed in a way that was not reviewed"
    return None


def was_applied(saved: SavedDecision, observed: Observed) -> bool:
    """Tell whether the planned change has been made, so that `--reapply` does not repeat it."""
    changes = past.changes(observed.record)
    undone = bool(changes) and changes[-1].undone
    return bool(_revisions_since(saved, observed.history)) and not undone


def _revisions_since(saved: SavedDecision, history: History) -> History:
    """Return the revisions after the saved one, or all if Helm no longer has that one."""
    uids = [revision.uid for revision in history]
    if saved.revision and saved.revision.uid in uids:
        return history[uids.index(saved.revision.uid) + 1 :]
    return history


def _shows_an_install(change: Change, observed: Observed) -> bool:
    """Tell whether a change removed an installed release, or itself ended healthy."""
    if change.action is Action.UNINSTALL:
        return True
    return not (change.undone or change.awaits == "health" or past.failed_inputs(observed.record))
