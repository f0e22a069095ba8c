"""The reads that complete a diagnosis: log tails, and whether a claim waits for a pod."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

import anyio

from fleetdeploy.kube.client import Kube
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.objects import EVENTS, VOLUME_CLAIMS, Json, ObjectRef, Resource
from fleetdeploy.rules.conditions import section
from fleetdeploy.rules.findings import Finding, LogSource

_STORAGE_CLASSES = Resource("storage.k8s.io", "v1", "StorageClass", "storageclasses", False)
_LATE = "WaitForFirstConsumer"
_SELECTED_NODE = "volume.kubernetes.io/selected-node"
_ASK_AGAIN = 1.0
_LOG_DEADLINE = 3.0
_LONGEST_LINE = 2000


class Evidence:
    """Turns one target's findings into failures, reading each log once."""

    def __init__(
        self, kube: Kube, on_log: Callable[[LogSource, tuple[str, ...]], None] | None = None
    ) -> None:
        self._kube = kube
        self._on_log = on_log
        self._read: set[LogSource] = set()
        self._endings: dict[ObjectRef | None, tuple[str, ...]] = {}
        self._tails: dict[ObjectRef | None, tuple[str, ...]] = {}

    async def complete(self, finding: Finding) -> Failure:
        failure, source, owner = finding.failure, finding.log, finding.failure.object
        if source and source not in self._read:
            tail = await self._tail(source)
            self._read.add(source)
            self._endings[owner] = failure.evidence
            if tail and tail != self._tails.get(owner):
                self._tails[owner] = tail
                if self._on_log:
                    self._on_log(source, tail)
        lines = failure.evidence
        if source or finding.final:
            # The pods of a failed Job may be gone by now.
            lines = (lines or self._endings.get(owner, ())) + self._tails.get(owner, ())
        return replace(failure, evidence=lines + finding.events)

    async def _tail(self, source: LogSource) -> tuple[str, ...]:
        text = ""
        with anyio.move_on_after(_LOG_DEADLINE), suppress(FailureError):
            text = await self._kube.pod_log(
                source.namespace, source.pod, source.container, previous=source.previous
            )
        # Cutting a line short could cut a secret in two, and the half would not be masked.
        return tuple(
            line if len(line) <= _LONGEST_LINE else f"(a line of {len(line)} characters)"
            for line in text.splitlines()
        )


class Claims:
    """Knows, for one cluster, which pending volume claims only wait for a pod to use them."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._classes_readable = True
        self._late: dict[str, bool] = {}
        self._asked: dict[str, float] = {}

    async def idle(self, live: Mapping[ObjectRef, Json]) -> set[ObjectRef]:
        return {
            ref
            for ref, obj in live.items()
            if ref.group_kind == VOLUME_CLAIMS.group_kind
            and section(obj, "status").get("phase") == "Pending"
            and _SELECTED_NODE not in section(obj, "metadata", "annotations")
            and not obj["spec"].get("volumeName")
            and await self._binds_late(obj)
        }

    async def _binds_late(self, claim: Json) -> bool:
        name, uid = claim["spec"].get("storageClassName"), claim["metadata"]["uid"]
        if not name:
            return False
        if name not in self._late and anyio.current_time() >= self._asked.get(uid, 0):
            self._asked[uid] = anyio.current_time() + _ASK_AGAIN
            if self._classes_readable:
                await self._read_class(name)
            if not self._classes_readable:
                await self._read_events(name, claim)
        return self._late.get(name, False)

    async def _read_class(self, name: str) -> None:
        try:
            if storage_class := await self._kube.get(_STORAGE_CLASSES, name):
                self._late[name] = storage_class.get("volumeBindingMode") == _LATE
        except ApiError as error:
            self._classes_readable = error.status != 403

    async def _read_events(self, name: str, claim: Json) -> None:
        """The volume controller keeps saying so in an event, which needs no cluster rights."""
        fields = f"involvedObject.uid={claim['metadata']['uid']},reason={_LATE}"
        with suppress(ApiError):
            if await self._kube.list(EVENTS, claim["metadata"]["namespace"], fields=fields):
                self._late[name] = True
