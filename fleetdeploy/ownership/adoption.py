"""Finds the objects that are annotated as a release's, though none of its revisions lists them.

Helm adopts such objects without a warning. They may belong to a running release whose records are
lost, or are kept by another storage driver.
"""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime

from fleetdeploy.history import past
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import Json, Manifest, ObjectRef
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import Record
from fleetdeploy.model.release import History, ReleaseId, Revision
from fleetdeploy.model.text import listed
from fleetdeploy.objects.conditions import created, terminating
from fleetdeploy.ownership import deletions
from fleetdeploy.release import labels
from fleetdeploy.release.revisions import ReleaseState, state_of

_HINT = (
    "If Helm keeps its records elsewhere, set `helm.driver`. If they are lost, or a cleanup left "
    "these objects, pass --adopt to take them over. A failed install will not remove them."
)


def unrecorded(
    unlisted: Iterable[Manifest], live: Mapping[ObjectRef, Json], release: ReleaseId
) -> dict[ObjectRef, Json]:
    """Return the live objects of `unlisted` whose annotations name this release as their owner."""
    found = {m.ref: live[m.ref] for m in unlisted if m.ref in live}
    return {
        ref: body
        for ref, body in found.items()
        if labels.owner(body) == release and not terminating(body)
    }


def check(found: Mapping[ObjectRef, Json], adopt: bool) -> Iterator[Failure | str]:
    """Yield a failure if taking over these objects needs --adopt, or else a warning.

    What an uninstall leaves on purpose is there for the next install, and needs no consent.
    """
    unexpected = [ref for ref, live in found.items() if not deletions.outlives_release(ref, live)]
    if unexpected and not adopt:
        names = listed([str(ref) for ref in unexpected], 3)
        message = f"Helm has no record of objects that bear this release's name: {names}"
        yield Failure(Reason.ADOPTION_REQUIRED, message, _HINT, unexpected[0])
    elif found:
        yield f"takes over what an earlier release left: {listed([str(ref) for ref in found], 3)}"


def stamp(found: Mapping[ObjectRef, Json], history: History) -> dict[str, str]:
    """Return the label that records how old an install's adopted objects are.

    The label goes on Helm's release record, so it survives even if the run is killed.
    """
    moments = [*map(created, found.values()), *filter(None, [adopted_until(history)])]
    return {labels.ADOPTED: str(int(max(moments).timestamp()))} if moments else {}


def adopted_until(history: History) -> datetime | None:
    """Return the creation time of the newest object that the release's install adopted."""
    if state_of(history) is ReleaseState.ABSENT:
        return None
    seconds = history[-1].labels.get(labels.ADOPTED, "")
    return datetime.fromtimestamp(int(seconds), UTC) if seconds.isdecimal() else None


def recorded(record: Record, revisions: Iterable[Revision]) -> set[ObjectRef]:
    """Return the objects that these revisions took over, according to the target's record."""
    return {
        ref
        for revision in revisions
        for entry in record.entries
        if past.announced(entry, revision)
        for ref in entry.adopted
    }
