"""Kubernetes Events about one object."""

import time

from fleetdeploy.lab.node.api import Api, Object, now


class Recorder:
    """Like the real recorder, it counts a repeated Event instead of making another."""

    def __init__(self, api: Api, kind: str, obj: Object, component: str) -> None:
        self._api = api
        self._component = component
        identity = {key: obj["metadata"][key] for key in ("namespace", "name", "uid")}
        self._subject = {"apiVersion": "v1", "kind": kind, **identity}
        self._path = f"/api/v1/namespaces/{identity['namespace']}/events"
        self._recorded: dict[tuple[str, str, str], Object | None] = {}

    async def record(
        self, reason: str, message: str, field_path: str = "", severity: str = "Warning"
    ) -> None:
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
