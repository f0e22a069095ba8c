"""`fleetdeploy --version`."""

from typing import Annotated

import typer


def _show(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"fleetdeploy {version('fleetdeploy')}")
        raise typer.Exit


def with_version(
    _: Annotated[
        bool, typer.Option("--version", callback=_show, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass
