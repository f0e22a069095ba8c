"""Decides what starts when: a state machine that takes signals and the time, and returns effects.

Only entering a wave and ending the run look at more than a few targets.
"""

from collections import deque
from datetime import datetime

from fleetdeploy.model import events as ev
from fleetdeploy.model.commands import Approve, Pause, Resume, Retry, Stop
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Action, Plan, TargetPlan, WavePlan
from fleetdeploy.rules.rollout import skip_reasons
from fleetdeploy.rules.rollout.last_look import LastLook
from fleetdeploy.rules.rollout.pacing import (
    Drive,
    Effect,
    Elsewhere,
    Ending,
    Finished,
    Interrupted,
    Looked,
    Obstacle,
    Pacing,
    Remediate,
    Signal,
    SoakFailed,
    SoakRecorded,
    SoakSeen,
    Standing,
)
from fleetdeploy.rules.rollout.queues import ClusterQueue, Slots, earliest
from fleetdeploy.rules.rollout.wave_state import CurrentWave
from fleetdeploy.rules.schedule.windows import closure


class Scheduler:
    """Call `step` at the start, on every signal, and at `wake_at`, until `done`.

    Once `done`, every target has an outcome. A `Retry` can still set the rollout going again.
    """

    def __init__(self, plan: Plan, pacing: Pacing) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self.done = False
        self.wake_at: datetime | None = None
        self._pacing = pacing
        self._targets = {target.id: target for target in plan.targets}
        self._blocked = [target for target in plan.targets if target.blocked]
        self._unstarted = {target.id: target for target in plan.targets if not target.blocked}
        self._failed: set[str] = set()
        self._retrying: set[str] = set()
        self._soak_failures: dict[str, Failure] = {}

        whole = [WavePlan("all", tuple(self._targets))] if plan.targets else []
        self._waves = deque(plan.waves or whole)
        self._wave: CurrentWave | None = None
        self._cleared: CurrentWave | None = None
        """The wave whose changes the last look has let start."""
        self._last_look = LastLook(self._do)
        self._slots = Slots(pacing.parallel, pacing.per_cluster)
        self._cleanups, self._retries, self._checks, self._changes = (
            ClusterQueue() for _ in range(4)
        )

        self._elsewhere = Elsewhere()
        self._paused = self._stopped = False
        self._interrupted: Obstacle | None = None
        self._pace = "running"
        self._awaited: Obstacle | None = None
        self._effects: list[Effect] = []

    def step(self, now: datetime, *signals: Signal) -> list[Effect]:
        self._last_look.start(now)
        while self._blocked:
            t = self._blocked.pop()
            self._report(Outcome(t.id, t.action, State.BLOCKED, t.revision, t.blocked), now)
        for signal in signals:
            self._hear(signal, now)
        if not self._interrupted:
            self._advance(now)
            self._dispatch(now)
            self._announce_pace(now)
        self.done = bool(self._interrupted) or not self._expects_more()
        if self.done:
            self._conclude(now)
        due = [self._retries.reopens, self._changes.reopens, self._wave and self._wave.soak_until]
        self.wake_at = earliest(moment for moment in due if moment and moment > now)
        effects, self._effects = self._effects, []
        return effects

    @property
    def standing(self) -> Standing:
        wave, failures = self._waves[0].name if self._waves else None, len(self._failed)
        if not self.done:
            return Standing(wave, failures)
        if wave is None:
            return Standing(wave, failures, "finished")
        obstacle = self._obstacle_for_later_waves()
        if obstacle is skip_reasons.STOPPED:
            return Standing(wave, failures, "stopped")
        ending: Ending = "deferred" if obstacle.state is State.DEFERRED else "halted"
        return Standing(wave, failures, ending, obstacle.why.message)

    def _do(self, effect: Effect) -> None:
        self._effects.append(effect)

    def _hear(self, signal: Signal, now: datetime) -> None:
        match signal:
            case Finished():
                self._settle(signal, now)
            case SoakFailed(target, failure):
                self._remediate(target, failure)
            case SoakSeen(seconds) if self._wave:
                self._wave.make_up_soak(seconds, now)
            case SoakRecorded() if self._wave:
                self._wave.recording = False
            case Looked(doubted):
                self._conclude_look(doubted, now)
            case Elsewhere():
                self._elsewhere = signal
            case Approve(name) if self._wave and self._wave.name == name and not self._stopped:
                self._wave.approve(now)
            case Retry(target):
                self._retry(target)
            case Pause() | Resume():
                self._paused = isinstance(signal, Pause)
            case Stop():
                self._stopped = True
            case Interrupted():
                # Settled now: the targets that the abort itself fails are not why the rest stay.
                self._interrupted = self._obstacle_for_all() or skip_reasons.STOPPED

    def _settle(self, finished: Finished, now: datetime) -> None:
        target = finished.outcome.target
        self._slots.release(target)
        self._retrying.discard(target)
        self._soak_failures.pop(target, None)
        if finished.outcome.state.succeeded:
            self._failed.discard(target)
        else:
            self._failed.add(target)
        self._last_look.settle(finished.outcome)
        if self._wave:
            self._wave.settle(finished)
        self._report(finished.outcome, now)

    def _conclude_look(self, doubted: tuple[Outcome, ...], now: datetime) -> None:
        for outcome in doubted:
            if outcome.state.succeeded:
                self._report(self.outcomes[outcome.target], now)
            else:
                self._settle(Finished(outcome), now)
        self._last_look.conclude(now)

    def _remediate(self, target: str, failure: Failure) -> None:
        self._last_look.forget(target)
        self._failed.add(target)
        self._soak_failures[target] = failure
        self._cleanups.add(self._targets[target])
        if self._wave:
            self._wave.unsettle(target)

    def _retry(self, name: str) -> None:
        """The target still counts as failed until it has succeeded."""
        busy = name in self._retrying or name in self._soak_failures
        if name not in self._failed or busy or self._stopped:
            return
        self._retrying.add(name)
        target = self._targets[name]
        (self._checks if target.action is Action.NONE else self._retries).add(target)
        if self._wave and name in self._wave.members:
            self._wave.unsettle(name)
            self._wave.end_soak()

    def _halt(self) -> Failure | None:
        budget, elsewhere = self._pacing.max_failures, self._elsewhere.failures
        if budget is not None and len(self._failed) + elsewhere > budget:
            return skip_reasons.budget_spent(len(self._failed), elsewhere, budget)
        return self._elsewhere.halt

    def _advance(self, now: datetime) -> None:
        while self._waves and not self._halt():
            wave = self._wave = self._wave or self._enter(self._waves[0], now)
            if not (wave and wave.open):
                return
            # An approval or another shard may have kept the wave waiting for long.
            if self._cleared is not wave and not self._last_look.passes(now):
                return
            self._cleared = wave
            if not (wave.passes(now, may_soak=not self._stopped) and self._last_look.passes(now)):
                return
            self._do(ev.WaveFinished(self._waves.popleft().name, at=now))
            self._wave = None
        if not (self._waves or self._failed):
            self._last_look.passes(now)  # After a retry.

    def _enter(self, plan: WavePlan, now: datetime) -> CurrentWave | None:
        if self._stopped:
            return None
        if obstacle := self._elsewhere.obstacles.get(plan.name):
            if obstacle.state is None and obstacle != self._awaited:
                self._do(ev.Notice(f"wave {plan.name} {obstacle.why.message}", "info", at=now))
            self._awaited = obstacle
            return None
        members = [self._unstarted[name] for name in plan.targets if name in self._unstarted]
        for target in members:
            (self._checks if target.action is Action.NONE else self._changes).add(target)
        wave = CurrentWave(plan, members, self._do)
        wave.arrive(self._pacing, now)
        return wave

    def _dispatch(self, now: datetime) -> None:
        self._retries.reopen(now)
        self._changes.reopen(now)
        # Nothing holds a cleanup back. A check writes nothing, so only the operator holds it back.
        queues = [self._cleanups]
        if not (self._paused or self._stopped):
            queues += [self._retries, self._checks]
            if self._wave and self._wave is self._cleared and not self._halt():
                queues.append(self._changes)
        while offer := self._slots.offer(queues):
            queue, cluster = offer
            if queue in (self._cleanups, self._checks) or self._in_window(queue, cluster, now):
                self._start(queue.take(cluster), now)

    def _in_window(self, queue: ClusterQueue, cluster: str, now: datetime) -> bool:
        if self._pacing.ignore_windows:
            return True
        closed = closure(cluster, self._pacing.windows.get(cluster, ()), self._pacing.schedule, now)
        if closed:
            for target in queue.park(cluster, closed):
                self._do(ev.TargetDeferred(target.id, closed.why, closed.until, at=now))
        return not closed

    def _start(self, target: TargetPlan, now: datetime) -> None:
        self._slots.occupy(target)
        self._unstarted.pop(target.id, None)
        self.outcomes.pop(target.id, None)
        if failure := self._soak_failures.get(target.id):
            self._do(Remediate(target.id, failure))
        else:
            self._do(ev.TargetStarted(target.id, target.action, at=now))
            self._do(Drive(target.id))

    def _announce_pace(self, now: datetime) -> None:
        halt = self._halt()
        if self._stopped:
            change = ev.PaceChanged("stopping", "asked to stop", at=now)
        elif self._paused:
            change = ev.PaceChanged("paused", at=now)
        elif halt and (self._unstarted or self._pace == "stopping"):
            change = ev.PaceChanged("stopping", halt.message, at=now)
        else:
            change = ev.PaceChanged("running", at=now)
        if change.pace != self._pace:
            self._pace = change.pace
            self._do(change)

    def _expects_more(self) -> bool:
        if self._slots.taken or self._last_look.under_way or (self._wave and self._wave.recording):
            return True
        if self._stopped:
            return False
        if self._will_move(self._retries) or self._will_move(self._checks):
            return True
        if not self._waves or self._halt():
            return False
        if not self._wave:
            return self._elsewhere.obstacles[self._waves[0].name].state is None
        if not self._wave.open:
            return self._pacing.interactive
        return bool(self._wave.soak_until) or self._will_move(self._changes)

    def _will_move(self, queue: ClusterQueue) -> bool:
        return queue.ready or (self._pacing.interactive and queue.reopens is not None)

    def _conclude(self, now: datetime) -> None:
        for name in dict.fromkeys([*self._slots.taken, *self._soak_failures]):
            outcome = skip_reasons.interrupted(self._targets[name], self._soak_failures.get(name))
            self._settle(Finished(outcome), now)
        if self._wave and self._wave.soak_until:
            self._wave.end_soak()
            message = f"the soak of wave {self._wave.name} was cut short, and will start afresh"
            self._do(ev.Notice(message, "info", at=now))
        later = self._obstacle_for_later_waves()
        for target in self._unstarted.values():
            current = self._wave and target.id in self._wave.members
            obstacle = self._obstacle_for(target) if current else later
            if (outcome := skip_reasons.unstarted(target, obstacle)) != self.outcomes.get(
                target.id
            ):
                self._report(outcome, now)

    def _obstacle_for_all(self) -> Obstacle | None:
        halt = self._halt()
        return self._interrupted or (Obstacle(halt, State.SKIPPED) if halt else None)

    def _obstacle_for(self, member: TargetPlan) -> Obstacle:
        if obstacle := self._obstacle_for_all():
            return obstacle
        if self._wave and member.action is not Action.NONE:
            if not self._wave.open:
                return skip_reasons.awaiting_approval(self._wave.name)
            if closed := self._changes.parked.get(member.cluster):
                return Obstacle(closed.why, State.DEFERRED)
        return skip_reasons.STOPPED

    def _obstacle_for_later_waves(self) -> Obstacle:
        if obstacle := self._obstacle_for_all():
            return obstacle
        if not self._wave:
            obstacle = self._elsewhere.obstacles.get(self._waves[0].name) if self._waves else None
            return obstacle if obstacle and obstacle.state else skip_reasons.STOPPED
        if not self._wave.open:
            return skip_reasons.behind(
                self._wave.name, skip_reasons.awaiting_approval(self._wave.name).why
            )
        for closed in (*self._changes.parked.values(), *self._retries.parked.values()):
            return skip_reasons.behind(self._wave.name, closed.why)
        return skip_reasons.STOPPED

    def _report(self, outcome: Outcome, now: datetime) -> None:
        self.outcomes[outcome.target] = outcome
        self._do(ev.TargetFinished(outcome, at=now))
