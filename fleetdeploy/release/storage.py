"""Reads and writes Helm's release records on one cluster."""

import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import get_args

import yaml

from fleetdeploy.helm import contents
from fleetdeploy.helm.chart_crds import crds_in
from fleetdeploy.helm.record import OWN_LABELS, HelmRecord, holder_name
from fleetdeploy.kube.client import Kube, retry_on_conflict
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.discovery import Discovery
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.fleet import Driver, HelmOptions
from fleetdeploy.model.objects import CONFIG_MAPS, SECRETS, Json, Resource
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import History, ReleaseId, Revision, Stored
from fleetdeploy.objects.conditions import created, moment, section
from fleetdeploy.release import labels
from fleetdeploy.system.tasks import for_each

_MANAGER = "Helm"
_WORTH_ONE_LIST = 4
_MOST_NAMES_IN_A_SELECTOR = 20


def storage_resource(options: HelmOptions) -> Resource:
    """Return the kind of object that holds release records: Secrets or ConfigMaps."""
    return CONFIG_MAPS if options.driver == "configmap" else SECRETS


def driver_named(variable: str) -> str:
    """Return the driver that a value of HELM_DRIVER names. Helm also accepts the plural."""
    return variable.removesuffix("s")


def driver_warning(options: HelmOptions, variable: str) -> str | None:
    """Return a warning if plain Helm would use another storage driver than we do.

    `variable` is HELM_DRIVER, which plain Helm follows and we do not.
    """
    driver = driver_named(variable)
    if driver in ("", options.driver):
        return None
    warning = (
        f"HELM_DRIVER is {variable}, but `helm.driver` is {options.driver}, "
        "so releases that your Helm has made may not be seen"
    )
    if driver not in get_args(Driver):
        return f"{warning}. Only the drivers secret and configmap are supported"
    return f"{warning}. To use its records, add `helm: {{driver: {driver}}}` to the inventory"


def revision_of(holder: Json) -> tuple[ReleaseId, Revision]:
    """Return the release and the revision that a record's Secret or ConfigMap is for."""
    meta = holder["metadata"]
    found = meta["labels"]
    revision = Revision(int(found["version"]), found["status"], meta["uid"], created(holder), found)
    return ReleaseId(meta["namespace"], found["name"]), revision


def handed_on(revision: Revision) -> dict[str, str]:
    """Return the labels that a later revision inherits from this one."""
    return {name: value for name, value in revision.labels.items() if name not in OWN_LABELS}


class HelmStorage:
    """The release records of one cluster, in Secrets or in ConfigMaps."""

    def __init__(
        self,
        kube: Kube,
        options: HelmOptions,
        served: Callable[[], Discovery],
        own_options: Mapping[ReleaseId, HelmOptions] | None = None,
    ) -> None:
        self.resource = storage_resource(options)
        self._options = options
        self._own_options = own_options or {}
        self._kube = kube
        self._served = served

    async def history(self, release: ReleaseId) -> History:
        """Return a release's revisions, oldest first."""
        return (await self.named(release.name, release.namespace)).get(release, ())

    async def histories(self, releases: Collection[ReleaseId]) -> dict[ReleaseId, History] | None:
        """Read many histories in one list, or return None if they are better read one by one."""
        if len(releases) < _WORTH_ONE_LIST:
            return None
        names = sorted({release.name for release in releases})
        few = len(names) <= _MOST_NAMES_IN_A_SELECTOR
        try:
            return await self._list(None, f"name in ({','.join(names)})" if few else "name")
        except ApiError as error:
            if error.status == 403:
                return None
            raise

    async def history_of_each(
        self, releases: Collection[ReleaseId], at_once: int
    ) -> dict[ReleaseId, History]:
        """Return the history of each release, read in one list if possible."""
        found = await self.histories(releases)
        if found is not None:
            return {release: found.get(release, ()) for release in releases}
        histories: dict[ReleaseId, History] = {}

        async def read(release: ReleaseId) -> None:
            histories[release] = await self.history(release)

        await for_each(releases, read, at_once)
        return histories

    async def named(self, name: str | None, namespace: str | None) -> dict[ReleaseId, History]:
        """List the releases of a name in a namespace. None means any name, or any namespace."""
        return await self._list(namespace, f"name={name}" if name else "name")

    async def of_inventory(self, inventory: str, *, superseded: bool = True) -> list[ReleaseId]:
        """List the releases that have a revision with this inventory's name.

        Most revisions are `superseded`, so it is much quicker to leave those out.
        """
        selector = f"{labels.INVENTORY}={labels.label_value(inventory)}"
        if not superseded:
            selector += ",status!=superseded"
        return list(await self._list(None, selector))

    async def read(self, release: ReleaseId, number: int) -> Stored:
        """Read one revision in full."""
        record, revision = await self.record(release, number)
        with self._explaining_damage(release, number):
            return self.stored(record, revision)

    async def record(self, release: ReleaseId, number: int) -> tuple[HelmRecord, Revision]:
        """Read one revision's record."""
        holder = await self._holder(release, number)
        with self._explaining_damage(release, number):
            return HelmRecord.held_in(holder), revision_of(holder)[1]

    def stored(self, record: HelmRecord, revision: Revision) -> Stored:
        """Return a revision's chart, values and objects, as its record has them."""
        fields, release = record.fields, record.release
        if self._own_options.get(release, self._options).no_hooks:
            fields = fields | {"hooks": None}  # Helm records hooks even under --no-hooks.
        return Stored(
            revision,
            chart_name=record.chart.name,
            chart_version=record.chart.version,
            chart_files=record.chart.file_digests,
            values=fields.get("config") or {},
            contents=contents.of_record(fields, release, self._served()),
            server_side=fields.get("apply_method") == "ssa",
            deployed=moment(record.info.get("last_deployed")),
            first_deployed=record.info.get("first_deployed", ""),
            uninstall_refused=revision.status == "uninstalling" and _stopped_at_a_hook(record),
            restores=record.restores,
        )

    async def create(self, record: HelmRecord, labels: Mapping[str, str]) -> Revision:
        """Store a new revision. That fails if someone else has stored one of its number."""
        holder = record.holder(self.resource, {**labels, "createdAt": _unix_time()})
        try:
            stored = await self._kube.create(
                self.resource, holder, metadata_only=True, manager=_MANAGER
            )
        except ApiError as error:
            if error.status != 409:
                raise
            message = f"someone has made revision {record.fields['version']} meanwhile"
            raise FailureError(Failure(Reason.CHANGED_SINCE, message, "Run again.")) from None
        return revision_of(stored)[1]

    async def update(self, record: HelmRecord, revision: Revision) -> Revision:
        """Replace the record of a revision that this run has made."""
        labels = handed_on(revision) | {"modifiedAt": _unix_time()}
        holder = record.holder(self.resource, labels)
        holder["metadata"]["uid"] = revision.uid
        try:
            return await self._replace(holder)
        except ApiError as error:
            if error.status not in (404, 409):
                raise
            raise _changed(record.release, revision.number) from None

    async def delete(self, release: ReleaseId, revision: Revision) -> None:
        """Delete one revision's record."""
        name = holder_name(release, revision.number)
        await self._kube.delete(self.resource, name, release.namespace, uid=revision.uid)

    async def chart_crds(self, release: ReleaseId, number: int) -> list[Json]:
        """Return the objects in `crds/` of a revision's chart. Subcharts are not stored."""
        record, _ = await self.record(release, number)
        return [body for _, body in crds_in(record.chart.files())]

    async def label(
        self, release: ReleaseId, revision: Revision, labels: Mapping[str, str]
    ) -> None:
        """Add labels to a revision's record."""
        patch = {"metadata": {"uid": revision.uid, "labels": dict(labels)}}
        name = holder_name(release, revision.number)
        await self._kube.patch(self.resource, name, release.namespace, patch, metadata_only=True)

    async def mark_failed(self, release: ReleaseId, number: int, description: str) -> None:
        """Mark a pending revision as failed, unless it has stopped being pending meanwhile."""

        def change(record: HelmRecord) -> HelmRecord:
            if record.info["status"].startswith(("pending", "unknown")):
                return record.with_info(status="failed", description=description)
            return record

        await self.edit(release, number, change)

    async def edit(
        self, release: ReleaseId, number: int, change: Callable[[HelmRecord], HelmRecord]
    ) -> Revision:
        """Read a revision's record, apply `change` and store it, starting over after a conflict."""

        async def attempt() -> Revision:
            holder = await self._holder(release, number)
            with self._explaining_damage(release, number):
                record = HelmRecord.held_in(holder)
            if (changed := change(record)) == record:
                return revision_of(holder)[1]
            labels = holder["metadata"]["labels"] | {"modifiedAt": _unix_time()}
            new = changed.holder(self.resource, labels)
            return await self._replace(new | {"metadata": holder["metadata"] | new["metadata"]})

        try:
            return await retry_on_conflict(attempt)
        except ApiError as error:
            if error.status != 409:
                raise
            raise _changed(release, number) from None

    async def _holder(self, release: ReleaseId, number: int) -> Json:
        holder = await self._kube.get(
            self.resource, holder_name(release, number), release.namespace
        )
        if holder is None:
            raise _changed(release, number)
        return holder

    async def _replace(self, holder: Json) -> Revision:
        written = await self._kube.replace(
            self.resource, holder, metadata_only=True, manager=_MANAGER
        )
        return revision_of(written)[1]

    @contextmanager
    def _explaining_damage(self, release: ReleaseId, number: int) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, OSError, EOFError, zlib.error, yaml.YAMLError):
            name = f"{self.resource.kind} {holder_name(release, number)}"
            hint = "Restore it from a backup, or delete it so that Helm uses the revision before."
            raise FailureError(
                Failure(Reason.RELEASE_UNREADABLE, f"Helm's record, the {name}, is damaged", hint)
            ) from None

    async def _list(self, namespace: str | None, selector: str) -> dict[ReleaseId, History]:
        listed = await self._kube.list(
            self.resource,
            namespace,
            labels=f"owner=helm,status,version,{selector}",
            metadata_only=True,
        )
        found: dict[ReleaseId, list[Revision]] = defaultdict(list)
        for live in listed:
            release, revision = revision_of(live)
            found[release].append(revision)
        return {
            key: tuple(sorted(revisions, key=lambda r: r.number))
            for key, revisions in found.items()
        }


def _changed(release: ReleaseId, number: int) -> FailureError:
    message = f"revision {number} of {release} changed while it was in use"
    return FailureError(Failure(Reason.CHANGED_SINCE, message, "Run again."))


def _stopped_at_a_hook(record: HelmRecord) -> bool:
    hooks = (hook for hook in record.fields.get("hooks") or () if "pre-delete" in hook["events"])
    return any(section(hook, "last_run").get("phase") in ("Running", "Failed") for hook in hooks)


def _unix_time() -> str:
    return str(int(time.time()))
