"""A stack in the scheduler, and in the waves."""

from dataclasses import replace

import pytest

from fleetdeploy.inventory import waves
from fleetdeploy.model import events as ev
from fleetdeploy.model import graph
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.operator_commands import Retry
from fleetdeploy.model.outcome import State
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.rollout import Amount, CheckPlan, Wave, Window
from fleetdeploy.plan import order
from fleetdeploy.rollout.pacing import Remediate
from tests.support.simulation import Fate, Simulation, plan_of

OPERATOR = "a/system:operator"
NEEDS = {
    **{f"a/{tenant}:db": (OPERATOR,) for tenant in "12"},
    **{f"a/{tenant}:app": (f"a/{tenant}:db",) for tenant in "12"},
}
ONE_WAVE = {"all": [OPERATOR, *NEEDS]}
TWO_WAVES = {"canary": [OPERATOR, "a/1:db", "a/1:app"], "rest": ["a/2:db", "a/2:app"]}


def stack(members=ONE_WAVE, **more):
    return plan_of(members, waits_for=NEEDS, **more)


def test_one_tenants_slow_database_holds_up_no_other_tenants_app():
    run = Simulation(stack(), {"a/1:db": Fate(takes=100)}).play()
    assert (run.started["a/2:app"], run.started["a/1:app"]) == (20, 110)


def test_a_place_that_has_begun_is_finished_before_another_begins():
    run = Simulation(stack(), parallel=1).play()
    assert list(run.started) == [OPERATOR, "a/1:db", "a/1:app", "a/2:db", "a/2:app"]


def test_a_skipped_target_says_what_it_waited_for_and_spends_no_budget():
    one_wave = {"all": [target for wave in TWO_WAVES.values() for target in wave]}
    run = Simulation(stack(one_wave), {"a/1:db": Fate(fails=1)}, max_failures=1).play()
    assert run.scheduler.outcomes["a/1:app"].failure.message == "it waits for db, which failed"
    assert run.states["a/2:app"] is run.states[OPERATOR] is State.DEPLOYED


def test_a_dependency_that_goes_bad_waits_for_the_cleanup_of_a_dependent_that_went_first():
    fates = {"a/1:app": Fate(goes_bad=5), "a/1:db": Fate(goes_bad=6)}
    run = Simulation(stack(TWO_WAVES, soak={"canary": 60}), fates, max_failures=1).play()
    undone = [(now, each.target) for now, each in run.log if isinstance(each, Remediate)]
    assert undone == [(35, "a/1:app"), (45, "a/1:db")]


def test_the_budget_counts_places():
    plan = plan_of({"canary": ["a/1:db", "a/1:cache", "a/3:db"], "rest": ["a/2:db"]})
    fates = dict.fromkeys(["a/1:db", "a/1:cache"], Fate(fails=1))
    assert Simulation(plan, fates, max_failures=1).play().states["a/2:db"] is State.DEPLOYED
    why = Simulation(plan, fates).play().scheduler.outcomes["a/2:db"].failure
    assert why.message == "1 namespace failed, and maxFailures allows 0"


def test_a_deferred_dependency_defers_even_a_target_that_would_only_be_checked():
    at_night = {"a": (Window("0 2 * * *", 60),)}
    run = Simulation(stack(unchanged=["a/1:app"]), windows=at_night).play()
    assert set(run.states.values()) == {State.DEFERRED}
    assert set(run.reasons.values()) == {Reason.WINDOW_CLOSED}


def test_each_target_of_a_closed_cluster_is_deferred_once():
    needs = {f"a/{tenant}:app": (f"a/{tenant}:db",) for tenant in range(20)}
    databases = [db for (db,) in needs.values()]
    plan = plan_of({"all": [*databases, *needs]}, unchanged=databases, waits_for=needs)
    one_by_one = {db: Fate(takes=seconds) for seconds, db in enumerate(databases, 1)}
    at_night = {"a": (Window("0 2 * * *", 60),)}
    run = Simulation(plan, one_by_one, windows=at_night, parallel=20, per_cluster=20).play()
    assert sorted(event.target for event in run.events(ev.TargetDeferred)) == sorted(needs)


@pytest.mark.parametrize("budget", [0, 1])
def test_a_retry_frees_its_dependents_and_they_still_go_wave_by_wave(budget):
    plan = stack(TWO_WAVES, soak={"canary": 60})
    run = Simulation(plan, {OPERATOR: Fate(fails=1)}, max_failures=budget).play()
    assert {run.reasons[name] for name in NEEDS} == {Reason.DEPENDENCY_FAILED}
    run.send(run.now, Retry(OPERATOR)).play()
    assert set(run.states.values()) == {State.DEPLOYED}
    assert run.started["a/2:db"] >= run.started["a/1:app"] + 60


def test_a_target_is_not_retried_before_its_dependency():
    run = Simulation(stack(), {"a/1:db": Fate(lapses=25), "a/1:app": Fate(fails=1)}, max_failures=1)
    run.play().send(run.now, Retry("a/1:app")).play()
    assert run.states["a/1:app"] is State.FAILED
    assert "once a/1:db has succeeded" in run.events(ev.Notice)[-1].message


def test_two_targets_keep_their_order_when_the_one_between_is_not_selected():
    assert graph.among(NEEDS, {OPERATOR, "a/1:app"}) == {OPERATOR: [], "a/1:app": [OPERATOR]}


def fleet(tenants):
    for cluster in "ab":
        operator = Target(cluster, "system", key="operator", per_cluster=True)
        yield operator
        for tenant in tenants:
            yield (db := Target(cluster, tenant, key="db", needs=(operator.id,)))
            yield Target(cluster, tenant, key="app", needs=(db.id,))


def test_waves_choose_the_places_that_they_would_with_one_chart():
    written = [Wave("canary", size=Amount(1)), Wave("half", size=Amount(50, percent=True))]
    single = waves.assign([Target(c, n) for c in "ab" for n in "12345"], written)
    stacked = waves.assign(list(fleet("12345")), written)
    for alone, wave in zip(single, stacked, strict=True):
        own = [name for name in wave.targets if "operator" not in name]
        assert own == [f"{place}:{key}" for place in alone.targets for key in ("db", "app")]
    canary = single[0].targets[0][0]
    assert [[t[0] for t in wave.targets if "operator" in t] for wave in stacked] == [
        [canary],
        ["ab".replace(canary, "")],
        [],
    ]


def test_a_release_for_the_cluster_that_nothing_needs_is_a_place_of_its_own():
    logs = Target("a", "logs", key="agent", per_cluster=True)
    assert [t.place for t in waves.places([logs, *fleet("1")])] == ["a/logs", "a/1", "b/1"]


@pytest.mark.parametrize(("members", "warnings"), [(ONE_WAVE, 0), (TWO_WAVES, 1)])
def test_the_plan_says_that_a_canary_upgrades_the_operator_for_all(members, warnings):
    plan = stack(members)
    plan = replace(plan, targets=tuple(replace(t, needs=t.waits_for) for t in plan.targets))
    said = f"wave canary needs {OPERATOR}, and so upgrades it for its whole cluster"
    assert [w[: len(said)] for w in order.early_changes(plan)] == [said] * warnings


@pytest.mark.parametrize(("judged", "warnings"), [(NEEDS, 1), (ONE_WAVE["all"], 0)])
def test_the_plan_says_that_no_check_judges_the_operators_upgrade(judged, warnings):
    plan, check = stack(), CheckPlan("up", "http", "", "x", tuple(judged))
    found = order.unchecked_upgrades(plan, [replace(plan.waves[0], checks=(check,))])
    assert [f"the upgrade of {OPERATOR};" in each for each in found] == [True] * warnings


def test_layers_pass_through_what_is_not_selected():
    needs = {"app": ["db"], "db": ["operator"]}
    assert graph.in_layers(needs, ["app", "other", "operator"]) == [
        {"other": set(), "operator": set()},
        {"app": {"db", "operator"}},
    ]
