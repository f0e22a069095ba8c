"""The comparisons themselves, since one that sees no loss would pass every release."""

import pytest

from tests.released.compare import lost_fields, lost_values

OLD = {"targets": [{"state": "failed", "revision": 1}]}
WAITING = {"event": "TargetWaiting", "target": "east/blue", "holdup": {"hint": "Wait."}}


@pytest.mark.parametrize("lost", [lost_fields, lost_values])
@pytest.mark.parametrize(
    ("targets", "is_loss"),
    [
        ([{"state": "failed", "revision": 1, "added": True}], False),
        ([{"state": "failed"}], True),
        ([{"state": "failed", "revision": "1"}], True),
        ([{"state": "broken", "revision": 1}], True),
        ([], True),
    ],
)
def test_only_an_addition_is_no_loss(lost, targets, is_loss):
    assert bool(lost([OLD], [{"targets": targets}])) == is_loss


@pytest.mark.parametrize(
    ("new", "is_loss"),
    [
        ([], False),
        ([{**WAITING, "holdup": None}], False),
        ([{**WAITING, "holdup": {}}], True),
        ([{**WAITING, "target": 1}], True),
    ],
)
def test_a_fleeting_event_may_be_absent_but_not_changed(new, is_loss):
    assert bool(lost_fields([WAITING], new)) == is_loss
