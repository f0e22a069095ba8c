"""Reads CSV as spreadsheets export it and as people type it."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

from bs4 import UnicodeDammit

from fleetdeploy.inventory.parse import names
from fleetdeploy.inventory.parse.document import Variables, folded, typed
from fleetdeploy.inventory.parse.errors import FileLine, ProblemError, Report, quoted
from fleetdeploy.model.text import counted
from fleetdeploy.objects.yaml_nodes import MAX_VALUES

_NAMESPACE_COLUMN = "namespace"
_EXCEL_ENCODING = "windows-1252"
_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 20
_QUOTE_RULE = 'Inside a quoted cell, write "" for a quote.'
_LINE = re.compile(r".*\n")
_FAILED_FORMULA = re.compile(
    r"""\#(N/[ABDV] | NV | I/T | \u041d/\u0414)
      | \#¿?(NAME|NOM|NOME|NOMBRE|NAAM|NAMN|NAVN|NAZWA)\?
      | \#¡?(
            \w+/0 | REF | VALUE | NUM | NULL | SPILL | CALC | ERROR
          | BEZUG | WERT | ZAHL | ÜBERLAUF | VALEUR | NOMBRE | NUL | VALOR | NULO | NÚM
          | RIF | VALORE | VERW | WAARDE | GETAL | ADR | ARG | SAKNAS | ССЫЛКА | ЗНАЧ
        )!
      | (Err|Fehler):\ ?5[0-9][0-9]           # LibreOffice
    """,
    re.VERBOSE,
)
# Matches formula errors in languages not listed above, and the #### of a too narrow column.
_LIKE_A_FAILED_FORMULA = re.compile(r"#[^\sa-z#]+[!?]|#{4,}")
_NAMESPACE = re.compile(names.NAMESPACE.pattern)
_REFORMATTED_INTEGER = re.compile(
    r"""-?(
        [0-9]+ \.0+                           # 12.0
      | [0-9]+ ([.,][0-9]+)? E\+[0-9]+        # 1.2E+15
      | [0-9]{1,3} ([.,'\s][0-9]{3})+         # 1,500
      | [\uff10-\uff19]+                      # full-width digits
    )""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class _Header:
    """The row of headings."""

    line: int
    cells: list[str]
    delimiter: str

    @cached_property
    def width(self) -> int:
        """The number of cells up to the last heading."""
        return max(index for index, heading in enumerate(self.cells, 1) if heading)

    @cached_property
    def namespace_index(self) -> int:
        """The position of the column of namespaces."""
        return [folded(heading) for heading in self.cells].index(_NAMESPACE_COLUMN)

    def matches_width(self, cells: list[str]) -> bool:
        """Tell whether a row has a cell for each heading, and nothing beyond them."""
        return len(cells) >= self.width and not any(cells[self.width :])

    def could_be_row(self, line: str) -> bool:
        """Tell whether a line would be a row of this table, if its quotes meant nothing."""
        cells = [cell.strip() for cell in line.split(self.delimiter)]
        return self.matches_width(cells) and bool(_NAMESPACE.fullmatch(cells[self.namespace_index]))


def read(raw: bytes, name: str, report: Report) -> Iterator[tuple[str, int, Variables]]:
    """Yield each row's namespace, line and vars."""
    text = _decode(raw, name, report)
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n") + "\n"
    if text.count("\n") + max(map(text.count, _DELIMITERS)) > MAX_VALUES:
        hint = "That is the limit for one file. Remove the columns that no expression reads."
        raise ProblemError(f"there are more than {MAX_VALUES:,} cells", hint, FileLine(1, name))
    header = _find_header(text, name)
    columns = _columns(header)
    rows = []
    for line, cells in _rows(text, header.delimiter, name):
        if report.is_full:
            return
        if line <= header.line:
            continue
        with report.catching(line):
            _check_formulas(cells, line, report)
            _check_quotes(cells, header, line, report)
            if _is_data(cells, header):
                row = dict(zip(header.cells, cells, strict=False))
                namespace = row.pop(columns[_NAMESPACE_COLUMN])
                values = {key: typed(cell) if cell else None for key, cell in row.items() if key}
                rows.append((line, values))
                yield namespace, line, Variables(values, imported=True, columns=columns)
    for heading in columns.values():
        _warn_of_mixed_numbers([(line, row.get(heading)) for line, row in rows], report)


def _decode(raw: bytes, name: str, report: Report) -> str:
    # The library logs a complaint about a file with nothing in it.
    if not raw:
        return ""
    encodings = [json.detect_encoding(raw), _EXCEL_ENCODING]
    decoded = UnicodeDammit(raw, user_encodings=encodings)
    text = decoded.unicode_markup or ""
    if text and (decoded.contains_replacement_characters or "\0" in text):
        raise ProblemError(
            "this is not CSV text", "Save the sheet as CSV UTF-8.", FileLine(1, name)
        )
    if text and not str(decoded.original_encoding).startswith("utf"):
        warning = f"this is not UTF-8, so it is read as {decoded.original_encoding}."
        report.warn(f"{warning} If letters look wrong, save it as CSV UTF-8.", FileLine(0, name))
    return text


def _rows(text: str, delimiter: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows that are not empty, with the line that each starts on."""
    lines = chain((found[0] for found in _LINE.finditer(text)), ["\n"])
    last = text.count("\n")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = FileLine(1, name)
    try:
        for cells in reader:
            # An empty line was appended above. A row reaches it only if a quote is left open.
            if cells and reader.line_num > last:
                raise csv.Error("a quote is never closed")
            stripped = [cell.strip() for cell in cells]
            if any(stripped):
                yield line, stripped
            line = FileLine(reader.line_num + 1, name)
    except csv.Error as error:
        hint = f"Check the quotes in this row. {_QUOTE_RULE}"
        raise ProblemError(f"not valid CSV: {error}", hint, line) from None


def _find_header(text: str, name: str) -> _Header:
    """Find the row of headings, and with it the delimiter that gives the most columns."""
    found = []
    for delimiter in _DELIMITERS:
        with suppress(ProblemError):
            for line, cells in islice(_rows(text, delimiter, name), _MOST_TITLE_ROWS + 1):
                if _NAMESPACE_COLUMN in map(folded, cells):
                    found.append(_Header(line, cells, delimiter))
                    break
    if not found:
        hint = f"Start the file with a row of headings, one of them `{_NAMESPACE_COLUMN}`."
        raise ProblemError(f"there is no `{_NAMESPACE_COLUMN}` column", hint, FileLine(1, name))
    return max(found, key=lambda header: len(header.cells))


def _columns(header: _Header) -> dict[str, str]:
    columns: dict[str, str] = {}
    for heading in filter(None, header.cells):
        if folded(heading) in columns:
            hint = "Rename one. Case, spaces, - and _ make no difference."
            raise ProblemError(f"two columns are named {quoted(heading)}", hint, header.line)
        columns[folded(heading)] = heading
    return columns


def _check_formulas(cells: list[str], line: int, report: Report) -> None:
    """Refuse a cell that holds a formula's error, and warn of one that seems to."""
    if failed := next(filter(_FAILED_FORMULA.fullmatch, cells), None):
        hint = "Repair the formula, and export the sheet again."
        raise ProblemError(f"a cell holds the error {failed}", hint)
    suspect = next(filter(_LIKE_A_FAILED_FORMULA.fullmatch, cells), None)
    # Alone on its line, it is more likely a comment.
    if suspect and len(cells) > 1:
        report.warn(f"{quoted(suspect)} looks like the error of a formula.", line)


def _check_quotes(cells: list[str], header: _Header, line: int, report: Report) -> None:
    """Refuse a row in which two stray quotes have joined several rows, or warn if in doubt."""
    lines = header.delimiter.join(cells).split("\n")
    if len(lines) == 1:
        return
    are_rows = [header.could_be_row(text) for text in lines]
    cause = "a quoted cell holds lines that look like rows"
    hint = f"Check the quotes. {_QUOTE_RULE}"
    # Two lines can look like rows by chance, as in a postal address, so they only warn.
    if all(are_rows) and len(lines) > 2:
        raise ProblemError(cause, hint)
    if any(are_rows[1:]):
        report.warn(f"{cause}. {hint}", line)


def _is_data(cells: list[str], header: _Header) -> bool:
    """Tell a row of data from a comment or repeated headings. Raises ProblemError if in doubt."""
    if cells[0].startswith("#"):
        # No namespace starts with `#`, but a value in another first column may.
        if header.namespace_index > 0 and len(cells) >= len(header.cells):
            hint = f"Remove the row, or make `{_NAMESPACE_COLUMN}` the first column."
            raise ProblemError("this row could be data or a comment", hint)
        return False
    if not header.matches_width(cells):
        raise ProblemError(
            f"the row has {counted(len(cells), 'cell')}, for {counted(header.width, 'heading')}",
            f"Give each column a cell, and quote cells that hold {header.delimiter!r}.",
        )
    return cells != header.cells


def _warn_of_mixed_numbers(column: list[tuple[int, object]], report: Report) -> None:
    if any(type(value) is int for _, value in column):
        for line, value in column:
            if isinstance(value, str) and _REFORMATTED_INTEGER.fullmatch(value):
                report.warn(f"{value} stays text, in a column of whole numbers.", line)
                return
