"""How a command without an event stream ends on bad input."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer

from fleetdeploy.cli.options import OutputFormat
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.rules.text import printable


@contextmanager
def clear_errors(output: OutputFormat = OutputFormat.PLAIN) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        report_errors(error.problems, output)
        raise typer.Exit(ExitCode.BAD_INPUT) from None


def report_errors(problems: Sequence[Problem], output: OutputFormat) -> None:
    from fleetdeploy.output import document
    from fleetdeploy.output.pipe import put_now

    if output is OutputFormat.JSON:
        put_now(sys.stdout, document.as_text(document.envelope(errors=problems)))
    for problem in problems:
        put_now(sys.stderr, printable(f"error: {problem}") + "\n")
