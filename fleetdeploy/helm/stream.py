"""Turns a YAML stream into the manifest and the hooks of a record, and back, as Helm does."""

from collections.abc import Iterable, Iterator

from fleetdeploy.model.objects import Json
from fleetdeploy.model.release import TEST, hook_events
from fleetdeploy.objects.conditions import section
from fleetdeploy.objects.manifests import (
    DELETE_POLICY,
    HOOK,
    Part,
    hook_words,
    joined,
    metadata,
    parsed,
    parts,
)

_INSTALL_ORDER = """
    PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy
    PodDisruptionBudget ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume
    PersistentVolumeClaim CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding
    ClusterRoleBindingList Role RoleList RoleBinding RoleBindingList Service DaemonSet Pod
    ReplicationController ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet Job CronJob
    IngressClass Ingress APIService MutatingWebhookConfiguration ValidatingWebhookConfiguration
"""
_POSITIONS = {kind: position for position, kind in enumerate(_INSTALL_ORDER.split())}
_OPERATIONS = ("install", "upgrade", "rollback", "delete", TEST)
_EVENTS = {event for operation in _OPERATIONS for event in hook_events(operation)}


def install_position(kind: str) -> tuple[int, str]:
    """Return a kind's place in the order of installing. Kinds that Helm does not know come last."""
    return _POSITIONS.get(kind, len(_POSITIONS)), kind


def of_record(fields: Json) -> Iterator[Part]:
    """Yield the documents of a record's manifest, and then those of its hooks."""
    yield from parts(fields.get("manifest") or "")
    for hook in fields.get("hooks") or ():
        yield Part(hook.get("path", ""), hook.get("manifest") or "")


def as_fields(documents: Iterable[Part]) -> Json:
    """Return the `manifest` and the `hooks` of a record that has these documents."""
    objects, hooks = [], []
    for part in documents:
        body = parsed(part.text)
        if HOOK not in metadata(body, "annotations"):
            objects.append(part)
        elif hook := _hook_entry(part, body):
            hooks.append(hook)
    return {"manifest": joined(objects), "hooks": hooks}


def sorted_by_kind(documents: Iterable[Part]) -> list[Part]:
    """Sort documents into the order of installing."""
    return sorted(documents, key=lambda part: install_position(str(parsed(part.text).get("kind"))))


def _hook_entry(part: Part, body: Json) -> Json | None:
    """Return a hook as a record lists it, or None if it names an event that Helm does not know."""
    annotations = metadata(body, "annotations")

    def words(key: str) -> list[str]:
        return hook_words(annotations[key]) if key in annotations else []

    events = [TEST if event == "test-success" else event for event in words(HOOK)]
    if not _EVENTS.issuperset(events):
        return None
    weight = str(annotations.get(f"{HOOK}-weight"))
    entry = {
        "name": section(body, "metadata").get("name"),
        "kind": body.get("kind"),
        "path": part.source,
        "manifest": part.text,
        "events": events,
        "last_run": {"phase": ""},
        "weight": int(weight) if weight.lstrip("+-").isdecimal() else 0,
        "delete_policies": words(DELETE_POLICY),
        "output_log_policies": words(f"{HOOK}-output-log-policy"),
    }
    return {key: value for key, value in entry.items() if value}
