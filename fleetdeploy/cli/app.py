"""The table of commands."""

import typer

from fleetdeploy.cli.history import history
from fleetdeploy.cli.lab import lab
from fleetdeploy.cli.schema import schema
from fleetdeploy.cli.validate import validate

app = typer.Typer(
    help="Install one Helm chart into many namespaces on many clusters.",
    no_args_is_help=True,
    # Local variables hold secrets.
    pretty_exceptions_enable=False,
)
app.command()(validate)
app.command()(history)
app.command()(schema)
app.add_typer(lab, name="lab")
