"""Asks an API server what it serves."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from itertools import filterfalse

import structlog

from fleetdeploy.kube.errors import ApiError, Unreachable
from fleetdeploy.kube.http import paths
from fleetdeploy.kube.http.messages import JSON, Request, aggregated_discovery
from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.objects import Json, Resource
from fleetdeploy.system.tasks import for_each

log = structlog.get_logger()

Fetch = Callable[[Request, float | None], Awaitable[Json]]
"""Sends a request, and retries it for the given seconds, or for the usual time with None."""

_ACCEPT = ",".join([aggregated_discovery("v2"), aggregated_discovery("v2beta1"), JSON])
_ROOTS = ("/api", "/apis")


async def discover(fetch: Fetch) -> Discovery:
    """Return the kinds and subresources that a server serves.

    That takes two requests since Kubernetes 1.27, and before that one more for each version of each
    group.
    """
    found: dict[str, list[Resource]] = {}

    async def ask(root: str) -> None:
        answer = await fetch(Request("GET", root, accept=_ACCEPT), None)
        aggregated = answer.get("kind") == "APIGroupDiscoveryList"
        found[root] = list(_aggregated(answer)) if aggregated else await _one_by_one(fetch, answer)

    await for_each(_ROOTS, ask)
    every = [resource for root in _ROOTS for resource in found[root]]
    return Discovery(filter(_is_a_kind, every), filterfalse(_is_a_kind, every))


def _is_a_kind(resource: Resource) -> bool:
    return bool(resource.kind) and "/" not in resource.plural


def _aggregated(answer: Json) -> Iterator[Resource]:
    for group in answer.get("items") or ():
        name = (group.get("metadata") or {}).get("name", "")
        for version in group.get("versions") or ():  # In order of preference.
            # A version without resources gets a nameless kind, so that `.Capabilities` lists it.
            if not version.get("resources") and version.get("freshness") != "Stale":
                yield Resource(name, version["version"], "", "", False)
            for item in _readable_first(version):
                plural, namespaced = item["resource"], item.get("scope") == "Namespaced"
                subs = {f"{plural}/{p['subresource']}": p for p in item.get("subresources") or ()}
                for path, entry in {plural: item, **subs}.items():
                    if kind := (entry.get("responseKind") or {}).get("kind"):
                        yield Resource(name, version["version"], kind, path, namespaced)


async def _one_by_one(fetch: Fetch, index: Json) -> list[Resource]:
    """Ask a server without aggregated discovery about each version of each group."""
    served: dict[tuple[str, str], list[Resource]] = {key: [] for key in _group_versions(index)}

    async def ask(key: tuple[str, str]) -> None:
        group, version = key
        request = Request("GET", paths.group_version(group, version))
        try:
            # A broken extension, often the metrics server, must not hold up the whole cluster.
            answer = await fetch(request, 1 if group else None)
        except (ApiError, Unreachable) as error:
            if not group:
                raise
            log.warning("an API is not available", api="/".join(key), cause=str(error))
            return
        served[key] = [
            Resource(group, version, item["kind"], item["name"], item["namespaced"])
            for item in _readable_first(answer)
        ]

    await for_each(served, ask)
    if not all(served.values()):
        # Raises if it was the whole server that went away, not one of its extensions.
        await fetch(Request("GET", "/version"), 0)
    return [resource for resources in served.values() for resource in resources]


def _readable_first(listing: Json) -> list[Json]:
    """Return a listing's resources, with those that can be read first.

    OpenShift serves Template twice, and `processedtemplates` can only be created.
    """
    items = listing.get("resources") or ()
    return sorted(items, key=lambda item: "get" not in (item.get("verbs") or ()))


def _group_versions(index: Json) -> Iterable[tuple[str, str]]:
    yield from (("", version) for version in index.get("versions") or ())
    for group in index.get("groups") or ():
        for version in filter(None, (group.get("preferredVersion"), *group["versions"])):
            yield group["name"], version["version"]
