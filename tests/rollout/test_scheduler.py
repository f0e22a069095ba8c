"""On virtual time. A target takes 10 s unless its fate says otherwise."""

from datetime import timedelta
from pathlib import Path

import pytest

from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.fleet import Cluster, InClusterAccess, Inventory
from fleetdeploy.model.operator_commands import Approve, Pause, Resume, Retry, Stop
from fleetdeploy.model.options import RolloutFlags
from fleetdeploy.model.outcome import State
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.rollout import Window
from fleetdeploy.rollout.pacing import Elsewhere, Interrupted, NotStarted, RecordProof, Standing
from fleetdeploy.rollout.proving import Proving
from fleetdeploy.rollout.windows import Timetable
from tests.support.simulation import START, Fate, Simulation, plan_of

STAGED = {"canary": ["a/1", "a/2"], "rest": ["b/1", "b/2"]}
SOAK = {"canary": 60}
IN_AN_HOUR = {"a": (Window("0 13 * * *", 600),)}
FAILS = Fate(fails=1)


def names(cluster, count):
    return [f"{cluster}/{n}" for n in range(count)]


def test_a_slow_cluster_starves_no_other_even_when_it_may_take_every_slot():
    slow, fast = names("a", 20), names("b", 20)
    fates = dict.fromkeys(slow, Fate(takes=1000))
    run = Simulation(plan_of({"all": slow + fast}, unchanged=slow), fates).play()
    assert max(run.started[name] for name in fast) == 90


def test_clusters_take_turns_when_they_outnumber_the_slots():
    run = Simulation(plan_of({"all": names("a", 2) + names("b", 2)}), parallel=1).play()
    assert list(run.started) == ["a/0", "b/0", "a/1", "b/1"]


def test_a_spent_budget_lets_those_in_flight_finish_and_skips_the_rest():
    fates = {"a/0": FAILS, "a/1": Fate(takes=50)}
    run = Simulation(plan_of({"all": names("a", 3)}), fates, parallel=2).play()
    assert run.states == {"a/0": "failed", "a/1": "deployed", "a/2": "skipped"}
    assert run.reasons["a/2"] is Reason.FAILURE_BUDGET


def test_after_a_failure_unchanged_targets_are_checked_in_that_wave_but_not_in_later_ones():
    plan = plan_of(STAGED, unchanged=["a/1", "a/2", "b/1"])
    run = Simulation(plan, {"a/1": FAILS}, parallel=1).play()
    assert run.states == {"a/1": "failed", "a/2": "unchanged", "b/1": "skipped", "b/2": "skipped"}
    assert "not checked" in run.scheduler.outcomes["b/1"].notes[0]


def test_a_successful_retry_after_the_end_lets_the_skipped_go_on():
    run = Simulation(plan_of(STAGED), {"a/1": FAILS}).play()
    assert run.scheduler.standing.ending == "halted"
    run.send(run.now, Retry("a/1")).play()
    assert set(run.states.values()) == {State.DEPLOYED}
    assert [event.pace for event in run.events(ev.PaceChanged)] == ["stopping", "running"]


def test_only_a_failed_target_is_retried():
    run = Simulation(plan_of(STAGED))
    for name in ("a/1", "b/1", "no/such"):
        run.send(15, Retry(name))
    assert len(run.play().events(ev.TargetStarted)) == 4


def test_a_soak_is_skipped_only_when_every_member_has_soaked():
    plan, soaked = plan_of(STAGED, soak=SOAK), Fate(soaked=True)
    assert Simulation(plan, {"a/1": soaked, "a/2": soaked}).play().started["b/1"] == 10
    run = Simulation(plan, {"a/1": soaked}).play()
    assert run.started["b/1"] == 71
    assert run.events(RecordProof) == [RecordProof(("a/2",))]


def test_targets_that_go_bad_in_a_soak_are_cleaned_up_even_outside_the_window_and_paused():
    fates = {"a/1": Fate(goes_bad=30), "a/2": Fate(goes_bad=35)}
    closing = {"a": (Window("0 12 * * *", 5),)}
    run = Simulation(plan_of(STAGED, soak=SOAK), fates, windows=closing).send(20, Pause()).play()
    assert run.states["a/1"] == run.states["a/2"] == "rolled-back"
    assert run.reasons["b/1"] is Reason.FAILURE_BUDGET
    assert not run.events(RecordProof)


@pytest.mark.parametrize(("seen", "longer"), [(60, 0), (59.5, 0), (58, 5), (20, 40)])
def test_a_soak_makes_up_for_the_time_in_which_it_was_not_seen(seen, longer):
    plan = plan_of(STAGED, soak=SOAK)
    wave = Proving(plan.waves[0], lambda _: None)
    wave.soak_until = START
    wave.extend_soak(seen, START)
    assert wave.soak_until == START + timedelta(seconds=longer)


def test_a_retry_during_a_soak_starts_it_afresh():
    run = Simulation(plan_of(STAGED, soak=SOAK), {"a/1": FAILS}, max_failures=1)
    assert run.send(40, Retry("a/1")).play().started["b/1"] == 111


def test_a_stop_ends_a_soak_at_once_and_unrecorded():
    run = Simulation(plan_of(STAGED, soak=SOAK)).send(30, Stop()).play()
    assert (run.now, run.events(RecordProof)) == (30, [])
    assert run.states == {"a/1": "deployed", "a/2": "deployed", "b/1": "skipped", "b/2": "skipped"}
    assert run.scheduler.standing == Standing("canary", 0, "stopped")


def test_a_stop_during_the_last_targets_still_finishes_the_rollout():
    run = Simulation(plan_of(STAGED)).send(15, Stop()).play()
    assert run.scheduler.standing.ending == "finished"


def test_an_abort_fails_those_in_flight_and_skips_the_rest():
    run = Simulation(plan_of(STAGED), parallel=1).send(5, Interrupted()).play()
    assert run.states == {"a/1": "failed", "a/2": "skipped", "b/1": "skipped", "b/2": "skipped"}
    assert run.reasons["a/1"] is Reason.INTERRUPTED
    assert run.reasons["a/2"] is run.reasons["b/1"] is Reason.NOT_STARTED


def test_a_pause_holds_new_starts_until_resumed():
    run = Simulation(plan_of(STAGED)).send(5, Pause()).send(500, Resume()).play()
    assert run.started == {"a/1": 0, "a/2": 0, "b/1": 500, "b/2": 500}


def test_without_an_operator_a_wave_that_needs_approval_is_deferred_with_those_behind_it():
    run = Simulation(plan_of(STAGED, unchanged=["a/2"], approve=["canary"])).play()
    assert run.states["a/2"] == "unchanged"
    assert {run.states[name] for name in run.reasons} == {State.DEFERRED}
    assert run.reasons["a/1"] is Reason.AWAITING_APPROVAL
    assert run.reasons["b/1"] is Reason.EARLIER_WAVE
    assert "--approve canary" in run.scheduler.outcomes["b/1"].failure.hint


def test_an_operator_is_asked_and_cannot_approve_ahead_by_accident():
    run = Simulation(plan_of(STAGED, approve=["rest"]), interactive=True)
    run.send(5, Approve("rest")).send(300, Approve("rest")).play()
    assert [event.wave for event in run.events(ev.ApprovalRequested)] == ["rest"]
    assert run.started["b/1"] == 300


def test_a_wave_that_changes_nothing_needs_neither_approval_nor_window():
    plan = plan_of(STAGED, unchanged=STAGED["canary"], approve=["canary"])
    assert Simulation(plan, windows=IN_AN_HOUR).play().started["b/1"] == 10


def test_a_closed_window_defers_later_waves_too_and_says_when_it_opens():
    run = Simulation(plan_of(STAGED), windows=IN_AN_HOUR).play()
    assert set(run.states.values()) == {State.DEFERRED}
    assert [event.until for event in run.events(ev.TargetDeferred)] == [
        START + timedelta(hours=1)
    ] * 2
    assert all("13:00 UTC" in o.failure.message for o in run.scheduler.outcomes.values())
    assert run.scheduler.standing.ending == "deferred"


def test_a_window_is_checked_when_each_target_starts():
    closing = {"a": (Window("0 12 * * *", 15),)}
    run = Simulation(plan_of({"all": names("a", 3)}), windows=closing, parallel=1).play()
    assert run.states == {"a/0": "deployed", "a/1": "deployed", "a/2": "deferred"}


def test_an_operator_waits_for_the_window_or_ignores_it_or_leaves():
    def staged(**flags):
        inventory = Inventory(Path(), None, (Cluster("a", InClusterAccess(), IN_AN_HOUR["a"]),), ())
        timetable = Timetable.of(inventory, RolloutFlags(**flags))
        return Simulation(plan_of(STAGED), timetable=timetable, interactive=True)

    assert staged().play().started["a/1"] == 3600
    assert staged(ignore_windows=True).play().started["a/1"] == 0
    assert set(staged().send(60, Stop()).play().states.values()) == {State.DEFERRED}


def test_a_wave_waits_for_other_shards_and_shares_their_budget():
    waiting = Elsewhere(
        not_started_by_wave={
            "rest": NotStarted(Failure(Reason.EARLIER_WAVE, "waits for shard 0/2"))
        }
    )

    def until(view):
        run = Simulation(plan_of(STAGED), {"a/1": FAILS}, max_failures=1)
        return run.send(0, waiting).send(50, waiting).send(100, view).play()

    opened = until(Elsewhere())
    assert opened.started["b/1"] == 100
    assert len(opened.events(ev.Notice)) == 1
    assert until(Elsewhere(failures=1)).reasons["b/1"] is Reason.FAILURE_BUDGET
