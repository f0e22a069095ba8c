"""The journal of this machine's runs: its file, its schema, and the recording of a run."""

import json
import sqlite3
import time
from collections.abc import AsyncIterable, Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import anyio
import anyio.to_thread

from fleetdeploy.model import events as ev
from fleetdeploy.model.events import COMMANDS_THAT_WRITE, encode_event
from fleetdeploy.model.text import printable
from fleetdeploy.report.run_state import RunState
from fleetdeploy.system.files import state_dir

BUSY_SECONDS = 10.0

# Step N takes the schema from version N to N + 1. Add steps; never change one that has shipped.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE parts (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            run TEXT NOT NULL,
            command TEXT NOT NULL,
            inventory TEXT NOT NULL,
            name TEXT NOT NULL,
            chart TEXT NOT NULL,
            started TEXT NOT NULL,
            finished TEXT,
            exit_code INTEGER,
            counts TEXT NOT NULL DEFAULT '{}',
            bytes INTEGER NOT NULL DEFAULT 0
        )""",
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY,
            part INTEGER NOT NULL REFERENCES parts ON DELETE CASCADE,
            body TEXT NOT NULL
        )""",
        "CREATE INDEX events_by_part ON events (part)",
    ),
)

MOST_RUNS = 200
MOST_BYTES = 200_000_000

_MOST_WAITS = 20


class JournalError(Exception):
    """The journal cannot be used. The message says why."""


def journal_path() -> Path:
    """Return the path of the journal's SQLite file."""
    return state_dir() / "journal.sqlite"


@contextmanager
def explained() -> Iterator[None]:
    """Turn an error of the file system or of SQLite into a JournalError."""
    try:
        yield
    except OSError as error:
        raise JournalError(f"{journal_path()}: {error.strerror}") from error
    except sqlite3.Error as error:
        damaged = type(error) is sqlite3.DatabaseError
        advice = "; delete it to start a new one" if damaged else ""
        raise JournalError(f"{journal_path()}: {error}{advice}") from error


def connect() -> sqlite3.Connection:
    """Open the journal at the current version, and create it if need be."""
    path = journal_path()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # SQLite gives its side files the mode of this one.
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    db = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    try:
        if _version(db) < len(MIGRATIONS):
            _use_write_ahead_log(db)
            _migrate(db)
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("PRAGMA synchronous = NORMAL")
    except BaseException:
        db.close()
        raise
    return db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Run the body in one transaction, which holds the write lock from its start."""
    # Taking the write lock first makes a second writer wait, where it would otherwise fail.
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def _version(db: sqlite3.Connection) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise JournalError(
            f"{journal_path()} is from a newer fleetdeploy (schema {version}); "
            "upgrade, or set FLEETDEPLOY_STATE_DIR to another folder"
        )
    return version


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    # The busy timeout does not cover this switch, and two first runs can race for it.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def _migrate(db: sqlite3.Connection) -> None:
    with transaction(db):
        # Asked again under the lock, as another run may have just done the work.
        for step in MIGRATIONS[_version(db) :]:
            for statement in step:
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


async def record(events: AsyncIterable[Sequence[ev.Event]], warn: Callable[[str], None]) -> None:
    """Write a run's events to the journal. The stream is read to its end even if that fails."""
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
        """Queue the events worth keeping, and tell whether there is something to write.

        Nothing is written before the plan, so bad input leaves no trace.
        """
        for event in batch:
            self._run.apply(event)
            if self._is_worth_keeping(event):
                self._unwritten.append(event)
        return bool(self._run.plan and self._unwritten)

    def flush(self) -> None:
        """Write the queued events in one transaction."""
        bodies = [
            json.dumps(encode_event(event), separators=(",", ":")) for event in self._unwritten
        ]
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
        writes = self._run.started and self._run.command in COMMANDS_THAT_WRITE
        if not writes or isinstance(event, ev.PlanProgress):
            return False
        if isinstance(event, ev.TargetStarted):
            self._waits.pop(event.target, None)
        if not isinstance(event, ev.TargetWaiting):
            return True
        # Keep a wait only when its cause changes, and limit their number in case two causes
        # alternate.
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
        """Delete the oldest runs beyond `MOST_RUNS` or `MOST_BYTES`, but never the current run."""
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
