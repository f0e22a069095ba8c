from datetime import date, datetime

import pytest

from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.rollout import Freeze, Schedule, Window
from fleetdeploy.rollout.windows import Timetable, next_open

at = datetime.fromisoformat
NIGHTLY = Window("0 22 * * *", 4 * 3600, "Europe/Berlin")
YEAR_END = Freeze(date(2027, 12, 20), date(2028, 1, 3), "year end")


@pytest.mark.parametrize(
    ("now", "opens"),
    [
        ("2027-01-05T21:59:59+01:00", "2027-01-05T22:00+01:00"),
        ("2027-01-05T22:00+01:00", "now"),
        ("2027-01-06T01:59:59+01:00", "now"),
        ("2027-01-06T02:00+01:00", "2027-01-06T22:00+01:00"),
        # Four hours are four hours, whatever the clocks do.
        ("2027-03-28T01:59+01:00", "now"),
        ("2027-03-28T03:00+02:00", "2027-03-28T22:00+02:00"),
        ("2027-10-31T01:59+02:00", "now"),
        ("2027-10-31T02:00+01:00", "2027-10-31T22:00+01:00"),
    ],
)
def test_a_window_is_open_from_its_firing_for_its_duration(now, opens):
    assert next_open([NIGHTLY], Schedule(), at(now)) == at(now if opens == "now" else opens)


def test_the_earliest_of_several_windows_counts():
    windows = [NIGHTLY, Window("0 12 * * *", 600)]
    assert next_open(windows, Schedule(), at("2027-01-05T09:00Z")) == at("2027-01-05T12:00Z")


@pytest.mark.parametrize(
    ("now", "opens"),
    [
        ("2027-12-19T23:59+09:00", "2027-12-19T23:59+09:00"),
        ("2027-12-20T00:00+09:00", "2028-01-04T00:00+09:00"),
        ("2028-01-03T23:59+09:00", "2028-01-04T00:00+09:00"),
    ],
)
def test_a_freeze_includes_both_its_days_in_the_schedules_zone(now, opens):
    schedule = Schedule(timezone="Asia/Tokyo", freezes=(YEAR_END,))
    assert next_open([], schedule, at(now)) == at(opens)


def test_a_window_opens_part_way_when_the_last_of_adjoining_freezes_ends():
    freezes = (Freeze(date(2028, 1, 4), date(2028, 1, 5)), YEAR_END)
    schedule = Schedule(timezone="Europe/Berlin", freezes=freezes)
    assert next_open([NIGHTLY], schedule, at("2027-12-24T12:00Z")) == at("2028-01-06T00:00+01:00")


def closure(cluster, windows, schedule, now):
    return Timetable(schedule, {cluster: windows}).closure(cluster, now)


def test_a_closure_says_why_and_until_when():
    schedule = Schedule(freezes=(YEAR_END,))
    closed = closure("eu", [NIGHTLY], schedule, at("2027-01-05T12:00Z")).why
    assert closed.reason is Reason.WINDOW_CLOSED
    assert "opens at 2027-01-05 22:00 Europe/Berlin" in closed.message
    frozen = closure("eu", [], schedule, at("2027-12-24T12:00Z")).why
    assert frozen.reason is Reason.FROZEN
    assert "(year end); eu opens at 2028-01-04 00:00 UTC" in frozen.message
    assert closure("eu", [NIGHTLY], schedule, at("2027-01-05T22:00Z")) is None


def test_a_freeze_without_end_never_opens():
    schedule = Schedule(freezes=(Freeze(date(2027, 1, 1), date.max),))
    closed = closure("eu", [NIGHTLY], schedule, at("2027-06-01T12:00Z"))
    assert closed.until is None
    assert "never" in closed.why.message
