"""The table of commands."""

import typer

from fleetdeploy.cli.history import history
from fleetdeploy.cli.lab import lab

app = typer.Typer(
    help="Install one Helm chart into many namespaces on many clusters.",
    no_args_is_help=True,
    # Local variables hold secrets.
    pretty_exceptions_enable=False,
)
app.command()(history)
app.add_typer(lab, name="lab")
