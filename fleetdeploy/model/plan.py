"""The plan as users see it. It holds no values, and no data of a Secret."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Literal

from fleetdeploy.model import target_ids
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import Json, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.rollout import CheckPlan

UP_TO_DATE = "up to date"
"""The usual `why` of a target that needs no change."""

CONFLICT_ADVICE = (
    "Give each target a name or a node port of its own, or leave the object to one release."
)


class Action(StrEnum):
    """What a run does to a target."""

    INSTALL = "install"
    UPGRADE = "upgrade"
    REPAIR = "repair"
    UPDATE = "update"
    """The release stays as it is. Its CRDs, or its namespace's metadata, change."""
    TEST = "test"
    """The release stays as it is, and has yet to pass its chart's tests."""
    ROLLBACK = "rollback"
    UNINSTALL = "uninstall"
    NONE = "none"

    @property
    def is_change(self) -> bool:
        """Whether it changes the target. Running the chart's tests does not."""
        return self not in (Action.NONE, Action.TEST)


@dataclass(frozen=True, slots=True)
class ObjectChange:
    """A change to one object, worded so that targets with the same change compare equal."""

    title: str
    """Such as `Deployment/web`."""
    change: Literal["add", "change", "remove"]
    diff: str
    """Lines that start with `+` or `-`, under the keys that lead to them."""
    summary: str = ""
    """For a CRD with a long diff: its versions and fields, to be read in the diff's place."""
    relabels: Literal["object", "pods"] | None = None
    """Set if only version labels change. It is `pods` if the change replaces a workload's pods."""

    @property
    def brief(self) -> str:
        """The summary if there is one, and otherwise the diff."""
        return self.summary or self.diff


@dataclass(frozen=True, slots=True)
class Hold:
    """Why a target is held, and what would be done to it otherwise."""

    reason: str
    action: Action | None = None
    """What is held back. None if the release could not be read."""
    why: str = ""
    """Why that action is needed, or why the release could not be read."""

    @property
    def unread(self) -> bool:
        """Whether the release could not be read."""
        return self.action is None


@dataclass(frozen=True, slots=True)
class TargetPlan:
    """What a run will do to one target, and why."""

    id: str
    cluster: str
    namespace: str
    release: str
    action: Action
    why: str
    revision: int | None = None
    """The release's revision today."""
    installed_version: str | None = None
    chart_version: str | None = None
    wave: str | None = None
    blocked: Failure | None = None
    warnings: tuple[str, ...] = ()
    """Such as volumes that are at risk, or checks that could not be made."""
    changes: tuple[ObjectChange, ...] = ()
    chart: str | None = None
    """The chart's name."""
    needs: tuple[str, ...] = ()
    """The ids of the targets that it depends on, whether or not they are in the plan."""
    waits_for: tuple[str, ...] = ()
    """The targets of the plan that must succeed first. When undoing, those that depend on it."""
    hold: Hold | None = None
    """A held target has no action, is never blocked, and takes no part in the rollout."""
    drift: tuple[str, ...] = ()
    """The live fields that differ from the release, where they were compared."""
    awaits: tuple[str, ...] = ()
    """For a release that needs no change: which of its wave's `soak` and `checks` it must pass."""
    steps: tuple[str, ...] = ()
    """The writes to the release, in order. They are filled in only when diffs are made."""

    @property
    def place(self) -> str:
        """The target's cluster and namespace, as `cluster/namespace`."""
        return target_ids.place(self.cluster, self.namespace)

    @property
    def key(self) -> str | None:
        """The release's key, if the target is part of a stack."""
        return target_ids.key_of(self.place, self.id)

    @property
    def has_work(self) -> bool:
        """Whether a run would do more to it than check its health."""
        return self.action is not Action.NONE and not self.blocked

    def name_of(self, other: str) -> str:
        """Return another target's id, or only its key if it is in the same place."""
        return target_ids.seen_from(self.place, other)


@dataclass(frozen=True, slots=True)
class Fix:
    """A change to the inventory that would end a conflict."""

    summary: str
    patch: Json
    """Inventory lines to merge in at the top level."""
    notes: tuple[str, ...] = ()
    """What the fix turns off, or leaves behind."""


@dataclass(frozen=True, slots=True)
class Conflict:
    """An object that targets cannot all have, and the ways to resolve that."""

    cluster: str
    object: ObjectRef
    claimants: tuple[str, ...]
    """Target ids."""
    message: str
    template: str = ""
    owner: str | None = None
    """Who owns the live object: `namespace/release`, or `unmanaged` when no release does."""
    differences: tuple[str, ...] = ()
    """The fields on which claimants of a shared object, or of a hook, disagree."""
    fixes: tuple[Fix, ...] = ()


@dataclass(frozen=True, slots=True)
class SharedPlan:
    """An object that several targets will share."""

    cluster: str
    object: ObjectRef
    claimants: tuple[str, ...]
    details: tuple[str, ...] = ()
    """Notes on merged RBAC subjects, and on rules that only some chart versions have."""


@dataclass(frozen=True)
class WavePlan:
    """A wave, with the ids of the targets that it takes."""

    name: str
    targets: tuple[str, ...]
    soak: float = 0
    approve: bool = False
    checks: tuple[CheckPlan, ...] = ()
    requires: str | None = None

    @property
    def has_soak_or_checks(self) -> bool:
        """Whether the wave asks more of its targets than to become healthy."""
        return bool(self.soak or self.checks)

    @cached_property
    def checks_by_target(self) -> Mapping[str, Sequence[CheckPlan]]:
        """The checks that judge each target, for the targets that have any."""
        found: dict[str, list[CheckPlan]] = {}
        for check in self.checks:
            for target in check.targets:
                found.setdefault(target, []).append(check)
        return found


@dataclass(frozen=True, slots=True)
class Orphan:
    """A release that the inventory deployed, but no longer lists."""

    id: str
    cluster: str
    namespace: str
    release: str


@dataclass(frozen=True, slots=True)
class Plan:
    """What a command will do to every selected target."""

    name: str
    """The inventory's name."""
    chart: str
    """Such as `web 1.2.0`. Empty when the command did not need the chart."""
    targets: tuple[TargetPlan, ...]
    waves: tuple[WavePlan, ...] = ()
    """The waves in order. No wave is empty, and every target is in exactly one."""
    conflicts: tuple[Conflict, ...] = ()
    shared: tuple[SharedPlan, ...] = ()
    warnings: tuple[str, ...] = ()
    orphans: tuple[Orphan, ...] = ()
    """The releases that are no longer listed. Only `plan` and `status` look for them."""
    compared: bool = True
    """False if the inventory's values were not read, so that no target's `action` is known."""

    @property
    def is_stack(self) -> bool:
        """Whether its inventory has `releases`, and not one `chart`."""
        return any(target.key for target in self.targets)

    @property
    def is_stale(self) -> bool:
        """Whether it comes from a saved plan that no longer holds."""
        return any(t.blocked and t.blocked.reason is Reason.PLAN_STALE for t in self.targets)

    @property
    def has_blocked(self) -> bool:
        """Whether any target is blocked."""
        return any(target.blocked for target in self.targets)

    @property
    def changes_something(self) -> bool:
        """Whether any target has work to be done."""
        return any(target.has_work for target in self.targets)

    @property
    def has_pending(self) -> bool:
        """Whether any target that is not held has work, drift or checks that it has yet to pass."""
        return any(
            target.has_work or target.drift or "checks" in target.awaits
            for target in self.targets
            if not target.hold
        )
