"""Turns what the API server or Helm says into a failure with a next step.

The `reason` and `causes` of a Status are used where possible. The API has no cause type for an
immutable field or an unknown field, so those are recognised by their messages.
"""

import re

from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.status import Cause, Status

_IMMUTABLE = re.compile(
    r"is immutable|may not (be )?change|cannot change roleRef|updates to statefulset spec", re.I
)
_FIELD = re.compile(r"([\w.\[\]]+): (?:Invalid value|Forbidden)")
_UNKNOWN_FIELD = re.compile(r"strict decoding error|field not declared in schema")
_LABEL_NOT_TEXT = re.compile(r"cannot unmarshal \w+ into .*metadata\.(labels|annotations)")
QUOTA_HINT = "Ask for fewer resources in the values, or raise the namespace's ResourceQuota."
_FORCE_HINT = "Undo the other manager's change, or set `helm.forceConflicts: true`."
# These kinds hold no data, so it is safe to suggest deleting them.
_DISPOSABLE = ("Deployment", "DaemonSet", "Job", "Service", "RoleBinding", "ClusterRoleBinding")
_LONGEST_MESSAGE = 400


def is_immutable(status: Status) -> bool:
    """Tell whether a refusal is about a field that cannot be changed."""
    return _matching_cause(_IMMUTABLE, status) is not None


def is_unknown_field(status: Status) -> bool:
    """Tell whether a refusal is about a field that the kind does not have."""
    return _matching_cause(_UNKNOWN_FIELD, status) is not None


def unknown_fields(status: Status) -> str:
    """Return the server's list of unknown fields, without the object that it may quote first."""
    return status.message.rpartition("strict decoding error: ")[2]


def immutable_fields(status: Status) -> list[str]:
    """Return the fields that a refusal says cannot be changed."""
    return [cause.field for cause in status.causes if _IMMUTABLE.search(cause.message)]


def of_refusal(ref: ObjectRef, status: Status) -> Failure:
    """Return the failure for the server's refusal of an object, in a dry run or a real write."""
    if cause := _matching_cause(_IMMUTABLE, status):
        return immutable(ref, _immutable_field(cause), status.message)
    hint = "Correct the chart or its values, or ask who runs the cluster about the policy."
    if any(cause.type == "FieldManagerConflict" for cause in status.causes):
        hint = _FORCE_HINT
    elif status.over_quota:
        hint = QUOTA_HINT
    return _failure(Reason.REJECTED, f"{ref}: the cluster refuses it: {status.message}", hint, ref)


def immutable(ref: ObjectRef, field: str, *evidence: str) -> Failure:
    """Return the failure for a field that cannot be changed."""
    hint = "Keep the old value."
    if ref.kind in _DISPOSABLE:
        hint = "Keep the old value, or delete the object so that the next run makes it anew."
    elif ref.kind == "ConfigMap":
        hint = "Have the chart give it a new name, or copy what you need from it and delete it."
    elif ref.kind == "Secret":
        hint = "Keep the old value, or have the chart give the Secret a new name."
    message = f"{ref}: {field} cannot be changed"
    return Failure(Reason.IMMUTABLE_FIELD, message, hint, ref, evidence)


def _matching_cause(pattern: re.Pattern[str], status: Status) -> Cause | None:
    """Return the first cause that matches.

    Most admission plugins and webhooks list no causes, so their message is searched instead.
    """
    causes = status.causes or (Cause(message=status.message),)
    return next((cause for cause in causes if pattern.search(cause.message)), None)


def _immutable_field(cause: Cause) -> str:
    if cause.field:
        return cause.field
    named = _FIELD.findall(_IMMUTABLE.split(cause.message)[0])
    return named[-1] if named else "a field"


def of_render(message: str) -> Failure:
    """Return the failure for Helm's message about a chart that it cannot render."""
    if "resource name may not be empty" in message:
        hint = "Give it a `metadata.name` in the chart."
        return _failure(Reason.REJECTED, f"Helm cannot use `generateName`: {message}", hint)
    if _LABEL_NOT_TEXT.search(message):
        hint = "Put quotes around each label and annotation. Their values must be text."
        return _failure(Reason.RENDER_FAILED, message, hint)
    hint = "Correct the values or the chart. `fleetdeploy validate --show-values` shows the values."
    return _failure(Reason.RENDER_FAILED, message, hint)


def _failure(reason: Reason, text: str, hint: str, ref: ObjectRef | None = None) -> Failure:
    """Return a failure, with the later lines of a long text as evidence.

    No text is cut, because half a secret would slip past the masking.
    """
    lines = [line.strip() for line in text.splitlines() if line.strip()] or [""]
    joined = " ".join(lines)
    if len(joined) <= _LONGEST_MESSAGE:
        return Failure(reason, joined, hint, ref)
    return Failure(reason, lines[0], hint, ref, tuple(lines[1:]))
