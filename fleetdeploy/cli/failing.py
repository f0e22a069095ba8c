"""How a command without an event stream ends on bad input."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from fleetdeploy.cli.options import OutputFormat
from fleetdeploy.model.errors import InputError
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.rules.text import printable


@contextmanager
def clear_errors(output: OutputFormat = OutputFormat.PLAIN) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if output is OutputFormat.JSON:
            from fleetdeploy.output import document
            from fleetdeploy.output.pipe import put_now

            put_now(sys.stdout, document.as_text(document.envelope(errors=error.problems)))
        for problem in error.problems:
            typer.echo(printable(f"error: {problem}"), err=True)
        raise typer.Exit(ExitCode.BAD_INPUT) from None
