"""The steps that write a release. The plan shows and checks the same list that the writer runs."""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum
from itertools import groupby
from typing import Self

from fleetdeploy.helm.stream import install_position
from fleetdeploy.model.objects import Manifest, ObjectRef
from fleetdeploy.model.release import Contents
from fleetdeploy.model.text import listed
from fleetdeploy.objects.built_in import is_built_in

# The kinds that workloads depend on, applied in two steps. The second set can need the first: a
# token Secret needs its ServiceAccount, a claim its StorageClass, and a binding its role.
_FOUNDATIONS = {
    "PodDisruptionBudget",
    "ServiceAccount",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "CustomResourceDefinition",
    "ClusterRole",
    "Role",
    "Service",
}
_ON_FOUNDATIONS = {"Secret", "PersistentVolumeClaim", "ClusterRoleBinding", "RoleBinding"}
_WORKLOADS = {"DaemonSet", "Pod", "ReplicaSet", "Deployment", "StatefulSet"}
_MOST_NAMED = 6


class Verb(Enum):
    """What a step does with its objects."""

    CREATE_CRDS = "create if missing"
    """Create those of `crds/` that are missing."""
    SHARE = "share"
    """Claim objects that several releases hold."""
    RUN_HOOKS = "run the {event} hooks"
    """Run the hooks of one event, one at a time."""
    RESTORE_HOOKS = "restore the hooks"
    """Restore the hook objects that stay in the cluster after their hook has run."""
    APPLY = "apply"
    """Create or update objects, all at once."""
    DELETE = "delete"
    """Delete objects, all at once."""
    AWAIT_READY = "wait for"
    """Wait until the objects are ready."""


WRITES = (Verb.SHARE, Verb.RUN_HOOKS, Verb.RESTORE_HOOKS, Verb.APPLY)
"""The verbs that send an object as the chart has it."""


@dataclass(frozen=True, slots=True)
class Step:
    """One thing to do, to one or more objects."""

    verb: Verb
    manifests: tuple[Manifest, ...]
    event: str = ""
    """The event of a step that runs hooks, such as `pre-upgrade`."""

    def __str__(self) -> str:
        names = listed([str(manifest.ref) for manifest in self.manifests], _MOST_NAMED)
        return f"{self.verb.value.format(event=self.event)} {names}"


@dataclass(frozen=True, slots=True)
class Operation:
    """An install, an upgrade, a rollback, an uninstall or a test of one release."""

    name: str
    """Helm's word in the names of hooks: `install`, `upgrade`, `rollback`, `delete` or `test`."""
    steps: tuple[Step, ...] = ()
    contents: Contents = field(default_factory=Contents)
    """What the release holds afterwards."""
    server_side: bool = False
    before: Mapping[ObjectRef, Sequence[Manifest]] = field(default_factory=dict)
    """For each object, the earlier manifests that may have been applied to it, oldest first."""
    taken: Collection[ObjectRef] = ()
    """Objects whose fields may belong to another manager, or to Helm's client-side one."""
    unproven: Collection[ObjectRef] = ()
    """Objects that only failed revisions list, and that may never have been made."""
    is_undo: bool = False
    """Whether it takes a change back: a rollback, or an uninstall that undoes an install."""
    unshrunk: Collection[ObjectRef] = ()
    """For a rollback: StatefulSets that keep their size, as shrinking would delete volumes."""
    leaves_data: bool = False
    """For a rollback: whether it removes the user of a volume that stays."""
    older_until: datetime | None = None
    """For an undo: objects that were created up to this time existed before the change."""
    adopted: Collection[ObjectRef] = ()
    """For an undo: the objects that the change adopted.

    `older_until` is not enough, because a restore from backup gives them a new creation time.
    """

    def manifests(self, *verbs: Verb) -> tuple[Manifest, ...]:
        """Return the objects of the steps with these verbs, in order and each once."""
        steps = (step for step in self.steps if step.verb in verbs)
        manifests = (m for step in steps for m in step.manifests)
        return tuple({(m.ref, m.hook and m.hook.position): m for m in manifests}.values())

    @property
    def named_hooks(self) -> tuple[Manifest, ...]:
        """The hooks that it runs, without those that have only a `generateName`."""
        return tuple(hook for hook in self.manifests(Verb.RUN_HOOKS) if hook.ref.name)

    def without(self, refs: Container[ObjectRef], *verbs: Verb) -> Self:
        """Return the operation with these objects taken out of the steps with these verbs."""
        steps = (
            replace(step, manifests=tuple(m for m in step.manifests if m.ref not in refs))
            if step.verb in verbs
            else step
            for step in self.steps
        )
        return replace(self, steps=tuple(step for step in steps if step.manifests))


def single(verb: Verb, manifests: Iterable[Manifest], event: str = "") -> Iterator[Step]:
    """Yield one step for these objects, if there are any."""
    if present := tuple(manifests):
        yield Step(verb, present, event)


def running_hooks(contents: Contents, event: str) -> Iterator[Step]:
    """Yield the step that runs an event's hooks, by weight and then by name."""
    candidates = (*contents.with_tests().hooks, *contents.unnamed)
    hooks = [(m.hook.order, m) for m in candidates if m.hook and event in m.hook.events]
    hooks.sort(key=lambda pair: pair[0])
    return single(Verb.RUN_HOOKS, (manifest for _, manifest in hooks), event)


def applying(objects: Iterable[Manifest]) -> Iterator[Step]:
    """Yield the steps that apply objects in the manifest's order, together where that is safe."""
    last_of_each = {manifest.ref: manifest for manifest in objects}
    for _, group in groupby(last_of_each.values(), _group):
        manifests = list(group)
        yield from single(Verb.APPLY, (m for m in manifests if m.ref.kind not in _ON_FOUNDATIONS))
        yield from single(Verb.APPLY, (m for m in manifests if m.ref.kind in _ON_FOUNDATIONS))


def deleting(objects: Iterable[Manifest]) -> Iterator[Step]:
    """Yield the steps that delete objects, in the reverse of the install order.

    Custom resources go first, while the operator that runs their finalizers is still there.
    """

    def position(manifest: Manifest) -> tuple[bool, tuple[int, str]]:
        return not is_built_in(manifest.ref.group), install_position(manifest.ref.kind)

    def group(manifest: Manifest) -> str:
        return _group(manifest) if is_built_in(manifest.ref.group) else "custom"

    for _, together in groupby(sorted(objects, key=position, reverse=True), group):
        yield Step(Verb.DELETE, tuple(together))


def _group(manifest: Manifest) -> str:
    kind = manifest.ref.kind
    if kind in _FOUNDATIONS or kind in _ON_FOUNDATIONS:
        return "foundations"
    return "workloads" if kind in _WORKLOADS else kind
