"""Shard 1 of 2 judges the reports of shard 0, which holds the canary."""

from datetime import UTC, datetime, timedelta

import pytest

from fleetdeploy.model.outcome import State
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.rollout import Shard
from fleetdeploy.rollout.pacing import Elsewhere, Evidence
from fleetdeploy.rollout.shard_reports import Ledger, Report

START = datetime(2027, 1, 5, tzinfo=UTC)
TIMEOUT = 600
PASSED = {"wave": None, "ending": "finished"}
FAILED = {"failures": 1, "ending": "halted", "why": "1 target failed"}


def at(seconds):
    return START + timedelta(seconds=seconds)


def received(written=-5, **fields):
    usual = {"run": "theirs", "inputs": "v1", "shard": 0, "shards": 2, "round": 1, "serial": 0}
    running = {"wave": "canary", "failures": 0, "ending": None, "why": ""}
    return Report(**usual | running | fields, written=at(written))


def joined(theirs=None, ours=None):
    ledger = Ledger(Shard(1, 2), "ours", "v1", ["canary", "rest"], {0: "canary"}, TIMEOUT)
    ledger.join([report for report in (theirs, ours) if report], START)
    ledger.see(0, "east", theirs)
    return ledger


def waits(ledger, seconds=1):
    view = ledger.elsewhere(at(seconds))
    held = {wave: not_started.state for wave, not_started in view.not_started_by_wave.items()}
    return held == {"rest": None} and not view.failures and not view.halt


def test_a_shard_that_finished_just_before_we_started_counts():
    assert joined(received(**PASSED)).elsewhere(at(1)) == Elsewhere()
    assert joined(received(**FAILED)).elsewhere(at(1)).failures == 1


@pytest.mark.parametrize("result", [PASSED, FAILED, {"ending": "withdrawn"}, {"failures": 1}])
@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({}, received(shard=1, run="our last")),
        ({"written": -TIMEOUT - 1}, None),
        ({"inputs": "v0"}, None),
        ({"shards": 3}, None),
    ],
    ids=["our last attempt met it", "old", "other inputs", "other split"],
)
def test_a_stale_report_neither_opens_a_wave_nor_halts_a_retry(result, theirs, ours):
    assert waits(joined(received(**result, **theirs), ours))


def test_a_check_that_halts_one_shard_halts_the_others_within_the_wave():
    view = joined(received(failures=1, halt="a check failed")).elsewhere(at(1))
    assert view.halt.message == "shard 0/2 halted: a check failed"


@pytest.mark.parametrize("result", [PASSED, FAILED])
def test_a_run_id_that_was_left_set_does_not_vouch_for_other_inputs(result):
    ledger = joined(received(run="ours", inputs="v0", **result), received(shard=1, run="ours"))
    assert waits(ledger)
    ledger.see(0, "east", received(5, run="ours", round=2, **PASSED))
    assert ledger.elsewhere(at(6)) == Elsewhere()


def test_evidence_is_stored_and_counts_for_later_waves_only():
    evidence = (Evidence("canary", None, proven=False), Evidence("rest", None, proven=True))
    stored = received(evidence=evidence, **PASSED).model_dump_json(by_alias=True)
    ledger = joined(Report.model_validate_json(stored))
    assert ledger.elsewhere(at(1)).evidence_by_wave == {"rest": [evidence[0]]}


def test_the_same_run_id_and_inputs_always_count():
    theirs = received(-10 * TIMEOUT, run="ours", **PASSED)
    assert joined(theirs, received(shard=1, run="ours")).elsewhere(at(1)) == Elsewhere()


def test_a_report_that_changes_counts_whatever_its_round():
    ledger = joined(received(**FAILED), received(shard=1, round=7))
    ledger.see(0, "east", received(5, round=2, **PASSED))
    assert ledger.elsewhere(at(6)) == Elsewhere()


def test_a_shard_joins_the_round_of_one_that_was_run_more_often():
    ledger = joined(received(round=4, **PASSED), received(shard=1))
    assert (ledger.round, ledger.elsewhere(at(1))) == (4, Elsewhere())


@pytest.mark.parametrize("ending", ["stopped", "halted"])
def test_a_shard_that_gave_up_before_we_came_is_waited_for_again(ending):
    ledger = joined(received(ending=ending))
    assert waits(ledger)
    assert ledger.round == 2


def test_a_copy_that_lags_does_not_undo_a_newer_one():
    ledger = joined(received(serial=5, **PASSED))
    ledger.see(0, "north", received(serial=4))
    assert ledger.elsewhere(at(1)) == Elsewhere()


def test_silence_is_counted_from_the_last_heartbeat_and_explained():
    ledger = joined()
    ledger.see(0, "east", received(100))
    ledger.miss(0, "east is offline")
    assert waits(ledger, 99 + TIMEOUT)
    not_started = ledger.elsewhere(at(100 + TIMEOUT)).not_started_by_wave["rest"]
    assert (not_started.state, not_started.why.reason) == (State.SKIPPED, Reason.SHARD_SILENT)
    assert not_started.why.message == "shard 0/2 gave no sign of life for 10m: east is offline"


@pytest.mark.parametrize(
    ("ending", "state", "halts_open_waves"),
    [
        ("deferred", State.DEFERRED, False),
        ("halted", State.SKIPPED, False),
        ("stopped", State.SKIPPED, True),
        ("withdrawn", State.SKIPPED, True),
    ],
)
def test_a_shard_that_ends_early_is_not_waited_for(ending, state, halts_open_waves):
    ledger = joined()
    ledger.see(0, "east", received(1, ending=ending, why="its cause"))
    view = ledger.elsewhere(at(2))
    assert view.not_started_by_wave["rest"].state is state
    assert "its cause" in view.not_started_by_wave["rest"].why.message
    assert bool(view.halt) == halts_open_waves


def test_the_first_stored_format_stays_readable():
    stored = """{"formatVersion": 1, "run": "r", "inputs": "i", "shard": 0, "shards": 2, "round": 1,
        "serial": 3, "written": "2027-01-05T00:00:00Z", "wave": "canary", "failures": 2,
        "ending": "halted", "why": "", "addedLater": true}"""
    assert Report.model_validate_json(stored).failures == 2
