"""Tells whether an object that a dry run refused is certain to be refused when it is written.

A dry run stores nothing, so the server judges each object without those that the release would have
written before it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fleetdeploy.health.hook_progress import takes_time
from fleetdeploy.kube import failures
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import NAMESPACES, Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.status import Status
from fleetdeploy.objects.manifests import defined_kind
from fleetdeploy.release.steps import WRITES, Operation, Verb

ADMISSION = "admissionregistration.k8s.io"
NAMESPACE_LIMITS = ("ResourceQuota", "LimitRange")
_NO_VERDICT = re.compile(r"does not support dry run|status unknown for quota")

# These delete policies need a `metadata.name`, as Helm deletes a hook by its manifest's name.
_DELETING_BY_NAME = {"before-hook-creation", "hook-succeeded"}
_HINT = "Give it a `metadata.name` in the chart. `{{ .Release.Revision }}` makes one new each time."


@dataclass(frozen=True, slots=True)
class Refusal:
    """The API server's refusal of a dry run."""

    status: Status
    malformed: bool
    """The object breaks its schema, whatever else the cluster holds."""


def is_malformed(status: Status) -> bool:
    """Tell whether a new object was refused for breaking its schema.

    Do not ask this of an update, which can be invalid for what it changes.
    """
    if status.by_admission or is_allocated(status):
        return False
    invalid = status.reason == "Invalid" and any(cause.type for cause in status.causes)
    return invalid or status.breaks_schema or "cannot be handled as" in status.message


def is_allocated(status: Status) -> bool:
    """Tell whether a Service was refused because its node port or address is in use."""
    return any("already allocated" in cause.message for cause in status.causes)


def gives_no_verdict(status: Status) -> bool:
    """Tell whether the object has just gone, or the server or a webhook could not judge it."""
    if status.code == 404 or status.code >= 500:
        return not (status.by_admission or is_malformed(status))
    return bool(_NO_VERDICT.search(status.message))


def of_own_write(ref: ObjectRef, status: Status, *, warn: bool) -> Failure | str:
    """Return a failure or a warning for a refused update of a CRD or a namespace."""
    failure = failures.of_refusal(ref, status)
    if gives_no_verdict(status):
        return f"not checked yet: {failure.message}"
    return let_through(failure) if warn and not status.lacks_right else failure


def let_through(failure: Failure) -> str:
    """Word a failure as the warning that it becomes under `preflight: warn`."""
    return f"let through by `preflight: warn`: {failure.message}"


def written_before(manifest: Manifest, operation: Operation) -> list[Manifest]:
    """Return the objects that an operation has written by the time that it gets to this one."""
    earlier: list[Manifest] = []
    for step in operation.steps:
        if manifest in step.manifests:
            return [*earlier, *step.manifests[: step.manifests.index(manifest)]]
        if step.verb in (Verb.CREATE_CRDS, *WRITES):
            earlier += step.manifests
    return earlier


def lifted_by(ref: ObjectRef, refusal: Refusal, changes: Sequence[Manifest]) -> Manifest | None:
    """Return the earlier change, if any, after which the server may accept a refused object."""
    if refusal.malformed:
        return next((m for m in changes if defines(m, ref)), None)
    related = (
        m for m in changes if defines(m, ref) or _may_remove_cause(m.ref, ref, refusal.status)
    )
    # A hook that runs a program can do anything, such as delete the object.
    programs = (m for m in changes if m.hook and takes_time(m))
    return next(related, None) or next(programs, None)


def defines(crd: Manifest, ref: ObjectRef) -> bool:
    """Tell whether a manifest is the CRD of this object's kind."""
    return crd.is_crd and defined_kind(crd.body) == ref.group_kind


def _may_remove_cause(other: ObjectRef, ref: ObjectRef, status: Status) -> bool:
    """Tell whether writing `other` could remove the cause of a refusal of `ref`."""
    same_namespace = other.namespace == ref.namespace
    if status.over_quota:
        return same_namespace and other.kind in NAMESPACE_LIMITS
    if is_allocated(status):
        return other.kind == "Service"
    if other.group == ADMISSION or other == NAMESPACES.ref(ref.namespace or ""):
        return status.by_admission
    if other.kind == "LimitRange":
        return same_namespace and status.reason == "Forbidden" and not status.by_admission
    # Look for `other` in the message, as in `serviceaccount "x" not found` or
    # `no PriorityClass with name x was found`.
    kind = " ?".join(re.findall(r"[A-Z][a-z]*", other.kind))
    named = rf"\b{kind}\S*\s+(with name |named )?\W?(\S+/)?{re.escape(other.name)}(?![\w-])"
    return other != ref and bool(re.search(named, status.message, re.I))


def generated_name_refusals(operation: Operation) -> Iterator[Failure]:
    """Yield a failure for each object or hook on whose `generateName` Helm would fail."""
    objects = (manifest for manifest in operation.contents.unnamed if not manifest.hook)
    hooks = (
        manifest
        for manifest in operation.manifests(Verb.RUN_HOOKS)
        if manifest.hook and not manifest.ref.name
        if operation.server_side or not manifest.hook.delete_policies.isdisjoint(_DELETING_BY_NAME)
    )
    for manifest in (*objects, *hooks):
        place = f" in {manifest.source}" if manifest.source else ""
        message = f"the {manifest.ref.kind}{place} has no name, and Helm cannot use `generateName`"
        yield Failure(Reason.REJECTED, message, _HINT)
