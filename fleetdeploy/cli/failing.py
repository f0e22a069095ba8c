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
def clear_errors(
    output: OutputFormat = OutputFormat.PLAIN, command: str | None = None, lists: Sequence[str] = ()
) -> Iterator[None]:
    """`lists` names the fields that the command adds to its document. They are printed empty."""
    try:
        yield
    except InputError as error:
        report_errors(error.problems, output, command, lists=lists)
        raise typer.Exit(ExitCode.BAD_INPUT) from None


def report_errors(
    problems: Sequence[Problem],
    output: OutputFormat,
    command: str | None = None,
    code: ExitCode = ExitCode.BAD_INPUT,
    lists: Sequence[str] = (),
) -> None:
    """As text on standard error, and also as a document when the output is JSON."""
    from fleetdeploy.output import document
    from fleetdeploy.output.pipe import put_now

    if output.is_json:
        body = document.envelope(errors=problems)
        if command:
            body |= {"command": command, "exitCode": int(code)}
        body |= {name: [] for name in lists}
        put_now(sys.stdout, document.as_text(body, one_line=output is OutputFormat.JSONL))
    for problem in problems:
        put_now(sys.stderr, printable(f"error: {problem}") + "\n")
