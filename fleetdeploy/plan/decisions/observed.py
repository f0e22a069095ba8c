"""What has been seen of one release."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from fleetdeploy.health.judge import Verdict
from fleetdeploy.history import past
from fleetdeploy.history.past import Verdicts
from fleetdeploy.model.objects import Manifest, ObjectRef
from fleetdeploy.model.record import Record
from fleetdeploy.model.release import Contents, History, Revision, Stored
from fleetdeploy.ownership import deletions
from fleetdeploy.release.revisions import in_service, next_number, standing


@dataclass(frozen=True, slots=True)
class Observed:
    """The facts about one release. Renders and health are added only when they are needed."""

    at: datetime
    """When the release was read, by the cluster's clock."""
    history: History = ()
    stored: Mapping[int, Stored] = field(default_factory=dict)
    """The revisions that have been read in full, by number. See `revisions.worth_reading`."""
    record: Record = field(default_factory=Record)

    renders: tuple[Contents, ...] = ()
    """The desired chart, rendered for this cluster. A second render shows what is random."""
    health: Verdict | None = None
    lost_share: bool = False
    """Whether the release claims a shared object that does not list it among its sharers."""
    kept_hooks: frozenset[ObjectRef] = frozenset()
    """The hooks of a failed install that hold data or its password, and so do not run again."""

    @property
    def revision(self) -> int | None:
        """The number of the last revision, if there is one."""
        return self.history[-1].number if self.history else None

    @property
    def verdicts(self) -> Verdicts:
        """What the record says of the last revision."""
        return past.of_revision(self.record, self.history[-1]) if self.history else Verdicts()

    @property
    def unfinished_rollback_goal(self) -> Revision | None:
        """The revision that an interrupted automatic rollback was returning to."""
        undo = past.unfinished_rollback(self.record)
        return next((r for r in self.history if r.uid == undo.goal_uid), None) if undo else None

    @property
    def next_revision(self) -> int:
        """The number that a new revision would get."""
        return next_number(self.history)

    @property
    def last(self) -> Stored:
        """The last revision, whatever its status. The history must not be empty."""
        return self.stored[self.history[-1].number]

    @property
    def current(self) -> Stored | None:
        """The revision in service."""
        serving = in_service(self.history)
        return self.stored[serving.number] if serving else None

    @property
    def serving(self) -> Contents:
        """What the revision in service contains."""
        current = self.current
        return current.contents if current else Contents()

    def standing(self, known: Stored | None) -> list[Manifest]:
        """Return the objects that may exist: those of `known`, and what failed revisions left."""
        revisions = standing(self.history)
        found = list(known.contents.objects) if known and revisions else []
        for revision in reversed(revisions):
            found += deletions.leaving(self.stored[revision.number].contents.objects, found)
        return found
