"""Helm releases as they are stored in a cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from fleetdeploy.model.objects import Json, Manifest, ObjectRef

TEST = "test"
HELM_RECORD_PREFIX = "sh.helm.release."
"""How the name of each Secret or ConfigMap that holds a revision starts."""

FileDigests = frozenset[tuple[str, str]]
"""The path of each file of a chart, with a digest of its content."""


def hook_events(operation: str) -> tuple[str, ...]:
    """Return the hook events of an `install`, `upgrade`, `rollback`, `delete` or `test`."""
    return (TEST,) if operation == TEST else (f"pre-{operation}", f"post-{operation}")


@dataclass(frozen=True, slots=True)
class ReleaseId:
    """The namespace and the name that identify a release on one cluster."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


@dataclass(frozen=True, slots=True)
class Revision:
    """The metadata of one release record, which can be read without decoding the record."""

    number: int
    status: str
    uid: str
    """The uid of the record. Unlike `number`, it is not reused after an uninstall."""
    created: datetime
    labels: Mapping[str, str] = field(default_factory=dict)


History = tuple[Revision, ...]
"""Oldest first."""


@dataclass(frozen=True, slots=True)
class Contents:
    """The objects of a render, or of a stored revision."""

    objects: tuple[Manifest, ...] = ()
    """What the release owns."""
    hooks: tuple[Manifest, ...] = ()
    """Its hooks, without those that only `helm test` runs."""
    shared: tuple[Manifest, ...] = ()
    """The objects that are shared with other releases, and so kept out of the manifest."""
    crds: tuple[Manifest, ...] = ()
    """From `crds/`. A stored revision does not record them."""
    retained: frozenset[ObjectRef] = frozenset()
    """The objects of a stored revision that `helm.sh/resource-policy` keeps on an uninstall."""
    unnamed: tuple[Manifest, ...] = ()
    """Objects and hooks with a `generateName` only. They cannot collide, or be found again."""
    tests: tuple[Manifest, ...] = ()
    """The hooks that `helm test` runs."""

    @property
    def has_tests(self) -> bool:
        """Whether `helm test` would run anything."""
        return bool(self.tests) or any(m.hook and TEST in m.hook.events for m in self.unnamed)

    def with_tests(self) -> "Contents":
        """Return a copy in which the tests count as hooks, for a target that runs them."""
        return replace(self, hooks=(*self.hooks, *(m for m in self.tests if m not in self.hooks)))

    @property
    def everything(self) -> tuple[Manifest, ...]:
        """The objects, shared objects, hooks and CRDs together."""
        return (*self.objects, *self.shared, *self.hooks, *self.crds)

    def hooks_around(self, operation: str) -> tuple[Manifest, ...]:
        """Return the hooks that run before or after an operation."""
        events = hook_events(operation)
        return tuple(m for m in self.hooks if m.hook and not m.hook.events.isdisjoint(events))


@dataclass(frozen=True, slots=True)
class Stored:
    """One revision, read in full."""

    revision: Revision
    chart_name: str
    chart_version: str
    chart_files: FileDigests
    """The digests of the templates, files and default values. Helm does not store subcharts."""
    values: Json = field(repr=False)
    contents: Contents = field(repr=False)
    server_side: bool = False
    deployed: datetime | None = None
    """When it was deployed, by the clock of the machine that wrote it."""
    first_deployed: str = ""
    """When the release was first deployed, as the record spells it."""
    uninstall_refused: bool = False
    """Helm began an uninstall and got no further than a pre-delete hook, so nothing is deleted."""
    restores: int | None = None
    """If a rollback made the revision, the number of the revision that it returned to."""
