"""Adds to a target's record what a run has done and seen.

Each function takes the record and `now`, an entry that has only the run, the time and the author.
"""

import heapq
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fleetdeploy.history import past
from fleetdeploy.masking import former_secrets
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.model.plan import Action
from fleetdeploy.model.record import Awaited, Entry, IdleImages, PastFailure, Record, Stage, Undoing
from fleetdeploy.model.release import History, Revision
from fleetdeploy.model.text import shortened
from fleetdeploy.release import labels

_WRITES_KEPT = 20
_MOST_ENTRIES = 100
_LONGEST_MESSAGE = 300


def begun(record: Record, entry: Entry) -> Record:
    """Add the entry of a write that is about to be made."""
    if not entry.undo:
        entry = replace(entry, awaits="health" if entry.after else _awaited(record))
    return _trimmed(record, (*record.entries, entry))


def adopting(record: Record, now: Entry, refs: Collection[ObjectRef]) -> Record:
    """Note the objects that the revision which this run has announced is about to take over."""
    return _amended(record, now, adopted=tuple(refs)) if _has_announced(record, now) else record


def withdrawn(record: Record, now: Entry) -> Record:
    """Remove this run's last entry, as the revision that it announced was never made."""
    return replace(record, entries=record.entries[:-1]) if _has_announced(record, now) else record


def seen_healthy(record: Record, now: Entry, revision: Revision) -> Record:
    """Note that the revision about to be replaced is healthy, so a rollback may return to it."""
    return _judged(record, now, revision, {"health": True})


def with_idle_images(record: Record, now: Entry, revision: Revision, idle: IdleImages) -> Record:
    """Note which images a revision does not run. Call this just before noting it as healthy."""
    known = past.of_revision(record, revision)
    if known.with_idle(idle) == known:
        return record
    return _amended(_judged(record, now, revision, {}), now, idle_images=idle)


def passed_health(record: Record, now: Entry, revision: Revision, *, soaks: bool) -> Record:
    """Note that a revision is healthy.

    That completes its change, unless `soaks` says that its wave still has a soak or checks to pass.
    """
    awaits: Awaited | None = "soak" if soaks and _awaited(record) else None
    settled = past.of_revision(record, revision).healthy and not past.failed_inputs(record)
    if settled and awaits == _awaited(record):
        return record
    return _amended(_judged(record, now, revision, {"health": True}), now, awaits=awaits)


def tested(record: Record, now: Entry, revision: Revision, *, passed: bool) -> Record:
    """Note how a revision's tests have ended."""
    return _judged(record, now, revision, {"tests": passed})


def proven(
    record: Record, now: Entry, revision: Revision, *, soak: float, checks: Collection[str]
) -> Record:
    """Note that a revision has passed all that its wave asks: `soak` seconds, checks, or both."""
    asked: dict[Stage, bool] = {"health": True, "soak": bool(soak), "checks": bool(checks)}
    record = _judged(record, now, revision, {})
    passes = {
        stage: True
        for stage, passed in (*record.entries[-1].verdicts.items(), *asked.items())
        if passed
    }
    if soak:
        record = _amended(record, now, soak_seconds=soak)
    return _amended(record, now, verdicts=passes, checks=tuple(sorted(checks)), awaits=None)


def failed_stage(record: Record, now: Entry, revision: Revision, stage: Stage) -> Record:
    """Note that a revision has failed its soak or its checks."""
    return _judged(record, now, revision, {stage: False})


def blamed(record: Record, now: Entry, revision: Revision, inputs: str) -> Record:
    """Note that the change which made a revision has failed, and that its inputs are to blame."""
    record = _judged(record, now, revision, {})
    return _amended(record, now, blamed=True, inputs=past.short(inputs), awaits=None)


def undo_begun(
    record: Record,
    now: Entry,
    history: History,
    runs: Sequence[str],
    goal: Revision | None,
    *,
    by_hand: bool,
) -> Record:
    """Add the entry of an undo, which returns to `goal` or else removes the release."""
    later = [revision for revision in history if goal is None or revision.number > goal.number]
    inputs = {past.short(found) for found in map(labels.inputs_of, later) if found and by_hand}
    entry = replace(now, action=Action.UNINSTALL, before=history[-1].number)
    undo = Undoing(tuple(runs), by_hand=by_hand, inputs=tuple(sorted(inputs)))
    if goal:
        source = next((e for e in record.entries if e.uid == goal.uid and e.chart), now)
        undo = replace(undo, goal=goal.number, goal_uid=goal.uid)
        entry = replace(
            entry,
            action=Action.ROLLBACK,
            after=history[-1].number + 1,
            inputs=past.short(labels.inputs_of_goal(goal)) or None,
            chart=source.chart,
            chart_digest=source.chart_digest,
            images=source.images,
            patches=source.patches,
        )
    return begun(record, replace(entry, undo=undo))


def undo_ended(record: Record, now: Entry, *, done: bool, copy: Revision | None = None) -> Record:
    """Note how this run's undo has ended. `copy` is the healthy revision that a rollback made."""
    last = record.entries[-1] if record.entries else now
    if last.run != now.run or last.undo is None:
        return record
    record = _amended(record, now, undo=replace(last.undo, state="done" if done else "failed"))
    return _amended(record, now, uid=copy.uid, verdicts={"health": True}) if copy else record


def uninstalled(record: Record, now: Entry) -> Record:
    """Note an uninstall, so that `rollback` does not mistake an older run for the last change."""
    entry = replace(now, action=Action.UNINSTALL)
    return _trimmed(replace(record, secret_keys=(), claims=(), hold=None), (*record.entries, entry))


def with_failure(record: Record, now: Entry, failure: Failure) -> Record:
    """Note a failure, which must have been masked. Its evidence is left out."""
    message = shortened(failure.message, _LONGEST_MESSAGE)
    if not record.entries or record.entries[-1].run != now.run:
        record = _looking(record, now, record.entries[-1].uid if record.entries else None)
    return _amended(
        record, now, failure=PastFailure(now.run, now.at, failure.reason.value, message)
    )


def claiming(record: Record, refs: Collection[ObjectRef]) -> Record:
    """Note the shared objects that the release is about to claim."""
    return replace(record, claims=tuple(dict.fromkeys([*record.claims, *refs])))


def released(record: Record, refs: Collection[ObjectRef]) -> Record:
    """Forget the shared objects that the release no longer claims."""
    return replace(record, claims=tuple(ref for ref in record.claims if ref not in refs))


def with_hold(record: Record, reason: str | None) -> Record:
    """Note that the target is held, or with None that it no longer is."""
    return replace(record, hold=reason and shortened(reason, _LONGEST_MESSAGE))


def with_secret_keys(record: Record, secret_keys: Collection[str]) -> Record:
    """Note which values hold secrets, so that an undo can mask them without resolving any."""
    return replace(record, secret_keys=former_secrets.united(record.secret_keys, secret_keys))


def joined(records: Sequence[Record]) -> Record:
    """Merge the records that users with different rights have kept for one target.

    If several records have entries of the same run, the record that was written last wins.
    """
    *others, latest = sorted(records, key=lambda record: [e.at for e in record.entries[-1:]])
    for other in others:
        runs = {entry.run for entry in latest.entries}
        # A full record has been trimmed, so entries older than its first must not come back.
        start = latest.entries[:1] if _is_full(latest) else ()
        missing = [
            entry
            for entry in other.entries
            if entry.run not in runs and all(entry.at >= first.at for first in start)
        ]
        merged = tuple(heapq.merge(missing, latest.entries, key=lambda entry: entry.at))
        latest = claiming(_trimmed(latest, merged), other.claims)
        latest = with_secret_keys(latest, other.secret_keys)
    return latest


def _has_announced(record: Record, now: Entry) -> bool:
    """Tell whether the last entry is this run's, and announces a revision."""
    if not record.entries:
        return False
    last = record.entries[-1]
    return last.run == now.run and bool(last.after)


def _awaited(record: Record) -> Awaited | None:
    return record.entries[-1].awaits if record.entries else None


def _judged(record: Record, now: Entry, revision: Revision, said: Mapping[Stage, bool]) -> Record:
    """Add verdicts on a revision to this run's entry about it, and add that entry if need be."""
    record = _with_uid(record, revision)
    last = record.entries[-1] if record.entries else None
    # A failure stays in its own entry, so that a retry's success comes after it.
    if not (last and last.run == now.run and last.uid == revision.uid) or last.blamed:
        record = _looking(record, now, revision.uid)
    return _amended(record, now, verdicts={**record.entries[-1].verdicts, **said})


def _with_uid(record: Record, revision: Revision) -> Record:
    """Give a revision's uid to the entry that announced it."""
    entries = list(record.entries)
    for index in reversed(range(len(entries))):
        if entries[index].after == revision.number:
            if entries[index].uid is None and past.announced(entries[index], revision):
                entries[index] = replace(entries[index], uid=revision.uid)
            break
    return replace(record, entries=tuple(entries))


def _looking(record: Record, now: Entry, uid: str | None) -> Record:
    """Add an entry for a run that makes no change.

    It replaces a preceding entry that has neither a change nor a verdict, so that a nightly run
    that keeps failing does not push the older entries out.
    """
    entries = record.entries
    entry = replace(now, uid=uid, awaits=_awaited(record))
    last = entries[-1] if entries else None
    judges = last and (last.verdicts or last.blamed or last.idle_images is not None)
    if last and last.action is Action.NONE and not (judges or last.undo):
        entries = entries[:-1]
        entry = replace(entry, failure=last.failure)
    return _trimmed(record, (*entries, entry))


def _amended(record: Record, now: Entry, **fields: Any) -> Record:
    """Change fields of the last entry, which must be this run's."""
    *earlier, last = record.entries
    assert last.run == now.run
    return replace(record, entries=(*earlier, replace(last, **fields)))


def _trimmed(record: Record, entries: tuple[Entry, ...]) -> Record:
    """Return the record with these entries, without the oldest ones beyond either limit.

    Entries are dropped only from the start. A pass therefore never outlives a later failure, and an
    undo never skips a change that was forgotten.
    """
    writes = _positions_of_writes(entries)
    first = writes[-_WRITES_KEPT] if len(writes) > _WRITES_KEPT else 0
    return replace(record, entries=entries[max(first, len(entries) - _MOST_ENTRIES) :])


def _is_full(record: Record) -> bool:
    writes = _positions_of_writes(record.entries)
    return len(writes) >= _WRITES_KEPT or len(record.entries) >= _MOST_ENTRIES


def _positions_of_writes(entries: Sequence[Entry]) -> list[int]:
    return [
        position
        for position, entry in enumerate(entries)
        if entry.action is not Action.NONE and not entry.undo
    ]
