"""Prints the result, or the errors, of a command that has no event stream."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import typer

from fleetdeploy.cli.options import OutputFormat
from fleetdeploy.masking.masker import Masker
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.objects import Json
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.output import json_output
from fleetdeploy.output.pipe import discard, say, show


def print_whole(texts: Iterable[str]) -> None:
    """Print output for a program to read: always as UTF-8, and failing unless all is written."""
    out = sys.stdout.buffer
    try:
        for data in map(str.encode, texts):
            while data:  # Under PYTHONUNBUFFERED, a write may take only a part.
                data = data[out.write(data) :]
        out.flush()
    except OSError as error:
        discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            say(f"error: cannot write the output: {error.strerror}")
        raise typer.Exit(ExitCode.FAILED) from None


def print_document(
    output: OutputFormat,
    command: str,
    code: ExitCode = ExitCode.OK,
    errors: Iterable[Problem] = (),
    **own: object,
) -> None:
    """Print a command's JSON document. `own` has the fields that this command fills."""
    document = json_output.envelope(command, code, errors) | own
    show(json_output.as_text(document, one_line=output is OutputFormat.JSONL))


def print_list(
    output: OutputFormat,
    command: str,
    key: str,
    entries: Iterable[Json],
    code: ExitCode = ExitCode.OK,
    errors: Iterable[Problem] = (),
) -> None:
    """Print entries as the list `key` of a JSON document, or each on a line under `-o jsonl`."""
    if output is OutputFormat.JSONL:
        show(json_output.entry_lines(entries))
    else:
        print_document(output, command, code, errors, **{key: list(entries)})


@contextmanager
def reporting_errors(
    output: OutputFormat = OutputFormat.PLAIN, command: str = "", lists: Sequence[str] = ()
) -> Iterator[Masker]:
    """Report an InputError from the block, and exit with the code for bad input.

    The report hides the secrets that the block adds to the masker. `lists` names the fields that
    the command adds to its document, which are printed empty.
    """
    masker = Masker()
    try:
        yield masker
    except InputError as error:
        report_errors(masker.deep(error.problems), output, command, lists=lists)
        raise typer.Exit(ExitCode.BAD_INPUT) from None


def report_errors(
    problems: Sequence[Problem],
    output: OutputFormat,
    command: str,
    code: ExitCode = ExitCode.BAD_INPUT,
    lists: Sequence[str] = (),
) -> None:
    """Print problems on standard error, and also as a document when the output is JSON."""
    if output.is_json:
        print_document(output, command, code, problems, **{name: [] for name in lists})
    say(*(f"error: {problem}" for problem in problems))


def print_warnings(warnings: Iterable[str]) -> None:
    """Print warnings on standard error."""
    say(*(f"warning: {warning}" for warning in warnings))
