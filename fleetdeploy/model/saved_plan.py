"""The contents of a saved plan: what must be unchanged when the plan is run.

The field names are a stored format, so do not rename them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import History


@dataclass(frozen=True, slots=True)
class SavedFlags:
    """The flags that decide what is planned, by their names on the command line."""

    selector: str | None = None
    target: tuple[str, ...] = ()
    release: tuple[str, ...] = ()
    shard: str | None = None
    recover_pending: bool = False
    adopt: bool = False
    allow_data_loss: bool = False
    reapply: bool = False
    orphans: bool = False
    ignore_requires: bool = False


@dataclass(frozen=True, slots=True)
class SavedCluster:
    """What identifies a cluster that a plan was made for."""

    address: str
    """A digest of the route to it."""
    uid: str | None = None
    """The uid of kube-system, if the user may read it."""


@dataclass(frozen=True, slots=True)
class SavedChart:
    """The chart that a target was planned with."""

    name: str
    version: str
    digest: str


@dataclass(frozen=True, slots=True)
class SavedInputs:
    """Digests of the settings and the values that a target was planned with."""

    settings: Mapping[str, str]
    """A digest of each setting that is not at its default."""
    values: tuple[str, ...]
    """For each group that the target is in, a scrypt digest of the whole group's values.

    scrypt keeps a password from being guessed. It is slow, so targets are digested in groups.
    """


@dataclass(frozen=True, slots=True)
class SavedRevision:
    """The revision that a release had when it was planned."""

    number: int
    uid: str
    status: str

    @classmethod
    def last_of(cls, history: History) -> Self | None:
        """Return the last revision of a history, if it has any."""
        return cls(history[-1].number, history[-1].uid, history[-1].status) if history else None


@dataclass(frozen=True, slots=True)
class SavedRender:
    """Digests of what a target's chart rendered, to detect a different render at run time."""

    digest: str
    """A scrypt digest of all rendered fields, except those in `varying`."""
    varying: tuple[str, ...] = ()
    """Digests of the paths of the fields that differed between two renders."""
    dependencies: int = 0
    """How many of its dependencies were still to change, if the chart reads the cluster."""


@dataclass(frozen=True, slots=True)
class SavedDecision:
    """How the plan found a release, and what it was going to do."""

    at: datetime
    """When it was decided, by the cluster's clock, and never before the target's last change."""
    action: Action
    revision: SavedRevision | None = None
    updates: tuple[str, ...] = ()
    """The namespace and the CRDs that were to be written, and the objects to be taken over."""
    repairs: tuple[str, ...] = ()
    """Digests of the names of what was missing, or had drifted and was to be set back."""
    awaits_render: bool = False
    blocked: Reason | None = None
    render: SavedRender | None = None


@dataclass(frozen=True, slots=True)
class SavedTarget:
    """All that must still hold for a target when its plan is run."""

    cluster: str
    namespace: str
    release: str
    wave: str
    chart: SavedChart
    inputs: SavedInputs
    decision: SavedDecision | None = None
    """None for a target of another shard."""


@dataclass(frozen=True, slots=True)
class SavedRemoval:
    """A release that `uninstall` was going to remove, at its last revision."""

    id: str
    cluster: str
    namespace: str
    release: str
    revision: SavedRevision | None = None
    """None if it could not be read."""
    blocked: Reason | None = None


@dataclass(frozen=True, slots=True)
class SavedPlan:
    """A plan as it is saved in a file."""

    name: str
    """The inventory's name."""
    created: datetime
    salt: str
    flags: SavedFlags = SavedFlags()
    clusters: Mapping[str, SavedCluster] = field(default_factory=dict)
    """The clusters that answered."""
    targets: Mapping[str, SavedTarget] = field(default_factory=dict)
    """By id."""
    removals: tuple[SavedRemoval, ...] | None = None
    """The releases to remove. A plan of `uninstall` has these instead of clusters and targets."""

    @property
    def command(self) -> str:
        """The command that applies the plan."""
        return "run" if self.removals is None else "uninstall"

    def decision_for(self, target: str) -> SavedDecision | None:
        """Return what the plan decided for a target, if it decided anything."""
        return self.targets[target].decision if target in self.targets else None
