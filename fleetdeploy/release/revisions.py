"""Names the state of a release, and the revisions that matter in it."""

from dataclasses import replace
from enum import Enum, auto

from fleetdeploy.model.errors import Failure
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import History, Revision
from fleetdeploy.release import labels


class ReleaseState(Enum):
    """Where a release stands, judged by the statuses of its revisions."""

    ABSENT = auto()
    """No record, or only the history that `helm uninstall --keep-history` leaves."""
    HALF_REMOVED = auto()
    """An uninstall began and did not end."""
    PENDING = auto()
    """A run or Helm is at work, or died at work."""
    NEVER_DEPLOYED = auto()
    """Every revision has failed. Upgrading such a release would skip the install hooks."""
    FAILED = auto()
    """The last revision failed, after one that did not."""
    DEPLOYED = auto()
    """Everything was written. That says nothing about health."""


def state_of(history: History) -> ReleaseState:
    """Return the state of a release with these revisions."""
    match history[-1].status if history else "uninstalled":
        case "uninstalled":
            return ReleaseState.ABSENT
        case "uninstalling":
            return ReleaseState.HALF_REMOVED
        case "deployed":
            return ReleaseState.DEPLOYED
        case "failed" | "superseded":
            served = any(r.status in ("deployed", "superseded") for r in since_install(history))
            return ReleaseState.FAILED if served else ReleaseState.NEVER_DEPLOYED
        case _:
            return ReleaseState.PENDING


def is_uninstalled(history: History) -> bool:
    """Tell whether a release is absent, or its uninstall has begun."""
    return state_of(history) in (ReleaseState.ABSENT, ReleaseState.HALF_REMOVED)


def since_install(history: History) -> History:
    """Return the revisions from the last install on.

    An install marks the revisions that `--keep-history` kept as `superseded`, so their status alone
    would suggest that this installation has been deployed before.
    """
    first = history[-1].labels.get(labels.INSTALLED, "") if history else ""
    if not first.isdecimal() or int(first) > history[-1].number:
        return history
    return tuple(revision for revision in history if revision.number >= int(first))


def next_number(history: History) -> int:
    """Return the number that a new revision would get."""
    return history[-1].number + 1 if history else 1


def is_an_install(revision: Revision) -> bool:
    """Tell whether an install made this revision."""
    return revision.number == 1 or revision.labels.get(labels.INSTALLED) == str(revision.number)


def has_earlier_life(history: History) -> bool:
    """Tell whether a history has revisions that `helm uninstall --keep-history` kept."""
    earlier = history[: -len(since_install(history))]
    return any(revision.status != "failed" for revision in earlier)


def settled(history: History) -> History:
    """Return the history as it is once a pending revision has been marked failed."""
    if state_of(history) is not ReleaseState.PENDING:
        return history
    return (*history[:-1], replace(history[-1], status="failed"))


def in_service(history: History) -> Revision | None:
    """Return the revision that Helm upgrades from: the last deployed one, or else the last."""
    if state_of(history) is ReleaseState.ABSENT:
        return None
    return next((r for r in reversed(history) if r.status == "deployed"), history[-1])


def standing(history: History) -> History:
    """Return the revisions whose objects may exist: the last successful one, and all after it.

    A failed revision does not get to delete the objects of the revisions before it.
    """
    if state_of(history) is ReleaseState.ABSENT:
        return ()
    installation = since_install(history)
    # A failed rollback leaves no revision `deployed`.
    for status in ("deployed", "superseded"):
        found = [index for index, revision in enumerate(installation) if revision.status == status]
        if found:
            return installation[found[-1] :]
    return installation


def worth_reading(history: History) -> set[int]:
    """Return the numbers of the revisions that a decision or an action can depend on."""
    revisions = (*standing(history), *history[-1:], in_service(history))
    return {revision.number for revision in revisions if revision}


def departure_from(revision: Revision, history: History, maker: str) -> Failure | None:
    """Return a failure if a release is no longer deployed at this revision.

    `maker` names whoever made the last revision in `history`.
    """
    if is_uninstalled(history):
        message = "the release has been uninstalled"
    elif (last := history[-1]).uid != revision.uid:
        message = f"{maker} has made revision {last.number}"
    elif last.status != "deployed":
        message = f"revision {last.number} has become {last.status}"
    else:
        return None
    hint = "`helm history` shows what was done. Then run again."
    return Failure(Reason.CHANGED_SINCE, message, hint)


def other_inventory(history: History, inventory: str) -> Failure | None:
    """Return a failure if the release belongs to another inventory."""
    if state_of(history) is ReleaseState.ABSENT:
        return None
    owner = history[-1].labels.get(labels.INVENTORY)
    if owner in (None, labels.label_value(inventory)):
        return None
    return Failure(
        Reason.ADOPTION_REQUIRED,
        f"the release belongs to the inventory named {owner!r}",
        f"Pass --adopt to move it to {inventory!r}.",
    )
