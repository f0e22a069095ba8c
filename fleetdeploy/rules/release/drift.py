"""How live objects have drifted from a revision. What a controller fills in is no drift."""

import base64
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from fleetdeploy.model.objects import SECRETS, Json, Manifest, ObjectRef
from fleetdeploy.rules.objects.conditions import section
from fleetdeploy.rules.objects.fields import Path, unmet
from fleetdeploy.rules.objects.manifests import group_kind, metadata

REPLICAS = ("spec", "replicas")
# Controllers and admission add items of their own to these.
_OPEN_LISTS = {
    "ServiceAccount": ("secrets", "imagePullSecrets"),
    "Pod": ("tolerations", "volumeMounts", "imagePullSecrets"),
}
_CA_INJECTORS = ("inject-ca-from", "inject-apiserver-ca", "inject-cabundle")


def drifted(
    manifest: Manifest, live: Json, autoscaled: Collection[ObjectRef] = ()
) -> Iterator[tuple[Path, Any, Any]]:
    """Each field, with the release's value and the live one."""
    wanted = {k: v for k, v in manifest.body.items() if k not in ("apiVersion", "status")}
    wanted["metadata"] = {**wanted.get("metadata", {}), "namespace": None}
    if manifest.ref.group_kind == SECRETS.group_kind:
        plain = wanted.pop("stringData", None) or {}
        coded = {k: base64.b64encode(str(v).encode()).decode() for k, v in plain.items()}
        wanted["data"] = {**(wanted.get("data") or {}), **coded}
    for path, expected, found in unmet(wanted, live):
        scaled = path == REPLICAS and manifest.ref in autoscaled
        if not (scaled or _is_filled_in(manifest, path, expected, found)):
            yield path, expected, found


def scaled_by(autoscalers: Iterable[Json]) -> set[ObjectRef]:
    return {
        ObjectRef(*group_kind(target), each["metadata"]["namespace"], target.get("name", ""))
        for each in autoscalers
        for target in [section(each, "spec", "scaleTargetRef")]
    }


def _is_filled_in(manifest: Manifest, path: Path, expected: Any, found: Any) -> bool:
    kind, field = manifest.ref.kind, path[-1]
    if field == "caBundle":
        injected = any(
            i in key for key in metadata(manifest.body, "annotations") for i in _CA_INJECTORS
        )
        # "LS0t" is how any PEM starts in base64. Anything else holds the place for one.
        return bool(found) and (injected or not str(expected).startswith("LS0t"))
    if kind == "ClusterRole" and path[0] == "rules":
        return bool(manifest.body.get("aggregationRule"))
    if kind == "Service" and field in ("nodePort", "targetPort", "healthCheckNodePort"):
        return bool(expected == 0)
    is_open = field in _OPEN_LISTS.get(kind, ()) or path == ("metadata", "finalizers")
    if is_open and isinstance(expected, list) and isinstance(found, list):
        return all(any(not any(unmet(item, other)) for other in found) for item in expected)
    return False
