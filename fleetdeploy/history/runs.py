"""Chooses which runs a `rollback` undoes, and in which order, by the records of its targets."""

from collections.abc import Collection, Iterable, Mapping

from fleetdeploy.history import past
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.plan import WavePlan
from fleetdeploy.model.record import Change, Record
from fleetdeploy.model.release import History
from fleetdeploy.model.text import listed
from fleetdeploy.release import labels


def newest_first(records: Iterable[Record]) -> list[str]:
    """Return the ids of the runs that changed these targets, newest first."""
    changes = sorted((c for record in records for c in past.changes(record)), key=lambda c: c.at)
    return list(dict.fromkeys(change.run for change in reversed(changes)))


def starting_with(prefix: str, runs: list[str]) -> list[str]:
    """Return the run with exactly this id, or else the runs whose ids start with it."""
    return [prefix] if prefix in runs else [run for run in runs if run.startswith(prefix)]


def choose(asked: str | None, runs: list[str], *, some_unread: bool) -> str | None:
    """Return the run whose id starts with `asked`, or else the newest. Raises InputError.

    With `some_unread`, the run may be in a record that could not be read. Finding no match then
    returns None instead of raising.
    """
    matching = starting_with(asked, runs) if asked else runs
    if matching and (not asked or len(matching) == 1):
        return matching[0]
    if not matching and some_unread:
        return None
    if not runs:
        raise InputError(Problem("the clusters remember no run that changed these targets"))
    cause = f"{asked} matches several runs" if matching else f"no run {asked} changed these targets"
    raise InputError(Problem(cause, f"The clusters remember {listed(runs)}."))


def check_unread(
    unread: list[str],
    asked: str | None,
    chosen: str | None,
    runs: list[str],
    *,
    skipped: bool,
    held: bool,
) -> None:
    """Raise InputError if unreadable records make it uncertain which run to undo.

    The `unread` targets normally block the rollback anyway. This check is for when they do not,
    because they are `skipped` or all `held`.
    """
    why = f"as the records of {listed(unread, 3)} cannot be read"
    others = f"The other targets remember {listed(runs) or 'no run'}."
    if chosen and not asked and (skipped or held):
        hint = f"Name the run to undo with --run. {others}"
        raise InputError(Problem(f"the last run is not known, {why}", hint))
    # A held target changes no exit code, so a mistyped id would pass for a run that was undone.
    if asked and not chosen and held:
        raise InputError(Problem(f"no run {asked} is known, {why}", f"Check the id. {others}"))


def check_recorded(target: str, record: Record, history: History, undone: Change) -> None:
    """Raise InputError if a run that left no entry has changed a target after the `undone` run.

    The user expects the last run to be undone, and would not expect us to undo the one before it.
    """
    if not history or not labels.is_ours(last := history[-1]) or last.created <= undone.at:
        return
    runs = [entry.run for entry in record.entries]
    runs += (run for entry in record.entries if entry.undo for run in entry.undo.runs)
    if not any(labels.is_of_run(last, run) for run in runs):
        cause = (
            f"the last run, {last.labels[labels.RUN]}, cannot be undone, "
            f"as no record of its change to {target} can be read"
        )
        hint = f"Use `helm rollback` there. To undo an earlier run, name it: --run {undone.run}"
        raise InputError(Problem(cause, hint))


def changes_of(run: str | None, record: Record) -> tuple[Change, ...]:
    """Return the changes that one run made to a target."""
    return tuple(change for change in past.changes(record) if change.run == run)


def of_last_use(changes: Mapping[str, tuple[Change, ...]]) -> dict[str, tuple[Change, ...]]:
    """Keep only the last run's changes, where several runs have had the same id."""
    superseded = (change for of_target in changes.values() for change in of_target[:-1])
    earlier_inputs = set(filter(None, map(past.inputs_fingerprint, superseded)))

    kept: dict[str, tuple[Change, ...]] = {}
    for target, of_target in changes.items():
        if not of_target:
            continue
        last = of_target[-1]
        if len(of_target) > 1 or past.inputs_fingerprint(last) not in earlier_inputs:
            kept[target] = (last,)
    return kept


def changes_since(runs: Collection[str], record: Record) -> tuple[Change, ...]:
    """Return a target's changes, starting with the first that one of these runs made.

    Later changes are included because a change cannot be undone without undoing those after it.
    """
    changes = past.changes(record)
    first = next((n for n, change in enumerate(changes) if change.run in runs), None)
    return () if first is None else tuple(changes[first:])


def reversed_waves(changes: Mapping[str, Change | None]) -> list[WavePlan]:
    """Group targets into the waves that changed them, the last wave first.

    A target whose change is not known goes with the wave that is undone last.
    """
    names = {c.wave: c.wave_name for c in changes.values() if c and c.wave_name}
    known = [change.wave for change in changes.values() if change]
    positions = {t: c.wave if c else min(known, default=0) for t, c in changes.items()}
    waves: dict[str, list[str]] = {}
    for target in sorted(positions, key=lambda target: -positions[target]):
        position = positions[target]
        waves.setdefault(names.get(position, f"wave-{position + 1}"), []).append(target)
    return [WavePlan(name, tuple(targets)) for name, targets in waves.items()]
