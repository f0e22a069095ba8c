"""Applies an inventory's `patches` to the objects and the hooks of a render."""

import json
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import cast

import jsonpatch
import jsonpointer

from fleetdeploy.helm import stream
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.fleet import Patch
from fleetdeploy.model.objects import Json
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.text import listed
from fleetdeploy.objects import manifests, merge
from fleetdeploy.objects.conditions import section
from fleetdeploy.objects.fields import dotted, value_at
from fleetdeploy.objects.shapes import PLAIN, Shape
from fleetdeploy.objects.yaml_nodes import MAX_DEPTH

Shapes = Mapping[tuple[str, str], Shape]
"""How lists merge, by API version and kind. Other kinds' lists are replaced, as in kustomize."""

_IDENTITY = (("kind",), ("apiVersion",), ("metadata", "name"))
# The most that an API server takes in one request.
_LARGEST_OBJECT = 3 * 1024 * 1024
_JSON = json.JSONEncoder(ensure_ascii=False, check_circular=False)


def patched(fields: Json, patches: Sequence[Patch], shapes: Shapes) -> Json:
    """Return a record's `manifest` and `hooks` with the patches applied in order.

    Raises FailureError, with the patch's file and line, if one matches nothing or does not apply.
    """
    unused = dict(enumerate(patches))
    seen: list[Json] = []

    def change(body: Json) -> Json:
        seen.append(body)
        for index, patch in enumerate(patches):
            if patch.kind == body.get("kind") and fnmatchcase(_name(body), patch.name or "*"):
                unused.pop(index, None)
                body = _applied(patch, body, shapes)
        return body

    documents = list(manifests.rewritten(stream.of_record(fields), change))
    if unused:
        raise _matches_nothing(next(iter(unused.values())), seen)
    return stream.as_fields(documents)


def _applied(patch: Patch, body: Json, shapes: Shapes) -> Json:
    if isinstance(patch.body, dict):
        shape = shapes.get((str(body.get("apiVersion")), patch.kind), PLAIN)
        for path, key in merge.missing_keys(patch.body, shape):
            hint = "Kubernetes tells the items of this list apart by that field."
            raise _failure(patch, f"an item of {dotted(path)} has no `{key}`", hint)
        result = merge.strategic(body, patch.body, shape)
    else:
        result = _with_operations(patch, patch.body, body)
    for path in _IDENTITY:
        if value_at(body, path) and not value_at(result, path):
            hint = "Use the chart's values to leave an object out."
            raise _failure(patch, f"it leaves {_title(body)} with no `{dotted(path)}`", hint)
    return result


def _with_operations(patch: Patch, operations: list[Json], body: Json) -> Json:
    # Renders and patches are shared between targets, so the library works on copies of both.
    text = _JSON.encode([body, operations])
    result, own_operations = json.loads(text)
    size = len(text)
    for operation in own_operations:
        what = f"`{operation['op']}` at {operation['path']} does not apply to {_title(body)}"
        try:
            if operation["op"] == "copy":
                # Each `copy` can double the object, so it is measured before it is made.
                source = jsonpointer.resolve_pointer(result, operation["from"])
                copied = _JSON.encode(source)
                size += len(copied)
                if size > _LARGEST_OBJECT:
                    what = f"`copy` makes {_title(body)} larger than 3 MiB"
                    raise _failure(patch, what, "No cluster takes so large an object. Copy less.")
                operation |= {"op": "add", "value": json.loads(copied)}
            result = jsonpatch.apply_patch(result, [operation], in_place=True)
        except (
            jsonpatch.JsonPatchException,
            jsonpointer.JsonPointerException,
            TypeError,
            RecursionError,
        ):
            # The library's own message quotes the object, which may be a Secret.
            raise _failure(patch, what, "`fleetdeploy template` prints the object.") from None
    if _depth(result) > MAX_DEPTH:
        what = f"it nests {_title(body)} more than {MAX_DEPTH} levels deep"
        raise _failure(patch, what, "Check that nothing is copied into itself.")
    return cast(Json, result)


def _depth(body: object) -> int:
    """Return how deeply lists and mappings nest, without a recursion that could overflow."""
    depth, level = 0, [body]
    while level:
        inner: list[object] = []
        for value in level:
            if isinstance(value, dict):
                inner += value.values()
            elif isinstance(value, list):
                inner += value
        depth += 1
        level = inner
    return depth


def _matches_nothing(patch: Patch, rendered: Sequence[Json]) -> FailureError:
    wanted = f"{patch.kind} named {patch.name}" if patch.name else patch.kind
    alike = [_title(body) for body in rendered if body.get("kind") == patch.kind]
    found = listed(alike or sorted({str(body.get("kind")) for body in rendered}), 8) or "nothing"
    hint = f"The chart renders {found}. Correct the patch's `target`, or move it to an override."
    return _failure(patch, f"it matches no {wanted}", hint)


def _failure(patch: Patch, what: str, hint: str) -> FailureError:
    where = f"{patch.file}:{patch.line}" if patch.line else patch.file
    return FailureError(Failure(Reason.RENDER_FAILED, f"the patch at {where}: {what}", hint))


def _name(body: Json) -> str:
    return str(section(body, "metadata").get("name") or "")


def _title(body: Json) -> str:
    return f"{body.get('kind')}/{_name(body)}"
