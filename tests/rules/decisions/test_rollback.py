from dataclasses import replace

import pytest

from fleetdeploy.model.plan import Action
from fleetdeploy.model.record import Change
from fleetdeploy.rules.decisions.decide import decide
from fleetdeploy.rules.decisions.desired import Reverted
from tests.support.releases import THEN, gist, history, observed, ours

INSTALL = Change("this", THEN, Action.INSTALL, after=1)
UPGRADE = Change("this", THEN, Action.UPGRADE, before=1, after=2)


@pytest.mark.parametrize(
    ("change", "revisions", "expected"),
    [
        (INSTALL, ours("deployed"), "uninstall"),
        (INSTALL, (), "none"),
        (INSTALL, ours("superseded deployed", run="later"), "ChangedSince"),
        (UPGRADE, ours("superseded deployed"), "rollback"),
        (UPGRADE, ours("deployed pending-upgrade"), "rollback"),
        (UPGRADE, ours("superseded superseded failed"), "rollback"),
        (replace(UPGRADE, after=4), ours("superseded " * 3 + "deployed", run="later"), "rollback"),
        (replace(UPGRADE, undone=True), ours("superseded superseded deployed"), "none"),
        (UPGRADE, history("deployed"), "none"),
        (UPGRADE, ours("superseded superseded deployed", revision=2), "ChangedSince"),
        (UPGRADE, (), "ChangedSince"),
        (UPGRADE, ours("superseded deployed")[1:], "RevisionGone"),
        (UPGRADE, ours("superseded deployed", inventory="other"), "AdoptionRequired"),
        (Change("this", THEN, Action.UNINSTALL), (), "RevisionGone"),
    ],
)
def test_only_the_runs_own_result_is_taken_back(change, revisions, expected):
    decision = decide(Reverted("shop", change), observed(revisions))
    assert gist(decision) == expected
    if expected == "rollback":
        assert decision.goal.number == change.before
