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
from fleetdeploy.rollout.dispatch import Backlog, ClusterQueue, Slots, earliest
from fleetdeploy.rollout.halting import Pace
from fleetdeploy.rollout.last_look_timing import LastLook
from fleetdeploy.rollout.waves import WaveSequence
from fleetdeploy.rollout.windows import Timetable


class Scheduler:
    """Decides what starts when. Call `step` at first, on every signal, and at `wake_at`.

    Once `done`, every target has an outcome. A `Retry` can still set the rollout going again.
    """

    def __init__(self, plan: Plan, pacing: p.Pacing) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self.done = False
        self.wake_at: datetime | None = None
        self._interactive = pacing.interactive
        self._targets = {target.id: target for target in plan.targets}
        self._foregone = list(filter(None, map(foregone, plan.targets)))
        self._unstarted = {target.id: target for target in plan.targets if not foregone(target)}
        self._retrying: set[str] = set()
        self._effects: list[p.Effect] = []
        self._do = do = self._effects.append

        self._pace = Pace(pacing.max_failures, do, stack=plan.is_stack)
        self._dependencies = Dependencies(plan.targets)
        self._last_look = LastLook(do)
        self._waves = WaveSequence(plan, pacing, self._last_look, do)
        self._slots = Slots(pacing)
        self._retries = Backlog(pacing.timetable, do)
        self._cleanups = Cleanups(self._targets, ClusterQueue(Timetable(), do))

    def step(self, now: datetime, *signals: p.Signal) -> list[p.Effect]:
        """Take in the signals, move the rollout on, and return the effects to carry out."""
        self._last_look.start(now)
        while self._foregone:
            self._end(self._foregone.pop())
        for signal in signals:
            self._hear(signal, now)
        self._halt_for_failed_checks()
        if not self._pace.interrupted:
            self._advance(now)
            self._dispatch(now)
            self._pace.announce(unstarted=bool(self._unstarted))
        self.done = bool(self._pace.interrupted) or not self._expects_more()
        if self.done:
            self._conclude()
        alarms = [self._retries.changes.reopens]
        if wave := self._waves.current:
            alarms += [wave.backlog.changes.reopens, *wave.proving.alarms]
        self.wake_at = earliest(moment for moment in alarms if moment and moment > now)
        effects = [replace(e, at=now) if isinstance(e, ev.Event) else e for e in self._effects]
        self._effects.clear()
        return effects

    @property
    def standing(self) -> p.Standing:
        """This shard's progress, for its report to the other shards."""
        pace, wave = self._pace, self._waves.unfinished
        standing = p.Standing(
            wave.name if wave else None,
            pace.failures,
            halt=pace.check_halt.message if pace.check_halt else "",
            evidence=self._waves.evidence,
        )
        if not self.done:
            return standing
        if wave is None:
            return replace(standing, ending="finished")
        not_started = pace.not_started or self._waves.why_later_not_started(self._retries.changes)
        if not_started == outcomes.STOPPED:
            return replace(standing, ending="stopped", halt="")
        ending: p.Ending = "deferred" if not_started.state is State.DEFERRED else "halted"
        return replace(standing, ending=ending, why=not_started.why.message)

    def _hear(self, signal: p.Signal, now: datetime) -> None:
        wave = self._waves.current
        match signal:
            case p.Finished():
                self._settle(signal)
            case p.SoakFailed(target, failure):
                self._remediate({target: failure})
            case p.SoakSeen(seconds) if wave:
                wave.proving.extend_soak(seconds, now)
            case p.Checked(run, reading) if wave:
                wave.proving.hear(run, reading)
            case p.ProofRecorded():
                self._waves.recorded()
            case p.Looked(doubted):
                self._conclude_look(doubted, now)
            case p.Elsewhere():
                self._pace.elsewhere = self._waves.elsewhere = signal
            case Approve(name) if not self._pace.stopped:
                self._waves.approve(name)
            case Retry(target) if target in self._targets:
                self._retry(self._targets[target])
            case Pause() | Resume() | Stop() | p.Interrupted():
                self._pace.hear(signal)

    def _settle(self, finished: p.Finished) -> None:
        outcome, name = finished.outcome, finished.outcome.target
        self._slots.release(name)
        self._retrying.discard(name)
        self._cleanups.settle(name)
        self._pace.count(self._targets[name], failed=not outcome.state.succeeded)
        if finished.failed_check and outcome.failure:
            self._pace.halt_for_check(self._targets[name], outcome.failure)
        self._last_look.settle(outcome)
        self._waves.of(name).settle(finished)
        self._end(outcome)

    def _end(self, outcome: Outcome) -> None:
        self._report(outcome)
        self._update_dependents(outcome)

    def _update_dependents(self, outcome: Outcome) -> None:
        """Update the dependents of a target that has ended, unless they have already started."""
        for target in self._dependencies.settle(outcome):
            if target.id in self._unstarted:
                self._review(target)
            elif target.id in self._retrying and self._dependencies.unmet[target.id]:
                self._withdraw_retry(target)

    def _review(self, target: TargetPlan) -> None:
        """Skip or queue an unstarted target, or undo its skip, according to its dependencies."""
        wave, was_skipped = self._waves.of(target.id), target.id in self._dependencies.skipped
        queue = wave.backlog.queue_for(target)
        if skipped := self._dependencies.review(target):
            queue.discard(target)
            wave.settle(p.Finished(skipped))
            self._report_if_new(skipped)
            return
        if was_skipped:
            self._waves.take_back(target.id, retry=False)
        if not self._dependencies.unmet[target.id]:
            # Finish the namespaces that have begun first, so that a bad release is found before
            # many namespaces are half upgraded.
            begun = any(self._targets[name].place == target.place for name in target.waits_for)
            queue.add(target, first=begun)

    def _conclude_look(self, doubted: tuple[Outcome, ...], now: datetime) -> None:
        for outcome in doubted:
            if outcome.state.succeeded:
                self._report(self.outcomes[outcome.target])
            else:
                self._settle(p.Finished(outcome))
        self._last_look.conclude(now)

    def _halt_for_failed_checks(self) -> None:
        pace, wave = self._pace, self._waves.current
        ending = bool(pace.stopped or pace.interrupted or pace.halted_here)
        failures = wave.proving.verdict(at_once=ending) if wave else {}
        for name, failure in failures.items():
            pace.halt_for_check(self._targets[name], failure)
        self._remediate(failures)

    def _remediate(self, failures: dict[str, Failure]) -> None:
        # A target that fails both its soak and a check is cleaned up only once.
        failures = {t: why for t, why in failures.items() if self._waves.of(t).is_healthy(t)}
        self._cleanups.add(failures)
        for name, failure in failures.items():
            target = self._targets[name]
            failed = Outcome(name, target.action, State.FAILED, failure=failure)
            self._last_look.settle(failed)
            self._pace.count(target, failed=True)
            self._waves.of(name).unsettle(name)
            self._update_dependents(failed)

    def _retry(self, target: TargetPlan) -> None:
        """Queue a failed target for a retry, if allowed. It counts as failed until it succeeds."""
        busy = target.id in self._retrying or target.id in self._cleanups.failures
        if not self._pace.has_failed(target) or busy or self._pace.stopped:
            return
        if unmet := self._dependencies.unmet[target.id]:
            self._do(ev.Notice(f"{target.id} can be retried once {min(unmet)} has succeeded"))
            return
        self._retrying.add(target.id)
        self._retries.queue_for(target).add(target)
        self._waves.take_back(target.id, retry=True)

    def _withdraw_retry(self, target: TargetPlan) -> None:
        if target.id not in self._slots.in_flight:
            self._retrying.discard(target.id)
            self._retries.queue_for(target).discard(target)
            self._waves.of(target.id).settle(p.Finished(self.outcomes[target.id]))

    def _may_advance(self) -> bool:
        """Tell whether the waves may move on. Another shard's halt does not stop our own checks."""
        return not self._pace.halt or (not self._pace.halted_here and self._waves.owes_checks)

    def _advance(self, now: datetime) -> None:
        if self._may_advance():
            self._waves.advance(now, stopped=self._pace.stopped)
        if not (self._waves.unfinished or self._pace.failures):
            # A retry can succeed after the last wave has finished, and needs a last look too.
            self._last_look.ensure_fresh(now)

    def _ungated_queues(self) -> list[ClusterQueue]:
        """Return the queues that neither a halt nor a wave's gate holds back."""
        queues, wave = [self._retries.changes, self._retries.unchanged], self._waves.current
        return [*queues, wave.backlog.unchanged] if wave else queues

    def _dispatch(self, now: datetime) -> None:
        pace, wave = self._pace, self._waves.current
        self._retries.changes.reopen(now)
        if wave:
            wave.backlog.changes.reopen(now)
        queues = [self._cleanups.queue]
        if not (pace.paused or pace.stopped):
            queues += self._ungated_queues()
            if wave and self._waves.rechecked and not pace.halt:
                queues.append(wave.backlog.changes)
        for target in self._slots.fill(queues, now):
            self._unstarted.pop(target.id, None)
            self.outcomes.pop(target.id, None)
            if failure := self._cleanups.failures.get(target.id):
                self._do(p.Remediate(target.id, failure))
            else:
                self._do(ev.TargetStarted(target.id, target.action))
                self._do(p.Drive(target.id))

    def _expects_more(self) -> bool:
        """Tell whether anything is under way, or is still worth waiting for."""
        waves, wave, is_attended = self._waves, self._waves.current, self._interactive
        if self._slots.in_flight or self._last_look.under_way or waves.recording:
            return True
        if self._pace.stopped:
            return False
        if any(queue.will_move(waits_for_windows=is_attended) for queue in self._ungated_queues()):
            return True
        if not (waves.unfinished and self._may_advance()):
            return False
        if not wave:
            # The next wave has not opened, and may be waiting for another shard.
            return not (waves.why_shut and waves.why_shut.is_final)
        if not wave.approved:
            return is_attended
        has_changes_to_start = wave.backlog.changes.will_move(waits_for_windows=is_attended)
        return wave.proving.under_way or has_changes_to_start

    def _conclude(self) -> None:
        """Give an outcome to every target that has none."""
        awaiting_cleanup = self._cleanups.failures
        for name in dict.fromkeys([*self._slots.in_flight, *awaiting_cleanup]):
            outcome = outcomes.interrupted(self._targets[name], awaiting_cleanup.get(name))
            self._settle(p.Finished(outcome))
        if wave := self._waves.current:
            wave.proving.cut_short()
        for target in sorted(self._unstarted.values(), key=self._dependencies.position):
            not_started = (
                outcomes.held_back(target, (self.outcomes[needed] for needed in target.waits_for))
                or self._pace.not_started
                or self._waves.why_not_started(target, self._retries.changes)
            )
            self._report_if_new(outcomes.unstarted(target, not_started))

    def _report_if_new(self, outcome: Outcome) -> None:
        if outcome != self.outcomes.get(outcome.target):
            self._report(outcome)

    def _report(self, outcome: Outcome) -> None:
        self.outcomes[outcome.target] = outcome
        self._do(ev.TargetFinished(outcome))
