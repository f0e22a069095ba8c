"""Names the state of a release, and the next step for each state."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, auto

from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import Json
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import History, Revision, Stored
from fleetdeploy.rules.release import labels
from fleetdeploy.rules.release.values import dropped_keys
from fleetdeploy.rules.text import duration, listed

INPUTS_CHANGED = "inputs changed"


class ReleaseState(Enum):
    ABSENT = auto()
    """No record, or only the history that `helm uninstall --keep-history` leaves."""
    HALF_REMOVED = auto()
    """An uninstall began and did not end."""
    PENDING = auto()
    """Helm is at work, or died at work. It refuses to go on until the revision is settled."""
    NEVER_DEPLOYED = auto()
    """Every revision failed. An upgrade would skip the install hooks."""
    FAILED = auto()
    """The last revision failed, after one that did not."""
    DEPLOYED = auto()
    """Helm finished. That says nothing about health."""


@dataclass(frozen=True, slots=True)
class Decision:
    action: Action
    why: str


def state_of(history: History) -> ReleaseState:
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


def since_install(history: History) -> History:
    """Without what an uninstall kept: an install marks that `superseded`, as if it had served."""
    first = history[-1].labels.get(labels.INSTALLED, "") if history else ""
    if not first.isdecimal() or int(first) > history[-1].number:
        return history
    return tuple(revision for revision in history if revision.number >= int(first))


def has_earlier_life(history: History) -> bool:
    """Whether it holds revisions that `helm uninstall --keep-history` kept."""
    earlier = history[: -len(since_install(history))]
    return any(revision.status != "failed" for revision in earlier)


def settled(history: History) -> History:
    """The history once a pending revision has been marked failed."""
    if state_of(history) is not ReleaseState.PENDING:
        return history
    return (*history[:-1], replace(history[-1], status="failed"))


def in_service(history: History) -> Revision | None:
    """The revision whose objects Helm takes to be there, and upgrades from."""
    if state_of(history) is ReleaseState.ABSENT:
        return None
    return next((r for r in reversed(history) if r.status == "deployed"), history[-1])


def standing(history: History) -> History:
    """The revisions whose objects may be there, as one that fails deletes nothing."""
    if state_of(history) is ReleaseState.ABSENT:
        return ()
    life = since_install(history)
    # A failed rollback leaves no revision `deployed`.
    for status in ("deployed", "superseded"):
        if found := [index for index, each in enumerate(life) if each.status == status]:
            return life[found[-1] :]
    return life


def decide(history: History, *, same_inputs: bool, reapply: bool = False) -> Decision:
    ended = "did not finish" if state_of(history) is ReleaseState.PENDING else "failed"
    match state_of(settled(history)):
        case ReleaseState.ABSENT:
            return Decision(Action.INSTALL, "not installed")
        case ReleaseState.HALF_REMOVED:
            return Decision(Action.INSTALL, "an uninstall did not finish")
        case ReleaseState.NEVER_DEPLOYED:
            return Decision(Action.INSTALL, f"the first install {ended}")
        case ReleaseState.FAILED:
            return Decision(Action.UPGRADE, f"revision {history[-1].number} {ended}")
        case _ if not same_inputs:
            return Decision(Action.UPGRADE, INPUTS_CHANGED)
        case _ if reapply:
            return Decision(Action.UPGRADE, "asked to reapply")
        case _:
            return Decision(Action.NONE, "up to date")


def foreign_pending(history: History, now: datetime) -> Failure | None:
    """A pending revision of ours is guarded by a lock. Of anyone else's we know nothing."""
    if state_of(history) is not ReleaseState.PENDING or labels.is_ours(last := history[-1]):
        return None
    age = duration((now - last.created).total_seconds())
    return Failure(
        Reason.RELEASE_PENDING,
        f"revision {last.number} has been {last.status} for {age}, and is not fleetdeploy's",
        "If no Helm process is still at work on it, run again with --recover-pending.",
    )


def other_inventory(history: History, inventory: str) -> Failure | None:
    if state_of(history) is ReleaseState.ABSENT:
        return None
    holder = history[-1].labels.get(labels.INVENTORY)
    if holder in (None, labels.label_value(inventory)):
        return None
    return Failure(
        Reason.ADOPTION_REQUIRED,
        f"the release belongs to the inventory named {holder!r}",
        f"Pass --adopt to move it to {inventory!r}.",
    )


def other_chart(current: Stored, chart_name: str) -> Failure | None:
    """A stranger's release may just happen to have our release's name."""
    if labels.INVENTORY in current.revision.labels or current.chart_name == chart_name:
        return None
    return Failure(
        Reason.ADOPTION_REQUIRED,
        f"a release of this name exists, of the chart {current.chart_name!r}",
        f"Choose another `release`, or pass --adopt to replace it with {chart_name!r}.",
    )


def lossy_takeover(history: History, today: Json, wanted: Json) -> Failure | None:
    if labels.INVENTORY in history[-1].labels or not (dropped := dropped_keys(today, wanted)):
        return None
    return Failure(
        Reason.ADOPTION_REQUIRED,
        f"taking the release over would drop its values {listed(dropped, 8)}",
        "Add them to the inventory (see `helm get values`), or pass --adopt to drop them.",
        evidence=tuple(dropped) if len(dropped) > 8 else (),
    )
