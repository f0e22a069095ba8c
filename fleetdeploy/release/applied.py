"""Turns a render into the objects as they would be sent, which `template` prints."""

import base64
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from fleetdeploy.helm.contents import claims_ref
from fleetdeploy.masking.masker import MASK, masked_data
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.objects import NAMESPACES, SECRETS, Json, Manifest
from fleetdeploy.model.release import Contents, ReleaseId
from fleetdeploy.objects.conditions import section
from fleetdeploy.release import labels, namespace_metadata

# The API server parses the values of these Secret keys, so even masked they must be JSON.
_JSON_KEYS = ".dockerconfigjson", ".dockercfg"


def manifests(contents: Contents, target: Target, release: ReleaseId) -> tuple[Manifest, ...]:
    """Return every object that a target would send, as it would be sent.

    A shared object has the content that this target asks for, whatever other claimants want. The
    Secret that lists the release's shared objects is left out.
    """
    contents = contents.with_tests() if target.test else contents
    own = (m for m in contents.objects if m.ref != claims_ref(release))
    found = [
        *contents.crds,
        *contents.shared,
        *(replace(m, body=labels.owned(m.body, release)) for m in own),
        *contents.hooks,
        *contents.unnamed,
    ]
    return tuple(map(_with_namespace, _with_namespace_metadata(found, target)))


def masked(manifest: Manifest, mask: Callable[[str], str]) -> Json:
    """Return an object with its secrets hidden.

    Each value keeps its type and its encoding, so that the object still fits its schema.
    """
    body = manifest.body
    shown: Json = masked_data(body, mask, keep_types=True)
    shown |= {key: body[key] for key in ("apiVersion", "kind") if key in body}
    if manifest.ref.group_kind == SECRETS.group_kind:
        for field in ("data", "stringData"):
            if shown.get(field):
                shown[field] = _masked_secret_data(shown[field], field)
    elif binary := section(shown, "binaryData"):
        shown["binaryData"] = {
            k: _encoded(MASK) if MASK in str(v) else v for k, v in binary.items()
        }
    return shown


def _masked_secret_data(data: Any, field: str) -> Any:
    if not isinstance(data, dict):
        return MASK
    texts = {key: "{}" if key in _JSON_KEYS else MASK for key in data}
    return {key: _encoded(text) for key, text in texts.items()} if field == "data" else texts


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _with_namespace_metadata(found: list[Manifest], target: Target) -> Iterator[Manifest]:
    wanted, ref = target.namespace_metadata, NAMESPACES.ref(target.namespace)
    if wanted.fields and all(m.ref != ref for m in found):
        body = {"apiVersion": "v1", "kind": ref.kind, "metadata": {"name": ref.name}}
        found = [Manifest(ref, body, "namespaceMetadata"), *found]
    for m in found:
        yield replace(m, body=namespace_metadata.added_to(m.body, wanted)) if m.ref == ref else m


def _with_namespace(manifest: Manifest) -> Manifest:
    """Write an object's namespace into its metadata.

    Helm sends it in the request's path, where a policy tool would not see it.
    """
    if not (namespace := manifest.ref.namespace):
        return manifest
    meta = {**section(manifest.body, "metadata"), "namespace": namespace}
    return replace(manifest, body={**manifest.body, "metadata": meta})
