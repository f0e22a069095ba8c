"""Decides what starts when: a state machine that takes signals and the time, and returns effects.

A step must not look at every target, as a rollout of thousands has a step for each of them.
"""

from dataclasses import replace
from datetime import datetime

from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.operator_commands import Approve, Pause, Resume, Retry, Stop
from fleetdeploy.model.outcome import Outcome, State, foregone
from fleetdeploy.model.plan import Plan, TargetPlan
from fleetdeploy.rollout import outcomes
from fleetdeploy.rollout import pacing as p
from fleetdeploy.rollout.dependencies import Cleanups, Dependencies
from fleetdeploy.rollout.dispatch import Dispatcher
from fleetdeploy.rollout.halting import Pace
from fleetdeploy.rollout.last_look_timing import LastLook
from fleetdeploy.rollout.queues import earliest
from fleetdeploy.rollout.waves import WaveSequence


class Scheduler:
    """Decides what starts when. Call `step` at first, on every signal, and at `wake_at`.

    Once `done`, every target has an outcome. A `Retry` can still set the rollout going again.
    """

    def __init__(self, plan: Plan, pacing: p.Pacing) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self.done = False
        self.wake_at: datetime | None = None
        self._pacing = pacing
        self._targets = {target.id: target for target in plan.targets}
        self._foregone = list(filter(None, map(foregone, plan.targets)))
        self._unstarted = {target.id: target for target in plan.targets if not foregone(target)}
        self._retrying: set[str] = set()

        self._pace = Pace(pacing.max_failures, self._do, stack=plan.is_stack)
        self._dependencies = Dependencies(plan.targets)
        self._last_look = LastLook(self._do)
        self._waves = WaveSequence(plan, pacing, self._last_look, self._do)
        self._dispatcher = Dispatcher(pacing, self._do)
        self._cleanups = Cleanups(self._targets, self._dispatcher.cleanups)
        self._effects: list[p.Effect] = []

    def step(self, now: datetime, *signals: p.Signal) -> list[p.Effect]:
        """Take in the signals, move the rollout on, and return the effects to carry out."""
        self._last_look.start(now)
        while self._foregone:
            self._end(self._foregone.pop(), now)
        for signal in signals:
            self._hear(signal, now)
        self._halt_for_failed_checks(now)
        if not self._pace.interrupted:
            self._advance(now)
            self._dispatch(now)
            self._pace.announce(now, unstarted=bool(self._unstarted))
        self.done = bool(self._pace.interrupted) or not self._expects_more()
        if self.done:
            self._conclude(now)
        wave = self._waves.current
        due = [self._dispatcher.retries.reopens]
        if wave:
            due += [wave.changes.reopens, wave.proving.wake_at(now)]
        self.wake_at = earliest(moment for moment in due if moment and moment > now)
        effects, self._effects = self._effects, []
        return effects

    @property
    def standing(self) -> p.Standing:
        """This shard's progress, for its report to the other shards."""
        wave, failures = self._waves.unfinished, self._pace.failures
        halt = self._pace.check_halt.message if self._pace.check_halt else ""
        standing = p.Standing(wave, failures, halt=halt, evidence=self._waves.evidence)
        if not self.done:
            return standing
        if wave is None:
            return replace(standing, ending="finished")
        retries = self._dispatcher.retries
        not_started = self._pace.not_started or self._waves.why_later_not_started(retries)
        if not_started == outcomes.STOPPED:
            return replace(standing, ending="stopped", halt="")
        ending: p.Ending = "deferred" if not_started.state is State.DEFERRED else "halted"
        return replace(standing, ending=ending, why=not_started.why.message)

    def _do(self, effect: p.Effect) -> None:
        self._effects.append(effect)

    def _hear(self, signal: p.Signal, now: datetime) -> None:
        wave = self._waves.current
        match signal:
            case p.Finished():
                self._settle(signal, now)
            case p.SoakFailed(target, failure):
                self._remediate({target: failure}, now)
            case p.SoakSeen(seconds) if wave:
                wave.proving.make_up_soak(seconds, now)
            case p.Checked() if wave:
                wave.proving.hear(signal, now)
            case p.ProofRecorded():
                self._waves.recorded()
            case p.Looked(doubted):
                self._conclude_look(doubted, now)
            case p.Elsewhere():
                self._pace.elsewhere = self._waves.elsewhere = signal
            case Approve(name) if wave and wave.name == name and not self._pace.stopped:
                wave.approve(now)
            case Retry(target) if target in self._targets:
                self._retry(self._targets[target], now)
            case Pause() | Resume() | Stop() | p.Interrupted():
                self._pace.hear(signal)

    def _settle(self, finished: p.Finished, now: datetime) -> None:
        outcome, name = finished.outcome, finished.outcome.target
        self._dispatcher.release(name)
        self._retrying.discard(name)
        self._cleanups.settle(name)
        self._pace.count(self._targets[name], failed=not outcome.state.succeeded)
        if finished.failed_check and outcome.failure:
            self._pace.halt_for_check(self._targets[name], outcome.failure)
        self._last_look.settle(outcome)
        self._waves.of(name).settle(finished)
        self._end(outcome, now)

    def _end(self, outcome: Outcome, now: datetime) -> None:
        self._report(outcome, now)
        self._pass_on(outcome, now)

    def _pass_on(self, outcome: Outcome, now: datetime) -> None:
        """Update the dependents of a target that has ended, unless they have already started."""
        for target in self._dependencies.settle(outcome):
            if target.id in self._unstarted:
                self._review(target, now)
            elif target.id in self._retrying and self._dependencies.unmet[target.id]:
                self._withdraw_retry(target)

    def _review(self, target: TargetPlan, now: datetime) -> None:
        """Skip or queue an unstarted target, or undo its skip, according to its dependencies."""
        wave, was_skipped = self._waves.of(target.id), target.id in self._dependencies.skipped
        if skipped := self._dependencies.review(target):
            wave.queue_for(target).discard(target)
            wave.settle(p.Finished(skipped))
            self._report_if_new(skipped, now)
            return
        if was_skipped:
            self._waves.return_to(target.id)
        if not self._dependencies.unmet[target.id]:
            # Finish the namespaces that have begun first, so that a bad release is found before
            # many namespaces are half upgraded.
            begun = any(self._targets[name].place == target.place for name in target.waits_for)
            wave.queue_for(target).add(target, first=begun)

    def _conclude_look(self, doubted: tuple[Outcome, ...], now: datetime) -> None:
        for outcome in doubted:
            if outcome.state.succeeded:
                self._report(self.outcomes[outcome.target], now)
            else:
                self._settle(p.Finished(outcome), now)
        self._last_look.conclude(now)

    def _halt_for_failed_checks(self, now: datetime) -> None:
        pace, wave = self._pace, self._waves.current
        ending = bool(pace.stopped or pace.interrupted or pace.halted_here)
        failures = wave.proving.verdict(at_once=ending) if wave else {}
        if failures:
            for name, failure in failures.items():
                pace.halt_for_check(self._targets[name], failure)
            self._remediate(failures, now)

    def _remediate(self, failures: dict[str, Failure], now: datetime) -> None:
        # A target that fails both its soak and a check is cleaned up only once.
        failures = {t: why for t, why in failures.items() if t in self._waves.of(t).proving.healthy}
        self._cleanups.add(failures)
        for name, failure in failures.items():
            target = self._targets[name]
            self._last_look.forget(name)
            self._pace.count(target, failed=True)
            self._waves.of(name).unsettle(name)
            self._pass_on(Outcome(name, target.action, State.FAILED, failure=failure), now)

    def _retry(self, target: TargetPlan, now: datetime) -> None:
        """Queue a failed target for a retry, if allowed. It counts as failed until it succeeds."""
        busy = target.id in self._retrying or target.id in self._cleanups.failures
        if not self._pace.has_failed(target) or busy or self._pace.stopped:
            return
        if unmet := self._dependencies.unmet[target.id]:
            self._do(
                ev.Notice(f"{target.id} can be retried once {min(unmet)} has succeeded", at=now)
            )
            return
        self._retrying.add(target.id)
        self._dispatcher.retries_like(target).add(target)
        self._waves.retry(target.id)

    def _withdraw_retry(self, target: TargetPlan) -> None:
        if target.id not in self._dispatcher.in_flight:
            self._retrying.discard(target.id)
            self._dispatcher.retries_like(target).discard(target)
            self._waves.of(target.id).settle(p.Finished(self.outcomes[target.id]))

    def _may_advance(self) -> bool:
        """Tell whether the waves may move on. Another shard's halt does not stop our own checks."""
        return not self._pace.halt or (not self._pace.halted_here and self._waves.owes_checks)

    def _advance(self, now: datetime) -> None:
        if self._may_advance():
            self._waves.advance(now, stopped=self._pace.stopped)
        if not (self._waves.unfinished or self._pace.failures):
            # A retry can succeed after the last wave has finished, and needs a last look too.
            self._last_look.passes(now)

    def _dispatch(self, now: datetime) -> None:
        paused = self._pace.paused or self._pace.stopped
        changes = self._waves.cleared and not self._pace.halt
        for target in self._dispatcher.starts(
            now, self._waves.current, paused=paused, changes=changes
        ):
            self._start(target, now)

    def _start(self, target: TargetPlan, now: datetime) -> None:
        self._unstarted.pop(target.id, None)
        self.outcomes.pop(target.id, None)
        if failure := self._cleanups.failures.get(target.id):
            self._do(p.Remediate(target.id, failure))
        else:
            self._do(ev.TargetStarted(target.id, target.action, at=now))
            self._do(p.Drive(target.id))

    def _expects_more(self) -> bool:
        """Tell whether anything is under way, or is still worth waiting for."""
        waves, wave = self._waves, self._waves.current
        if self._dispatcher.in_flight or self._last_look.under_way or waves.recording:
            return True
        if self._pace.stopped:
            return False
        if self._dispatcher.has_retries_or_unchanged(wave):
            return True
        if not (waves.unfinished and self._may_advance()):
            return False
        if not wave:
            return not (waves.shut and waves.shut.state)
        if not wave.open:
            return self._pacing.interactive
        return wave.proving.under_way or self._dispatcher.will_move(wave.changes)

    def _conclude(self, now: datetime) -> None:
        """Give an outcome to every target that has none."""
        unclean = self._cleanups.failures
        for name in dict.fromkeys([*self._dispatcher.in_flight, *unclean]):
            outcome = outcomes.interrupted(self._targets[name], unclean.get(name))
            self._settle(p.Finished(outcome), now)
        if wave := self._waves.current:
            wave.proving.cut_short(now)
        for target in sorted(self._unstarted.values(), key=self._dependencies.position):
            not_started = (
                outcomes.after(target, (self.outcomes[needed] for needed in target.waits_for))
                or self._pace.not_started
                or self._waves.why_not_started(target, self._dispatcher.retries)
            )
            self._report_if_new(outcomes.unstarted(target, not_started), now)

    def _report_if_new(self, outcome: Outcome, now: datetime) -> None:
        if outcome != self.outcomes.get(outcome.target):
            self._report(outcome, now)

    def _report(self, outcome: Outcome, now: datetime) -> None:
        self.outcomes[outcome.target] = outcome
        self._do(ev.TargetFinished(outcome, at=now))
