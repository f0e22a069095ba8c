"""The commands of the command line, as Click sees them."""

from typer.main import get_command

from fleetdeploy.cli.app import app


def commands(group=None, path=()):
    """Yields (words, command) for each command and subcommand."""
    for name, command in getattr(group or get_command(app), "commands", {}).items():
        yield (*path, name), command
        yield from commands(command, (*path, name))
