"""Helm releases as they are stored in a cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from fleetdeploy.model.objects import Json, Manifest, ObjectRef


@dataclass(frozen=True, slots=True)
class ReleaseId:
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


@dataclass(frozen=True, slots=True)
class Revision:
    """What the metadata of one release record says. Reading it needs no values."""

    number: int
    status: str
    uid: str
    """Numbers start again after an uninstall. This does not."""
    created: datetime
    labels: Mapping[str, str] = field(default_factory=dict)


History = tuple[Revision, ...]
"""Oldest first."""


@dataclass(frozen=True, slots=True)
class Contents:
    """The objects of a render, or of a stored revision."""

    objects: tuple[Manifest, ...] = ()
    """What Helm applies and owns."""
    hooks: tuple[Manifest, ...] = ()
    """Without test hooks, which no rollout runs."""
    shared: tuple[Manifest, ...] = ()
    """Held with other releases, and so applied by us."""
    crds: tuple[Manifest, ...] = ()
    """From `crds/`. A stored revision does not record them."""
    retained: frozenset[ObjectRef] = frozenset()
    """What Helm's uninstall leaves of a stored revision, unasked."""
    unnamed: tuple[Manifest, ...] = ()
    """Objects and hooks with a `generateName` only. They cannot collide, or be found again."""

    @property
    def everything(self) -> tuple[Manifest, ...]:
        return (*self.objects, *self.shared, *self.hooks, *self.crds)

    def hooks_around(self, operation: str) -> tuple[Manifest, ...]:
        """Those that run before and after an `install`, `upgrade`, `rollback` or `delete`."""
        return self.hooks_for(f"pre-{operation}", f"post-{operation}")

    def hooks_for(self, *events: str) -> tuple[Manifest, ...]:
        return tuple(m for m in self.hooks if m.hook and not m.hook.events.isdisjoint(events))


@dataclass(frozen=True, slots=True)
class Stored:
    """One revision, read in full."""

    revision: Revision
    chart_name: str
    chart_version: str
    chart_files: str
    """A digest of the templates, files and default values. Helm does not store subcharts."""
    values: Json = field(repr=False)
    contents: Contents = field(repr=False)
    server_side: bool = False
    deployed: datetime | None = None
    """By the clock of the machine that ran Helm."""
