from contextlib import nullcontext

import pytest

from fleetdeploy.history import runs
from fleetdeploy.model.errors import InputError
from fleetdeploy.model.plan import Action
from fleetdeploy.model.record import Change
from tests.support.records import recorded
from tests.support.releases import THEN

KNOWN = ["b2", "b1", "b", "a1"]


def change(run, wave=0, name=None):
    return Change(run, THEN, Action.UPGRADE, wave, wave_name=name)


@pytest.mark.parametrize(("asked", "chosen"), [(None, "b2"), ("b", "b"), ("a", "a1"), ("c", None)])
def test_a_run_is_named_by_its_id_or_the_start_of_it(asked, chosen):
    assert runs.choose(asked, KNOWN, some_unread=True) == chosen


@pytest.mark.parametrize(("asked", "cause"), [("b", "matches several"), ("c", "no run c")])
def test_a_name_must_fit_one_run(asked, cause):
    with pytest.raises(InputError, match=cause):
        runs.choose(asked, ["b2", "b1"], some_unread=False)


@pytest.mark.parametrize(
    ("asked", "skipped", "held", "cause"),
    [
        (None, False, False, None),
        (None, True, False, "the last run is not known"),
        (None, False, True, "the last run is not known"),
        ("a", True, True, None),
        ("c", True, False, None),
        ("c", False, True, "no run c is known"),
    ],
)
def test_unread_targets_that_stop_nothing_leave_no_run_in_doubt(asked, skipped, held, cause):
    chosen = runs.choose(asked, KNOWN, some_unread=True)
    with pytest.raises(InputError, match=cause) if cause else nullcontext():
        runs.check_unread(["west/blue"], asked, chosen, KNOWN, skipped=skipped, held=held)


def test_all_that_lies_on_top_of_a_run_goes_with_it():
    record = recorded(*map(change, "abc"))
    assert [each.run for each in runs.changes_since(["b"], record)] == ["b", "c"]
    assert runs.changes_since(["d"], record) == ()


def test_waves_keep_their_names_and_go_in_reverse():
    changes = {"a": change("x", 1, "canary"), "b": change("x", 2), "c": change("x", 3, "prod")}
    waves = runs.reversed_waves({**changes, "silent": None})
    assert [(wave.name, *wave.targets) for wave in waves] == [
        ("prod", "c"),
        ("wave-3", "b"),
        ("canary", "a", "silent"),
    ]
