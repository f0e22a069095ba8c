"""Answers every question about a target's past, from its entries alone."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from fleetdeploy.model.plan import Action
from fleetdeploy.model.record import (
    Awaited,
    Change,
    Entry,
    IdleImages,
    LastRun,
    PastChange,
    PastFailure,
    Record,
    Stage,
    Undoing,
)
from fleetdeploy.model.release import History, Revision
from fleetdeploy.release import labels


@dataclass(frozen=True, slots=True)
class Verdicts:
    """What all entries together say of one revision."""

    healthy: bool = False
    """Whether the revision has been seen healthy, so that a rollback may return to it."""
    tests: bool | None = None
    soaked: float = 0
    """The longest soak that it has passed, in seconds. One of unknown length is infinite."""
    checks: frozenset[str] = frozenset()
    """The identities of the checks that the revision has passed."""
    failed_stage: Stage | None = None
    """The soak or checks that it failed and has not passed since. Being healthy is not enough."""
    blamed: bool = False
    """The change that made it failed or was rolled back, and it has not been healthy since."""
    taken_back: bool = False
    """It is blamed only because a person has rolled it back."""
    idle_images: IdleImages = field(default_factory=dict)
    """The images that no pod has run at any time when the revision was seen healthy."""

    @property
    def failed(self) -> bool:
        """Whether the revision has failed in any way that no later success has cleared."""
        return self.blamed or self.failed_stage is not None or self.tests is False

    def covers(self, idle_now: IdleImages) -> bool:
        """Tell whether the revision has been seen healthy with every image that runs now."""
        return self.healthy and not self._has_started(idle_now)

    def rolled_back(self) -> "Verdicts":
        """Return the verdicts after a rollback to an earlier revision."""
        return replace(self, blamed=True, taken_back=self.taken_back or not self.failed)

    def without_proof(self) -> "Verdicts":
        """Return the verdicts without the soak and the checks that were passed."""
        return replace(self, soaked=0, checks=frozenset())

    def with_idle(self, idle_now: IdleImages) -> "Verdicts":
        """Return the verdicts after a look that found the revision healthy, with these idle images.

        An image that has started since was in no soak or check, so those must be passed again.
        """
        if self.healthy:
            idle_now = {mark: why for mark, why in idle_now.items() if mark in self.idle_images}
        kept = self.without_proof() if self._has_started(idle_now) else self
        return replace(kept, idle_images=idle_now)

    def _has_started(self, idle_now: IdleImages) -> bool:
        """Tell whether an image that has always been idle runs now."""
        return bool(self.idle_images.keys() - idle_now.keys())


def short(inputs: str) -> str:
    """Shorten an inputs digest, so that it reveals little to the many who can read a record."""
    return inputs[:11]


def announced(entry: Entry | Change, revision: Revision) -> bool:
    """Tell whether an entry announced this revision, and not an earlier one with its number."""
    return entry.after == revision.number and labels.is_of_run(revision, entry.run)


def entry_that_made(record: Record, revision: Revision) -> Entry | None:
    """Return the entry of the change or the rollback that made a revision."""
    for entry in reversed(record.entries):
        # A rollback labels its revision with the run that it undoes, and not with its own.
        restored = entry.undo and entry.after == revision.number and labels.is_ours(revision)
        if restored or announced(entry, revision):
            return entry
    return None


def inputs_fingerprint(change: Change | Entry) -> str | None:
    """Return the fingerprint of all that a run deployed, which tells runs with one id apart."""
    return change.fingerprints[0] if change.fingerprints else None


def verdicts(record: Record) -> defaultdict[str, Verdicts]:
    """Return the verdicts on each revision, by its uid.

    The revision that a rollback makes starts with the verdicts of the revision that it restores.
    """
    found = defaultdict[str, Verdicts](Verdicts)
    made: dict[str, tuple[str, int]] = {}
    for entry in record.entries:
        undo = entry.undo
        if undo and undo.by_hand and undo.goal:
            # A person's rollback rejects the revisions that it takes back.
            for uid, (run, number) in made.items():
                if run in undo.runs and number > undo.goal:
                    found[uid] = found[uid].rolled_back()
        if entry.uid and entry.after and not undo:
            made[entry.uid] = entry.run, entry.after
        if entry.uid:
            copied = undo.goal_uid if undo else None
            found[entry.uid] = _with_entry(entry, found[copied or entry.uid])
    return found


def of_revision(record: Record, revision: Revision) -> Verdicts:
    """Return what is known of one revision."""
    return verdicts(record)[revision.uid]


def newest_healthy(record: Record, history: History) -> Revision | None:
    """Return the latest of these revisions that has been seen healthy."""
    known = verdicts(record)
    return next((revision for revision in reversed(history) if known[revision.uid].healthy), None)


def last_was_healthy(record: Record, history: History) -> bool:
    """Tell whether a release's last revision has been seen healthy."""
    return newest_healthy(record, history[-1:]) is not None


def changes(record: Record) -> list[Change]:
    """Return each run's change, oldest first. An undo is no change of its own."""
    found: list[Change] = []
    for entry in record.entries:
        if entry.undo:
            found = _after_undo(entry, entry.undo, found)
        elif entry.makes_change:
            found = _followed_by(entry, found)
        if not entry.after:
            found = _awaiting(entry.awaits, found)
    return found


def last_revising(record: Record) -> Change | None:
    """Return the last change that made a revision or removed the release."""
    return next((c for c in reversed(changes(record)) if not c.made_no_revision), None)


def unfinished_rollback(record: Record) -> Undoing | None:
    """Return the automatic rollback that a run began and did not end, if nothing has come since."""
    last = next((entry for entry in reversed(record.entries) if entry.after or entry.undo), None)
    undo = last.undo if last else None
    return undo if undo and undo.goal and undo.state == "begun" and not undo.by_hand else None


def failed_inputs(record: Record) -> str | None:
    """Return the inputs that last failed, unless a run has had a success since."""
    for entry in _back_to_uninstall(record):
        if entry.blamed:
            return entry.inputs
        if entry.verdicts.get("health") and not entry.undo:
            return None
    return None


def failed_a_check(record: Record, inputs: str) -> bool:
    """Tell whether these inputs have failed a check, and nothing has passed its checks since."""
    applied = {entry.uid: entry.inputs for entry in record.entries if entry.uid and entry.inputs}
    for entry in _back_to_uninstall(record):
        if "checks" in entry.verdicts:
            failed = applied.get(entry.uid or "", failed_inputs(record))
            return not entry.verdicts["checks"] and failed == short(inputs)
    return False


def were_rolled_back(record: Record, inputs: str) -> bool:
    """Tell whether a person has taken these inputs back, and nothing has applied them since."""
    for entry in _back_to_uninstall(record):
        if entry.after and entry.inputs == short(inputs):
            return False
        if entry.undo and short(inputs) in entry.undo.inputs:
            return True
    return False


def last_failure(record: Record) -> PastFailure | None:
    """Return the last failure since the release was installed."""
    return next((e.failure for e in _back_to_uninstall(record) if e.failure), None)


def last_run(record: Record, history: History) -> LastRun | None:
    """Return the run that last changed a target. With no record, Helm's labels still name one."""
    for entry in reversed(record.entries):
        if entry.undo and entry.undo.by_hand and entry.undo.runs:
            return LastRun(entry.run, entry.at, undoes=entry.undo.runs[-1], author=entry.author)
        if entry.makes_change:
            return LastRun(entry.run, entry.at, changes(record)[-1].undone, author=entry.author)
    ours = [r for r in history if labels.is_ours(r) and labels.RUN in r.labels]
    return LastRun(ours[-1].labels[labels.RUN], ours[-1].created) if ours else None


def maker_of(record: Record, revision: Revision, unknown: str = "someone") -> str:
    """Name whoever made a revision, as in `run X (by NAME: MESSAGE)`."""
    if not labels.is_ours(revision):
        return unknown
    entry = entry_that_made(record, revision)
    return described(entry or Entry(revision.labels[labels.RUN], revision.created))


def described(who: Entry | Change | PastChange) -> str:
    """Name a run, with who started it and why."""
    return f"run {who.run} ({who.author})" if str(who.author) else f"run {who.run}"


def lines(record: Record) -> tuple[PastChange, ...]:
    """List what runs have done to the target, newest first."""
    by_run = {change.run: change for change in changes(record)}
    return tuple(
        _line(entry, by_run.get(entry.run))
        for entry in reversed(record.entries)
        if entry.run and (entry.action is not Action.NONE or entry.failure)
    )


def _line(entry: Entry, change: Change | None) -> PastChange:
    results = []
    if entry.undo:
        what = f"rollback of {', '.join(entry.undo.runs)}"
        if entry.undo.state != "done":
            results.append("did not finish")
    elif entry.action is Action.NONE:
        what = "found unhealthy"
    else:
        what = f"{entry.action} from revision {entry.before}" if entry.before else entry.action
        if change and (change.undone or change.awaits):
            results.append("undone" if change.undone else f"awaits {change.awaits}")
    if entry.ignored_requires:
        results.append("with --ignore-requires")
    if entry.failure:
        # An automatic undo that has gone well holds the failure which caused it.
        is_cause = entry.undo and entry.undo.state == "done" and not entry.undo.by_hand
        failure = f"{entry.failure.reason}: {entry.failure.message}"
        results.append(f"because of {failure}" if is_cause else failure)
    return PastChange(
        entry.run,
        entry.at,
        what,
        result="; ".join(results),
        chart=entry.chart,
        revision=entry.after,
        author=entry.author,
    )


def _with_entry(entry: Entry, known: Verdicts) -> Verdicts:
    """Return a revision's verdicts once an entry about it has been added."""
    if entry.action is Action.REPAIR and not entry.after:
        # A repair changes the live objects without a new revision, so earlier passes do not count.
        known = known.without_proof()
    if entry.idle_images is not None:
        known = known.with_idle(entry.idle_images)
    if entry.verdicts.get("soak"):
        soaked = max(known.soaked, entry.soak_seconds or math.inf)
        known = replace(known, soaked=soaked, failed_stage=None)
    if entry.verdicts.get("checks"):
        known = replace(known, checks=frozenset(entry.checks), failed_stage=None)
    if entry.verdicts.get("health"):
        known = replace(known, healthy=known.failed_stage is None, blamed=False, taken_back=False)
    if "tests" in entry.verdicts:
        known = replace(known, tests=entry.verdicts["tests"])
    for stage in ("soak", "checks"):
        if entry.verdicts.get(stage) is False:
            known = Verdicts(tests=known.tests, failed_stage=stage, idle_images=known.idle_images)
    return replace(known, blamed=True) if entry.blamed else known


def _followed_by(entry: Entry, earlier: list[Change]) -> list[Change]:
    """Return the changes with this entry's added. One run's entries make a single change."""
    change = Change(
        entry.run,
        entry.at,
        entry.action,
        wave=entry.wave,
        before=entry.before,
        after=entry.after,
        wave_name=entry.wave_name,
        awaits=entry.awaits if entry.after else None,
        fingerprints=entry.fingerprints,
        author=entry.author,
    )
    if earlier and _is_same_run(earlier[-1], entry):
        *earlier, first = earlier
        if change.made_no_revision and not first.made_no_revision:
            return [*earlier, first]
        # A retry within one run still starts from where the run found the target.
        if not (first.undone or first.made_no_revision):
            change = replace(change, before=first.before, action=first.action)
    # If a revision number is used again, the earlier revision with that number was never made, or
    # has been uninstalled.
    reused = [c for c in earlier if c.after and entry.after and c.after >= entry.after]
    return [*(replace(c, after=None) if c in reused else c for c in earlier), change]


def _is_same_run(change: Change, entry: Entry) -> bool:
    """Tell whether an entry continues a change of the same run.

    The run id is not enough, as a user can give several runs the same id. Their inputs must match
    too.
    """
    earlier, later = inputs_fingerprint(change), inputs_fingerprint(entry)
    return change.run == entry.run and (earlier == later or None in (earlier, later))


def _after_undo(entry: Entry, undo: Undoing, found: list[Change]) -> list[Change]:
    """Return the changes as they stand after an undo.

    An install can use revision numbers again, so an earlier change is undone only if it is named.
    """
    installs = [index for index, change in enumerate(found) if change.action is Action.INSTALL]
    start = max(installs, default=0)
    return [
        _undone_by(entry, undo, change) if index >= start or change.run in undo.runs else change
        for index, change in enumerate(found)
    ]


def _undone_by(entry: Entry, undo: Undoing, change: Change) -> Change:
    """Return a change as it stands after an undo.

    A rollback also undoes every change that started from its goal or a later revision.
    """
    if undo.state != "done" or change.undone or change.made_no_revision:
        return change
    is_kept = undo.goal and change.after and change.after <= undo.goal
    started_later = undo.goal and (change.before or 0) >= undo.goal
    if (change.run in undo.runs and not is_kept) or started_later:
        return replace(change, undone=True)
    return replace(change, after=entry.after) if undo.goal and change.after == undo.goal else change


def _awaiting(awaits: Awaited | None, found: list[Change]) -> list[Change]:
    """Set what the last change that made a revision still awaits."""
    for index in reversed(range(len(found))):
        if not found[index].made_no_revision:
            return [*found[:index], replace(found[index], awaits=awaits), *found[index + 1 :]]
    return found


def _back_to_uninstall(record: Record) -> Iterator[Entry]:
    """Yield the entries, newest first, as far as the last uninstall that was no undo."""
    for entry in reversed(record.entries):
        yield entry
        if entry.action is Action.UNINSTALL and not entry.undo:
            return
