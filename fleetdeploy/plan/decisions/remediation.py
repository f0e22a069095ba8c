"""Decides whether a failed attempt is rolled back, uninstalled or left in place."""

from fleetdeploy.history import past
from fleetdeploy.model.desired import Remediated
from fleetdeploy.model.plan import Action
from fleetdeploy.model.text import listed
from fleetdeploy.plan.decisions.decision import Decision
from fleetdeploy.plan.decisions.observed import Observed
from fleetdeploy.release import labels, revisions

NO_REVISION = Decision(why="no revision was made, so there is nothing to undo")


def decide(desired: Remediated, observed: Observed) -> Decision:
    """Decide what becomes of a release after an attempt to change it has failed."""
    history = observed.history
    if not history or history[-1].uid in {revision.uid for revision in desired.before}:
        return NO_REVISION
    if not labels.is_of_run(history[-1], desired.run):
        maker = past.maker_of(observed.record, history[-1], unknown="someone else")
        return Decision(why=f"left alone, as {maker} has made revision {observed.revision}")
    if desired.on_failure == "keep":
        return Decision(why="left in place, as `onFailure` is keep")

    if desired.first_install:
        if desired.reported:
            return Decision(why=f"left in place, as run {desired.run} reported it as deployed")
        if desired.data:
            why = f"left in place with its Secrets, as {listed(desired.data, 3)} may hold data"
            return Decision(why=f"{why}; the next run finishes it")
        if desired.needed_by:
            dependents = listed(desired.needed_by, 3)
            return Decision(why=f"left in place, as it is still needed by {dependents}")
        # Keep the release if the revision before this attempt was someone else's failed install,
        # which may be in use.
        previous = desired.before[-1] if desired.before else None
        if previous is None or labels.is_ours(previous) or previous.status == "uninstalled":
            keep = revisions.has_earlier_life(history)
            return Decision(Action.UNINSTALL, "the failed install was removed", keep_history=keep)
    elif goal := past.newest_healthy(observed.record, revisions.since_install(history)[:-1]):
        why = f"rolled back to revision {goal.number}, which is healthy again"
        return Decision(Action.ROLLBACK, why, goal=goal)
    return Decision(why="left in place, as no earlier revision is known to have been healthy")


def may_be_in_use(desired: Remediated, observed: Observed, run: str) -> bool:
    """Tell whether other targets may already rely on a first install that has failed.

    They may if the install got as far as its soak or checks, or if an earlier run made it.
    """
    reached_soak_or_checks = observed.verdicts.failed_stage is not None
    return desired.first_install and (reached_soak_or_checks or desired.run != run)
