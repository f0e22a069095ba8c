"""Tells how a release's last revision stands: unfinished, untested, unhealthy or well.

A revision is unfinished if the run that made it ended before the revision had passed every stage. A
later run resumes an unfinished revision, and undoes it if it then fails. That is the only case in
which a run undoes an earlier run's revision.
"""

from dataclasses import replace

from fleetdeploy.history import past
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import Awaited, Change
from fleetdeploy.plan.decisions.decision import Decision
from fleetdeploy.plan.decisions.observed import Observed
from fleetdeploy.release.revisions import ReleaseState, state_of

NO_TESTS = "`test` is on, but the chart has no tests"
_RUN_AGAIN = "`fleetdeploy run` runs them again."

_NOT_INSTALLED = Failure(Reason.NOT_INSTALLED, "not installed", "`fleetdeploy run` installs it.")


def unfinished_change(stage: Awaited, observed: Observed) -> Change | None:
    """Return the change that made the last revision, if it still awaits this stage."""
    change = past.last_revising(observed.record)
    if not (observed.history and change) or change.awaits != stage or change.undone:
        return None
    last = observed.history[-1]
    if last.status != "deployed" or (stage == "health" and observed.verdicts.healthy):
        return None
    return change if past.announced(change, last) else None


def tests_owed(observed: Observed) -> str | None:
    """Return why the revision in service has to be tested, if it has to."""
    current = observed.current
    if not (current and current.contents.has_tests):
        return None
    passed = past.of_revision(observed.record, current.revision).tests
    if passed:
        return None
    if passed is False:
        state = "failed"
    else:
        state = "did not finish" if unfinished_change("health", observed) else "have not run"
    return f"the tests of revision {current.revision.number} {state}"


def including_tests(decision: Decision, observed: Observed) -> Decision:
    """Add the chart's tests to a decision, if the release changes or has not passed them."""
    if decision.action is not Action.NONE:
        return replace(decision, tests=True)
    why = tests_owed(observed)
    return replace(decision, why=why, tests=True) if why else decision


def failure_of_tests(observed: Observed) -> Failure | None:
    """Return a failure if the tests of the revision in service failed or were interrupted.

    Tests that were turned on after the change, and have never run, are not a failure.
    """
    if why := tests_owed(observed):
        if observed.verdicts.tests is False:
            return Failure(Reason.TEST_FAILED, why, _RUN_AGAIN)
        if unfinished_change("health", observed):
            return Failure(Reason.INTERRUPTED, why, _RUN_AGAIN)
    return None


def tests_are_the_only_proof(observed: Observed) -> bool:
    """Tell whether a run made the revision in service, and it has yet to pass its tests.

    Ready objects are not enough to record such a revision as healthy.
    """
    made = {change.after for change in past.changes(observed.record)}
    current = observed.current
    return bool(current and current.revision.number in made and tests_owed(observed))


def failure_of_release(observed: Observed, *, test: bool) -> Failure | None:
    """Return what is wrong with a release, whose health must have been observed."""
    if observed.health is None:
        return _NOT_INSTALLED
    state = state_of(observed.history)
    if observed.health.waiting_for:
        return observed.health.waiting_for
    if state is ReleaseState.DEPLOYED:
        return failure_of_tests(observed) if test else None
    reason = Reason.RELEASE_PENDING if state is ReleaseState.PENDING else Reason.HELM_FAILED
    message = f"revision {observed.revision} is {observed.history[-1].status}"
    return Failure(reason, message, "`fleetdeploy plan` shows the next step.")
