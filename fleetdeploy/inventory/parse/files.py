"""Reads text and YAML from files as people save them."""

import json
import re
from functools import cache, partial
from pathlib import Path

from fleetdeploy.inventory.parse.errors import FileLine, ProblemError, quoted
from fleetdeploy.objects.yaml_nodes import Node, YamlError, YamlLimitError, compose

MAX_BYTES = 16 * 2**20
QUOTE_IT = "Quote it if it is text."

_JSON_ESCAPE = re.compile(r"\\ud[89ab]\w\w\\ud[c-f]\w\w|\\/|(?P<kept>\\.)", re.IGNORECASE)
_SYNTAX_HINTS = (
    (r"^ *\t|^ *-\t", "YAML is indented with spaces. Replace the tabs."),
    (r"(?<![$\"'])\{\{", 'Quote a value that starts with braces: "{{ .Release.Name }}".'),
    (r"^(<{7}|={7}|>{7})", "Resolve the merge conflict."),
    ("[\xa0\u2018\u2019\u201c\u201d]", "Replace the curly quotes or non-breaking spaces."),
    (r"[:,\[-]\s*[*@%`]", "Quote a value that starts with *, @, % or `."),
)


def read_bytes(path: Path, name: str) -> bytes:
    """Return a file's content, within the limit on size. `name` is for messages."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "not a valid file name"
        raise ProblemError(
            f"cannot read {quoted(name)}: {reason.lower()}",
            "Check the name. A path is relative to the folder of the file that gives it.",
            topic="unreadable",
        ) from None
    if len(raw) > MAX_BYTES:
        raise ProblemError(
            f"{quoted(name)} is larger than {MAX_BYTES >> 20} MiB",
            "Check that it is the right file, or split it.",
            topic="too large",
        )
    return raw


def decode(raw: bytes, name: str) -> str:
    """Return the text of a file in any encoding that YAML and JSON allow, which is Unicode."""
    encoding = json.detect_encoding(raw)
    try:
        return raw.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        cause = f"the text is not valid {error.encoding.upper()}"
        line = FileLine(error.object.count(b"\n", 0, error.start) + 1, name)
        raise ProblemError(cause, "Save the file as UTF-8.", line) from None


def yaml_text(raw: bytes, name: str) -> str:
    """Return the text of a YAML or JSON file as plain YAML.

    JSON may escape a slash, or write a character as a surrogate pair. Not every YAML parser accepts
    those escapes, so they are decoded here.
    """
    text = decode(raw, name)
    if "\\" not in text or not text.lstrip().startswith(("{", "[")):
        return text
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text
    return _JSON_ESCAPE.sub(lambda found: found["kept"] or json.loads(f'"{found[0]}"'), text)


def parse_document(text: str, name: str, folder: str = "") -> Node | None:
    """Return the file's one document, or None if it is empty. Its nodes' lines know the file."""
    try:
        documents = compose(text, cache(partial(FileLine, file=name, folder=folder)))
    except YamlError as error:
        raise invalid_yaml(text, name, error) from None
    if len(documents) > 1:
        hint = "Remove the `---` above it, or put each document in a file of its own."
        raise ProblemError("a second YAML document starts here", hint, documents[1].line)
    return documents[0] if documents else None


def invalid_yaml(text: str, name: str, error: YamlError) -> ProblemError:
    """Return the problem of a file that cannot be parsed, with a hint that fits its text."""
    line = FileLine(error.line or 0, name)
    if isinstance(error, YamlLimitError):
        hint = "That is the limit for one file. Simplify it, or split it."
        return ProblemError(f"over a limit: {error.cause}", hint, line)
    return ProblemError(f"not valid YAML: {error.cause}", _syntax_hint(text, error), line)


def _syntax_hint(text: str, error: YamlError) -> str:
    # The parser often notices a problem only on the next line.
    last = error.line or 1
    near = "\n".join(line[:1000] for line in text.split("\n")[max(0, last - 2) : last])
    return next(
        (hint for pattern, hint in _SYNTAX_HINTS if re.search(pattern, near, re.MULTILINE)),
        "Check the indentation, quotes and brackets here and just above.",
    )
