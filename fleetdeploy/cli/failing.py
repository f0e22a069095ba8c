"""How a command without an event stream ends on bad input."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from fleetdeploy.model.errors import InputError
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.rules.text import printable


@contextmanager
def clear_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        for problem in error.problems:
            typer.echo(printable(f"error: {problem}"), err=True)
        raise typer.Exit(ExitCode.BAD_INPUT) from None
