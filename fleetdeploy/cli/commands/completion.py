"""`fleetdeploy completion`: prints the completion script for a shell, as kubectl and Helm do."""

from enum import StrEnum
from typing import Annotated

import typer

from fleetdeploy.cli.printing import print_whole


class Shell(StrEnum):
    """The shells that have a completion script."""

    BASH = "bash"
    ZSH = "zsh"
    FISH = "fish"


def completion(
    shell: Annotated[Shell, typer.Argument(metavar="SHELL", help="The shell that will load it.")],
) -> None:
    """Print a completion script for your shell.

    \b
    bash:  eval "$(fleetdeploy completion bash)"
    zsh:   eval "$(fleetdeploy completion zsh)"
    fish:  fleetdeploy completion fish | source
    """
    from typer.completion import get_completion_script  # type: ignore[attr-defined]

    variable = "_FLEETDEPLOY_COMPLETE"
    script = get_completion_script(prog_name="fleetdeploy", complete_var=variable, shell=shell)
    print_whole([script, "\n"])
