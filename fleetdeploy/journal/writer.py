"""Records a run while it happens, so that one that is killed still leaves its story."""

import json
import sqlite3
from collections.abc import AsyncIterable, Callable, Hashable, Sequence

import anyio
import anyio.to_thread

from fleetdeploy.journal.database import JournalError, connect, explained, transaction
from fleetdeploy.model import events as ev
from fleetdeploy.model.codec import encode
from fleetdeploy.rules.report.run_state import RunState
from fleetdeploy.rules.text import printable

MOST_RUNS = 200
MOST_BYTES = 200_000_000

_MOST_WAITS = 20
_COMMANDS_THAT_WRITE = ("run", "rollback", "uninstall")


async def record(events: AsyncIterable[Sequence[ev.Event]], warn: Callable[[str], None]) -> None:
    """Reads the stream to its end, whatever happens to the journal."""
    part: _Part | None = _Part()
    try:
        async for batch in events:
            if part and part.take(batch):
                try:
                    await anyio.to_thread.run_sync(part.flush)
                except JournalError as error:
                    warn(f"this run is not kept in the history: {error}")
                    part.close()
                    part = None
    finally:
        if part:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(part.close)


class _Part:
    """What one process records. The shards of a run each have a part, under the same run id."""

    def __init__(self) -> None:
        self._db: sqlite3.Connection | None = None
        self._id: int | None = None
        self._run = RunState()
        self._waits: dict[str, list[Hashable]] = {}
        self._unwritten: list[ev.Event] = []

    def take(self, batch: Sequence[ev.Event]) -> bool:
        """True when there is something to write. Bad input leaves no trace, as it has no plan."""
        for event in batch:
            self._run.apply(event)
            if self._is_worth_keeping(event):
                self._unwritten.append(event)
        return bool(self._run.plan and self._unwritten)

    def flush(self) -> None:
        bodies = [json.dumps(encode(event), separators=(",", ":")) for event in self._unwritten]
        self._unwritten.clear()
        with explained():
            db = self._db = self._db or connect()
            with transaction(db):
                first = self._id is None
                if first:
                    self._id = self._insert(db)
                rows = [(self._id, body) for body in bodies]
                db.executemany("INSERT INTO events (part, body) VALUES (?, ?)", rows)
                self._update(db, sum(map(len, bodies)))
                if first or self._run.finished:
                    self._prune(db)

    def close(self) -> None:
        if self._db:
            self._db.close()

    def _is_worth_keeping(self, event: ev.Event) -> bool:
        writes = self._run.started and self._run.command in _COMMANDS_THAT_WRITE
        if not writes or isinstance(event, ev.PlanProgress):
            return False
        if isinstance(event, ev.TargetStarted):
            self._waits.pop(event.target, None)
        if not isinstance(event, ev.TargetWaiting):
            return True
        # Only a change of cause, and not for ever when two causes take turns.
        cause = (event.holdup.reason, event.holdup.object) if event.holdup else None
        causes = self._waits.setdefault(event.target, [])
        if causes[-1:] == [cause] or (cause and len(causes) >= _MOST_WAITS):
            return False
        causes.append(cause)
        return True

    def _insert(self, db: sqlite3.Connection) -> int | None:
        started, plan = self._run.started, self._run.plan
        assert started and plan
        # A path can hold bytes that are not UTF-8, which SQLite refuses.
        texts = started.run, started.command, started.inventory, plan.name, plan.chart
        return db.execute(
            "INSERT INTO parts (run, command, inventory, name, chart, started)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            (*map(printable, texts), started.at.isoformat()),
        ).lastrowid

    def _update(self, db: sqlite3.Connection, size: int) -> None:
        end = self._run.finished
        db.execute(
            "UPDATE parts SET finished = ?, exit_code = ?, counts = ?, bytes = bytes + ?"
            " WHERE id = ?",
            (
                end.at.isoformat() if end else None,
                int(end.exit_code) if end else None,
                json.dumps(self._run.counts()),
                size,
                self._id,
            ),
        )

    def _prune(self, db: sqlite3.Connection) -> None:
        """Drops the oldest runs beyond either limit, whole, and never this one."""
        db.execute(
            """DELETE FROM parts WHERE run IN (
                SELECT run FROM (
                    SELECT run, row_number() OVER newest AS place, sum(size) OVER newest AS total
                    FROM (SELECT run, max(id) AS last, sum(bytes) AS size FROM parts GROUP BY run)
                    WINDOW newest AS (ORDER BY last DESC)
                ) WHERE place > ? OR total > ?
            ) AND run != (SELECT run FROM parts WHERE id = ?)""",
            (MOST_RUNS, MOST_BYTES, self._id),
        )
