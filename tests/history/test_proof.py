from datetime import UTC, datetime

import pytest

from fleetdeploy.history import entries, proof, record_format
from fleetdeploy.history.proof import Proof
from fleetdeploy.inventory import waves
from fleetdeploy.model.plan import WavePlan
from fleetdeploy.model.record import Record
from fleetdeploy.model.release import ReleaseId, Revision
from fleetdeploy.model.rollout import CheckPlan
from tests.support.records import now

ONE, TWO, THREE = (Revision(n, "deployed", f"uid-{n}", datetime.now(UTC)) for n in (1, 2, 3))
BOTH = Proof(True, frozenset("xy"))
PASSED = entries.proven(Record(), now(), ONE, soak=True, checks="xy")
UNDOING = entries.undo_begun(PASSED, now(), (ONE, TWO), ["this"], ONE, by_hand=True)
RESTORED = entries.undo_ended(UNDOING, now(), done=True, copy=THREE)
WAVE = WavePlan(
    "canary",
    ("a/1", "a/2"),
    checks=(
        CheckPlan("errors", "prometheus", "", "all", ("a/1", "a/2")),
        CheckPlan("up", "http", "", "up-1", ("a/1",)),
        CheckPlan("up", "http", "", "up-2", ("a/2",)),
    ),
)


def test_a_target_owes_the_checks_that_judge_it_whatever_the_selection():
    (part,) = waves.restrict([WAVE], {"a/2"})
    assert [check.targets for check in part.checks] == [("a/2",), ("a/2",)]
    owed = Proof(False, frozenset({"all", "up-2"}))
    assert proof.required(part, "a/2") == proof.required(WAVE, "a/2") == owed


@pytest.mark.parametrize(
    ("record", "revision", "lacking"),
    [
        (Record(), ONE, BOTH),
        (PASSED, ONE, Proof()),
        (PASSED, TWO, BOTH),
        (
            entries.proven(Record(), now(), ONE, soak=True, checks="xz"),
            ONE,
            Proof(False, frozenset("y")),
        ),
        (entries.proven(Record(), now(), ONE, soak=False, checks="xy"), ONE, Proof(True)),
        (entries.failed_stage(PASSED, now(), ONE, "soak"), ONE, BOTH),
        (RESTORED, THREE, Proof()),
    ],
)
def test_a_pass_holds_for_one_revision_and_one_digest(record, revision, lacking):
    _, stored = record_format.decode(record_format.encode(ReleaseId("a", "app"), record))
    assert BOTH - proof.passed(stored, revision) == lacking


@pytest.mark.parametrize(
    ("passed", "asked", "counts"),
    [
        ("x:one", "x:one", True),
        ("x:one", "x:two", False),
        ("x", "x:two", True),
        ("x:one", "x", True),
        ("y:one", "x:one", False),
    ],
    ids=["same", "edited", "passed by a release that knew none", "not on this machine", "other"],
)
def test_a_pass_counts_unless_it_is_known_to_be_of_another_script(passed, asked, counts):
    record = entries.proven(Record(), now(), ONE, soak=False, checks=[passed])
    assert bool(Proof(checks=frozenset([asked])) - proof.passed(record, ONE)) is not counts
