"""The journal's file: where it is, its schema, and how an older one is brought up to date."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fleetdeploy.model.folders import state_dir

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


class JournalError(Exception):
    """The journal cannot be used. The message says why."""


def journal_path() -> Path:
    return state_dir() / "journal.sqlite"


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise JournalError(f"{journal_path()}: {error.strerror}") from error
    except sqlite3.Error as error:
        damaged = type(error) is sqlite3.DatabaseError
        advice = "; delete it to start a new one" if damaged else ""
        raise JournalError(f"{journal_path()}: {error}{advice}") from error


def connect() -> sqlite3.Connection:
    """Opens the journal at the current version, and creates it if need be."""
    path = journal_path()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # SQLite gives its side files the mode of this one.
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    db = sqlite3.connect(path, BUSY_SECONDS, isolation_level=None, check_same_thread=False)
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
