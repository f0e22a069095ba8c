"""When `schedule` fires, on virtual time."""

from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleetdeploy.model.rollout import Freeze, Schedule, Window
from fleetdeploy.rollout.windows import Timetable
from fleetdeploy.schedule import next_run
from tests.support import streams

NIGHTLY = Timetable(Schedule("30 2 * * *", "Europe/Berlin"), {})
EVENINGS = {"eu": (Window("0 22 * * *", 3600),), "us": (Window("0 23 * * *", 3600),)}


def utc(text):
    return datetime.fromisoformat(f"2027-{text}").replace(tzinfo=UTC)


class Clockwork:
    """The loop of `schedule`, with runs that take `takes` and find some clusters closed."""

    def __init__(self, now, takes=timedelta(minutes=1)):
        self.now, self.takes, self.memory, self.closed = now, takes, None, []

    def stay_up(self, timetable, until):
        runs = []
        while self.now < until:
            self.memory = next_run.align(self.memory, timetable.schedule, self.now)
            firing = next_run.upcoming(self.memory, timetable, self.now)
            if firing is None or firing.at > self.now:
                self.now = min(firing.at, until) if firing else until
                continue
            runs.append(self.now)
            waiting = frozenset(self.closed.pop(0) if self.closed else ())
            self.memory = next_run.after_run(self.memory, self.now, waiting)
            self.now += self.takes
        return runs


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("03-27 00:00", ["03-27 01:30", "03-28 01:00", "03-29 00:30"]),
        ("10-30 00:00", ["10-30 00:30", "10-31 00:30", "11-01 01:30"]),
    ],
    ids=["skipped hour", "repeated hour"],
)
def test_a_nightly_run_happens_once_on_the_night_of_a_clock_change(start, expected):
    runs = Clockwork(utc(start)).stay_up(NIGHTLY, utc(start) + timedelta(days=3))
    assert runs == list(map(utc, expected))


@given(st.integers(0, 365 * 24 * 60), st.integers(1, 30 * 24 * 60))
def test_downtime_is_followed_by_one_run_if_any_firing_was_missed(offset, minutes):
    clock = Clockwork(utc("01-01 00:00") + timedelta(minutes=offset, seconds=30))
    clock.stay_up(NIGHTLY, clock.now + timedelta(days=2))
    back = clock.now + timedelta(minutes=minutes)
    missed = next(next_run.times("30 2 * * *", "Europe/Berlin", clock.now)) <= back
    clock.now, clock.takes = back, timedelta(seconds=1)
    assert clock.stay_up(NIGHTLY, back + timedelta(seconds=20)) == [back] * missed


def test_firings_during_a_long_run_add_up_to_one_after_it():
    hourly = Timetable(Schedule("@hourly"), {})
    clock = Clockwork(utc("01-04 00:30"), takes=timedelta(hours=3, minutes=10))
    assert clock.stay_up(hourly, utc("01-04 01:01")) == [utc("01-04 01:00")]
    clock.takes = timedelta(minutes=1)
    assert clock.stay_up(hourly, utc("01-04 05:30")) == [utc("01-04 04:10"), utc("01-04 05:00")]


def test_a_changed_cron_owes_nothing_for_the_past():
    clock = Clockwork(utc("01-04 00:00"))
    clock.stay_up(NIGHTLY, utc("01-04 12:00"))
    assert clock.stay_up(Timetable(Schedule("0 6 * * *"), {}), utc("01-05 12:00")) == [
        utc("01-05 06:00")
    ]


def test_without_a_cron_nothing_runs_and_nothing_is_caught_up_later():
    clock = Clockwork(utc("01-04 00:00"))
    clock.stay_up(NIGHTLY, utc("01-04 12:00"))
    assert clock.stay_up(Timetable(Schedule(), {}), utc("01-09 12:00")) == []
    assert clock.stay_up(NIGHTLY, utc("01-10 12:00")) == [utc("01-10 01:30")]


@pytest.mark.parametrize(
    ("back_to", "expected"), [("01-04 01:00", "01-05 01:30"), ("01-01 12:00", "01-02 01:30")]
)
def test_a_clock_that_steps_back_neither_repeats_a_firing_nor_stalls(back_to, expected):
    clock = Clockwork(utc("01-04 00:00"))
    clock.stay_up(NIGHTLY, utc("01-04 02:00"))
    clock.now = utc(back_to)
    assert clock.stay_up(NIGHTLY, utc(expected) + timedelta(hours=1)) == [utc(expected)]


def test_deferred_targets_continue_as_each_window_opens_and_then_no_more():
    clock = Clockwork(utc("01-04 00:00"))
    clock.closed = [{"eu", "us", "since-removed"}, {"us"}]
    runs = clock.stay_up(Timetable(Schedule("0 2 * * 1"), EVENINGS), utc("01-10 00:00"))
    assert runs == [utc("01-04 02:00"), utc("01-04 22:00"), utc("01-04 23:00")]


def test_a_window_that_passed_during_downtime_is_not_made_up_for():
    clock, weekly = Clockwork(utc("01-04 00:00")), Timetable(Schedule("0 2 * * 1"), EVENINGS)
    clock.closed = [{"eu"}]
    clock.stay_up(weekly, utc("01-04 12:00"))
    clock.now = utc("01-05 08:00")
    assert clock.stay_up(weekly, utc("01-10 00:00")) == [utc("01-05 22:00")]


def test_frozen_targets_continue_when_the_freeze_ends():
    frozen = Schedule("0 2 * * 1", freezes=(Freeze(date(2027, 1, 1), date(2027, 1, 6)),))
    clock = Clockwork(utc("01-04 00:00"))
    clock.closed = [{"eu"}]
    runs = clock.stay_up(Timetable(frozen, {"eu": ()}), utc("01-10 00:00"))
    assert runs == [utc("01-04 02:00"), utc("01-07 00:00")]


@pytest.mark.parametrize("name", ["success", "failure", "refused", "killed", "bad_input"])
def test_a_run_that_met_no_closed_cluster_leaves_nothing_to_continue(name):
    assert next_run.closed_clusters(streams.STREAMS[name]()) == frozenset()
