"""Reads a strategic merge patch or a JSON patch, and checks its shape."""

import re
from typing import Any

from fleetdeploy.inventory.parse.errors import ProblemError, Report, offer
from fleetdeploy.inventory.parse.expressions import OPENING
from fleetdeploy.inventory.parse.files import QUOTE_IT
from fleetdeploy.inventory.parse.inline_values import InlineValues, compile_json
from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.yaml_nodes import Node, Pairs, Scalar, YamlError

_OPERANDS = {
    "add": ("path", "value"),
    "remove": ("path",),
    "replace": ("path", "value"),
    "move": ("path", "from"),
    "copy": ("path", "from"),
    "test": ("path", "value"),
}
_POINTER = re.compile(r"(?:/(?:[^/~]|~[01])*+)*+")
_FORMS = "Write a mapping for a strategic merge patch, or a list of operations for a JSON patch."
_EXAMPLE = "Write it as {op: add, path: /spec/type, value: NodePort}."


def compile_patch(node: Node, report: Report) -> InlineValues:
    """Compile a patch in which expressions work. Problems go to the report, or are raised."""
    check_patch(node)
    return compile_json(node, report)


def check_patch(node: Node) -> None:
    """Raise a ProblemError if the node is not a patch.

    Expressions are accepted anywhere, so check again once they are filled in. No message quotes a
    value, because it may be a secret.
    """
    if isinstance(node, Scalar):
        raise ProblemError("a patch is a mapping or a list", _FORMS, node.line)
    if not (node.pairs if isinstance(node, Pairs) else node.items):
        raise ProblemError("the patch is empty", _FORMS, node.line)
    if isinstance(node, Pairs):
        if {"op", "path"} <= {key.text for key, _ in node.pairs}:
            cause = "a JSON patch is a list of operations, and this is one operation"
            raise ProblemError(cause, "Put a dash before it.", node.line)
        return
    for number, item in enumerate(node.items, 1):
        check_operation(data_of(item), number, item.line)


def data_of(node: Node) -> Any:
    """Return the data of a patch, or of a part of one. It must not be changed in place."""
    try:
        return helm_yaml.construct(node, read_only=True)
    except YamlError as error:
        raise ProblemError(error.cause, QUOTE_IT, error.line) from None


def check_operation(operation: object, number: int, line: int | None = None) -> None:
    """Raise a ProblemError if an item of a JSON patch is not an operation."""
    name = f"operation {number}"
    if _is_expression(operation):
        return
    if not isinstance(operation, dict) or "op" not in operation:
        raise ProblemError(f"{name} of the JSON patch has no `op`", _EXAMPLE, line)
    verb = operation["op"]
    if _is_expression(verb):
        return
    if not isinstance(verb, str) or verb not in _OPERANDS:
        hint = offer(str(verb), _OPERANDS)
        raise ProblemError(f"{name} of the JSON patch has an unknown `op`", hint, line)
    for key in _OPERANDS[verb]:
        if key not in operation:
            cause = f"{name} of the JSON patch, `{verb}`, has no `{key}`"
            raise ProblemError(cause, f"Add `{key}: ...` to it.", line)
        if key != "value" and not _is_pointer(operation[key]):
            hint = "Write it as /spec/replicas. Inside a key, write ~1 for / and ~0 for ~."
            raise ProblemError(f"the `{key}` of {name} is not a JSON pointer", hint, line)


def _is_pointer(value: object) -> bool:
    return isinstance(value, str) and bool(_is_expression(value) or _POINTER.fullmatch(value))


def _is_expression(value: object) -> bool:
    return isinstance(value, str) and OPENING in value
