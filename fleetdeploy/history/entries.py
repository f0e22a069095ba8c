"""Adds to a target's record what a run has done and seen.

`this_run` is always a blank entry, which has only the run's id, the time and the author.
"""

import heapq
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime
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


def adopting(record: Record, this_run: Entry, refs: Collection[ObjectRef]) -> Record:
    """Note the objects that the revision which this run has announced is about to take over."""
    if not _has_announced(record, this_run):
        return record
    return _amended(record, this_run, adopted=tuple(refs))


def withdrawn(record: Record, this_run: Entry) -> Record:
    """Remove this run's last entry, as the revision that it announced was never made."""
    if not _has_announced(record, this_run):
        return record
    return replace(record, entries=record.entries[:-1])


def seen_healthy(record: Record, this_run: Entry, revision: Revision) -> Record:
    """Note that the revision about to be replaced is healthy, so a rollback may return to it."""
    return _with_verdict(record, this_run, revision, "health", passed=True)


def with_idle_images(
    record: Record, this_run: Entry, revision: Revision, idle: IdleImages
) -> Record:
    """Note which images a revision does not run. Call this just before noting it as healthy."""
    known = past.of_revision(record, revision)
    if known.with_idle(idle) == known:
        return record
    record = _with_entry_about(record, this_run, revision)
    return _amended(record, this_run, idle_images=idle)


def passed_health(record: Record, this_run: Entry, revision: Revision, *, soaks: bool) -> Record:
    """Note that a revision is healthy.

    That completes its change, unless `soaks` says that its wave still has a soak or checks to pass.
    """
    awaits: Awaited | None = "soak" if soaks and _awaited(record) else None
    is_on_record = past.of_revision(record, revision).healthy and not past.failed_inputs(record)
    if is_on_record and awaits == _awaited(record):
        return record
    return _amended(seen_healthy(record, this_run, revision), this_run, awaits=awaits)


def tested(record: Record, this_run: Entry, revision: Revision, *, passed: bool) -> Record:
    """Note how a revision's tests have ended."""
    return _with_verdict(record, this_run, revision, "tests", passed=passed)


def proven(
    record: Record, this_run: Entry, revision: Revision, *, soak: float, checks: Collection[str]
) -> Record:
    """Note that a revision has passed all that its wave asks: `soak` seconds, checks, or both."""
    asked: dict[Stage, bool] = {"health": True, "soak": bool(soak), "checks": bool(checks)}
    record = _with_entry_about(record, this_run, revision)
    passes = {
        stage: True
        for stage, passed in (*record.entries[-1].verdicts.items(), *asked.items())
        if passed
    }
    if soak:
        record = _amended(record, this_run, soak_seconds=soak)
    return _amended(record, this_run, verdicts=passes, checks=tuple(sorted(checks)), awaits=None)


def failed_stage(record: Record, this_run: Entry, revision: Revision, stage: Stage) -> Record:
    """Note that a revision has failed its soak or its checks."""
    return _with_verdict(record, this_run, revision, stage, passed=False)


def blamed(record: Record, this_run: Entry, revision: Revision, inputs: str) -> Record:
    """Note that the change which made a revision has failed, and that its inputs are to blame."""
    record = _with_entry_about(record, this_run, revision)
    return _amended(record, this_run, blamed=True, inputs=past.short(inputs), awaits=None)


def undo_begun(
    record: Record,
    this_run: Entry,
    history: History,
    runs: Sequence[str],
    goal: Revision | None,
    *,
    by_hand: bool,
) -> Record:
    """Add the entry of an undo, which returns to `goal` or else removes the release."""
    later = [revision for revision in history if goal is None or revision.number > goal.number]
    inputs = {past.short(found) for found in map(labels.inputs_of, later) if found and by_hand}
    entry = replace(this_run, action=Action.UNINSTALL, before=history[-1].number)
    undo = Undoing(tuple(runs), by_hand=by_hand, inputs=tuple(sorted(inputs)))
    if goal:
        source = next((e for e in record.entries if e.uid == goal.uid and e.chart), this_run)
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


def undo_ended(
    record: Record, this_run: Entry, *, done: bool, copy: Revision | None = None
) -> Record:
    """Note how this run's undo has ended. `copy` is the healthy revision that a rollback made."""
    last = _own_last_entry(record, this_run)
    if last is None or last.undo is None:
        return record
    record = _amended(record, this_run, undo=replace(last.undo, state="done" if done else "failed"))
    return _amended(record, this_run, uid=copy.uid, verdicts={"health": True}) if copy else record


def uninstalled(record: Record, this_run: Entry) -> Record:
    """Note an uninstall, so that `rollback` does not mistake an older run for the last change."""
    entry = replace(this_run, action=Action.UNINSTALL)
    return _trimmed(replace(record, secret_keys=(), claims=(), hold=None), (*record.entries, entry))


def with_failure(record: Record, this_run: Entry, failure: Failure) -> Record:
    """Note a failure, which must have been masked. Its evidence is left out."""
    message = shortened(failure.message, _LONGEST_MESSAGE)
    if not _own_last_entry(record, this_run):
        uid = record.entries[-1].uid if record.entries else None
        record = _with_observation(record, this_run, uid)
    noted = PastFailure(this_run.run, this_run.at, failure.reason.value, message)
    return _amended(record, this_run, failure=noted)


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
    *others, latest = sorted(records, key=_last_written)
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


def _last_written(record: Record) -> datetime:
    return record.entries[-1].at if record.entries else datetime.fromtimestamp(0, UTC)


def _own_last_entry(record: Record, this_run: Entry) -> Entry | None:
    """Return the last entry, if it is this run's."""
    is_own = record.entries and record.entries[-1].run == this_run.run
    return record.entries[-1] if is_own else None


def _has_announced(record: Record, this_run: Entry) -> bool:
    """Tell whether the last entry is this run's, and announces a revision."""
    last = _own_last_entry(record, this_run)
    return bool(last and last.after)


def _awaited(record: Record) -> Awaited | None:
    return record.entries[-1].awaits if record.entries else None


def _with_verdict(
    record: Record, this_run: Entry, revision: Revision, stage: Stage, *, passed: bool
) -> Record:
    """Note whether a revision has passed a stage."""
    record = _with_entry_about(record, this_run, revision)
    return _amended(record, this_run, verdicts={**record.entries[-1].verdicts, stage: passed})


def _with_entry_about(record: Record, this_run: Entry, revision: Revision) -> Record:
    """Make sure that the last entry is this run's, and is about this revision."""
    record = _with_uid(record, revision)
    last = _own_last_entry(record, this_run)
    # A failure stays in its own entry, so that a retry's success comes after it.
    if last and last.uid == revision.uid and not last.blamed:
        return record
    return _with_observation(record, this_run, revision.uid)


def _with_uid(record: Record, revision: Revision) -> Record:
    """Give a revision's uid to the entry that announced it."""
    entries = list(record.entries)
    for index in reversed(range(len(entries))):
        if entries[index].after == revision.number:
            if entries[index].uid is None and past.announced(entries[index], revision):
                entries[index] = replace(entries[index], uid=revision.uid)
            break
    return replace(record, entries=tuple(entries))


def _with_observation(record: Record, this_run: Entry, uid: str | None) -> Record:
    """Add an entry for a run that makes no change.

    It replaces a preceding entry that has neither a change nor a verdict, so that a nightly run
    that keeps failing does not push the older entries out.
    """
    entries = record.entries
    entry = replace(this_run, uid=uid, awaits=_awaited(record))
    last = entries[-1] if entries else None
    has_verdict = last and (last.verdicts or last.blamed or last.idle_images is not None)
    if last and last.action is Action.NONE and not (has_verdict or last.undo):
        entries = entries[:-1]
        entry = replace(entry, failure=last.failure)
    return _trimmed(record, (*entries, entry))


def _amended(record: Record, this_run: Entry, **fields: Any) -> Record:
    """Change fields of the last entry, which must be this run's."""
    *earlier, last = record.entries
    assert last.run == this_run.run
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
    return [position for position, entry in enumerate(entries) if entry.makes_change]
