import json
import math
from dataclasses import fields
from datetime import UTC, datetime

import pytest

from fleetdeploy.history import past, record_format
from fleetdeploy.history.past import Verdicts
from fleetdeploy.model.objects import ObjectRef
from fleetdeploy.model.plan import Action
from fleetdeploy.model.record import Author, Change, Entry, PastFailure, Record, Undoing
from fleetdeploy.model.release import ReleaseId

AT = datetime(2027, 1, 5, 2, 15, tzinfo=UTC)
HUB = ReleaseId("blue", "hub")
FORMAT_1 = """{
  "formatVersion": 1, "namespace": "blue", "release": "hub", "healthy": ["uid-1", "uid-2"],
  "soaked": "uid-1", "failedInputs": "v1-0123abcd", "secretKeys": ["proxy.token"],
  "tested": ["uid-2"], "failedTest": "uid-3", "failedSoaks": ["uid-4"],
  "checked": "uid-2", "passedChecks": ["c"], "rolledBack": ["v1-89ab89ab"],
  "claims": [["v1", "ConfigMap", "shared", "ca"]],
  "lastFailure": {"run": "r", "at": "2027-01-05T02:15:00+00:00", "reason": "New", "message": "m"},
  "changes": [{"run": "r", "at": "2027-01-05T02:15:00+00:00",
    "action": "upgrade", "wave": 1, "before": 2, "after": 3, "undone": true}]
}"""


@pytest.mark.parametrize("rewritten", [False, True])
def test_the_first_format_loses_nothing(rewritten):
    release, record = record_format.decode(FORMAT_1)
    if rewritten:
        release, record = record_format.decode(record_format.encode(release, record))
    assert release == HUB
    assert past.changes(record) == [Change("r", AT, Action.UPGRADE, 1, 2, 3, undone=True)]
    assert past.verdicts(record) == {
        "uid-1": Verdicts(healthy=True, soaked=math.inf),
        "uid-2": Verdicts(healthy=True, tests=True, checks=frozenset("c")),
        "uid-3": Verdicts(tests=False),
        "uid-4": Verdicts(failed_stage="soak"),
    }
    assert past.failed_inputs(record) == "v1-0123abcd"
    assert past.were_rolled_back(record, "v1-89ab89ab")
    assert past.last_failure(record) == PastFailure("r", AT, "New", "m")
    assert record.secret_keys == ("proxy.token",)
    assert record.claims == (ObjectRef("v1", "ConfigMap", "shared", "ca"),)


def test_every_field_of_an_entry_is_stored():
    entry = Entry(
        "r",
        AT,
        Author("release-bot", 'why "not"\n', "abc", True, "http://127.0.0.1/job"),
        Action.ROLLBACK,
        wave=1,
        wave_name="prod",
        before=2,
        after=3,
        uid="uid-3",
        inputs="v1-a",
        chart="web 1.0.0",
        chart_digest="d",
        images=("web:1",),
        patches=("p",),
        adopted=(ObjectRef("", "Secret", "hub", "key"),),
        fingerprints=("f",),
        ignored_requires=True,
        verdicts={"health": True, "soak": False},
        idle_images={"m": "Deployment/web has 0 replicas"},
        soak_seconds=600,
        checks=("c",),
        awaits="soak",
        blamed=True,
        failure=PastFailure("r", AT, "OfALaterRelease", "m"),
        undo=Undoing(("q",), 1, "uid-1", True, ("v1-b",), "done"),
    )
    record = Record((entry,), by_default_name=True)
    text = record_format.encode(HUB, record)
    assert record_format.decode(text) == (HUB, record)
    assert len(json.loads(text)["record"]["entries"][0]) == len(fields(Entry))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "damaged"),
        ("[]", "damaged"),
        ('{"formatVersion": 1}', "damaged"),
        ('{"formatVersion": 2}', "damaged"),
        ('{"formatVersion": 3}', "newer fleetdeploy"),
    ],
)
def test_a_damaged_or_newer_record_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        record_format.decode(text)
