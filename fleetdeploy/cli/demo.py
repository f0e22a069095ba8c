"""`fleetdeploy demo`: a real rollout, on clusters that last only as long as it does."""

import io
import os
import signal
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from fleetdeploy.cli import options as opt
from fleetdeploy.cli.failing import clear_errors
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.model.request import Request

if TYPE_CHECKING:
    from fleetdeploy.lab.demo import Script


class Scenario(StrEnum):
    ROLLOUT = "rollout"
    CONFLICT = "conflict"
    FAILURE = "failure"
    WAVES = "waves"


def demo(
    scenario: Annotated[Scenario, typer.Option(help="What to show.")] = Scenario.ROLLOUT,
    output: opt.Output = opt.OutputFormat.AUTO,
    yes: opt.Yes = False,
) -> None:
    """Watch a rollout on two throwaway local clusters. Yours are not touched."""
    from fleetdeploy.lab import programs, temporary_lab
    from fleetdeploy.lab.demo import CLUSTERS, SCRIPTS

    script = SCRIPTS[scenario]
    _on_signals(_leave)
    _say(f"Demo: {script.synopsis}.")
    _say("Helm and the control planes are real. The node is simulated: no container runs.")
    with clear_errors(output):
        helm = programs.helm()
        _say("Starting the clusters...")
        with temporary_lab(CLUSTERS) as lab:
            os.environ.update(
                KUBECONFIG=str(lab.kubeconfig),
                FLEETDEPLOY_HELM=str(helm),
                # The history goes when the lab does.
                FLEETDEPLOY_STATE_DIR=str(lab.folder.data / "state"),
            )
            try:
                code = _prepare(script) or _perform(script, output, yes)
            finally:
                _on_signals(signal.SIG_IGN)
    _say(f"\nThe clusters are gone. The inventory was {script.inventory}")
    if scenario is Scenario.ROLLOUT and code is ExitCode.OK:
        _say("There is more: fleetdeploy demo --scenario conflict, failure or waves")
    raise typer.Exit(code)


def _prepare(script: "Script") -> ExitCode:
    from fleetdeploy.cli.session import Presentation, execute

    if script.before is None:
        return ExitCode.OK
    _say("Installing the version to upgrade from...")
    with redirect_stdout(io.StringIO()) as report:
        code = execute(Request("run", script.before), Presentation())
    _on_signals(_leave)  # a run hands the signals back to their defaults
    if code is ExitCode.FAILED or code is ExitCode.BLOCKED:
        _say(report.getvalue())
    return code


def _perform(script: "Script", output: opt.OutputFormat, yes: bool) -> ExitCode:
    from fleetdeploy.cli.prompts import attended
    from fleetdeploy.cli.session import Presentation, execute

    _say("")
    approved = frozenset() if attended() else script.approvals
    request = Request("run", script.inventory, approved=approved)
    return execute(request, Presentation(output, yes=yes))


def _on_signals(handler: Callable[[int, object], None] | signal.Handlers) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, handler)


def _leave(number: int, _frame: object) -> None:
    """Unwinds, which removes the lab. A second signal must not cut that short."""
    _on_signals(signal.SIG_IGN)
    sys.exit(ExitCode.TERMINATED if number == signal.SIGTERM else ExitCode.INTERRUPTED)


def _say(line: str) -> None:
    from fleetdeploy.output.pipe import put_now

    put_now(sys.stderr, line + "\n")
