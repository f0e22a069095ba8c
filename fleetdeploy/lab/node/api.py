"""The node's API client. It outlasts any outage of the API server by trying again."""

import json
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime

import aiohttp
import anyio

from fleetdeploy.model.objects import Json

NODE_NAME = "lab-node"

_RETRY_PAUSE = 0.3
_OUTAGES = (aiohttp.ClientError, OSError)


def now() -> str:
    """Return the time as a Kubernetes timestamp."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def collection_path(obj: Json, resource: str) -> str:
    """Return the path of a resource of the core API group, in an object's namespace."""
    return f"/api/v1/namespaces/{obj['metadata']['namespace']}/{resource}"


def path_of(obj: Json, resource: str) -> str:
    """Return the path of a namespaced object of the core API group."""
    return f"{collection_path(obj, resource)}/{obj['metadata']['name']}"


def reference_to(obj: Json) -> Json:
    """Return the fields by which another object refers to this one."""
    return {key: obj["metadata"][key] for key in ("namespace", "name", "uid")}


async def wait_causes(find: Callable[[], Awaitable[str | None]]) -> AsyncIterator[str]:
    """Poll until `find` names no cause to wait, and yield each cause that is new."""
    started, last = anyio.current_time(), None
    while cause := await find():
        if cause != last:
            yield cause
        last = cause
        # The pause grows, so that polling for a stuck pod costs little.
        await anyio.sleep(min(0.2 + (anyio.current_time() - started) / 30, 10))


class Api:
    """The client of one API server."""

    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session

    async def call(self, method: str, path: str, body: Json | None = None) -> Json | None:
        """Return the server's answer, or None if it refuses, as when the object has gone."""
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        while True:
            with suppress(*_OUTAGES):
                async with self._session.request(
                    method, path, json=body, headers={"Content-Type": media}
                ) as response:
                    content = await response.read()
                if response.ok:
                    return dict(json.loads(content))
                if response.status < 500 and response.status != 429:
                    if response.status not in (404, 409):  # These are normal in a race.
                        print(f"{method} {path}: {content.decode()}", file=sys.stderr)
                    return None
            await anyio.sleep(_RETRY_PAUSE)

    async def get(self, path: str) -> Json | None:
        """Return the object or the list at a path, or None if the server refuses."""
        return await self.call("GET", path)

    async def set_status(self, resource: str, obj: Json, status: Json) -> None:
        """Patch an object's status."""
        # The uid keeps a late write off a new object of the same name.
        patch = {"metadata": {"uid": obj["metadata"]["uid"]}, "status": status}
        await self.call("PATCH", f"{path_of(obj, resource)}/status", patch)

    async def follow(
        self,
        path: str,
        on_change: Callable[[Json], Awaitable[None]],
        on_gone: Callable[[str], None] = lambda uid: None,
    ) -> None:
        """List and watch a path forever. List again when the watch breaks, to miss no change."""
        known: set[str] = set()
        while True:
            if listing := await self.get(path):
                listed = {item["metadata"]["uid"] for item in listing["items"]}
                for uid in known - listed:
                    on_gone(uid)
                known = listed
                for item in listing["items"]:
                    await on_change(item)
                async for change, item in self._watch(path, listing["metadata"]["resourceVersion"]):
                    uid = item["metadata"]["uid"]
                    if change == "DELETED":
                        known.discard(uid)
                        on_gone(uid)
                    else:
                        known.add(uid)
                        await on_change(item)
            await anyio.sleep(_RETRY_PAUSE)

    async def _watch(self, path: str, version: str) -> AsyncIterator[tuple[str, Json]]:
        query = {"watch": "true", "resourceVersion": version}
        with suppress(*_OUTAGES):
            # The buffer bounds the length of a line, which is a whole object.
            async with self._session.get(path, params=query, read_bufsize=2**22) as response:
                response.raise_for_status()
                async for line in response.content:
                    if not line.endswith(b"\n") or (event := json.loads(line))["type"] == "ERROR":
                        return
                    yield event["type"], event["object"]


class Recorder:
    """Records the Events of one object. Like the real recorder, it counts repeated ones."""

    def __init__(self, api: Api, kind: str, obj: Json, component: str) -> None:
        self._api = api
        self._component = component
        self._subject = {"apiVersion": "v1", "kind": kind, **reference_to(obj)}
        self._path = collection_path(obj, "events")
        self._recorded: dict[tuple[str, str, str], Json | None] = {}

    async def record(
        self, reason: str, message: str, field_path: str = "", severity: str = "Warning"
    ) -> None:
        """Create an Event, or raise the count of an equal one."""
        key = (reason, message, field_path)
        if earlier := self._recorded.get(key):
            patch = {"count": earlier["count"] + 1, "lastTimestamp": now()}
            path = f"{self._path}/{earlier['metadata']['name']}"
            self._recorded[key] = await self._api.call("PATCH", path, patch)
            return
        event = {
            "metadata": {"name": f"{self._subject['name']}.{time.time_ns():x}"},
            "involvedObject": {**self._subject, "fieldPath": field_path},
            "type": severity,
            "reason": reason,
            "message": message,
            "source": {"component": self._component},
            "reportingComponent": self._component,
            "firstTimestamp": now(),
            "lastTimestamp": now(),
            "count": 1,
        }
        self._recorded[key] = await self._api.call("POST", self._path, event)
