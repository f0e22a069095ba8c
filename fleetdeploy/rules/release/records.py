"""A target's record: its stored form, and how events change it. Every list in it is bounded."""

import json
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from fleetdeploy.model.plan import Action
from fleetdeploy.model.record import Change, Record
from fleetdeploy.model.release import History, ReleaseId, Revision

_FORMAT = 1
_KEPT = 20
_MOST_SECRET_KEYS = 200


def encode(release: ReleaseId, record: Record) -> str:
    changes = [
        {
            "run": change.run,
            "at": change.at.isoformat(),
            "action": change.action,
            "wave": change.wave,
            "before": change.before,
            "after": change.after,
            "undone": change.undone,
        }
        for change in record.changes
    ]
    return json.dumps(
        {
            "formatVersion": _FORMAT,
            "namespace": release.namespace,
            "release": release.name,
            "healthy": record.healthy,
            "soaked": record.soaked,
            "failedInputs": record.failed_inputs,
            "secretKeys": record.secret_keys,
            "changes": changes,
        }
    )


def decode(text: str) -> tuple[ReleaseId, Record]:
    """Raises ValueError when the record is damaged, or comes from a later release."""
    try:
        data = json.loads(text)
        if data["formatVersion"] != _FORMAT:
            raise ValueError(f"format {data['formatVersion']} needs a newer fleetdeploy")
        changes = tuple(
            Change(
                each["run"],
                datetime.fromisoformat(each["at"]),
                Action(each["action"]),
                each["wave"],
                each["before"],
                each["after"],
                each["undone"],
            )
            for each in data["changes"]
        )
        return ReleaseId(data["namespace"], data["release"]), Record(
            tuple(data["healthy"]),
            data["soaked"],
            data["failedInputs"],
            tuple(data["secretKeys"]),
            changes,
        )
    except (LookupError, TypeError) as error:
        raise ValueError("it is damaged") from error


def short(fingerprint: str) -> str:
    """Enough to tell inputs apart in a record, which more people can read than a release."""
    return fingerprint[:11]


def newest_healthy(record: Record, history: History) -> Revision | None:
    return next((r for r in reversed(history) if r.uid in record.healthy), None)


def seen_healthy(record: Record, revision: Revision) -> Record:
    known = record.healthy if revision.uid in record.healthy else (*record.healthy, revision.uid)
    return replace(record, healthy=known[-_KEPT:], failed_inputs=None)


def failed_soak(record: Record, revision: Revision) -> Record:
    """For a revision that went bad in its soak."""
    return replace(record, healthy=tuple(uid for uid in record.healthy if uid != revision.uid))


def intending(record: Record, change: Change, secret_keys: Collection[str] = ()) -> Record:
    earlier = list(record.changes)
    # A retry within one run still starts from where the run found the target.
    if earlier and earlier[-1].run == change.run and not (first := earlier.pop()).undone:
        change = replace(change, before=first.before, action=first.action)
    # Its number is given out anew, so that revision was never made, or has been uninstalled.
    earlier = [replace(c, after=None) if _reaches(c, change) else c for c in earlier]
    keys = list(dict.fromkeys([*record.secret_keys, *sorted(secret_keys)]))
    return replace(
        record, changes=(*earlier, change)[-_KEPT:], secret_keys=tuple(keys[-_MOST_SECRET_KEYS:])
    )


def _reaches(earlier: Change, later: Change) -> bool:
    return bool(earlier.after and later.after and earlier.after >= later.after)


def undone(record: Record, run: str) -> Record:
    changes = (replace(c, undone=True) if c.run == run else c for c in record.changes)
    return replace(record, changes=tuple(changes))


def restored(record: Record, goal: Revision, copy: Revision) -> Record:
    """A rollback has made a healthy revision, which stands for the old one from then on."""
    changes = (
        replace(c, after=copy.number) if c.after == goal.number and not c.undone else c
        for c in record.changes
    )
    soaked = copy.uid if record.soaked == goal.uid else record.soaked
    return seen_healthy(replace(record, changes=tuple(changes), soaked=soaked), copy)
