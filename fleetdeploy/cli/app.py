"""Registers the commands, and the options that come before them."""

from collections import Counter
from typing import Annotated, Any

import typer
from typer.completion import completion_init  # type: ignore[attr-defined]
from typer.core import TyperCommand

from fleetdeploy.cli.commands.completion import completion
from fleetdeploy.cli.commands.deploy import plan, run
from fleetdeploy.cli.commands.doctor import doctor
from fleetdeploy.cli.commands.export import export
from fleetdeploy.cli.commands.health import health
from fleetdeploy.cli.commands.history import history
from fleetdeploy.cli.commands.init import init
from fleetdeploy.cli.commands.lab import demo, lab
from fleetdeploy.cli.commands.outdated import outdated
from fleetdeploy.cli.commands.revert import rollback, uninstall
from fleetdeploy.cli.commands.schedule import schedule
from fleetdeploy.cli.commands.status import status
from fleetdeploy.cli.commands.template import template
from fleetdeploy.cli.commands.validate import schema, validate
from fleetdeploy.cli.printing import print_warnings, print_whole


class Command(TyperCommand):
    """A command that warns of an option given twice, and refuses a second `--selector`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        # Parse before checking for repeats, so that --help still works when an option is repeated.
        rest = super().parse_args(ctx, args)
        for option, times in Counter(given).items():
            takes_one = not (option.multiple or getattr(option, "is_flag", True))
            if times == 1 or not takes_one or ctx.resilient_parsing:
                continue
            # Using only the last selector would select targets that were meant to be left out.
            if option.name == "selector":
                advice = "it is given more than once. Join the parts with a comma, as in a=b,c=d."
                raise typer.BadParameter(advice, param_hint="--selector")
            print_warnings([f"only the last {option.opts[0]} counts"])
        return rest


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print_whole([f"fleetdeploy {version('fleetdeploy')}\n"])
        raise typer.Exit


def with_version(
    _: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Install Helm charts into many namespaces on many clusters."""


# With `add_completion=False`, Typer serves shell completion only after this call.
completion_init()

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    # Rich's tables squeeze the text, and show switches as if they took a value.
    rich_markup_mode=None,
    # Typer's tracebacks can show local variables, which may hold secrets.
    pretty_exceptions_enable=False,
)
app.callback()(with_version)
app.command(cls=Command)(run)
app.command(cls=Command)(plan)
app.command(cls=Command)(validate)
app.command(cls=Command)(template)
app.command(cls=Command)(status)
app.command(cls=Command)(health)
app.command(cls=Command)(rollback)
app.command(cls=Command)(uninstall)
app.command(cls=Command)(history)
app.command(cls=Command)(schedule)
app.command(cls=Command)(export)
app.command(cls=Command)(outdated)
app.command(cls=Command)(init)
app.command(cls=Command)(doctor)
app.command(cls=Command)(schema)
app.command(cls=Command)(completion)
app.command(cls=Command)(demo)
app.add_typer(lab, name="lab")
