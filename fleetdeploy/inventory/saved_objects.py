"""Reads objects as `kubectl get` saves them: YAML documents, JSON, and Lists."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from fleetdeploy.inventory.parse import files
from fleetdeploy.inventory.parse.errors import FileLine, ProblemError, Report
from fleetdeploy.model.objects import Json
from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.manifests import is_list, item_type
from fleetdeploy.objects.yaml_nodes import YamlError, compose

_HINT = "Save objects with `kubectl get KIND NAME -o yaml`."
_NOT_SPACE = re.compile(r"\S")


def read_objects(names: Sequence[str], stdin: BinaryIO) -> list[Json]:
    """Return the objects of these files, in order. `-` is standard input. Raises InputError."""
    report = Report("")
    found: list[Json] = []
    for name in names:
        shown = "standard input" if name == "-" else name
        with report.catching(FileLine(0, shown)):
            raw = stdin.read() if name == "-" else _content(name)
            found += _objects(files.decode(raw, shown), shown)
    if report.failed:
        raise report.error()
    return found


def _content(name: str) -> bytes:
    try:
        return Path(name).read_bytes()
    except OSError as error:
        cause = f"cannot read it: {str(error.strerror).lower()}"
        raise ProblemError(cause, "Name a file, or - for standard input.") from None


def _objects(text: str, name: str) -> list[Json]:
    try:
        documents = _json_documents(text) or [
            (node.line, helm_yaml.construct(node)) for node in compose(text)
        ]
    except YamlError as error:
        cause = f"not valid YAML or JSON: {error.cause}"
        raise ProblemError(cause, _HINT, FileLine(error.line or 0, name)) from None
    found = [item for line, body in documents for item in _flattened(body, FileLine(line, name))]
    if not found:
        # A failed `kubectl get` prints nothing, and that must not pass for success.
        raise ProblemError("there is no object in it", _HINT)
    return found


def _json_documents(text: str) -> list[tuple[int, object]]:
    """Return the JSON values of a text with their lines, or none if any of it is not JSON.

    `jq` prints several values in a row, which YAML cannot read.
    """
    found: list[tuple[int, object]] = []
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    try:
        while following := _NOT_SPACE.search(text, end):
            line += text.count("\n", start, following.start())
            start = following.start()
            body, end = decoder.raw_decode(text, start)
            found.append((line, body))
    except (ValueError, RecursionError):
        return []
    return found


def _flattened(body: object, line: int) -> Iterator[Json]:
    if isinstance(body, dict) and is_list(body):
        implied = {} if body["kind"] == "List" else item_type(body)
        items = body["items"] if isinstance(body["items"], list) else []
        body = [implied | item if isinstance(item, dict) else item for item in items]
    if isinstance(body, list):
        for item in body:
            yield from _flattened(item, line)
        return
    if not isinstance(body, dict):
        raise ProblemError("this is not a Kubernetes object", _HINT, line)
    for key in ("apiVersion", "kind"):
        if not (body.get(key) and isinstance(body[key], str)):
            raise ProblemError(f"an object here has no `{key}`", _HINT, line)
    if not isinstance(metadata := body.get("metadata") or {}, dict):
        raise ProblemError("an object's `metadata` is not a mapping", _HINT, line)
    yield body | {"metadata": metadata}
