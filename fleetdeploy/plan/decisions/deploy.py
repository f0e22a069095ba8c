"""Decides whether a release needs an install, an upgrade, a repair or nothing."""

from dataclasses import replace

from fleetdeploy.helm.contents import changed_fields
from fleetdeploy.history import past
from fleetdeploy.model import digests
from fleetdeploy.model.desired import Deployed
from fleetdeploy.model.errors import Failure, FailureAndWarnings
from fleetdeploy.model.plan import UP_TO_DATE, Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import Stored
from fleetdeploy.model.text import listed
from fleetdeploy.plan.decisions import changed_inputs, standing, takeover
from fleetdeploy.plan.decisions.decision import Decision
from fleetdeploy.plan.decisions.observed import Observed
from fleetdeploy.release import labels, stored_chart
from fleetdeploy.release.revisions import ReleaseState, settled, state_of

ROLLED_BACK = "this chart and these values were rolled back here by hand"
_HINT = "Change the inputs, or use `fleetdeploy run` without --skip-failed to try again."


def reason_to_skip(desired: Deployed, observed: Observed) -> Failure | None:
    """Return why `--skip-failed` skips a change: its inputs failed or were rolled back."""
    if were_rolled_back(desired, observed):
        return Failure(Reason.FAILED_BEFORE, ROLLED_BACK, _HINT)
    if _inputs_have_failed(desired, observed):
        message = "this chart and these values have failed here before"
        return Failure(Reason.FAILED_BEFORE, message, _HINT)
    return None


def reason_to_skip_kept(observed: Observed, *, tests: bool, checks: bool) -> Failure | None:
    """Return why `--skip-failed` does not repeat an unchanged release's tests or checks."""
    if tests and observed.verdicts.tests is False:
        return Failure(Reason.FAILED_BEFORE, "the chart's tests have failed here before", _HINT)
    if checks and observed.verdicts.failed_stage == "checks":
        return Failure(Reason.FAILED_BEFORE, "this revision has failed a check before", _HINT)
    return None


def were_rolled_back(desired: Deployed, observed: Observed) -> bool:
    """Tell whether someone has rolled these inputs back, with fleetdeploy or with Helm."""
    inputs, history = desired.inputs_digest, observed.history
    if past.were_rolled_back(observed.record, inputs):
        return True
    ours = [revision for revision in history if labels.is_ours(revision)]
    if not ours or labels.inputs_of(ours[-1]) != inputs:
        return False
    # `helm upgrade` copies the last revision's labels, whereas `helm rollback` restores an older
    # revision's. Only a rollback therefore changes the label that holds the inputs digest.
    return history[-1].labels.get(labels.INPUTS) != inputs


def _inputs_have_failed(desired: Deployed, observed: Observed) -> bool:
    return past.failed_inputs(observed.record) == past.short(desired.inputs_digest)


def decide(desired: Deployed, observed: Observed) -> Decision:
    """Decide what a run does to a release, so that it has the desired chart and values."""
    decision = _for_release(desired, observed)
    if rollback := _unfinished_rollback(desired, observed):
        return replace(rollback, checked=FailureAndWarnings(decision.checked.blocker))
    return standing.including_tests(decision, observed) if desired.test else decision


def _unfinished_rollback(desired: Deployed, observed: Observed) -> Decision | None:
    """Return the decision to finish an interrupted rollback, if the same inputs are desired.

    With other inputs, the release is deployed as usual instead.
    """
    goal, change = observed.unfinished_rollback_goal, past.last_revising(observed.record)
    if not (goal and change and _inputs_have_failed(desired, observed)):
        return None
    if not labels.is_of_run(observed.history[-1], change.run):
        return None
    why = f"failed in run {change.run}, whose rollback to revision {goal.number} did not finish"
    return Decision(Action.ROLLBACK, why, goal=goal, resumes=change)


def _for_release(desired: Deployed, observed: Observed) -> Decision:
    checked = FailureAndWarnings.of(takeover.for_deploy(desired, observed))
    history, current = observed.history, observed.current
    ended = "did not finish" if state_of(history) is ReleaseState.PENDING else "failed"
    match state_of(settled(history)):
        case _ if current is None:
            action, why = Action.INSTALL, "not installed"
        case ReleaseState.HALF_REMOVED if observed.last.uninstall_refused:
            action, why = Action.UPGRADE, "a hook stopped its uninstall"
        case ReleaseState.HALF_REMOVED:
            action, why = Action.INSTALL, "an uninstall did not finish"
        case ReleaseState.NEVER_DEPLOYED:
            action, why = Action.INSTALL, f"the first install {ended}"
        case ReleaseState.FAILED:
            action, why = Action.UPGRADE, f"revision {observed.revision} {ended}"
        case _ if labels.inputs_of(history[-1]) == desired.inputs_digest:
            action, why = _for_same_inputs(desired, observed, current)
        case _ if not checked.blocker and _matches(desired, observed, current):
            action, why = _repair_or_nothing(observed, "up to date, though not made by fleetdeploy")
        case _:
            action, why = Action.UPGRADE, changed_inputs.describe(desired, current)
    if action is Action.NONE and (change := standing.unfinished_change("health", observed)):
        why = f"applied by run {change.run}, which ended before it was healthy"
        if desired.undoes_failures:
            why += "; undone unless it becomes so"
        return Decision(action, why, checked, resumes=change)
    checked += FailureAndWarnings.of(
        f"{ref} stays as the failed install made it, as it may hold or open data"
        for ref in sorted(observed.kept_hooks, key=str)
    )
    if action is not Action.NONE and were_rolled_back(desired, observed):
        checked += FailureAndWarnings(warnings=(ROLLED_BACK,))
    return Decision(action, why, checked)


def _for_same_inputs(desired: Deployed, observed: Observed, current: Stored) -> tuple[Action, str]:
    if desired.reapply:
        return Action.UPGRADE, "asked to reapply"
    if desired.post_rendered and observed.renders and not _matches(desired, observed, current):
        return Action.UPGRADE, "what the post-renderer prints has changed"
    return _repair_or_nothing(observed, UP_TO_DATE)


def needs_render_to_compare(desired: Deployed, observed: Observed) -> bool:
    """Tell whether it takes a render to know if the revision in service is what is desired.

    That is so for a revision that plain Helm made, and for a target with a post-renderer.
    """
    current, chart = observed.current, desired.chart
    if not current or desired.reapply or state_of(observed.history) is not ReleaseState.DEPLOYED:
        return False
    if inputs := labels.inputs_of(current.revision):
        return desired.post_rendered and inputs == desired.inputs_digest
    same_chart = (current.chart_name, current.chart_version) == (chart.name, chart.version)
    return same_chart and digests.digest(current.values) == digests.digest(desired.values)


def _matches(desired: Deployed, observed: Observed, current: Stored) -> bool:
    """Tell whether the renders show the revision in service to be what is desired."""
    if not (observed.renders and needs_render_to_compare(desired, observed)):
        return False
    first = observed.renders[0]
    changed = changed_fields(current.contents, first)
    ours = labels.inputs_of(current.revision) is not None
    if not ours and stored_chart.changed_files(current.chart_files, desired.chart):
        # The chart's files differ, so a field that looks random may be a real change.
        return not changed
    # A field that also differs between our two renders is random, so it is not a real change.
    real_changes = changed - changed_fields(first, observed.renders[-1])
    if desired.post_rendered:
        return not real_changes
    # Plain Helm may have rendered the revision as an install, whose hooks can differ from those of
    # the upgrade that we have rendered.
    return all(path[0] == "hooks" for path in real_changes)


def _repair_or_nothing(observed: Observed, why: str) -> tuple[Action, str]:
    if observed.health and (missing := observed.health.missing):
        return Action.REPAIR, f"missing {listed([str(ref) for ref in missing], 3)}"
    if observed.lost_share:
        return Action.REPAIR, "a shared object does not list this release"
    return Action.NONE, why
