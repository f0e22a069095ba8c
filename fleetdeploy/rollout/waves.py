"""Opens each wave in turn, once it is approved and the waves before it are proven."""

import shlex
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import takewhile

from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.outcome import State, foregone
from fleetdeploy.model.plan import Action, Plan, TargetPlan, WavePlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.plan.decisions.requirements import RUN_REQUIRED_WAVE
from fleetdeploy.rollout.dispatch import Backlog, ClusterQueue
from fleetdeploy.rollout.last_look_timing import LastLook
from fleetdeploy.rollout.outcomes import STOPPED
from fleetdeploy.rollout.pacing import Effect, Elsewhere, Evidence, Finished, NotStarted, Pacing
from fleetdeploy.rollout.proving import Proving


class GatedWave:
    """One wave in a rollout: its members, their backlog, its approval and its proof."""

    def __init__(
        self,
        plan: WavePlan,
        targets: Sequence[TargetPlan],
        pacing: Pacing,
        do: Callable[[Effect], None],
    ) -> None:
        """Leave out blocked and held targets, which neither delay the wave nor soak."""
        members = [target for target in targets if not foregone(target)]
        self.plan = plan
        self.name = plan.name
        self.members = {target.id: target for target in members}
        self.unsettled = set(self.members)
        """The members that have no outcome."""
        self.backlog = Backlog(pacing.timetable, do)
        self.proving = Proving(plan, do)
        has_work = any(target.has_work for target in members)
        self.approved = plan.name in pacing.approved or not (plan.approve and has_work)
        self._changing = {t.key for t in members if t.action.is_change}
        """The keys of the releases that the wave changes. Outside a stack, the only key is None."""
        self._ids_by_key: dict[str | None, list[str]] = {}
        for target in targets:
            self._ids_by_key.setdefault(target.key, []).append(target.id)
        for target in members:
            if not target.waits_for:
                self.backlog.queue_for(target).add(target)

    @property
    def evidence(self) -> list[Evidence]:
        """Whether the wave has proven each of its releases."""
        return [Evidence(self.name, key, self.proves(key)) for key in self._ids_by_key]

    def is_healthy(self, target: str) -> bool:
        """Tell whether a member has succeeded, and has not failed since."""
        return target in self.proving.left_to_pass

    def proves(self, key: str | None) -> bool:
        """Tell whether any target of this release has passed all that the wave asks."""
        return any(map(self.proving.has_proven, self._ids_by_key[key]))

    def why_unproven(self, earlier: Sequence[Evidence]) -> NotStarted | None:
        """Return why the wave's changes cannot start, if an earlier wave has had no success.

        Each earlier wave needs a target that is healthy, and has passed its soak and checks. In a
        stack, it needs such a target for each of its releases that this wave changes.
        """
        if not self._changing:
            return None
        proven = {(found.wave, found.key) for found in earlier if found.proven}
        waves_with_proof = {wave for wave, _ in proven}
        for wave, key, _ in earlier:
            if wave not in waves_with_proof:
                message = f"no target of wave {wave} has succeeded"
            elif key in self._changing and (wave, key) not in proven:
                message = f"the release {key} has succeeded nowhere in wave {wave}"
            else:
                continue
            if wave == self.plan.requires:
                failure = Failure(Reason.REQUIREMENT_UNMET, message, RUN_REQUIRED_WAVE)
                return NotStarted(failure, State.BLOCKED)
            hint = "Bring one of that wave's targets back, or select the later waves alone."
            return NotStarted(Failure(Reason.WAVE_UNPROVEN, message, hint), State.SKIPPED)
        return None

    def settle(self, finished: Finished) -> None:
        """Note a member's outcome. One that succeeded goes on to the soak and the checks."""
        target = finished.outcome.target
        self.unsettled.discard(target)
        self.proving.dismiss(target)
        if finished.outcome.state.succeeded:
            self.proving.admit(target, finished.passed)

    def unsettle(self, target: str) -> None:
        """Take back a member's outcome, so that the wave waits for another."""
        self.unsettled.add(target)
        self.proving.dismiss(target)


class WaveSequence:
    """The waves of a rollout, of which one at a time has its turn."""

    def __init__(
        self, plan: Plan, pacing: Pacing, last_look: LastLook, do: Callable[[Effect], None]
    ) -> None:
        self.current: GatedWave | None = None
        self.rechecked = False
        """Whether the earlier waves were checked again, so that this wave's changes may start."""
        self.elsewhere = Elsewhere()
        targets = {target.id: target for target in plan.targets}
        self._waves = [
            GatedWave(wave, [targets[name] for name in wave.targets if name in targets], pacing, do)
            for wave in plan.waves
        ]
        self._index = {name: n for n, wave in enumerate(self._waves) for name in wave.members}
        self._finished = 0
        self._announced_wait: NotStarted | None = None
        self._pacing = pacing
        self._last_look = last_look
        self._do = do

    @property
    def unfinished(self) -> GatedWave | None:
        """The first wave that has not finished."""
        return self._waves[self._finished] if self._finished < len(self._waves) else None

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        """Which releases have succeeded in each finished wave."""
        return tuple(found for wave in self._waves[: self._finished] for found in wave.evidence)

    @property
    def why_shut(self) -> NotStarted | None:
        """Why the next wave cannot open: a shard is behind, or an earlier wave is unproven."""
        if not (wave := self.unfinished):
            return None
        awaited = self.elsewhere.not_started_by_wave.get(wave.name)
        if awaited or not self._pacing.needs_proof:
            return awaited
        from_others = self.elsewhere.evidence_by_wave.get(wave.name, ())
        return wave.why_unproven([*self.evidence, *from_others])

    @property
    def recording(self) -> bool:
        """Whether a wave's pass is being written to its targets' records."""
        return any(wave.proving.recording for wave in self._waves)

    @property
    def owes_checks(self) -> bool:
        """Whether a wave whose targets have all ended still has checks to run."""
        settled = takewhile(lambda wave: not wave.unsettled, self._waves[self._finished :])
        return any(wave.proving.owes_checks for wave in settled)

    def recorded(self) -> None:
        """Note that the pass has been written."""
        for wave in self._waves:
            wave.proving.recording = False

    def of(self, target: str) -> GatedWave:
        """Return the wave of which a target is a member."""
        return self._waves[self._index[target]]

    def approve(self, name: str) -> None:
        """Open the current wave, if it is the one that the operator has approved."""
        if self.current and self.current.name == name and not self.current.approved:
            self.current.approved = True
            self._do(ev.WaveOpened(name))

    def advance(self, now: datetime, *, stopped: bool) -> None:
        """Open and finish the waves in order, until one of them has to wait."""
        while wave := self.unfinished:
            if not (self.current or stopped):
                self._enter(wave)
            if not (self.current and wave.approved):
                return
            # An approval or another shard may have taken long, so look at the earlier waves again.
            if not self.rechecked and self._last_look.ensure_fresh(now):
                if self.why_shut:  # An earlier wave has lost the target that proved it.
                    self.current = None
                    return
                self.rechecked = True
            if not self.rechecked or wave.unsettled:
                return
            has_passed = wave.proving.advance(now, stopped=stopped)
            if not (has_passed and self._last_look.ensure_fresh(now)):
                return
            self._do(ev.WaveFinished(wave.name))
            self._move_to(self._finished + 1)

    def take_back(self, target: str, *, retry: bool) -> None:
        """Take back a target's outcome, end its wave's soak and checks, and reopen that wave.

        For a `retry`, a finished wave reopens only if it has checks, or if the target's release has
        succeeded nowhere in it.
        """
        wave = self.of(target)
        lacks_proof = self._pacing.needs_proof and not wave.proves(wave.members[target].key)
        wave.unsettle(target)
        wave.proving.end()
        reopens = not retry or wave.plan.checks or lacks_proof
        if reopens and self._index[target] < self._finished:
            if self.current:
                self.current.proving.end()
            self._move_to(self._index[target])

    def why_not_started(self, target: TargetPlan, retries: ClusterQueue) -> NotStarted:
        """Say why a target has not started by the end of the rollout."""
        wave = self.current
        if not (wave and target.id in wave.members):
            return self.why_later_not_started(retries)
        if target.action is not Action.NONE:
            if not wave.approved:
                return NotStarted(_needs_approval(wave.name), State.DEFERRED)
            if closed := wave.backlog.changes.parked.get(target.cluster):
                return NotStarted(closed.why, State.DEFERRED)
        return STOPPED

    def why_later_not_started(self, retries: ClusterQueue) -> NotStarted:
        """Say why the waves after the current one have not started."""
        if not (wave := self.current):
            not_started = self.why_shut
            return not_started if not_started and not_started.is_final else STOPPED
        closures = [*wave.backlog.changes.parked.values(), *retries.parked.values()]
        if closures or not wave.approved:
            cause = closures[0].why if wave.approved else _needs_approval(wave.name)
            message = f"waits for wave {wave.name}: {cause.message}"
            return NotStarted(Failure(Reason.EARLIER_WAVE, message, cause.hint), State.DEFERRED)
        if not wave.unsettled and wave.proving.has_nothing_to_check:
            message = f"wave {wave.name} has no healthy target for its checks to judge"
            hint = "Bring one of its targets back, or select the later waves alone."
            return NotStarted(Failure(Reason.CHECK_UNKNOWN, message, hint), State.SKIPPED)
        return STOPPED

    def _move_to(self, position: int) -> None:
        """Make the wave at this position the next one to be entered."""
        self._finished = position
        self.current = None
        self.rechecked = False

    def _enter(self, wave: GatedWave) -> None:
        """Give a wave its turn, unless it is shut: open it, or ask for its approval."""
        if not_started := self.why_shut:
            if not not_started.is_final and not_started != self._announced_wait:
                self._do(ev.Notice(f"wave {wave.name} {not_started.why.message}", "info"))
            self._announced_wait = not_started
            return
        self.current = wave
        if wave.approved:
            self._do(ev.WaveOpened(wave.name))
        elif self._pacing.interactive:
            self._do(ev.ApprovalRequested(wave.name))


def _needs_approval(wave: str) -> Failure:
    hint = f"Run again with --approve {shlex.quote(wave)}."
    return Failure(Reason.AWAITING_APPROVAL, f"wave {wave} needs approval", hint)
