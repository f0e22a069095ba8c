"""Decides whether a release is there to be uninstalled, and is ours to uninstall."""

from collections.abc import Sequence

from fleetdeploy.model.desired import Uninstalled
from fleetdeploy.model.errors import Failure, FailureAndWarnings
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.text import counted
from fleetdeploy.plan.decisions import takeover
from fleetdeploy.plan.decisions.decision import Decision
from fleetdeploy.plan.decisions.observed import Observed
from fleetdeploy.release import labels

_NEVER_OURS = Failure(
    Reason.ADOPTION_REQUIRED,
    "the release was not installed by an inventory, and no run has taken it over",
    "If it is the one you mean, pass --adopt to remove it.",
)


def decide(desired: Uninstalled, observed: Observed) -> Decision:
    """Decide to uninstall a release, and block that if it is someone else's."""
    if not observed.history:
        return Decision(why="not installed")
    blocker = takeover.for_any_change(desired.inventory, desired.consent, observed)
    if not (labels.is_managed(observed.history[-1]) or desired.consent.adopt):
        blocker = _NEVER_OURS
    why = "no longer in the inventory" if desired.orphan else "selected"
    return Decision(Action.UNINSTALL, why, FailureAndWarnings(blocker))


def over_limit(removals: int, limit: int) -> Failure | None:
    """Return the failure for more removals than `--max-removals` allows."""
    if removals <= limit:
        return None
    message = f"{counted(removals, 'release')} would be removed, and --max-removals is {limit}"
    return Failure(Reason.TOO_MANY_REMOVALS, message, "Select fewer, or raise the limit.")


def too_many_orphans(namespaces: Sequence[str], releases: int) -> Failure | None:
    """Return a failure if there are so many orphans that the list of tenants may be truncated.

    `namespaces` holds each orphan's namespace. `releases` is the number of the inventory's
    releases, orphans included.
    """
    count = len(namespaces)
    # Allow the removal of one namespace's releases, or of up to a fifth of all releases.
    if len(set(namespaces)) <= 1 or count * 5 <= releases:
        return None
    message = f"{count} of the inventory's {releases} releases would be removed as orphans"
    hint = (
        "Check that the list of namespaces is whole. If it is, name each with -t and no wildcard, "
        f"save a plan with --out, or pass --max-removals {count}."
    )
    return Failure(Reason.TOO_MANY_REMOVALS, message, hint)
