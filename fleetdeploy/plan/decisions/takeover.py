"""Finds when a release is someone else's, so that changing it needs the user's consent."""

from collections.abc import Iterator

from fleetdeploy.model.desired import Deployed
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.options import Consent
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import Stored
from fleetdeploy.model.text import duration, listed
from fleetdeploy.plan.decisions.observed import Observed
from fleetdeploy.release import labels
from fleetdeploy.release.revisions import ReleaseState, other_inventory, state_of
from fleetdeploy.release.values import dropped_keys

_MOST_KEYS_NAMED = 8


def for_any_change(inventory: str, consent: Consent, observed: Observed) -> Failure | None:
    """Return a failure if another tool's revision is pending, or another inventory is the owner."""
    pending = None if consent.recover_pending else _foreign_pending(observed)
    return pending or (None if consent.adopt else other_inventory(observed.history, inventory))


def for_deploy(desired: Deployed, observed: Observed) -> Iterator[Failure | str | None]:
    """Yield the failure that blocks taking the release over, or a warning about dropped values."""
    blocker = for_any_change(desired.inventory, desired.consent, observed)
    current = observed.current
    if current and not (blocker or desired.consent.adopt):
        blocker = _other_chart(desired, current) or _drops_values(desired, observed, current)
    if blocker or current is None or labels.is_ours(current.revision):
        yield blocker
    elif dropped := dropped_keys(current.values, desired.values):
        yield f"values that were set outside the inventory go: {listed(dropped)}"


def _foreign_pending(observed: Observed) -> Failure | None:
    """Refuse a pending revision from another tool, as no lock shows whether it is still at work."""
    history = observed.history
    if state_of(history) is not ReleaseState.PENDING or labels.is_ours(history[-1]):
        return None
    last = history[-1]
    age = duration((observed.at - last.created).total_seconds())
    return Failure(
        Reason.RELEASE_PENDING,
        f"revision {last.number} has been {last.status} for {age}, and is not fleetdeploy's",
        "If no Helm process is still at work on it, run again with --recover-pending.",
    )


def _other_chart(desired: Deployed, current: Stored) -> Failure | None:
    """Refuse a release that no inventory manages, if it has our name but another chart."""
    if labels.is_managed(current.revision) or current.chart_name == desired.chart.name:
        return None
    return Failure(
        Reason.ADOPTION_REQUIRED,
        f"a release of this name exists, of the chart {current.chart_name!r}",
        f"Choose another `release`, or pass --adopt to replace it with {desired.chart.name!r}.",
    )


def _drops_values(desired: Deployed, observed: Observed, current: Stored) -> Failure | None:
    """Refuse to take over a release whose values the inventory would drop."""
    if labels.is_managed(observed.history[-1]):
        return None
    if not (dropped := dropped_keys(current.values, desired.values)):
        return None
    return Failure(
        Reason.ADOPTION_REQUIRED,
        f"taking the release over would drop its values {listed(dropped, _MOST_KEYS_NAMED)}",
        "Add them to the inventory (see `helm get values`), or pass --adopt to drop them.",
        evidence=tuple(dropped) if len(dropped) > _MOST_KEYS_NAMED else (),
    )
