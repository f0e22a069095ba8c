"""The table of commands."""

import typer

from fleetdeploy.cli.completion import completion
from fleetdeploy.cli.demo import demo
from fleetdeploy.cli.doctor import doctor
from fleetdeploy.cli.export import export
from fleetdeploy.cli.history import history
from fleetdeploy.cli.init import init
from fleetdeploy.cli.lab import lab
from fleetdeploy.cli.plan import plan
from fleetdeploy.cli.rollback import rollback
from fleetdeploy.cli.run import run
from fleetdeploy.cli.schedule import schedule
from fleetdeploy.cli.schema import schema
from fleetdeploy.cli.status import status
from fleetdeploy.cli.uninstall import uninstall
from fleetdeploy.cli.validate import validate
from fleetdeploy.cli.version import with_version

app = typer.Typer(
    help="Install one Helm chart into many namespaces on many clusters.",
    no_args_is_help=True,
    # Rich's tables squeeze the text, and show switches as if they took a value.
    rich_markup_mode=None,
    # Local variables hold secrets.
    pretty_exceptions_enable=False,
)
app.callback()(with_version)
app.command()(run)
app.command()(plan)
app.command()(validate)
app.command()(status)
app.command()(rollback)
app.command()(uninstall)
app.command()(history)
app.command()(schedule)
app.command()(export)
app.command()(init)
app.command()(doctor)
app.command()(schema)
app.command()(completion)
app.command()(demo)
app.add_typer(lab, name="lab")
