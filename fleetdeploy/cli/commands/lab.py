"""`fleetdeploy lab` and `fleetdeploy demo`: local clusters to try fleetdeploy on."""

import io
import os
import shlex
import signal
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fleetdeploy.cli import options as opt
from fleetdeploy.cli.printing import Reply
from fleetdeploy.model.errors import Problem
from fleetdeploy.model.options import RolloutFlags, RunOptions
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.output.pipe import say, show
from fleetdeploy.system.files import state_dir
from fleetdeploy.system.signals import Signalled, raising_on_signals, stop_signals

lab = typer.Typer(help="Local clusters to try fleetdeploy on.", no_args_is_help=True)

FolderOption = Annotated[
    Path | None,
    typer.Option(
        "--dir", help="The lab's folder.", show_default="lab, in the state folder", file_okay=False
    ),
]

if TYPE_CHECKING:
    from fleetdeploy.lab.demo import Script


@lab.command()
def up(
    clusters: Annotated[int, typer.Option(min=1, max=16, help="How many clusters to start.")] = 2,
    folder: FolderOption = None,
) -> None:
    """Start real control planes on loopback, with a simulated node, and leave them running."""
    from fleetdeploy.lab import cluster_names, programs, start_lab

    with Reply():
        helm = programs.helm()
        started = start_lab(_lab_folder(folder), cluster_names(clusters))
    option = f" --dir {shlex.quote(str(started.folder.root))}" if folder else ""
    # The output is valid shell, so that `eval "$(fleetdeploy lab up)"` works.
    show(
        f"# The lab is up. Its contexts: {', '.join(started.clusters)}. To use it:\n"
        f"export KUBECONFIG={shlex.quote(str(started.kubeconfig))}\n"
        f"export FLEETDEPLOY_HELM={shlex.quote(str(helm))}\n"
        f"# To end it: fleetdeploy lab down{option}\n"
    )


@lab.command()
def down(folder: FolderOption = None) -> None:
    """End the lab's clusters and delete all that they hold."""
    from fleetdeploy.lab import stop_lab

    root = _lab_folder(folder)
    with Reply():
        stopped = stop_lab(root)
    show("The lab is down.\n" if stopped else f"There is no lab in {root}.\n")


def _lab_folder(given: Path | None) -> Path:
    return given or state_dir() / "lab"


class Scenario(StrEnum):
    """The rollouts that `fleetdeploy demo` can show."""

    ROLLOUT = "rollout"
    CONFLICT = "conflict"
    FAILURE = "failure"
    WAVES = "waves"
    STACK = "stack"


def demo(
    scenario: Annotated[Scenario, typer.Option(help="What to show.")] = Scenario.ROLLOUT,
    output: opt.Output = opt.OutputFormat.AUTO,
    yes: opt.Yes = False,
) -> None:
    """Watch a rollout on two throwaway local clusters. Yours are not touched."""
    from fleetdeploy.lab.demo import SCRIPTS

    script = SCRIPTS[scenario]
    say(f"Demo: {script.synopsis}.")
    say("Helm and the control planes are real. The node is simulated: no container runs.")
    reply = Reply("demo", output)
    began = False
    try:
        with reply, raising_on_signals(), _on_a_lab():
            code = _install_earlier_version(script)
            began = code is ExitCode.OK
            if began:
                code = _roll_out(script, output, yes)
    except Signalled as signalled:
        code = signalled.code
    if began:
        say(f"\nThe clusters are gone. The inventory was {script.inventory}")
    else:
        reply.errors([Problem("the demo ended before its rollout began")], code)
    if scenario is Scenario.ROLLOUT and code is ExitCode.OK:
        say("There is more: fleetdeploy demo --scenario conflict, failure, waves or stack")
    raise typer.Exit(code)


@contextmanager
def _on_a_lab() -> Iterator[None]:
    """Start a temporary lab, and use its kubeconfig and state folder instead of the user's."""
    from fleetdeploy.lab import programs, temporary_lab
    from fleetdeploy.lab.demo import CLUSTERS

    helm = programs.helm()
    say("Starting the clusters...")
    with temporary_lab(CLUSTERS) as lab:
        os.environ.update(
            KUBECONFIG=str(lab.kubeconfig),
            FLEETDEPLOY_HELM=str(helm),
            # Keep the demo's journal in the lab's folder, so that it is deleted with the lab.
            FLEETDEPLOY_STATE_DIR=str(lab.folder.data / "state"),
        )
        try:
            yield
        finally:
            # Ignore signals from here on, so that the lab is always cleaned up.
            for number in stop_signals():
                signal.signal(number, signal.SIG_IGN)


def _install_earlier_version(script: "Script") -> ExitCode:
    from fleetdeploy.cli.session import Presentation, execute

    if script.before is None:
        return ExitCode.OK
    say("Installing the version to upgrade from...")
    with redirect_stdout(io.StringIO()) as report:
        code = execute(RunOptions(script.before), Presentation())
    if code is ExitCode.FAILED:
        say(report.getvalue())
    return code


def _roll_out(script: "Script", output: opt.OutputFormat, yes: bool) -> ExitCode:
    from fleetdeploy.cli.process import attended
    from fleetdeploy.cli.session import Presentation, execute

    say("")
    # Without a terminal nobody could approve the waves, so they are approved in advance.
    approved = frozenset() if attended() else script.approvals
    options = RunOptions(script.inventory, rollout=RolloutFlags(approved=approved))
    return execute(options, Presentation(opt.ReportFormat(output), yes=yes))
