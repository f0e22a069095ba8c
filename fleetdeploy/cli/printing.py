"""Prints the result, or the errors, of a command that has no event stream."""

import sys
from collections.abc import Iterable, Sequence
from typing import Self

import typer

from fleetdeploy.cli.options import OutputFormat
from fleetdeploy.masking.masker import Masker
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.objects import Json
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.output import json_output
from fleetdeploy.output.layout import error_lines
from fleetdeploy.output.pipe import discard, say, say_lines, show, show_lines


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


class Reply:
    """Prints a command's result or its errors, as text or as JSON.

    As a context manager, it reports an InputError and exits with the code for bad input. The
    report hides the secrets that have been added to `masker`.
    """

    def __init__(
        self, command: str = "", output: OutputFormat = OutputFormat.PLAIN, *lists: str
    ) -> None:
        """`lists` names the lists that the command adds to its document, the main one first."""
        self.output = output
        self.masker = Masker()
        self._command = command
        self._lists = lists

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: object, _traceback: object) -> None:
        if isinstance(error, InputError):
            self.errors(self.masker.deep(error.problems), ExitCode.BAD_INPUT)
            raise typer.Exit(ExitCode.BAD_INPUT) from None

    def errors(self, problems: Sequence[Problem], code: ExitCode) -> None:
        """Print problems on standard error, and also as a document when the output is JSON."""
        if self.output.is_json:
            self.document(code, problems, **{name: [] for name in self._lists})
        say_lines(error_lines(problems))

    def document(self, code: ExitCode, errors: Iterable[Problem] = (), **fields: object) -> None:
        """Print the JSON document: the fields that all commands share, and then `fields`."""
        document = json_output.envelope(self._command, code, errors) | fields
        show(json_output.as_text(document, one_line=self.output is OutputFormat.JSONL))

    def listing(
        self,
        entries: Iterable[Json],
        lines: Iterable[str],
        code: ExitCode = ExitCode.OK,
        errors: Iterable[Problem] = (),
    ) -> None:
        """Print a list: as a document, with each entry on a line of JSON, or as lines of text."""
        if self.output is OutputFormat.JSON:
            self.document(code, errors, **{self._lists[0]: list(entries)})
        elif self.output is OutputFormat.JSONL:
            show(json_output.entry_lines(entries))
        else:
            show_lines(lines)


def print_warnings(warnings: Iterable[str]) -> None:
    """Print warnings on standard error."""
    say(*(f"warning: {warning}" for warning in warnings))
