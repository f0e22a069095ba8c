"""The driver of `uninstall` and `rollback`: takes back what `run` did to one target."""

from collections.abc import Sequence

from fleetdeploy.engine.fleet import Fleet
from fleetdeploy.engine.reconcile import undo
from fleetdeploy.engine.reconcile.context import CHANGED, Turn, outcome, take_turn
from fleetdeploy.engine.work import Work
from fleetdeploy.model.events import Step
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Action
from fleetdeploy.model.record import Change, Record
from fleetdeploy.model.release import Revision
from fleetdeploy.rules.release import records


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


def _is_earlier_uninstall(record: Record, run: str) -> bool:
    last = record.changes[-1] if record.changes else None
    return last is not None and last.action is Action.UNINSTALL and last.run != run
