"""Finds how live objects have drifted from a revision, and hides the values that may be secret."""

import base64
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fleetdeploy.masking import live_values
from fleetdeploy.masking.masker import MASK, masked_data
from fleetdeploy.model.objects import SECRETS, Json, Manifest, ObjectRef
from fleetdeploy.objects import managed_fields
from fleetdeploy.objects.autoscalers import is_autoscaled
from fleetdeploy.objects.conditions import section
from fleetdeploy.objects.fields import Path, child, unmet, value_at
from fleetdeploy.objects.managed_fields import HELM, FieldOwner
from fleetdeploy.objects.manifests import metadata

REPAIRER = "fleetdeploy-repair"
"""The field manager of a repair, until it has handed its fields to Helm's."""
REPLICAS = ("spec", "replicas")
UNFINISHED = ("metadata", "managedFields")
"""The path that is reported as drifted while `REPAIRER` still owns fields."""
# Controllers and admission add their own items to these lists, so extra items are not drift.
_OPEN_LISTS = {
    "ServiceAccount": ("secrets", "imagePullSecrets"),
    "Pod": ("tolerations", "volumeMounts", "imagePullSecrets"),
}
# A manifest that was exported from a cluster may still have these.
_SET_BY_THE_SERVER = (
    "namespace",
    "selfLink",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
)
_CA_INJECTORS = ("inject-ca-from", "inject-apiserver-ca", "inject-cabundle")
# Kubernetes does not record whether a field manager is a person's tool or a controller, so we guess
# from its name.
_PEOPLES_TOOLS = re.compile(r"kubectl|^oc$|k9s|lens|headlamp|mozilla|node-fetch|curl", re.I)
_CONTROLLERS = re.compile(
    r"controller|operator|manager|scaler|injector|webhook|admission|reconciler|reloader"
    r"|keda|kyverno|istio|pilot-discovery|linkerd|external-secrets|kubelet|kube-apiserver",
    re.I,
)
_EXTENSIBLE = ("containers", "initContainers", "env")


@dataclass(frozen=True, slots=True)
class Difference:
    """One field in which a live object differs from its manifest."""

    path: Path
    expected: Any = field(repr=False)
    """The manifest's value, or None if the field was added to the live object."""
    found: Any = field(repr=False)
    owners: tuple[FieldOwner, ...] = ()
    """The managers that wrote the field, if known. A removed field has none."""

    @property
    def is_added(self) -> bool:
        """Whether only the live object has the field."""
        return self.expected is None


def drifted(
    manifest: Manifest, live: Json, autoscalers: Sequence[Json] = ()
) -> Iterator[Difference]:
    """Yield the fields that have drifted, without those that a controller or admission has set."""
    wanted = comparable(manifest)
    for path, expected, found in changed(manifest, live):
        owners = managed_fields.owners(live, path, wanted)
        people = tuple(filter(_is_person, owners))
        if path == REPLICAS and is_autoscaled(manifest.ref, autoscalers):
            continue
        if people or not any(_explains(owner, found) for owner in owners):
            yield Difference(path, expected, found, people)
    for path in _added(wanted, live):
        owners = managed_fields.owners(live, path, wanted)
        if people := tuple(o for o in owners if _is_person(o) and _has_added(o, manifest.ref)):
            yield Difference(path, None, value_at(live, path), people)
    if unfinished := managed_fields.written_by(live, REPAIRER):
        yield Difference(UNFINISHED, None, None, tuple(unfinished))


def comparable(manifest: Manifest) -> Json:
    """Return the fields of a manifest that the live object must match. None matches anything."""
    body = as_stored(manifest.body)
    wanted = {key: value for key, value in body.items() if key not in ("apiVersion", "status")}
    wanted["metadata"] = section(body, "metadata") | dict.fromkeys(_SET_BY_THE_SERVER)
    return wanted


def as_stored(body: Json) -> Json:
    """Return an object with a Secret's `stringData` folded into its `data`, as the server does."""
    strings = section(body, "stringData")
    if body.get("kind") != SECRETS.kind or not strings:
        return body
    # The server has to see a value that is not a string, in order to refuse it.
    if not all(isinstance(value, str | None) for value in strings.values()):
        return body
    encoded = {
        key: base64.b64encode((text or "").encode()).decode() for key, text in strings.items()
    }
    return {**body, "stringData": None, "data": section(body, "data") | encoded}


def secret_data(secret: Manifest) -> Json:
    """Return a Secret's `data` as the server would store it."""
    return section(as_stored(secret.body), "data")


def changed(manifest: Manifest, live: Json) -> Iterator[tuple[Path, Any, Any]]:
    """Yield the path, the wanted value and the live value of each field that differs."""
    found = unmet(comparable(manifest), live)
    return (mismatch for mismatch in found if not _is_filled_in(manifest, *mismatch))


def is_placeholder(ca_bundle: object) -> bool:
    """Tell whether a `caBundle` only holds the place for a certificate that is injected later."""
    # This is how any PEM starts in base64.
    return not str(ca_bundle).startswith("LS0t")


def _added(wanted: Any, live: Any, path: Path = ()) -> Iterator[Path]:
    """Yield the paths of the live containers and environment settings that the manifest lacks."""
    if isinstance(wanted, list) and isinstance(live, list):
        for index, item in enumerate(wanted):
            step = f"[{_name(item) or index}]"
            yield from _added(item, child(live, step), (*path, step))
    elif isinstance(wanted, dict) and isinstance(live, dict):
        for key in _EXTENSIBLE:
            own, items = wanted.get(key) or [], live.get(key)
            if isinstance(own, list) and isinstance(items, list):
                names = (n for n in map(_name, items) if n and n not in map(_name, own))
                yield from ((*path, key, f"[{name}]") for name in dict.fromkeys(names))
        sources = ["envFrom"] if isinstance(live.get("envFrom"), list) else []
        is_env_variable = path[-2:-1] == ("env",) and path[-1].startswith("[")
        if is_env_variable:
            sources = ["value", "valueFrom"]
        yield from ((*path, key) for key in sources if live.get(key) and not wanted.get(key))
        for key, value in wanted.items():
            yield from _added(value, live.get(key), (*path, key))


def _name(item: Any) -> str | None:
    return str(item["name"]) if isinstance(item, dict) and "name" in item else None


def _is_person(owner: FieldOwner) -> bool:
    """Tell whether a field manager is a person's tool, and not Helm or a controller.

    An unknown manager counts as a person's tool, because reporting too much is safer than missing
    drift.
    """
    if _PEOPLES_TOOLS.search(owner.manager):
        return True
    return not (
        is_ours(owner) or owner.entry.get("subresource") or _CONTROLLERS.search(owner.manager)
    )


def _has_added(owner: FieldOwner, ref: ObjectRef) -> bool:
    """Tell whether an owner has added a container or a variable, and not merely edited it."""
    if not owner.exact:
        # Only a custom resource can have one owner for all its containers or variables.
        return "." in ref.group
    # A manager that only edits an injected container owns some of its fields, but not its name.
    is_list_item = owner.keys[-1].startswith("k:")
    if is_list_item and owner.fields:
        return "f:name" in owner.fields
    return True


def is_ours(owner: FieldOwner) -> bool:
    """Tell whether a field was written by Helm, or by a repair on Helm's behalf."""
    return owner.manager in (HELM, REPAIRER)


def _explains(owner: FieldOwner, found: Any) -> bool:
    """Tell whether an owner that is not a person explains why a field differs.

    Either a controller has taken the field over, or admission changed it while Helm wrote it.
    """
    if is_ours(owner) and owner.fields:
        return False  # Helm owns parts of this value, which says nothing about the other parts.
    return owner.exact or found is not None


def _is_filled_in(manifest: Manifest, path: Path, expected: Any, found: Any) -> bool:
    """Tell whether a field differs only because the cluster is meant to fill it in."""
    kind, key = manifest.ref.kind, path[-1]
    if key == "caBundle":
        injected = any(
            i in name for name in metadata(manifest.body, "annotations") for i in _CA_INJECTORS
        )
        return bool(found) and (injected or is_placeholder(expected))
    if kind == "ClusterRole" and path[0] == "rules":
        return bool(manifest.body.get("aggregationRule"))
    if kind == "Service" and key in ("nodePort", "targetPort", "healthCheckNodePort"):
        return bool(expected == 0)
    is_open = key in _OPEN_LISTS.get(kind, ()) or path == ("metadata", "finalizers")
    if is_open and isinstance(expected, list) and isinstance(found, list):
        return all(_contains(found, item) for item in expected)
    return False


def _contains(items: list[Any], wanted: Any) -> bool:
    return any(not any(unmet(wanted, item)) for item in items)


def masked(difference: Difference, mask: Callable[[str], str]) -> Difference:
    """Hide the live value unless it is known to be harmless. The result is for output only."""
    expected, found = difference.expected, difference.found
    # A value that has replaced a secret is probably a secret too, whatever the field is called.
    if found is not None and masked_data(expected, mask) != expected:
        return replace(difference, found=MASK)
    return replace(difference, found=live_values.masked(found, difference.path, expected))
