"""Plans and drives `uninstall` and `rollback`, which both take back what `run` did."""

from collections import Counter
from collections.abc import Iterable, Sequence

import anyio

from fleetdeploy.engine import survey, undo
from fleetdeploy.engine.fleet import Fleet
from fleetdeploy.engine.site import Site
from fleetdeploy.engine.turn import CHANGED, Turn, outcome, take_turn
from fleetdeploy.engine.work import Work
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.events import Step
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Action
from fleetdeploy.model.record import Change, Record
from fleetdeploy.model.release import Contents, ReleaseId, Revision
from fleetdeploy.rules import deletions, records, release_state
from fleetdeploy.rules.diff import Differ


def unlisted_works(
    fleet: Fleet, found: Iterable[tuple[Site, ReleaseId]], beside: Sequence[Work] = ()
) -> list[Work]:
    """For releases that the inventory does not list. They have their cluster's labels."""
    labels = {cluster.name: cluster.labels for cluster in fleet.inventory.clusters}
    distinct = {(site.greeting.identity, release): site for site, release in found}
    targets = [
        Target(
            site.name,
            release.namespace,
            release.name,
            labels={**labels[site.name], "cluster": site.name, "namespace": release.namespace},
        )
        for (_, release), site in distinct.items()
    ]
    uses = Counter([*(target.id for target in targets), *(work.id for work in beside)])
    targets.sort(key=lambda target: (target.id, target.release))
    return [fleet.work(t, t.id if uses[t.id] == 1 else f"{t.id}/{t.release}") for t in targets]


async def check(fleet: Fleet, work: Work, goal: Contents) -> None:
    """What both commands must know before they take a release to `goal`."""
    request = fleet.request
    if not request.recover_pending:
        work.block(release_state.foreign_pending(work.history, work.site.kube.now()))
    if not request.adopt:
        work.block(release_state.other_inventory(work.history, fleet.name))
    standing = await undo.standing_objects(work)
    leaving = deletions.leaving(standing, goal.objects)
    live = (await work.site.read(leaving)).objects
    uninstall = work.action is Action.UNINSTALL
    fates = deletions.classify(leaving, live, work.release, uninstall=uninstall)
    work.warnings += deletions.remarks(fates, request.allow_data_loss)
    work.warnings += (
        f"{manifest.ref} is shared, and stays for as long as another release holds it"
        for manifest in deletions.leaving(work.held.shared, goal.shared)
    )
    if not request.allow_data_loss:
        work.block(deletions.data_loss(fates.data))
        work.block(deletions.scaled_away(work.held.objects, goal.objects))
    if request.diffs:
        survey.mask_former_secrets(fleet, work, work.current)
        work.changes = Differ(fleet.bus.masker.text).changes(work.held, goal, work.release)


def _is_earlier_uninstall(record: Record, run: str) -> bool:
    last = record.changes[-1] if record.changes else None
    return last is not None and last.action is Action.UNINSTALL and last.run != run


class Withdrawer:
    def __init__(
        self,
        fleet: Fleet,
        works: Sequence[Work],
        goals: dict[str, Revision] | None = None,
        undoing: str | None = None,
    ) -> None:
        """A target with a goal is rolled back, and any other removed. `undoing` is a run's id."""
        self._fleet = fleet
        self._works = {work.id: work for work in works}
        self._goals = goals or {}
        self._undoing = undoing

    async def drive(self, target: str) -> Outcome:
        work = self._works[target]
        if work.action is Action.NONE:
            return outcome(work, State.UNCHANGED)
        return await take_turn(self._fleet, work, self._withdraw)

    async def guard(self, target: str) -> Failure:
        await anyio.sleep_forever()
        raise AssertionError("nothing soaks")

    async def condemn(self, target: str, failure: Failure) -> Outcome:
        return outcome(self._works[target], State.FAILED, failure)

    def soaked(self, target: str) -> bool:
        return True

    async def record_soak(self, target: str) -> None:
        pass

    async def _withdraw(self, turn: Turn) -> Outcome:
        work, fleet, store = turn.work, self._fleet, turn.site.records
        planned = work.history
        await turn.look()
        if [r.uid for r in work.history] != [r.uid for r in planned]:
            work.history = planned
            return outcome(work, State.FAILED, CHANGED)

        def expendable(_: object) -> bool:
            return fleet.request.allow_data_loss

        with turn.timed():
            await undo.settle_pending(turn)
            if (goal := self._goals.get(work.id)) and self._undoing:
                turn.step(Step.UNDOING, f"rolling back to revision {goal.number}")
                await undo.roll_back(turn, self._undoing, goal, expendable)
            else:
                turn.step(Step.REMOVING)
                await undo.remove(turn, expendable)
        if run := self._undoing:
            await store.update(work.release, lambda record: records.undone(record, run))
        else:
            # So that a later `rollback` does not take an older run for the last one.
            change = Change(fleet.run, turn.site.kube.now(), Action.UNINSTALL)
            await store.update(work.release, lambda _: Record(changes=(change,)))
            await store.prune(lambda record: _is_earlier_uninstall(record, fleet.run))
        return outcome(work, State.DEPLOYED if goal else State.REMOVED)
