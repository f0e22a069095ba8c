"""A wave's checks in the scheduler, on virtual time. A target takes 10 seconds, and a check 5."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetdeploy.model import events as ev
from fleetdeploy.model.operator_commands import Pause, Retry, Stop
from fleetdeploy.model.outcome import ExitCode, State
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.rollout import CheckPlan
from fleetdeploy.rollout import pacing as p
from fleetdeploy.rollout.outcomes import exit_code
from tests.support.simulation import CRASH, Fate, Simulation, plan_of

CANARY = ("a/1", "a/2")


def check(name, *targets, every=None):
    return CheckPlan(name, "command", name, name, targets or CANARY, every)


def staged(*checks, soak=0, fates=None, results=None, waves=None, max_failures=9, **plan):
    waves = waves or {"canary": CANARY, "rest": ["b/1"]}
    base = plan_of(waves, soak={"canary": soak}, **plan)
    checked = replace(base, waves=(replace(base.waves[0], checks=checks), *base.waves[1:]))
    return Simulation(checked, fates, results, max_failures=max_failures)


def starts(run, name):
    return [now for now, e in run.log if isinstance(e, p.RunCheck) and e.check.name == name]


def test_without_a_soak_checks_run_once_the_wave_is_healthy_and_the_pass_is_recorded():
    run = staged(check("c")).play()
    assert (starts(run, "c"), run.started["b/1"]) == ([10], 16)
    assert run.events(p.RecordProof) == [p.RecordProof(CANARY)]


def test_every_runs_through_the_soak_and_each_check_a_last_time_at_its_end():
    run = staged(check("often", every=20), check("once"), soak=62).play()
    assert (starts(run, "often"), starts(run, "once")) == ([30, 50, 70, 75], [75])


def test_a_slow_check_does_not_overlap_itself():
    assert starts(staged(check("c", every=2), soak=12).play(), "c") == [12, 17, 22]


def test_a_slow_check_does_not_delay_another():
    run = staged(check("slow", every=2), check("other", every=6), soak=20).play()
    assert starts(run, "other")[0] == 16


def test_a_target_that_fails_its_soak_and_a_check_at_once_is_undone_once_and_halts():
    fates, results = {"a/1": Fate(goes_bad=15)}, {("c", "a/1"): "fail"}
    each = (check("c", target, every=10) for target in CANARY)
    run = staged(*each, soak=60, fates=fates, results=results).play()
    assert (len(run.events(p.Remediate)), run.reasons["b/1"]) == (1, Reason.CHECK_FAILED)


def test_a_failure_ends_the_soak_undoes_what_was_judged_and_halts_whatever_the_budget():
    each = (check("c", target, every=20) for target in CANARY)
    run = staged(*each, soak=600, results={("c", "a/1"): "pass fail"}).play()
    assert run.states == {"a/1": State.ROLLED_BACK, "a/2": State.DEPLOYED, "b/1": State.SKIPPED}
    assert run.reasons == dict.fromkeys(["a/1", "b/1"], Reason.CHECK_FAILED)
    assert (run.now, run.events(p.RecordProof)) == (65, [])
    assert run.scheduler.standing.halt == "a check of wave canary failed"


@pytest.mark.parametrize(
    ("results", "reason"),
    [
        ("unknown unknown pass unknown unknown pass", None),
        ("unknown unknown unknown pass", Reason.CHECK_UNKNOWN),
        ("pass pass pass pass pass unknown", Reason.CHECK_UNKNOWN),
        ("unknown fail", Reason.CHECK_FAILED),
    ],
)
def test_two_unknowns_in_a_row_are_borne_in_a_soak_and_none_at_its_end(results, reason):
    run = staged(check("c", every=10), soak=58, results={("c", "a/1"): results}).play()
    assert run.reasons.get("a/1") == run.reasons.get("b/1") == reason


@pytest.mark.parametrize("results", [("fail", "unknown"), ("unknown", "fail")])
def test_a_failure_outweighs_an_unknown(results):
    results = dict(zip([("x", "a/1"), ("y", "a/1")], results, strict=True))
    run = staged(check("x"), check("y"), results=results).play()
    assert set(run.reasons.values()) == {Reason.CHECK_FAILED}


def test_only_what_has_not_passed_runs_again():
    passed = dict.fromkeys(CANARY, Fate(soaked=True, checked=("old",)))
    run = staged(check("old", every=9), check("new"), soak=60, fates=passed).play()
    assert (starts(run, "old"), starts(run, "new"), run.events(ev.WaveSoaking)) == ([], [10], [])


def test_a_new_check_with_every_needs_a_soak_again():
    soaked = dict.fromkeys(CANARY, Fate(soaked=True))
    assert starts(staged(check("c", every=40), soak=60, fates=soaked).play(), "c") == [50, 70]


def test_a_revision_that_has_passed_is_not_failed_with_the_others():
    fates = {"a/1": Fate(checked=("c",))}
    run = staged(check("c"), fates=fates, results={("c", "a/1"): "fail"}).play()
    assert [effect.target for effect in run.events(p.Remediate)] == ["a/2"]


def test_dependents_go_back_first():
    stack = ("a/1:op", "a/1:db", "a/1:app")
    order = {"a/1:db": ["a/1:op"], "a/1:app": ["a/1:db"]}
    results = {("c", "a/1:op"): "fail"}
    run = staged(check("c", *stack), waves={"canary": stack}, waits_for=order, results=results)
    undone = [(now, e.target) for now, e in run.play().log if isinstance(e, p.Remediate)]
    assert undone == [(35, "a/1:app"), (45, "a/1:db"), (55, "a/1:op")]


@pytest.mark.parametrize(
    "loss", [{"blocked": CANARY}, {"fates": dict.fromkeys(CANARY, Fate(fails=1))}]
)
def test_a_wave_with_nothing_to_check_keeps_the_next_one_shut(loss):
    assert staged(check("c"), **loss).play().reasons["b/1"] is Reason.CHECK_UNKNOWN


def test_skipping_inputs_that_failed_a_check_halts_too():
    run = staged(check("c"), fates={"a/1": Fate(fails=1, failed_check=True)}).play()
    assert run.reasons["b/1"] is Reason.CHECK_FAILED


def test_a_retry_of_all_that_failed_runs_the_checks_again():
    run = staged(check("c"), results={("c", "a/1"): "fail pass"}).play()
    assert run.send(run.now, Retry("a/1")).play().states["b/1"] is State.SKIPPED
    assert run.send(run.now, Retry("a/2")).play().states["b/1"] is State.DEPLOYED
    assert len(starts(run, "c")) == 2


def test_a_target_that_is_retried_after_its_wave_is_checked_too():
    run = staged(check("c"), fates={"a/2": Fate(fails=1)}, results={("c", "a/1"): "pass fail"})
    run.play().send(run.now, Retry("a/2")).play()
    assert run.reasons == {"a/2": Reason.CHECK_FAILED}


def test_a_stop_cancels_the_checks_and_records_nothing():
    run = staged(check("c")).send(12, Stop()).play()
    assert (run.now, len(run.events(p.CancelChecks)), run.events(p.RecordProof)) == (12, 1, [])


def test_a_pause_holds_back_neither_a_check_nor_its_cleanup():
    run = staged(check("c"), results={("c", "a/1"): "fail"}).send(1, Pause()).play()
    assert run.states["a/1"] is State.ROLLED_BACK


def test_a_shard_that_another_halts_still_judges_what_it_has_deployed():
    run = staged(check("c"), soak=60, results={("c", "a/1"): "fail"})
    assert run.send(20, p.Elsewhere(1, halt=CRASH)).play().states["a/1"] is State.ROLLED_BACK


@settings(max_examples=300)
@given(st.randoms(use_true_random=True))
def test_nothing_gets_past_a_check_that_has_not_passed(dice):
    soak = dice.choice([0, 30])
    every = dice.choice([None, 7]) if soak else None
    checks = [check("whole", every=every), *(check("each", target) for target in CANARY)]
    kinds = ["pass"] * 8 + ["fail", "unknown"]
    results = {(c.name, c.targets[0]): " ".join(dice.choices(kinds, k=9)) for c in checks}
    fates = {
        target: Fate(dice.randint(1, 9), dice.random() < 0.15, dice.choice([None] * 5 + [9]))
        for target in CANARY
    }
    waves = dice.choice([None, {"canary": CANARY}])
    budget = dice.choice([0, 9])
    run = staged(*checks, soak=soak, fates=fates, results=results, waves=waves, max_failures=budget)
    for signal in (*map(Retry, CANARY * 3), Stop(), p.Interrupted(), p.Elsewhere(1, halt=CRASH)):
        if dice.random() < (0.8 if isinstance(signal, Retry) else 0.15):
            run.send(dice.randint(0, 90), signal)
    latest, recorded = {}, set()
    for _, entry in run.play().log:
        match entry:
            case p.Drive(target) if target in CANARY:
                latest.clear()
                recorded.discard(target)
            case p.Drive():
                assert recorded
            case ev.CheckFinished(_, name, target, reading):
                latest[name, target] = reading.result
            case p.RecordProof(targets):
                owed = [("whole", "a/1"), *(("each", target) for target in targets)]
                assert {latest.get(each) for each in owed} == {"pass"}
                recorded.update(targets)
    stopped = run.events(Stop) or run.events(p.Interrupted)
    if exit_code(run.scheduler.outcomes.values()) is ExitCode.OK and not stopped:
        assert recorded == set(CANARY)
