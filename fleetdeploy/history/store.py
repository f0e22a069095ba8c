"""Reads and writes each target's record, in a ConfigMap of its own.

A record is stored in the state namespace. A user who may not write there stores it in the release's
namespace. From then on everyone does, so that a target has one history whoever deploys it.
"""

from collections.abc import Callable, Collection
from contextlib import suppress

from fleetdeploy.history import entries, record_format
from fleetdeploy.kube.access import AccessReview
from fleetdeploy.kube.client import Kube
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.objects import CONFIG_MAPS, Json
from fleetdeploy.model.record import Record
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.model.status import Status
from fleetdeploy.release import labels
from fleetdeploy.system.tasks import for_each

RECORD_LABEL = "fleetdeploy.io/record"
_KEY = "record.json"
_ATTEMPTS = 3
_AT_ONCE = 8


class StateStore:
    """The records of one inventory's targets on one cluster.

    Failing to write a record gives a warning and never fails the rollout, because the chart may be
    what repairs the cause. `rollback` then learns of the run from Helm's own records.
    """

    def __init__(
        self, kube: Kube, state_namespace: str, inventory: str, warn: Callable[[str], None]
    ) -> None:
        self.known: dict[ReleaseId, Record] = {}
        self._kube = kube
        self._state_namespace = state_namespace
        self._labels = {RECORD_LABEL: "target", labels.INVENTORY: labels.label_value(inventory)}
        self._warn = warn
        self._why_beside: str | None = None
        """Why we cannot write in the state namespace, if we cannot."""
        self._refusal: Failure | None = None
        """The server's refusal to list the records."""
        self._beside: set[ReleaseId] = set()
        """The releases whose records were found in their own namespaces."""
        self._stored: dict[tuple[ReleaseId, str], tuple[Record, str]] = {}
        """Each stored record with its resource version, by its release and namespace."""
        self._unreadable: set[ReleaseId] = set()
        self._mislabelled: set[ReleaseId] = set()
        """The adopted releases whose records are still labelled with their former inventory."""
        self._pruned = False

    def of(self, release: ReleaseId) -> Record:
        """Return a release's record as last read, or an empty one."""
        return self.known.get(release, Record())

    def why_unread(self, release: ReleaseId) -> Failure | None:
        """Return the server's refusal, if a record that was not found may be hidden from us."""
        return None if release in self.known else self._refusal

    async def load(self, releases: Collection[ReleaseId]) -> None:
        """Read all the inventory's records that we may list, and those of these releases."""
        if await self._list(None):
            return
        # Some users may read the state namespace, but write only in their own namespaces.
        place = CONFIG_MAPS.ref("", self._state_namespace)
        readable = await self._list(self._state_namespace)
        if not (readable and await AccessReview(self._kube).may("create", CONFIG_MAPS, place)):
            self._why_beside = _no_rights(self._state_namespace)
            await for_each(releases, self.refresh)

    async def refresh(self, release: ReleaseId) -> None:
        """Read one release's record again."""
        place = self._place(release)
        self._stored.pop((release, place), None)
        with suppress(ApiError):
            live = await self._kube.get(CONFIG_MAPS, record_name(release), place)
            if live and not self._remember(live):
                self._unreadable.add(release)

    async def update(self, release: ReleaseId, change: Callable[[Record], Record]) -> None:
        """Change a release's record and store it, starting over if another run was quicker."""
        for attempts_left in reversed(range(_ATTEMPTS)):
            before = self.of(release)
            self.known[release] = record = change(before)
            is_stored = record == before and release not in self._mislabelled
            if is_stored or release in self._unreadable:
                return
            try:
                await self._write(release, record)
                return
            except FailureError as error:
                status = error.api_status if isinstance(error, ApiError) else None
                if not (attempts_left and status and _is_worth_a_retry(status)):
                    self._warn(f"rollout records cannot be kept, so an undo may not work: {error}")
                    return
                self._move_if_refused(release, status)
                self.known[release] = before
                await self.refresh(release)

    async def prune(self, is_obsolete: Callable[[Record], bool]) -> None:
        """Delete the obsolete records, except any that another run has written since we read it.

        Only the first call does anything.
        """
        if self._pruned:
            return
        self._pruned = True
        obsolete = [key for key in self._stored if is_obsolete(self.of(key[0]))]
        versions = {key: self._stored.pop(key)[1] for key in obsolete}

        async def delete(key: tuple[ReleaseId, str]) -> None:
            release, place = key
            with suppress(FailureError):
                await self._kube.delete(
                    CONFIG_MAPS, record_name(release), place, resource_version=versions[key]
                )

        await for_each(obsolete, delete, _AT_ONCE)

    async def _list(self, namespace: str | None) -> bool:
        """Read the records in one namespace or in all, and tell whether we may."""
        selector = ",".join(f"{key}={value}" for key, value in self._labels.items())
        try:
            found = await self._kube.list(CONFIG_MAPS, namespace, labels=selector)
        except ApiError as error:
            if error.status != 403:
                raise
            self._refusal = error.failure
            return False
        self._refusal = None
        for live in found:
            self._remember(live)
        return True

    def _move_if_refused(self, release: ReleaseId, status: Status) -> None:
        """Choose the other namespace for the next write, unless this one only met a conflict."""
        place = self._place(release)
        was_deleted = status.code == 404 and (release, place) in self._stored
        if status.code == 409 or was_deleted:
            return
        if place != self._state_namespace:
            self._beside.discard(release)
        elif status.namespace_terminating:
            self._why_beside = (
                f"the namespace {place} is being deleted: its records go with it, "
                "and this run's are kept beside the releases"
            )
        else:
            self._why_beside = _no_rights(place)

    async def _write(self, release: ReleaseId, record: Record) -> None:
        place = self._place(release)
        meta: Json = {"name": record_name(release), "labels": self._labels}
        data = {_KEY: record_format.encode(release, record)}
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": meta, "data": data}
        if stored := self._stored.get((release, place)):
            meta["resourceVersion"] = stored[1]
        write = self._kube.replace if stored else self._kube.create
        written = await write(CONFIG_MAPS, body, place, metadata_only=True)
        self._stored[release, place] = record, written["metadata"]["resourceVersion"]
        self._mislabelled.discard(release)
        if self._why_beside:
            self._warn(self._why_beside)

    def _remember(self, live: Json) -> bool:
        """Take in a record that has been read, and tell whether it could be understood."""
        meta = live["metadata"]
        try:
            release, record = record_format.decode((live.get("data") or {}).get(_KEY, ""))
        except ValueError as error:
            self._warn(f"the record {meta['name']} is left alone: {error}")
            return False
        places = (self._state_namespace, release.namespace)
        if meta["namespace"] not in places:
            return True  # Ignore a copy, or a record in another state namespace.
        if meta["namespace"] != self._state_namespace:
            self._beside.add(release)
        if not self._labels.items() <= (meta.get("labels") or {}).items():
            self._mislabelled.add(release)
        self._stored[release, meta["namespace"]] = record, meta["resourceVersion"]
        keys = ((release, place) for place in places)
        self.known[release] = entries.joined(
            [self._stored[k][0] for k in keys if k in self._stored]
        )
        return True

    def _place(self, release: ReleaseId) -> str:
        beside = self._why_beside or release in self._beside
        return release.namespace if beside else self._state_namespace


def record_name(release: ReleaseId) -> str:
    """Name the ConfigMap that holds a release's record."""
    # A namespace has no dots, so no two releases get one name.
    return f"fleetdeploy.{release.namespace}.{release.name}"


def _is_worth_a_retry(refusal: Status) -> bool:
    return refusal.code in (403, 404, 409) or refusal.by_admission


def _no_rights(state_namespace: str) -> str:
    return (
        f"no rights in the namespace {state_namespace}: "
        "locks and records are kept beside the releases"
    )
