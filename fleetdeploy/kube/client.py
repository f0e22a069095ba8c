"""One cluster's API, in plain dicts.

Every call may raise ApiError, Unreachable or NoCredentials, which are all FailureErrors.
"""

import builtins
import random
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, closing
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from fleetdeploy.kube import discovery
from fleetdeploy.kube.errors import ApiError, Unreachable
from fleetdeploy.kube.http import messages, paths, retried_writes
from fleetdeploy.kube.http.messages import JSON, Request, Response, Stream
from fleetdeploy.kube.http.session import Session
from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.objects import PODS, Json, Resource
from fleetdeploy.model.status import Status

REFUSALS = (403, 404, 405)
"""The statuses with which a server says that a kind cannot be listed or watched."""
EXPIRED = 410
"""The status of a watch whose resource version is too old."""
PAGE_SIZE = 500

_ACCESS_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_LOG_BYTES = 256 * 1024
# Conflicts are common, as a controller's update of the status is enough to cause one.
_CONFLICT_RETRIES = 7

T = TypeVar("T")


class JsonApi:
    """Sends requests through a session, and parses the answers as JSON."""

    def __init__(self, session: Session, *, urgent: bool) -> None:
        self._session = session
        self._urgent = urgent

    async def send(self, request: Request, retry_timeout: float | None = None) -> Response:
        """Return the server's final answer, which may be a refusal."""
        return await self._session.send(request, urgent=self._urgent, retry_timeout=retry_timeout)

    async def fetch(self, request: Request, retry_timeout: float | None = None) -> Json:
        """Return the JSON object that a request is answered with."""
        return self.parse(await self.send(request, retry_timeout))

    def check(self, response: Response) -> Response:
        """Return a response, or raise ApiError if it is a refusal."""
        if not response.ok:
            raise self._session.refusal(response)
        return response

    def parse(self, response: Response) -> Json:
        """Return the JSON object in a response, or raise if it is a refusal or holds none."""
        answer = messages.json_object(self.check(response).body)
        if answer is None:
            raise self.not_kubernetes()
        return answer

    async def events(self, stream: Stream) -> AsyncGenerator[tuple[str, Json], None]:
        """Yield the type and the object of each event of a watch."""
        async with aclosing(stream.lines()) as lines:
            async for line in lines:
                event = self.parse(Response(200, line))
                if event["type"] == "ERROR":
                    raise ApiError(Status.parse(event["object"].get("code", 500), event["object"]))
                yield event["type"], event["object"]

    def not_kubernetes(self) -> Unreachable:
        """Return the error for an answer that no API server would give."""
        hint = "Check the address, and whether a gateway in front of it wants a login."
        server = self._session.endpoint.server
        return Unreachable(f"{server} does not answer like a Kubernetes API server", hint)


@dataclass(frozen=True, slots=True)
class Page:
    """One page of a list."""

    items: list[Json]
    resource_version: str
    remaining: int | None = 0
    """How many objects the later pages hold, or None if the server does not say."""


class Kube:
    """The client of one cluster."""

    def __init__(self, session: Session, *, urgent: bool = False) -> None:
        self.server = session.endpoint.server
        self.route = session.endpoint.route
        self.contact = session.contact
        self._session = session
        self._api = JsonApi(session, urgent=urgent)

    def urgent(self) -> "Kube":
        """Return a client of the same cluster whose calls do not queue behind the others."""
        return Kube(self._session, urgent=True)

    def now(self) -> datetime:
        """Return the time by the API server's clock."""
        return self._session.transport.clock.now()

    async def version(self) -> Json:
        """Return the server's `/version` document."""
        answer = await self._api.fetch(
            Request("GET", "/version"), self._session.limits.first_retry_timeout
        )
        if "gitVersion" not in answer:
            raise self._api.not_kubernetes()
        return answer

    async def document(self, path: str) -> Json:
        """Return the JSON object at a path that names no resource."""
        return await self._api.fetch(Request("GET", path))

    async def read_path(self, path: str) -> Response:
        """Return the server's raw answer to a GET, even a 403 or 404. Raises on a 401 or 500."""
        response = await self._api.send(Request("GET", path))
        return self._api.check(response) if response.code in (401, 500) else response

    async def discover(self) -> Discovery:
        """Return the kinds that the server serves."""
        return await discovery.discover(self._api.fetch)

    async def get(
        self,
        resource: Resource,
        name: str,
        namespace: str | None = None,
        *,
        metadata_only: bool = False,
    ) -> Json | None:
        """Return an object, or None if it does not exist."""
        path = paths.single(resource, name, namespace)
        response = await self._api.send(Request("GET", path, accept=messages.accept(metadata_only)))
        return None if response.code == 404 else _with_kind(self._api.parse(response), resource)

    async def list(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        labels: str = "",
        fields: str = "",
        metadata_only: bool = False,
    ) -> builtins.list[Json]:
        """Return all the objects that match the selectors."""
        pages = self.pages(
            resource, namespace, labels=labels, fields=fields, metadata_only=metadata_only
        )
        return [item async for page in pages for item in page.items]

    async def pages(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        labels: str = "",
        fields: str = "",
        metadata_only: bool = False,
        limit: int = PAGE_SIZE,
    ) -> AsyncGenerator[Page, None]:
        """Yield the objects that match the selectors, a page at a time."""
        path = paths.collection(resource, namespace)
        accept = messages.METADATA_LIST if metadata_only else JSON
        query = _query(labelSelector=labels, fieldSelector=fields, limit=limit)
        while True:
            answer = await self._api.fetch(Request("GET", path, query, accept=accept))
            meta = answer.get("metadata") or {}
            yield Page(
                [_with_kind(item, resource) for item in answer.get("items") or ()],
                meta.get("resourceVersion", ""),
                meta.get("remainingItemCount") if meta.get("continue") else 0,
            )
            if not meta.get("continue"):
                return
            query = query | {"continue": meta["continue"]}

    async def present_version(self, resource: Resource, namespace: str | None) -> str:
        """Return the resource version from which a watch sees only what happens from now on."""
        async with aclosing(self.pages(resource, namespace, metadata_only=True, limit=1)) as pages:
            return (await anext(pages)).resource_version

    async def create(
        self,
        resource: Resource,
        body: Json,
        namespace: str | None = None,
        *,
        dry_run: bool = False,
        strict: bool = False,
        metadata_only: bool = False,
        manager: str | None = None,
    ) -> Json:
        """Create an object, and return it as the server has stored it."""
        name, namespace = _name_and_namespace(body, namespace)
        path = paths.collection(resource, namespace)
        query = _write_query(manager, dry_run=dry_run, strict=strict)
        accept = messages.accept(metadata_only)
        repeatable = dry_run or bool(name)  # With `generateName`, a retry could create two.
        request = Request("POST", path, query, body, accept=accept, repeatable=repeatable)
        response = await self._api.send(request)
        if response.code == 409 and response.repeated and not dry_run:
            live = await self.get(resource, name, namespace)
            if live and retried_writes.created_from(body, live):
                return live
        return self._api.parse(response)

    async def replace(
        self,
        resource: Resource,
        body: Json,
        namespace: str | None = None,
        *,
        metadata_only: bool = False,
        manager: str | None = None,
    ) -> Json:
        """Replace an object, and return it as the server has stored it."""
        name, namespace = _name_and_namespace(body, namespace)
        path, query = paths.single(resource, name, namespace), _write_query(manager)
        request = Request("PUT", path, query, body, accept=messages.accept(metadata_only))
        response = await self._api.send(request)
        if response.code == 409 and response.repeated:
            live = await self.get(resource, name, namespace)
            if live and retried_writes.replaced_by(body, live):
                return live
        return self._api.parse(response)

    async def patch(
        self,
        resource: Resource,
        name: str,
        namespace: str | None,
        patch: Json,
        *,
        unchanged_since: Json | None = None,
        dry_run: bool = False,
        metadata_only: bool = False,
        strict: bool = False,
        manager: str | None = None,
    ) -> Json:
        """Apply a JSON merge patch to an object, and return the result.

        A merge patch replaces whole lists. If the patch was computed from a live object, pass that
        object as `unchanged_since`, so that a later change causes a 409 and is not overwritten.
        """
        if unchanged_since and not dry_run:
            version = {"resourceVersion": unchanged_since["metadata"]["resourceVersion"]}
            patch = {**patch, "metadata": {**patch.get("metadata", {}), **version}}
        path = paths.single(resource, name, namespace)
        query = _write_query(manager, dry_run=dry_run, strict=strict)
        request = Request(
            "PATCH",
            path,
            query,
            patch,
            content_type=messages.MERGE_PATCH,
            accept=messages.accept(metadata_only),
        )
        return _with_kind(await self._api.fetch(request), resource)

    async def apply(
        self,
        resource: Resource,
        body: Json,
        namespace: str | None = None,
        *,
        manager: str,
        force: bool = False,
        dry_run: bool = False,
    ) -> Json:
        """Write an object with server-side apply, and return the result."""
        path = paths.single(resource, *_name_and_namespace(body, namespace))
        query = _write_query(manager, dry_run=dry_run) | _query(force=force and "true")
        patch = messages.as_apply_patch(body)
        return await self._api.fetch(Request("PATCH", path, query, patch, messages.APPLY_PATCH))

    async def delete(
        self,
        resource: Resource,
        name: str,
        namespace: str | None = None,
        *,
        uid: str | None = None,
        resource_version: str | None = None,
    ) -> bool:
        """Delete an object. Return True if it is gone, and False if it is still terminating.

        If `uid` or `resource_version` does not match, this raises ApiError with status 409.
        """
        preconditions = _query(uid=uid, resourceVersion=resource_version)
        options = {"propagationPolicy": "Background", "preconditions": preconditions}
        path = paths.single(resource, name, namespace)
        response = await self._api.send(Request("DELETE", path, body=options))
        if response.code == 404:
            return True
        # The answer is a Status, or the object as it was last.
        return not self._api.parse(response).get("metadata", {}).get("deletionTimestamp")

    async def delete_unchanged(self, resource: Resource, live: Json) -> bool:
        """Delete an object unless it has changed since it was read. Return False if it has."""
        meta = live["metadata"]
        try:
            await self.delete(
                resource,
                meta["name"],
                meta.get("namespace"),
                uid=meta["uid"],
                resource_version=meta["resourceVersion"],
            )
        except ApiError as error:
            if error.status != 409:
                raise
            return False
        return True

    async def allowed(
        self, verb: str, resource: Resource, namespace: str | None = None, name: str | None = None
    ) -> bool:
        """Ask the server whether we have a right."""
        plural, _, subresource = resource.plural.partition("/")
        right = _query(verb=verb, group=resource.group, resource=plural, subresource=subresource)
        right |= _query(name=name, namespace=resource.namespaced and namespace)
        review = {"spec": {"resourceAttributes": right}}
        answer = await self._api.fetch(Request("POST", _ACCESS_REVIEWS, body=review))
        return bool(answer["status"].get("allowed"))

    async def pod_log(
        self, namespace: str, pod: str, container: str, *, previous: bool = False, tail: int = 20
    ) -> str:
        """Return the last lines of a container's log.

        The request is retried only briefly. Logs come from the kubelet, which can be down while
        the API server is well.
        """
        query = _query(container=container, previous=previous and "true", limitBytes=_LOG_BYTES)
        path = f"{paths.single(PODS, pod, namespace)}/log"
        request = Request("GET", path, query | {"tailLines": str(tail)}, accept="*/*")
        response = await self._api.send(request, retry_timeout=1)
        return self._api.check(response).body.decode(errors="replace")

    @asynccontextmanager
    async def watch(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        resource_version: str,
        labels: str = "",
        fields: str = "",
    ) -> AsyncIterator[AsyncIterator[tuple[str, Json]]]:
        """Open a watch. Its events end when it closes or breaks, within about a minute."""
        query = _query(
            watch="true",
            allowWatchBookmarks="true",
            resourceVersion=resource_version,
            labelSelector=labels,
            fieldSelector=fields,
            timeoutSeconds=max(1, int(self._session.limits.watch * random.uniform(0.75, 1))),
        )
        request = Request("GET", paths.collection(resource, namespace), query, stream=True)
        stream = self._api.check(await self._api.send(request)).stream
        if stream is None:
            raise self._api.not_kubernetes()
        with closing(stream):
            async with aclosing(self._api.events(stream)) as events:
                yield events


def _query(**values: object) -> dict[str, str]:
    return {name: str(value) for name, value in values.items() if value}


def _write_query(
    manager: str | None, *, dry_run: bool = False, strict: bool = False
) -> dict[str, str]:
    return _query(
        dryRun=dry_run and "All", fieldValidation=strict and "Strict", fieldManager=manager
    )


def _name_and_namespace(body: Json, namespace: str | None) -> tuple[str, str | None]:
    metadata = body.get("metadata") or {}
    return metadata.get("name") or "", namespace or metadata.get("namespace")


def _with_kind(item: Json, resource: Resource) -> Json:
    """Add the `apiVersion` and `kind` that lists and metadata-only answers leave out."""
    item["apiVersion"], item["kind"] = resource.api_version, resource.kind
    return item


async def retry_on_conflict(attempt: Callable[[], Awaitable[T]]) -> T:
    """Repeat an attempt while it meets a 409. Each attempt must read the object anew."""
    for _ in range(_CONFLICT_RETRIES):
        try:
            return await attempt()
        except ApiError as error:
            if error.status != 409:
                raise
    return await attempt()
