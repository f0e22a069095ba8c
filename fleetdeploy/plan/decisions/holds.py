"""Extends holds to orphans, to clusters whose namespaces are unknown, and to later waves."""

from collections.abc import Iterable, Sequence

from fleetdeploy.model.errors import Failure
from fleetdeploy.model.fleet import HoldRule, Target
from fleetdeploy.model.plan import WavePlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.objects import selectors


def of_orphan(orphan: Target, rules: Iterable[HoldRule]) -> str | None:
    """Return the reason for the hold that the inventory's rules put on an orphan, if any.

    The last rule that matches wins, and one without a reason lifts the hold.
    """
    reason = None
    for rule in rules:
        applies = rule.cluster == orphan.cluster and rule.key in (None, orphan.key)
        if applies and selectors.matches(rule.selector, orphan.labels):
            reason = rule.reason
    return reason


def of_cluster(cluster: str, rules: Sequence[HoldRule]) -> str | None:
    """Return the reason for a hold that covers a whole cluster, whatever namespaces it has."""
    reason = None
    for rule in rules:
        whole = not rule.selector and rule.key is None
        # A rule without a reason lifts the hold, even if it does so only for some namespaces.
        if rule.cluster == cluster and (whole or rule.reason is None):
            reason = rule.reason
    return reason


def behind_held_waves(waves: Sequence[WavePlan], targets: Iterable[Target]) -> dict[str, Failure]:
    """Return a failure for each target whose change an earlier wave cannot prove due to holds.

    Pass the waves of the whole selection, so that every shard arrives at the same answer.
    """
    by_id = {target.id: target for target in targets}
    held = {target.id for target in by_id.values() if target.hold}
    unproven: dict[str, Failure] = {}
    for position, wave in enumerate(waves):
        later = [by_id[name] for following in waves[position + 1 :] for name in following.targets]
        members = [by_id[name] for name in wave.targets]
        free_keys = {target.key for target in members if not target.hold}
        reason = Reason.WAVE_UNPROVEN
        if wave.checks and all(held >= set(check.targets) for check in wave.checks):
            reason = Reason.CHECK_UNKNOWN
            message = f"every target that the checks of wave {wave.name} would judge is held"
        elif not free_keys:
            message = f"every target of wave {wave.name} is held, so it proves nothing"
        else:
            held_keys = {target.key for target in members} - free_keys
            later = [target for target in later if target.key in held_keys]
            message = f"this release is held throughout wave {wave.name}, which cannot prove it"
        failure = Failure(reason, message, "Lift a hold, or select the later waves alone.")
        for target in later:
            unproven.setdefault(target.id, failure)
    return unproven
