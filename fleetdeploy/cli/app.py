"""The table of commands."""

import typer

from fleetdeploy.cli.commands.completion import completion
from fleetdeploy.cli.commands.demo import demo
from fleetdeploy.cli.commands.doctor import doctor
from fleetdeploy.cli.commands.export import export
from fleetdeploy.cli.commands.health import health
from fleetdeploy.cli.commands.history import history
from fleetdeploy.cli.commands.init import init
from fleetdeploy.cli.commands.lab import lab
from fleetdeploy.cli.commands.plan import plan
from fleetdeploy.cli.commands.rollback import rollback
from fleetdeploy.cli.commands.run import run
from fleetdeploy.cli.commands.schedule import schedule
from fleetdeploy.cli.commands.schema import schema
from fleetdeploy.cli.commands.status import status
from fleetdeploy.cli.commands.uninstall import uninstall
from fleetdeploy.cli.commands.validate import validate
from fleetdeploy.cli.commands.version import with_version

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
app.command()(health)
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
