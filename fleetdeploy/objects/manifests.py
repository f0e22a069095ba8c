"""Reads and edits the YAML streams that Helm renders and stores."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any

from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.objects import CRDS, Hook, Json, Manifest, ObjectRef
from fleetdeploy.objects import helm_yaml
from fleetdeploy.objects.conditions import mappings, section

_SEPARATOR = re.compile(r"^---(?=\s|$)[ \t]*\n?", re.M)
_SOURCE = re.compile(r"\A# Source: (.*)\n?")
HOOK = "helm.sh/hook"
DELETE_POLICY = "helm.sh/hook-delete-policy"
DEFAULT_DELETE_POLICY = "before-hook-creation"
RESOURCE_POLICY = "helm.sh/resource-policy"

Document = tuple[str, Json]
"""The template file, and one object."""


@dataclass(frozen=True, slots=True)
class Part:
    """The text of one document of a stream."""

    source: str
    """The template file that made it."""
    text: str


def parts(text: str) -> Iterator[Part]:
    """Split a stream into documents. One with no `# Source:` line inherits the previous source."""
    source = ""
    for part in _SEPARATOR.split(text):
        if found := _SOURCE.match(part):
            source, part = found[1], part[found.end() :]
        if part.strip():
            yield Part(source, part)


def documents(text: str) -> Iterator[Document]:
    """Yield the objects of a stream, with the items of each List in its place."""
    return ((part.source, body) for part in parts(text) for body in _bodies(part.text))


def joined(documents: Iterable[Part]) -> str:
    """Join documents into a stream, each below the name of its template."""
    lines = []
    for part in documents:
        lines += ["---", f"# Source: {part.source}"] if part.source else ["---"]
        lines.append(part.text.removesuffix("\n"))
    return "".join(f"{line}\n" for line in lines)


def rewritten(stream: Iterable[Part], change: Callable[[Json], Json | None]) -> Iterator[Part]:
    """Replace each object with the result of `change`, or drop it if that is None.

    A document whose objects are unchanged keeps its text.
    """
    for part in stream:
        bodies = _bodies(part.text)
        changed = tuple(map(change, bodies))
        if changed == bodies:
            yield part
        else:
            yield from (Part(part.source, helm_yaml.dump(body)) for body in changed if body)


def retained(text: str) -> Iterator[Document]:
    """Yield what Helm's uninstall skips: each document that has any resource policy.

    The policy of a List counts, and those of its items do not.
    """
    if RESOURCE_POLICY not in text:
        return
    for part in parts(text):
        top = parsed(part.text) if RESOURCE_POLICY in part.text else {}
        if has_resource_policy(top):
            yield from (("", body) for body in _flattened(top))


def identify(found: Iterable[Document], namespace: str, served: Discovery) -> list[Manifest]:
    """Give each object the identity that the API server will give it."""
    found = list(found)
    served = served.with_crds(body for _, body in found if group_kind(body) == CRDS.group_kind)
    manifests = []
    for source, body in found:
        resource = served.preferred(*group_kind(body))
        namespaced = resource.namespaced if resource else True
        manifests.append(Manifest(_ref(body, namespace, namespaced), body, source, hook_of(body)))
    return manifests


def edited(
    text: str,
    namespace: str,
    *,
    drop: Collection[ObjectRef] = (),
    swap: Mapping[ObjectRef, Json] | None = None,
    add: Iterable[Json] = (),
) -> str:
    """Return a stream with objects dropped, swapped for other versions, or added."""
    changes: dict[ObjectRef, Json | None] = {**dict.fromkeys(drop), **(swap or {})}

    def change(body: Json) -> Json | None:
        # Whether the kind is namespaced is not known here, so try both.
        refs = (_ref(body, namespace, namespaced) for namespaced in (True, False))
        return next((changes[ref] for ref in refs if ref in changes), body)

    added = (Part("", helm_yaml.dump(body)) for body in add)
    return joined((*rewritten(parts(text), change), *added))


def group_kind(body: Json) -> tuple[str, str]:
    """Return an object's API group and kind."""
    return str(body.get("apiVersion", "")).rpartition("/")[0], str(body.get("kind", ""))


def defined_kind(crd: Json) -> tuple[str, str]:
    """Return the API group and the kind that a CRD defines."""
    return section(crd, "spec").get("group", ""), section(crd, "spec", "names").get("kind", "")


def metadata(body: Json, field: str) -> Json:
    """Return an object's `labels` or `annotations`, which charts often render as null."""
    return section(body, "metadata", field)


def has_resource_policy(body: Json) -> bool:
    """Tell whether an object has the annotation `helm.sh/resource-policy`.

    Helm's uninstall leaves every such object in place, even if the value is not `keep`.
    """
    return RESOURCE_POLICY in metadata(body, "annotations")


# Most documents are the same for every target, so they are parsed, and kept in memory, once.
@lru_cache(maxsize=512)
def parsed(text: str) -> Json:
    """Return the mapping in one document, or an empty one. It must not be changed in place."""
    body = helm_yaml.load(text)
    return body if isinstance(body, dict) else {}


def is_list(body: Json) -> bool:
    """Tell whether an object is a List, or a list of one kind such as a SecretList."""
    return str(body.get("kind")).endswith("List") and "items" in body


def item_type(body: Json) -> Json:
    """Return the `apiVersion` and `kind` that the items of a list may leave out."""
    return {"apiVersion": body.get("apiVersion"), "kind": body["kind"].removesuffix("List")}


def _bodies(text: str) -> tuple[Json, ...]:
    return tuple(_flattened(parsed(text)))


def _flattened(body: object) -> Iterator[Json]:
    if not isinstance(body, dict):
        return
    if is_list(body):
        # Helm reads the hook annotations from the List, and treats all its items as that hook.
        hook = {k: v for k, v in metadata(body, "annotations").items() if k.startswith(HOOK)}
        listed = filter(None, mappings(body["items"]))
        items = (item if item.get("kind") else item | item_type(body) for item in listed)
        for item in chain.from_iterable(map(_flattened, items)):
            if HOOK in hook:
                marked = {**metadata(item, "annotations"), **hook}
                item = {**item, "metadata": {**section(item, "metadata"), "annotations": marked}}
            yield item
    elif body:
        yield body


def _ref(body: Json, default_namespace: str, namespaced: bool) -> ObjectRef:
    meta = section(body, "metadata")
    namespace = str(meta.get("namespace") or default_namespace) if namespaced else None
    return ObjectRef(*group_kind(body), namespace, str(meta.get("name") or ""))


def hook_of(body: Json) -> Hook | None:
    """Return the hook events and delete policies in an object's annotations, or None if no hook."""
    annotations = metadata(body, "annotations")
    if HOOK not in annotations:
        return None
    policies = annotations.get(DELETE_POLICY) or DEFAULT_DELETE_POLICY
    return Hook(frozenset(hook_words(annotations[HOOK])), frozenset(hook_words(policies)))


def hook_words(annotation: object) -> list[str]:
    """Split a hook's annotation at its commas, as Helm does."""
    return [word.strip().lower() for word in str(annotation).split(",")]


def images_in(manifests: Iterable[Manifest]) -> tuple[str, ...]:
    """Return the images of these objects' containers."""
    named = (container.get("image") for m in manifests for container in containers_in(m))
    return tuple(sorted({image for image in named if image and isinstance(image, str)}))


def containers_in(manifest: Manifest) -> Iterable[Json]:
    """Return an object's containers at any depth, as custom resources have pod templates too."""
    return () if manifest.is_crd else _containers(manifest.body.get("spec"))


def _containers(value: Any) -> Iterator[Json]:
    if isinstance(value, list):
        for item in value:
            yield from _containers(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key in ("containers", "initContainers") and isinstance(item, list):
                yield from mappings(item)
            else:
                yield from _containers(item)
