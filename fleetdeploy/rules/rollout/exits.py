"""The exit code that a rollout's outcomes add up to."""

from collections.abc import Iterable

from fleetdeploy.model.outcome import ExitCode, Outcome, State


def exit_code(outcomes: Iterable[Outcome]) -> ExitCode:
    """0 only if all succeeded, and 5 only if all the others wait for a window or an approval."""
    short = {outcome.state for outcome in outcomes if not outcome.state.succeeded}
    if not short:
        return ExitCode.OK
    return ExitCode.DEFERRED if short == {State.DEFERRED} else ExitCode.FAILED
