"""Runs the scheduler on virtual time, against targets whose fate is scripted.

    run = Simulation(plan_of({"canary": ["a/1"], "rest": ["a/2"]}), fates={"a/1": Fate(fails=1)})
    run.send(30, Retry("a/1")).play()
    run.states, run.reasons, run.started["a/2"], run.events(WaveOpened)

Times are seconds since START.
"""

import heapq
import math
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import count

from fleetdeploy.history.proof import Proof
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Action, Plan, TargetPlan, WavePlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.rollout import CheckReading, Result
from fleetdeploy.rollout import pacing as p
from fleetdeploy.rollout.scheduler import Scheduler
from fleetdeploy.rollout.windows import Timetable

START = datetime(2027, 1, 5, 12, tzinfo=UTC)
CRASH = Failure(Reason.CRASH_LOOP, "it crashes")


@dataclass(frozen=True)
class Fate:
    takes: int = 10
    fails: int = 0
    """How many attempts."""
    goes_bad: int | None = None
    """How far into its first soak."""
    soaked: bool = False
    lapses: int | None = None
    """From when a last look finds it broken, until it is retried."""
    checked: tuple[str, ...] = ()
    """The digests of the checks that it has passed before."""
    failed_check: bool = False


def plan_of(waves, unchanged=(), blocked=(), soak=None, approve=(), waits_for=None):
    targets = tuple(
        TargetPlan(
            name,
            *name.partition(":")[0].split("/"),
            "app",
            Action.NONE if name in unchanged else Action.UPGRADE,
            "",
            wave=wave,
            blocked=Failure(Reason.CONFLICT, "taken") if name in blocked else None,
            waits_for=tuple((waits_for or {}).get(name, ())),
        )
        for wave, names in waves.items()
        for name in names
    )
    plans = tuple(
        WavePlan(wave, tuple(names), (soak or {}).get(wave, 0), wave in approve)
        for wave, names in waves.items()
    )
    return Plan("app", "app 1.0.0", targets, plans)


class Simulation:
    def __init__(self, plan, fates=None, results=None, windows=None, **pacing):
        """`results` are by a check's name and first target, such as "pass fail". The last stays."""
        self.plan = plan
        pacing.setdefault("timetable", Timetable(windows=windows or {}))
        self.pacing = replace(p.Pacing(parallel=4, per_cluster=4, max_failures=0), **pacing)
        self.scheduler = Scheduler(plan, self.pacing)
        self.now = self.look_takes = 0
        self.log = []
        """Every signal and effect, in order, with its time."""
        self.started = {}
        self._fates = dict(fates or {})
        self._results = {key: text.split() for key, text in (results or {}).items()}
        self._actions = {target.id: target.action for target in plan.targets}
        self._attempts = Counter()
        self._due = []
        self._serial = count()

    @property
    def states(self):
        return {name: outcome.state for name, outcome in self.scheduler.outcomes.items()}

    @property
    def reasons(self):
        return {t: o.failure.reason for t, o in self.scheduler.outcomes.items() if o.failure}

    def events(self, kind):
        return [entry for _, entry in self.log if isinstance(entry, kind)]

    def send(self, when, signal):
        heapq.heappush(self._due, (when, next(self._serial), signal))
        return self

    def play(self):
        """Until the scheduler is done. Fails if it would wait for ever."""
        while True:
            signals = []
            while self._due and self._due[0][0] <= self.now:
                signals.append(heapq.heappop(self._due)[2])
            effects = self.scheduler.step(START + timedelta(seconds=self.now), *signals)
            self.log += [(self.now, entry) for entry in (*signals, *effects)]
            for effect in effects:
                self._perform(effect)
            if self.scheduler.done:
                return self
            moments = [when for when, _, _ in self._due[:1]]
            if self.scheduler.wake_at:
                moments.append((self.scheduler.wake_at - START).total_seconds())
            assert moments, "the scheduler waits for nothing"
            self.now = min(moments)
            assert self.now < 2 * 86400, "the scheduler goes round in circles"

    def _fate(self, target):
        return self._fates.get(target, Fate())

    def _finish(self, target, state, cause=CRASH):
        failure = None if state.succeeded else cause
        outcome = Outcome(target, self._actions[target], state, failure=failure)
        fate = self._fate(target)
        passed = Proof(math.inf if fate.soaked else 0, frozenset(fate.checked))
        self.send(self.now + fate.takes, p.Finished(outcome, passed, fate.failed_check))

    def _perform(self, effect):
        match effect:
            case p.Drive(target):
                self.started[target] = self.now
                self._attempts[target] += 1
                state = State.UNCHANGED if self._actions[target] is Action.NONE else State.DEPLOYED
                failed = self._attempts[target] <= self._fate(target).fails
                self._finish(target, State.FAILED if failed else state)
            case p.Remediate(target, cause):
                self._fates[target] = replace(self._fate(target), goes_bad=None)
                self._finish(target, State.ROLLED_BACK, cause)
            case p.WatchSoak(targets):
                for target in targets:
                    if (delay := self._fate(target).goes_bad) is not None:
                        self.send(self.now + delay, p.SoakFailed(target, CRASH))
            case p.EndSoakWatch():
                self._due = sorted(due for due in self._due if not isinstance(due[2], p.SoakFailed))
            case p.LookAgain(targets):
                lapsed = [t for t in targets if (self._fate(t).lapses or math.inf) <= self.now]
                for target in lapsed:
                    self._fates[target] = replace(self._fate(target), lapses=None)
                found = (Outcome(t, self._actions[t], State.FAILED, failure=CRASH) for t in lapsed)
                self.send(self.now + self.look_takes, p.Looked(tuple(found)))
            case p.RunCheck(check):
                results = self._results.get((check.name, check.targets[0]), ["pass"])
                result = Result(results.pop(0) if results[1:] else results[0])
                self.send(self.now + 5, p.Checked(effect, CheckReading(result, "as scripted")))
            case p.RecordProof():
                self.send(self.now + 1, p.ProofRecorded())
