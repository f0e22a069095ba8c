"""What a cluster remembers about one target, beyond what Helm stores."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from fleetdeploy.model.digests import digest
from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.model.plan import Action
from fleetdeploy.model.release import ReleaseId

Stage = Literal["health", "tests", "soak", "checks"]
Awaited = Literal["health", "soak"]
"""What a change still has to pass. `health` includes the tests, and `soak` the checks."""
IdleImages = Mapping[str, str]
"""Why no pod was seen to run each of some images, by their `image_mark`."""


def image_mark(image: str) -> str:
    """Return the digest that stands for an image, whose name may hold a secret."""
    return digest(image, 12)


@dataclass(frozen=True, slots=True)
class Author:
    """Who ran a command, from which commit, and why. Every field is untrusted text."""

    actor: str | None = None
    message: str | None = None
    commit: str | None = None
    dirty: bool = False
    """The Git tree had changes that the commit lacks."""
    url: str | None = None
    """The address of the CI job."""

    def __str__(self) -> str:
        who = [f"by {self.actor}"] if self.actor else []
        if self.commit:
            changes = "+changes" if self.dirty else ""
            who.append(f"at {self.commit[:8]}{changes}")
        return ": ".join(filter(None, (" ".join(who), self.message)))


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
    """The revision that holds the result. A rollback to it puts its own revision here."""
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
    """The digests of the inputs that a person has rolled back. A schedule does not reapply them."""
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
    """The reason code, as text, because a later fleetdeploy may write codes that we do not know."""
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
    """What one run did to a target. It is stored before the run writes to the release.

    An undo has an entry of its own. The field names are a stored format, so do not rename them.
    """

    run: str
    at: datetime
    author: Author = NOBODY
    action: Action = Action.NONE
    """What the run did to the release. NONE means that it wrote nothing."""
    wave: int = 0
    """The position of its wave, so that an undo can go in reverse."""
    wave_name: str | None = None
    before: int | None = None
    """The revision that was in service. None for a first install."""
    after: int | None = None
    """The revision that it made. None if it wrote only CRDs, a namespace or drifted fields."""
    uid: str | None = None
    """The uid of the revision that `verdicts` is about."""
    inputs: str | None = None
    """The first characters of the inputs digest that the run applied."""
    chart: str | None = None
    """The chart's name and version."""
    chart_digest: str | None = None
    images: tuple[str, ...] = ()
    patches: tuple[str, ...] = ()
    """Digests of its patches, with each secret left as its expression."""
    fingerprints: tuple[str, ...] = ()
    """Digests of the change. Entries that share a digest belong to the same change to the fleet."""
    adopted: tuple[ObjectRef, ...] = ()
    """The objects that existed before its revision took them over, and that an undo spares."""
    ignored_requires: bool = False
    """Whether `--ignore-requires` let the target go ahead without the wave that it `requires`."""
    verdicts: Mapping[Stage, bool] = field(default_factory=dict)
    """Whether the revision passed each stage that it was taken through."""
    idle_images: IdleImages | None = None
    """The images that the healthy revision did not run. None if the entry has no news of them."""
    soak_seconds: float | None = None
    """How long the soak was that it passed. Earlier releases did not store this."""
    checks: tuple[str, ...] = ()
    """The digests of the checks that it passed."""
    awaits: Awaited | None = None
    """What the last change had yet to pass when this entry was written."""
    blamed: bool = False
    """Whether the change failed through its own fault, so that its inputs count as bad."""
    failure: PastFailure | None = None
    undo: Undoing | None = None

    @property
    def makes_change(self) -> bool:
        """Whether the entry is about a write to the target, other than an undo."""
        return self.action is not Action.NONE and not self.undo


@dataclass(frozen=True, slots=True)
class Record:
    """A target's history, and the other facts about it that later runs need."""

    entries: tuple[Entry, ...] = ()
    """Oldest first. `history.past` answers every question about them."""
    secret_keys: tuple[str, ...] = ()
    """The keys of the values that held secrets, so that a later diff can mask the old values."""
    claims: tuple[ObjectRef, ...] = ()
    """The shared objects that may list this release as an owner.

    They are noted before the write, because Helm's records can miss one if a run is killed.
    """
    hold: str | None = None
    """Why the target was held, if it was held in the last run that selected it."""
    by_default_name: bool = False
    """Whether the target's inventory has no `name`, and so goes by the name of its chart.

    Another inventory whose `name` happens to equal the chart's does not own this release.
    """
