"""`history --inventory`: what runs have done to the targets, by the records in their clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fleetdeploy.fleet.bus import EventBus
from fleetdeploy.history import past
from fleetdeploy.inventory.resolve.demand import Demand
from fleetdeploy.inventory.source import read
from fleetdeploy.masking.masker import Masker
from fleetdeploy.model.errors import Failure, Problem
from fleetdeploy.model.events import Notice
from fleetdeploy.model.options import Selection, StatusOptions
from fleetdeploy.model.record import TargetChange
from fleetdeploy.model.text import listed
from fleetdeploy.operations.setup import Invocation, open_fleet
from fleetdeploy.plan import observe, orphans
from fleetdeploy.report.grouping import grouped


@dataclass(frozen=True, slots=True)
class RecordedChanges:
    """The changes that the clusters have recorded. All text is masked."""

    changes: Sequence[TargetChange]
    """The newest run first."""
    unread: Sequence[Problem]
    """Why the history of some targets could not be read."""
    warnings: Sequence[str]


async def read_changes(
    inventory: Path, selection: Selection, prefix: str | None, limit: int, masker: Masker
) -> RecordedChanges:
    """Read the changes of the last `limit` runs whose id starts with `prefix`.

    It needs only the secrets that lead to the clusters. Raises InputError.
    """
    source = read(inventory, Demand.of(StatusOptions(inventory, selection, no_secrets=True)))
    masker.add(source.secrets)
    bus = EventBus(masker)
    invocation = Invocation.for_reading(source, bus)
    events = bus.subscribe()
    changes: list[TargetChange] = []
    unread: dict[Failure, list[str]] = {}
    whole = not selection.narrows
    async with open_fleet(invocation, selection, every_cluster=whole, renders=False) as fleet:
        found = await observe.with_records(fleet.targets())
        # Only a named inventory can tell which unlisted releases were its own.
        if whole and fleet.inventory.name:
            found += await orphans.from_records(fleet, found)
        for target in found:
            records = target.cluster.records
            if failure := target.blocked or records.why_unread(target.release):
                unread.setdefault(failure, []).append(target.id)
            changes += (
                TargetChange(target.id, target.cluster.name, target.release, change)
                for change in past.lines(records.of(target.release))
                if change.run.startswith(prefix or "")
            )
    bus.close()
    notices = [e.message async for batch in events for e in batch if isinstance(e, Notice)]
    return masker.deep(RecordedChanges(_newest(changes, limit), _problems(unread), notices))


def _newest(changes: Sequence[TargetChange], limit: int) -> list[TargetChange]:
    """Keep the changes of the last runs, and put those of one run together."""
    runs = list(grouped((found.change.run, found) for found in changes).values())
    runs.sort(key=lambda run: max(found.change.at for found in run), reverse=True)
    return [found for run in runs[:limit] for found in run]


def _problems(unread: Mapping[Failure, Sequence[str]]) -> list[Problem]:
    return [
        Problem(f"the history of {listed(targets, 3)} is missing: {failure.message}", failure.hint)
        for failure, targets in unread.items()
    ]
