"""Reads past runs from the journal. The parts that shards recorded come back as one run."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from heapq import merge

from fleetdeploy.history.journal_file import JournalError, connect, explained, journal_path
from fleetdeploy.history.runs import starting_with
from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import InputError, Problem
from fleetdeploy.model.events import decode_event
from fleetdeploy.model.outcome import ExitCode, Outcome, State
from fleetdeploy.model.plan import Action, Plan, TargetPlan, WavePlan
from fleetdeploy.model.target_globs import TargetGlobs
from fleetdeploy.model.text import listed
from fleetdeploy.report.run_state import RunState

_OUTLINE = ev.RunStarted, ev.Planned, ev.TargetStarted, ev.TargetFinished


@dataclass(frozen=True, slots=True)
class PastRun:
    """One run in the journal, summed up over the parts that its shards recorded."""

    run: str
    command: str
    inventory: str
    name: str
    chart: str
    started: datetime
    finished: datetime | None
    """None while any part is still running, or was killed."""
    exit_code: ExitCode | None
    counts: Mapping[State, int]
    not_started: int
    """How many of the skipped targets had not had their turn, in parts that have not finished."""


@dataclass(frozen=True, slots=True)
class PastTarget:
    """What one run in the journal planned and did for one target."""

    run: ev.RunStarted
    name: str
    """The inventory's name."""
    plan: TargetPlan
    outcome: Outcome
    started: datetime | None
    finished: datetime | None

    @property
    def is_change(self) -> bool:
        """Whether the run tried to change the target, or the target failed."""
        tried = self.started is not None and self.outcome.action is not Action.NONE
        return tried or self.outcome.state.failed


@contextmanager
def _reading() -> Iterator[None]:
    """Turn whatever keeps the journal from being read into an InputError."""
    try:
        with explained():
            yield
    except JournalError as error:
        raise InputError(Problem(f"cannot read the history: {error}")) from None
    except ValueError:
        cause = f"cannot read the history: {journal_path()} holds a record that is not understood"
        raise InputError(Problem(cause, "If a newer fleetdeploy wrote it, use that.")) from None


@_reading()
def past_runs(limit: int | None = None) -> list[PastRun]:
    """Return this machine's runs, newest first."""
    by_run: dict[str, list[sqlite3.Row]] = {}
    for row in _rows("SELECT * FROM parts ORDER BY started, id"):
        by_run.setdefault(row["run"], []).append(row)
    return [_past_run(parts) for parts in list(reversed(by_run.values()))[:limit]]


@_reading()
def events_of(prefix: str) -> list[ev.Event]:
    """Return the events of the one run whose id starts with `prefix`."""
    parts = _rows("SELECT id FROM parts WHERE run = ? ORDER BY id", _find(prefix))
    streams = list(filter(None, (_events_of_part(part["id"]) for part in parts)))
    return streams[0] if len(streams) == 1 else _joined(streams)


@_reading()
def past_changes(globs: Sequence[str], prefix: str | None, limit: int) -> list[PastTarget]:
    """Return the changes to the targets that match these globs, newest first.

    `prefix` names a single run. Raises InputError for a glob with no match.
    """
    changes, unmatched = [], set(globs)
    index = TargetGlobs(globs)
    for past in _past_targets(None if prefix is None else _find(prefix)):
        if matched := index.naming(past.plan):
            unmatched -= matched
            if past.is_change:
                changes.append(past)
            if len(changes) >= limit and not unmatched:
                break
    if unmatched:
        hint = "Give an id such as eu-1/blue, or a glob. Only this machine's runs are known."
        causes = (f"no target in the history matches {glob!r}" for glob in sorted(unmatched))
        raise InputError(*(Problem(cause, hint) for cause in causes))
    return changes[:limit]


def _past_targets(only_run: str | None) -> Iterator[PastTarget]:
    """Yield every run's targets, the newest run first. Runs are read only as they are needed."""
    for part in _rows("SELECT id, run FROM parts ORDER BY started DESC, id DESC"):
        if only_run not in (None, part["run"]):
            continue
        run = RunState.of(_events_of_part(part["id"], _OUTLINE))
        if run.started and run.plan:
            for target in run.targets.values():
                yield PastTarget(
                    run=run.started,
                    name=run.plan.name,
                    plan=target.plan,
                    outcome=target.result(),
                    started=target.started,
                    finished=target.ended,
                )


def _events_of_part(part: int, only: Sequence[type] = ()) -> list[ev.Event]:
    rows = _rows("SELECT body FROM events WHERE part = ? ORDER BY id", part)
    found = (json.loads(body) for (body,) in rows)
    if names := {kind.__name__ for kind in only}:
        found = (fields for fields in found if fields.get("event") in names)
    return [event for event in map(decode_event, found) if event]


def _find(prefix: str) -> str:
    ids = [run for (run,) in _rows("SELECT DISTINCT run FROM parts ORDER BY run DESC")]
    matches = starting_with(prefix, ids)
    if not matches:
        hint = "`fleetdeploy history` lists the runs that were made on this machine."
        raise InputError(Problem(f"no run in the history starts with {prefix!r}", hint))
    if len(matches) > 1:
        cause = f"{len(matches)} runs start with {prefix!r}: {listed(matches)}"
        raise InputError(Problem(cause, "Give more of the id."))
    return matches[0]


def _rows(query: str, *parameters: str | int) -> list[sqlite3.Row]:
    if not journal_path().exists():
        return []
    with closing(connect()) as db:
        db.row_factory = sqlite3.Row
        return db.execute(query, parameters).fetchall()


def _past_run(parts: Sequence[sqlite3.Row]) -> PastRun:
    first = parts[0]
    counts: Counter[State] = Counter()
    not_started = 0
    for part in parts:
        its_counts, its_not_started = _counts(part)
        counts.update(its_counts)
        not_started += its_not_started
    done = all(part["finished"] for part in parts)
    return PastRun(
        run=first["run"],
        command=first["command"],
        inventory=first["inventory"],
        name=first["name"],
        chart=first["chart"],
        started=datetime.fromisoformat(first["started"]),
        finished=max(datetime.fromisoformat(part["finished"]) for part in parts) if done else None,
        exit_code=_worst(ExitCode(part["exit_code"]) for part in parts) if done else None,
        counts=counts,
        not_started=not_started,
    )


def _counts(part: sqlite3.Row) -> tuple[Mapping[State, int], int]:
    """Count a part's targets by state, and count those that had not started.

    The stored counts include targets that have not started among the skipped. Only the events can
    tell the two apart.
    """
    stored = {State(state): n for state, n in json.loads(part["counts"]).items()}
    if not part["finished"] and State.SKIPPED in stored:
        # An event that cannot be decoded must not stop the runs from being listed.
        with suppress(ValueError):
            run = RunState.of(_events_of_part(part["id"]))
            return run.counts(), run.not_started
    return stored, 0


def _worst(codes: Iterable[ExitCode]) -> ExitCode:
    # `BLOCKED` says that nothing was written, so it holds only when it holds for every part.
    distinct = set(codes)
    if len(distinct) > 1 and distinct & {ExitCode.FAILED, ExitCode.BLOCKED, ExitCode.BAD_INPUT}:
        return ExitCode.FAILED
    return max(distinct)


def _joined(streams: Sequence[Sequence[ev.Event]]) -> list[ev.Event]:
    """Merge the events of a run's parts by time, with one start, one plan and one end."""
    events = list(merge(*streams, key=lambda event: event.at))
    plans = [event for event in events if isinstance(event, ev.Planned)]
    if not plans:
        return events
    planned = replace(plans[0], plan=_joined_plan([event.plan for event in plans]))
    frame = ev.RunStarted | ev.Planned | ev.RunFinished
    joined = [events[0], planned, *(event for event in events if not isinstance(event, frame))]
    ends = [[e for e in stream if isinstance(e, ev.RunFinished)] for stream in streams]
    if all(ends):
        last = [end[-1] for end in ends]
        errors = tuple(dict.fromkeys(error for end in last for error in end.errors))
        code = _worst(end.exit_code for end in last)
        joined.append(ev.RunFinished(code, errors, at=max(end.at for end in last)))
    return joined


def _joined_plan(plans: Sequence[Plan]) -> Plan:
    waves: dict[str, WavePlan] = {}
    for plan in sorted(plans, key=lambda plan: -len(plan.waves)):
        for wave in plan.waves:
            earlier = waves[wave.name].targets if wave.name in waves else ()
            waves[wave.name] = replace(wave, targets=tuple(dict.fromkeys(earlier + wave.targets)))
    return replace(
        plans[0],
        targets=tuple({t.id: t for plan in plans for t in plan.targets}.values()),
        waves=tuple(waves.values()),
        conflicts=tuple(conflict for plan in plans for conflict in plan.conflicts),
        shared=tuple(shared for plan in plans for shared in plan.shared),
        warnings=tuple(dict.fromkeys(warning for plan in plans for warning in plan.warnings)),
    )
