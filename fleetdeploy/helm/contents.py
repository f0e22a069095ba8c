"""Splits a release's objects into its own objects, its hooks and those that it shares.

A shared object is kept out of Helm's manifest, so that no Helm command can delete it. In its place
the release gets a "claims Secret", which holds the shared objects as the chart rendered them. Each
revision thus records what it shares, and a rollback restores the earlier list.
"""

import base64
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.fleet import ObjectPattern
from fleetdeploy.model.objects import SECRETS, Hook, Json, Manifest, ObjectRef
from fleetdeploy.model.release import TEST, Contents, ReleaseId
from fleetdeploy.objects.fields import Path, scalars
from fleetdeploy.objects.manifests import (
    DEFAULT_DELETE_POLICY,
    Document,
    documents,
    edited,
    identify,
    retained,
)

_CLAIMS_TYPE = "fleetdeploy.io/shared.v1"


def of_record(record: Json, release: ReleaseId, served: Discovery) -> Contents:
    """Return the objects and the hooks in a record's fields."""
    text = record.get("manifest") or ""
    own = list(documents(text))
    shared = [document for _, body in own for document in _claimed_in(body)]
    hooks = [
        (_hook_in(entry, position), (entry.get("path", ""), body))
        for position, entry in enumerate(record.get("hooks") or ())
        for _, body in documents(entry.get("manifest") or "")
    ]
    listed = [*((None, document) for document in (*own, *shared)), *hooks]
    identified = identify((document for _, document in listed), release.namespace, served)
    # Only what the record lists as a hook is one. A post-renderer may have added hook annotations
    # to ordinary objects.
    found = [replace(m, hook=hook) for m, (hook, _) in zip(identified, listed, strict=True)]
    return Contents(
        objects=tuple(m for m in found[: len(own)] if m.ref.name),
        shared=tuple(found[len(own) : len(own) + len(shared)]),
        hooks=tuple(m for m in found if m.hook and m.ref.name and m.hook.events != {TEST}),
        retained=frozenset(m.ref for m in identify(retained(text), release.namespace, served)),
        unnamed=tuple(m for m in found if not m.ref.name),
        tests=tuple(m for m in found if m.hook and m.ref.name and TEST in m.hook.events),
    )


def _hook_in(entry: Json, position: int) -> Hook:
    return Hook(
        frozenset(entry.get("events") or ()),
        frozenset(entry.get("delete_policies") or [DEFAULT_DELETE_POLICY]),
        order=(entry.get("weight", 0), entry.get("name", "")),
        position=position,
    )


def sharing(contents: Contents, patterns: Sequence[ObjectPattern], release: ReleaseId) -> Contents:
    """Return contents in which the objects that match the inventory's `shared` are shared."""
    chosen = {
        m.ref
        for m in contents.objects
        for pattern in patterns
        # An object in the target's own namespace is shared only if the entry names it exactly.
        if pattern.matches(m.ref)
        and (m.ref.namespace != release.namespace or pattern.name == m.ref.name)
    }
    return with_shared(contents, chosen, release)


def with_shared(contents: Contents, refs: Collection[ObjectRef], release: ReleaseId) -> Contents:
    """Return contents in which these objects are shared, and the claims Secret lists them."""
    moved = [m for m in contents.objects if m.ref in refs]
    if not moved:
        return contents
    shared = (*contents.shared, *moved)
    claims = _claims_secret(shared, release)
    kept = (m for m in contents.objects if m.ref not in refs and m.ref != claims.ref)
    return replace(contents, objects=(*kept, claims), shared=shared)


def fields_of(contents: Contents) -> dict[Path, object]:
    """Return every plain value in a render, by a path that starts with `objects` or `hooks`.

    A path identifies an object by its kind and its position, because its name may be random.
    """
    every_hook = (*contents.with_tests().hooks, *contents.unnamed)
    lists = {"objects": (*contents.objects, *contents.shared), "hooks": every_hook}
    by_kind: dict[str, dict[str, list[Json]]] = {name: defaultdict(list) for name in lists}
    for name, manifests in lists.items():
        for manifest in manifests:
            by_kind[name][manifest.ref.kind].append(manifest.body)
    # A path of one key is an empty `objects` or `hooks`.
    return {path: value for path, value in scalars(by_kind) if len(path) > 1}


def changed_fields(old: Contents, new: Contents) -> set[Path]:
    """Return the paths of `fields_of` at which two renders differ."""
    before, after = fields_of(old), fields_of(new)
    return {path for path in {*before, *after} if before.get(path) != after.get(path)}


def with_claims(text: str, contents: Contents, release: ReleaseId) -> str:
    """Return a manifest in which the claims Secret stands in place of the shared objects."""
    claims = _claims_secret(contents.shared, release)
    drop = {claims.ref, *(manifest.ref for manifest in contents.shared)}
    return edited(text, release.namespace, drop=drop, add=[claims.body])


def claims_ref(release: ReleaseId) -> ObjectRef:
    """Return the identity of the Secret that lists a release's shared objects."""
    return SECRETS.ref(f"fleetdeploy-shared.{release.name}", release.namespace)


def _claims_secret(shared: Iterable[Manifest], release: ReleaseId) -> Manifest:
    ref = claims_ref(release)
    listed = json.dumps([{"source": m.source, "object": m.body} for m in shared], sort_keys=True)
    body = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": ref.name},
        "type": _CLAIMS_TYPE,
        "data": {"objects": base64.b64encode(listed.encode()).decode()},
    }
    return Manifest(ref, body)


def _claimed_in(body: Json) -> list[Document]:
    if body.get("type") != _CLAIMS_TYPE:
        return []
    listed = json.loads(base64.b64decode(body["data"]["objects"]))
    return [(entry["source"], entry["object"]) for entry in listed]
