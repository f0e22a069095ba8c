"""What a cluster remembers about one target, beyond what Helm stores."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.model.plan import Action
from fleetdeploy.model.release import ReleaseId

Stage = Literal["health", "tests", "soak", "checks"]
Awaited = Literal["health", "soak"]
"""`health` stands for the tests too, and `soak` for the checks."""


@dataclass(frozen=True, slots=True)
class Author:
    """Who ran a command, from which commit, and why. All of it is users' text."""

    actor: str | None = None
    message: str | None = None
    commit: str | None = None
    dirty: bool = False
    """The Git tree had changes that the commit lacks."""
    url: str | None = None
    """The address of the CI job."""

    def __str__(self) -> str:
        said = [f"by {self.actor}"] if self.actor else []
        if self.commit:
            said.append(f"at {self.commit[:8]}+changes" if self.dirty else f"at {self.commit[:8]}")
        return ": ".join(filter(None, (" ".join(said), self.message)))


NOBODY = Author()


@dataclass(frozen=True, slots=True)
class Change:
    """One run's change to the target, with what later entries say has become of it."""

    run: str
    at: datetime
    action: Action
    wave: int = 0
    before: int | None = None
    after: int | None = None
    """The revision that holds the result. A rollback to that revision moves it forward."""
    undone: bool = False
    wave_name: str | None = None
    awaits: Awaited | None = None
    """What the change has yet to pass, or None once it has succeeded or failed."""
    fingerprints: tuple[str, ...] = ()
    author: Author = NOBODY

    @property
    def made_no_revision(self) -> bool:
        """Whether it wrote only CRDs, a namespace or drifted fields."""
        return self.after is None and self.action in (Action.UPDATE, Action.REPAIR)


@dataclass(frozen=True, slots=True)
class Undoing:
    """What a rollback, or the removal of an install, takes back."""

    runs: tuple[str, ...] = ()
    goal: int | None = None
    """The revision that it returns to."""
    goal_uid: str | None = None
    by_hand: bool = False
    inputs: tuple[str, ...] = ()
    """The inputs that a person has taken back, and that no schedule is to apply again."""
    state: Literal["begun", "failed", "done"] = "begun"


@dataclass(frozen=True, slots=True)
class LastRun:
    """The run that last changed a target."""

    run: str
    at: datetime
    undone: bool = False
    undoes: str | None = None
    """For a `rollback`: the run that it took back."""
    author: Author = NOBODY


@dataclass(frozen=True, slots=True)
class PastFailure:
    """Why a run failed on a target. It stays after the target has recovered."""

    run: str
    at: datetime
    reason: str
    """Not a `Reason`, as a later release may have written it."""
    message: str


@dataclass(frozen=True, slots=True)
class PastChange:
    """One line of a target's history, as people read it."""

    run: str
    at: datetime
    what: str
    """Such as `upgrade from revision 4`."""
    result: str = ""
    """Such as `undone`, with any failure. Empty if it went well."""
    chart: str | None = None
    """The name and the version of the chart that it wrote."""
    revision: int | None = None
    """The revision that it made."""
    author: Author = NOBODY


@dataclass(frozen=True, slots=True)
class TargetChange:
    """A line of history, with the target that it is about."""

    id: str
    cluster: str
    release: ReleaseId
    change: PastChange


@dataclass(frozen=True, slots=True)
class Entry:
    """One run's dealings with a target. It is stored before anything is written.

    An undo has an entry of its own. Field names are a stored format.
    """

    run: str
    at: datetime
    author: Author = NOBODY
    action: Action = Action.NONE
    """What it wrote. With NONE, it only looked."""
    wave: int = 0
    """The position of its wave, so that an undo can go in reverse."""
    wave_name: str | None = None
    before: int | None = None
    """The revision that was in service. None for a first install."""
    after: int | None = None
    """The revision that it made. None if it wrote only CRDs, a namespace or drifted fields."""
    uid: str | None = None
    """The uid of the revision that its verdicts are about."""
    inputs: str | None = None
    """The start of the digest of what it applied."""
    chart: str | None = None
    """The chart's name and version."""
    chart_digest: str | None = None
    images: tuple[str, ...] = ()
    patches: tuple[str, ...] = ()
    """A digest of each patch that holds no secret."""
    fingerprints: tuple[str, ...] = ()
    """Entries that have one in common are parts of the same change to the fleet."""
    adopted: tuple[ObjectRef, ...] = ()
    """The objects that existed before its revision took them over, and that an undo spares."""
    ignored_requires: bool = False
    """Its wave requires another, and `--ignore-requires` let it go ahead unchecked."""
    verdicts: Mapping[Stage, bool] = field(default_factory=dict)
    """Whether the revision passed each stage that it was taken through."""
    checks: tuple[str, ...] = ()
    """The digests of the checks that it passed."""
    awaits: Awaited | None = None
    """What the last change had yet to pass when this entry was written."""
    blamed: bool = False
    """The change failed, and that counts against its inputs."""
    failure: PastFailure | None = None
    undo: Undoing | None = None


@dataclass(frozen=True, slots=True)
class Record:
    """A target's history, and the little else that must outlast a run."""

    entries: tuple[Entry, ...] = ()
    """Oldest first. `history.past` answers every question about them."""
    secret_keys: tuple[str, ...] = ()
    """Where values held secrets, so that a later diff can hide the old ones."""
    claims: tuple[ObjectRef, ...] = ()
    """The shared objects that may list the release. Helm's records can miss one after a kill."""
    hold: str | None = None
    """The reason, if the last run that had the target found it held."""
    by_default_name: bool = False
    """Its inventory has no `name`, so another one that has its chart's name is not its owner."""
