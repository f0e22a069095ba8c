"""Checks a values file, and changes only what would make a version of Helm misread it."""

import re
from collections.abc import Iterator

from fleetdeploy.inventory.parse import files
from fleetdeploy.inventory.parse.report import Mistake, Report
from fleetdeploy.rules.objects import helm_yaml
from fleetdeploy.rules.objects.yaml_nodes import Items, Node, Pairs, Scalar, YamlError

_EXPRESSION = re.compile(r"\$\{\{\s*(?:(?:vars|secrets|env|labels)\.|(?:cluster|namespace)\s*\})")
_PREAMBLE = re.compile(r"(?:(?:%[^\n]*|(?:---|\.\.\.)?[ \t\r]*+(?:#[^\n]*)?)\n)*+(?:--- )?")
_SHORTEST_SECRET_NUMBER = 6


def prepare(raw: bytes, name: str) -> bytes:
    """The bytes for Helm. This is the one time that they are parsed, as helm_yaml remembers it."""
    text = _without_extra_markers(files.json_as_yaml(files.decode(raw, name)))
    # Helm 4 can drop a last line that has no end.
    if not text.endswith("\n"):
        text += "\n"
    content = text.encode()
    try:
        if len(helm_yaml.values_documents(content)) > 1:
            _check_shape(text, name)
    except YamlError as error:
        _check_shape(text, name)
        raise Mistake(error.cause, "Quote it if it is text.", file=name, line=error.line) from None
    return content


def _check_shape(text: str, name: str) -> None:
    root = files.parse_document(text, name)
    if root is not None and not isinstance(root, Pairs):
        hint = "Write `key: value` lines."
        raise Mistake("values must be a mapping", hint, file=name, line=root.line)


def warn_of_expressions(content: bytes, name: str, report: Report) -> None:
    for number, line in enumerate(content.decode().split("\n"), 1):
        if _EXPRESSION.search(line) and not line.lstrip().startswith("#"):
            report.warn("expressions work in inline values only; this is text.", number, name)
            return


def secret_leaves(node: Node | None) -> Iterator[str]:
    """All text, and numbers long enough to be a PIN. Masking `true` or `3` would hide nothing."""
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
        for _, item in node.pairs:
            yield from secret_leaves(item)


def _without_extra_markers(text: str) -> str:
    """Helm 3 stops at an empty first document, and Helm 4 refuses `%YAML` and `--- {...}`."""
    found = _PREAMBLE.match(text)
    assert found
    preamble = found[0]
    markers = re.findall(r"^(?:--- \Z|[%.-])", preamble, re.MULTILINE)
    if markers in ([], ["-"]):
        return text
    return "\n" * preamble.count("\n") + text[found.end() :]
