"""A target's record as it is stored. Every later release must be able to read it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.model.record import Change, Entry, PastFailure, Record, Stage, Undoing
from fleetdeploy.model.release import ReleaseId

_FORMAT = 2
_LONG_AGO = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True, slots=True)
class _Stored:
    __pydantic_config__ = ConfigDict(alias_generator=to_camel, populate_by_name=True)

    format_version: int
    namespace: str
    release: str
    record: Record


@dataclass(frozen=True, slots=True)
class _Version1:
    """The first format, which kept verdicts in lists of their own, by the uids of revisions."""

    __pydantic_config__ = ConfigDict(alias_generator=to_camel)

    namespace: str
    release: str
    changes: tuple[Change, ...]
    healthy: tuple[str, ...] = ()
    tested: tuple[str, ...] = ()
    failed_test: str | None = None
    soaked: str | None = None
    checked: str | None = None
    passed_checks: tuple[str, ...] = ()
    failed_soaks: tuple[str, ...] = ()
    failed_check: str | None = None
    failed_inputs: str | None = None
    rolled_back: tuple[str, ...] = ()
    last_failure: PastFailure | None = None
    secret_keys: tuple[str, ...] = ()
    claims: tuple[tuple[str, str, str | None, str], ...] = ()


def encode(release: ReleaseId, record: Record) -> str:
    """Return a record as JSON."""
    stored = _Stored(_FORMAT, release.namespace, release.name, record)
    return _adapter(_Stored).dump_json(stored, by_alias=True, exclude_defaults=True).decode()


def decode(text: str) -> tuple[ReleaseId, Record]:
    """Read a record of any released format. Raises ValueError if it is damaged, or too new."""
    try:
        data = json.loads(text)
        if data["formatVersion"] == 1:
            old = _adapter(_Version1).validate_python(data)
            return ReleaseId(old.namespace, old.release), _migrated(old)
        if data["formatVersion"] != _FORMAT:
            raise ValueError(f"format {data['formatVersion']} needs a newer fleetdeploy")
        stored = _adapter(_Stored).validate_python(data)
    except (LookupError, TypeError, ValidationError, json.JSONDecodeError):
        raise ValueError("it is damaged") from None
    return ReleaseId(stored.namespace, stored.release), stored.record


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _migrated(old: _Version1) -> Record:
    """Convert a record of the first format.

    Each change becomes an entry. The verdicts, which name no run, become entries after those.
    """
    entries = [entry for change in old.changes for entry in _entries_of(change)]
    last = old.changes[-1] if old.changes else None
    of_no_run = Entry("", last.at if last else _LONG_AGO, awaits=last.awaits if last else None)
    uids = (*old.healthy, *old.tested, old.failed_test, old.soaked, old.checked, *old.failed_soaks)
    for uid in dict.fromkeys(filter(None, uids)):
        checks = old.passed_checks if uid == old.checked else ()
        entries.append(replace(of_no_run, uid=uid, verdicts=_verdicts(old, uid), checks=checks))
    if old.rolled_back:
        entries.append(
            replace(of_no_run, undo=Undoing(by_hand=True, inputs=old.rolled_back, state="done"))
        )
    if old.failed_inputs:
        entries.append(replace(of_no_run, blamed=True, inputs=old.failed_inputs))
    if failure := old.last_failure:
        entries.append(replace(of_no_run, run=failure.run, at=failure.at, failure=failure))
    return Record(tuple(entries), old.secret_keys, tuple(ObjectRef(*ref) for ref in old.claims))


def _entries_of(change: Change) -> Iterator[Entry]:
    yield Entry(
        change.run,
        change.at,
        action=change.action,
        wave=change.wave,
        wave_name=change.wave_name,
        before=change.before,
        after=change.after,
        fingerprints=change.fingerprints,
        awaits=change.awaits,
    )
    if change.undone:
        yield Entry("", change.at, undo=Undoing((change.run,), state="done"))


def _verdicts(old: _Version1, uid: str) -> dict[Stage, bool]:
    passes: dict[Stage, bool] = {
        "health": uid in old.healthy,
        "tests": uid in old.tested,
        "soak": uid == old.soaked,
        "checks": uid == old.checked,
    }
    found = {stage: True for stage, passed in passes.items() if passed}
    if uid == old.failed_test:
        found["tests"] = False
    if uid in old.failed_soaks:
        found["checks" if old.failed_check and uid == old.failed_soaks[-1] else "soak"] = False
    return found
