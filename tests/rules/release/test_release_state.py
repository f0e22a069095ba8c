from datetime import UTC, datetime, timedelta

import pytest

from fleetdeploy.model.release import Revision
from fleetdeploy.rules.release import release_state

THEN = datetime(2027, 1, 5, tzinfo=UTC)


def history(statuses, **labels):
    """The labels are those of the last revision."""
    words = statuses.split()
    last = {f"fleetdeploy.io/{key}": str(value) for key, value in labels.items()}
    return tuple(
        Revision(number, status, f"uid-{number}", THEN, last if number == len(words) else {})
        for number, status in enumerate(words, 1)
    )


@pytest.mark.parametrize(
    ("revisions", "action", "standing"),
    [
        (history(""), "install", []),
        (history("superseded uninstalled"), "install", []),
        (history("superseded uninstalling"), "install", [1, 2]),
        (history("failed failed"), "install", [1, 2]),
        (history("pending-install"), "install", [1]),
        (history("superseded failed", installed=2), "install", [2]),
        (history("superseded superseded failed"), "upgrade", [2, 3]),
        (history("superseded deployed failed failed"), "upgrade", [2, 3, 4]),
        (history("deployed pending-upgrade"), "upgrade", [1, 2]),
        (history("deployed failed pending-rollback"), "upgrade", [1, 2, 3]),
        (history("deployed unknown"), "upgrade", [1, 2]),
        (history("failed superseded deployed"), "none", [3]),
        (history("deployed", installed=7), "none", [1]),
    ],
)
def test_every_state_has_a_next_step(revisions, action, standing):
    assert release_state.decide(revisions, same_inputs=True).action == action
    assert [revision.number for revision in release_state.standing(revisions)] == standing


def test_only_history_that_an_uninstall_kept_is_an_earlier_life():
    assert release_state.has_earlier_life(history("superseded failed failed", installed=3))
    assert not release_state.has_earlier_life(history("failed failed", installed=2))
    assert not release_state.has_earlier_life(history("superseded failed"))


def test_inherited_labels_do_not_make_a_pending_revision_ours():
    def obstacle(stamped):
        revisions = history("deployed pending-upgrade", revision=stamped)
        return release_state.foreign_pending(revisions, THEN + timedelta(hours=3))

    assert obstacle(2) is None
    assert "pending-upgrade for 3h" in obstacle(1).message
