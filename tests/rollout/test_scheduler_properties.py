"""Whatever the fleet, the fates and the operator do, the scheduler keeps its promises."""

from collections import Counter
from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from fleetdeploy.model import events as ev
from fleetdeploy.model.operator_commands import Approve, Pause, Resume, Retry, Stop
from fleetdeploy.model.outcome import State
from fleetdeploy.model.plan import Action
from fleetdeploy.model.rollout import Window
from fleetdeploy.rollout import pacing as p
from tests.support.simulation import START, Fate, Simulation, plan_of

EVEN_MINUTES = (Window("*/2 * * * *", 30),)
WAVES = ["w0", "w1", "w2"]


@st.composite
def rollouts(draw, unready=True):
    """Hypothesis picks only a seed: its own choices would favour rollouts that end at once."""
    dice = draw(st.randoms(use_true_random=True))
    names = [f"{dice.choice('abc')}/{n}" for n in range(dice.randint(1, 14))]

    def some(items, chance):
        return frozenset(item for item in items if dice.random() < chance)

    waves = {wave: [] for wave in WAVES}
    for name in names:
        waves[dice.choice(WAVES)].append(name)
    plan = plan_of(
        {wave: members for wave, members in waves.items() if members},
        unchanged=some(names, 0.25),
        blocked=some(names, 0.08 * unready),
        soak={wave: dice.choice([0, 25]) for wave in WAVES},
        approve=some(WAVES, 0.25),
    )
    failing, rotting = some(names, 0.12 * unready), some(names, 0.15 * unready)
    fates = {
        name: Fate(
            takes=dice.randint(1, 20),
            fails=dice.randint(1, 2) if name in failing else 0,
            goes_bad=dice.randint(1, 30) if name in rotting else None,
            soaked=dice.random() < 0.3,
        )
        for name in names
    }
    run = Simulation(
        plan,
        fates,
        parallel=dice.randint(1, 5),
        per_cluster=dice.randint(1, 3),
        max_failures=dice.choice([0, 1, 2, None]),
        windows=dict.fromkeys(some("abc", 0.25), EVEN_MINUTES),
        approved=some(WAVES, 0.3),
        interactive=not unready or dice.random() < 0.6,
    )
    retries = [Retry(name) for name in sorted(failing | rotting)]
    for signal in [Pause(), Resume(), *map(Approve, WAVES), *retries * 4]:
        run.send(dice.randint(0, 200), signal)
    for ending in (Stop(), p.Interrupted()):
        if unready and dice.random() < 0.15:
            run.send(dice.randint(0, 150), ending)
    for late in range(1000, 20_000, 2000):
        for signal in (Resume(), *map(Approve, WAVES)):
            run.send(late, signal)
    run.play()
    if retries and not run.events(p.Interrupted):
        run.send(run.now, dice.choice(retries)).play()
    return run


many = settings(max_examples=300)


@many
@given(rollouts())
def test_the_limits_are_never_exceeded_and_no_target_runs_twice_at_once(run):
    busy = set()
    for _, entry in run.log:
        match entry:
            case p.Drive(target) | p.Remediate(target):
                assert target not in busy
                busy.add(target)
                assert len(busy) <= run.pacing.parallel
                assert max(Counter(t[0] for t in busy).values()) <= run.pacing.per_cluster
            case p.Finished(outcome):
                busy.remove(outcome.target)
    assert not busy or run.events(p.Interrupted)


@many
@given(rollouts())
def test_no_wave_opens_early(run):
    targets = {target.id: target for target in run.plan.targets}
    order = [wave.name for wave in run.plan.waves]
    passed, healthy, proven, guarded = [], {}, set(), {}
    once_healthy = set()
    for now, entry in run.log:
        match entry:
            case p.Drive(target):
                position = order.index(targets[target].wave)
                assert position <= len(passed)
                if target not in healthy and targets[target].action is not Action.NONE:
                    earlier = run.plan.waves[:position]
                    assert all(once_healthy.intersection(wave.targets) for wave in earlier)
                healthy.pop(target, None)
            case p.Finished(outcome, soaked):
                healthy[outcome.target] = outcome.state.succeeded
                once_healthy |= {outcome.target} if outcome.state.succeeded else set()
                proven = proven - {outcome.target} | ({outcome.target} if soaked else set())
            case p.WatchSoak(members):
                guarded = dict.fromkeys(members, now)
            case p.EndSoakWatch():
                proven |= {target for target, since in guarded.items() if now - since >= 25}
            case p.RecordProof(members):
                assert all(healthy[target] and target in proven for target in members)
            case ev.WaveOpened(name):
                # A retry reopens a wave that has proven nothing.
                assert order.index(name) <= len(passed)
                del passed[order.index(name) :]
            case ev.WaveFinished(name):
                wave = run.plan.waves[len(passed)]
                survivors = {t for t in wave.targets if not targets[t].blocked and healthy[t]}
                assert name == wave.name
                assert not wave.soak or survivors <= proven
                passed.append(name)


@many
@given(rollouts())
def test_a_change_starts_only_when_budget_window_approval_and_operator_allow(run):
    targets = {target.id: target for target in run.plan.targets}
    gated = {wave.name for wave in run.plan.waves if wave.approve} - run.pacing.approved
    failed, paused, stopped = set(), False, False
    for now, entry in run.log:
        match entry:
            case p.Finished(outcome):
                (failed.discard if outcome.state.succeeded else failed.add)(outcome.target)
            case p.SoakFailed(target):
                failed.add(target)
            case Pause() | Resume():
                paused = entry == Pause()
            case Stop() | p.Interrupted():
                stopped = True
            case Approve(wave):
                gated -= {wave}
            case p.Drive(name):
                target, budget = targets[name], run.pacing.max_failures
                assert not (paused or stopped or target.blocked)
                if target.action is not Action.NONE:
                    assert target.wave not in gated
                    assert name in failed or budget is None or len(failed) <= budget
                    assert target.cluster not in run.pacing.timetable.windows or now % 120 < 30


@many
@given(rollouts())
def test_every_target_ends_in_exactly_one_state_which_is_the_last_announced(run):
    announced = {}
    for now, entry in run.log:
        if isinstance(entry, ev.TargetStarted):
            announced[entry.target] = None
        elif isinstance(entry, ev.TargetFinished):
            assert announced.get(entry.outcome.target) != entry.outcome
            assert entry.at == START + timedelta(seconds=now)
            announced[entry.outcome.target] = entry.outcome
    assert announced == run.scheduler.outcomes
    for target in run.plan.targets:
        state = run.states[target.id]
        assert (state is State.BLOCKED) == bool(target.blocked)
        never_started = state in (State.BLOCKED, State.SKIPPED, State.DEFERRED)
        assert never_started == (target.id not in run.started)
        assert state.succeeded or target.id in run.reasons


@given(rollouts(unready=False))
def test_with_no_failure_and_a_patient_operator_everything_succeeds(run):
    assert all(state.succeeded for state in run.states.values())
    proven = tuple(p.Evidence(wave.name, None, proven=True) for wave in run.plan.waves)
    assert run.scheduler.standing == p.Standing(None, 0, "finished", evidence=proven)
