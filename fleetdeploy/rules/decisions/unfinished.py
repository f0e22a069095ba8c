"""Whether the last revision is an attempt that its run never saw to an end.

A later run finishes such an attempt, and undoes it if it fails. It undoes no other revision.
"""

from fleetdeploy.model.record import Change, Stage
from fleetdeploy.rules.decisions.observed import Observed
from fleetdeploy.rules.release import labels


def awaiting(stage: Stage, observed: Observed) -> Change | None:
    if not (observed.history and observed.record.changes):
        return None
    last, change = observed.history[-1], observed.record.changes[-1]
    if change.awaits != stage or change.undone or last.status != "deployed":
        return None
    if stage == "health" and last.uid in observed.record.healthy:
        return None
    return change if last.number == change.after and labels.is_of_run(last, change.run) else None
