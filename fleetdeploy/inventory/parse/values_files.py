"""Reads values files into the text that Helm is given."""

import re
from collections.abc import Iterator

from fleetdeploy.inventory.parse import files
from fleetdeploy.inventory.parse.errors import FileLine, ProblemError, Report
from fleetdeploy.inventory.parse.expressions import KNOWN_START
from fleetdeploy.masking.parts import looks_generated
from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.yaml_nodes import Items, Node, Pairs, Scalar, YamlError, YamlLimitError

_PREAMBLE = re.compile(r"(?:(?:%[^\n]*|(?:---|\.\.\.)?[ \t\r]*+(?:#[^\n]*)?)\n)*+(?:--- )?")
_SHORTEST_SECRET_NUMBER = 6


def clean_text(raw: bytes, name: str) -> str:
    """Return a YAML or JSON file's text in a form that every version of Helm reads."""
    text = _without_extra_markers(files.yaml_text(raw, name))
    # Helm 4 can drop a last line that does not end in a newline.
    return text if text.endswith("\n") else text + "\n"


def prepare_file(raw: bytes, name: str) -> bytes:
    """Check a values file, and return the bytes for Helm.

    The bytes are parsed only here, because `helm_yaml` caches the result.
    """
    text = clean_text(raw, name)
    content = text.encode()
    try:
        if len(helm_yaml.values_documents(content)) > 1:
            raise YamlError("there is a second document", None)
    except YamlLimitError as error:
        raise files.invalid_yaml(text, name, error) from None
    except YamlError as error:
        # Reading it again as nodes explains a problem of syntax or of shape better.
        if root := files.parse_document(text, name):
            as_values(root)
        raise ProblemError(error.cause, files.QUOTE_IT, FileLine(error.line or 0, name)) from None
    return content


def as_values(root: Node) -> Pairs:
    """Return the root of a values file. Raises ProblemError if it is not a mapping."""
    if not isinstance(root, Pairs):
        raise ProblemError("values must be a mapping", "Write `key: value` lines.", root.line)
    return root


def warn_of_expressions(text: str, name: str, report: Report) -> None:
    """Warn of the first expression in a file that is not expanded."""
    if not KNOWN_START.search(text):
        return
    for number, line in enumerate(text.split("\n"), 1):
        if KNOWN_START.search(line) and not line.lstrip().startswith("#"):
            warning = "this expression stays text, as the file has no `expand: true`."
            report.warn(warning, FileLine(number, name))
            return


def secret_leaves(node: Node | None) -> Iterator[str]:
    """Yield the values to mask: all text, and numbers long enough to be a PIN.

    Masking `true` or `3` would hide nothing.
    """
    if isinstance(node, Scalar):
        value = helm_yaml.scalar_value(node)
        if isinstance(value, str):
            yield value
        elif len(node.text) >= _SHORTEST_SECRET_NUMBER:
            yield from (node.text, str(value))
    elif isinstance(node, Items):
        for item in node.items:
            yield from secret_leaves(item)
    elif node is not None:
        for key, item in node.pairs:
            # A key is a setting's name, unless the file maps tokens to their owners.
            if looks_generated(key.text):
                yield key.text
            yield from secret_leaves(item)


def _without_extra_markers(text: str) -> str:
    """Blank out the markers before a document, and keep its line numbers.

    Helm 3 stops at an empty first document, and Helm 4 refuses `%YAML` and `--- {...}`.
    """
    found = _PREAMBLE.match(text)
    assert found
    preamble = found[0]
    markers = re.findall(r"^(?:--- \Z|[%.-])", preamble, re.MULTILINE)
    if markers in ([], ["-"]):
        return text  # There is no marker, or only one `---` on a line of its own.
    return "\n" * preamble.count("\n") + text[found.end() :]
