"""What follows a failure: the evidence is already in hand, and now the change is undone."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from fleetdeploy.engine.reconcile import shared_owners, undo
from fleetdeploy.engine.reconcile.context import Turn, is_unknown, outcome
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.events import Step
from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import Change
from fleetdeploy.model.release import History
from fleetdeploy.rules.release import labels, records, release_state


@dataclass(frozen=True, slots=True)
class Attempt:
    """How things stood just before this run applied the target."""

    history: History
    changes: tuple[Change, ...]
    fingerprint: str
    first_install: bool
    new_data: Collection[ObjectRef]


async def clean_up(turn: Turn, attempt: Attempt, failure: Failure) -> Outcome:
    work = turn.work
    if is_unknown(failure):
        return outcome(work, State.UNKNOWN, failure)
    try:
        with turn.timed():
            state, notes = await _undo(turn, attempt, failure)
    except FailureError as error:
        if is_unknown(error.failure):
            return outcome(work, State.UNKNOWN, failure, f"the cleanup was cut off: {error}")
        both = Failure(
            Reason.CLEANUP_FAILED,
            f"{failure.message}; then the cleanup failed: {error}",
            "See `helm history` and `fleetdeploy status`, correct the cause, and run again.",
            failure.object,
            (*failure.evidence, *error.failure.evidence),
        )
        state, failure, notes = State.FAILED, both, []
    inputs = records.short(attempt.fingerprint)
    await turn.site.records.update(work.release, lambda r: replace(r, failed_inputs=inputs))
    return outcome(work, state, failure, *notes)


async def _undo(turn: Turn, attempt: Attempt, failure: Failure) -> tuple[State, list[str]]:
    work, run = turn.work, turn.fleet.run
    await turn.look()
    if not work.history or work.history[-1].uid in {r.uid for r in attempt.history}:
        version = work.current.chart_version if work.current else ""
        await shared_owners.claim(turn, work.held, version, leading=False)
        await shared_owners.release(turn, work.contents.shared, work.held)
        await turn.site.records.update(work.release, lambda r: replace(r, changes=attempt.changes))
        return State.FAILED, ["Helm made no revision, so there is nothing to undo"]
    if not labels.is_of_run(work.history[-1], run):
        return State.FAILED, [f"left alone, as someone else has made revision {work.revision}"]
    if work.target.on_failure == "keep":
        return State.FAILED, ["left in place, as `onFailure` is keep"]

    await undo.settle_pending(turn)
    expendable = attempt.new_data.__contains__
    goal = records.newest_healthy(work.record, release_state.since_install(work.history)[:-1])
    # A failed install that someone else made may well be in use all the same.
    if attempt.first_install and all(
        labels.is_ours(r) or r.status == "uninstalled" for r in attempt.history[-1:]
    ):
        turn.step(Step.UNDOING, f"removing the failed install: {failure.message}")
        keep_history = release_state.has_earlier_life(work.history)
        kept = await undo.remove(turn, expendable, keep_history=keep_history)
        note = "the failed install was removed"
    elif goal and not attempt.first_install:
        turn.step(Step.UNDOING, f"rolling back to revision {goal.number}: {failure.message}")
        kept = await undo.roll_back(turn, run, goal, expendable)
        note = f"rolled back to revision {goal.number}, which is healthy again"
    else:
        return State.FAILED, ["left in place, as no earlier revision is known to have been healthy"]
    await turn.site.records.update(work.release, lambda record: records.undone(record, run))
    return State.ROLLED_BACK, [note, *(f"{ref} may hold older data, and stays" for ref in kept)]
