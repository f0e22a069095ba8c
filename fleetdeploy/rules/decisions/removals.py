"""What Helm would delete in each of its actions, going by the stored revisions alone."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from fleetdeploy.model.objects import Manifest
from fleetdeploy.model.release import Contents, History, ReleaseId, Stored
from fleetdeploy.rules.decisions.observed import Observed
from fleetdeploy.rules.ownership import adoption, prune
from fleetdeploy.rules.ownership.prune import Removal

# Kubernetes stamps objects to the second.
_TICK = timedelta(seconds=1)


def of_install(release: ReleaseId, observed: Observed, new: Contents) -> Removal:
    """It clears away what a failed install left, and so is an undo of that one."""
    leaving = _dropped(observed, observed.current, new)
    hooks, older = new.hooks_around("install"), _before_install(observed.history)
    return Removal(release, leaving, hooks, observed.applied, new, older_until=older)


def of_upgrade(release: ReleaseId, observed: Observed, new: Contents) -> Removal:
    leaving = _dropped(observed, observed.current, new)
    return Removal(release, leaving, new.hooks_around("upgrade"), observed.applied, new)


def of_rollback(release: ReleaseId, observed: Observed, goal: Stored) -> Removal:
    """Helm stores a revision before it creates any of its objects."""
    later = [each.created for each in observed.history if each.number > goal.revision.number]
    return Removal(
        release,
        _dropped(observed, observed.last, goal.contents),
        goal.contents.hooks_around("rollback"),
        observed.applied,
        goal.contents,
        older_until=min(later) - _TICK if later else None,
    )


def of_uninstall(release: ReleaseId, observed: Observed, *, undo: bool) -> Removal:
    """The `undo` of an install leaves what that install took over."""
    standing, last = observed.standing(observed.last), observed.last
    return Removal(
        release,
        [m for m in standing if m.ref not in last.contents.retained],
        () if last.revision.status == "uninstalled" else last.contents.hooks_around("delete"),
        observed.applied,
        uninstall=True,
        older_until=_before_install(observed.history) if undo else None,
    )


def _before_install(history: History) -> datetime | None:
    """Revision 1 also dates what a later upgrade took over, for as long as Helm keeps it."""
    moments = [each.created - _TICK for each in history if each.number == 1]
    return max(filter(None, (*moments, adoption.adopted_until(history))), default=None)


def _dropped(observed: Observed, known: Stored | None, new: Contents) -> Sequence[Manifest]:
    return prune.leaving(observed.standing(known), (*new.objects, *new.shared))
