"""Opens each wave in turn, once it is approved and the wave before it is proven."""

from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import takewhile

from fleetdeploy.model import events as ev
from fleetdeploy.model.outcome import State, foregone
from fleetdeploy.model.plan import Action, Plan, TargetPlan, WavePlan
from fleetdeploy.rollout import outcomes
from fleetdeploy.rollout.last_look_timing import LastLook
from fleetdeploy.rollout.pacing import Effect, Elsewhere, Evidence, Finished, NotStarted, Pacing
from fleetdeploy.rollout.proving import Proving
from fleetdeploy.rollout.queues import ClusterQueue


class GatedWave:
    """One wave in a rollout: its members, their queues, its approval and its proof."""

    def __init__(
        self, plan: WavePlan, targets: Sequence[TargetPlan], do: Callable[[Effect], None]
    ) -> None:
        """Leave out blocked and held targets, which neither delay the wave nor soak."""
        members = [target for target in targets if not foregone(target)]
        self.name = plan.name
        self.requires = plan.requires
        self.changing = {t.key for t in members if t.action not in (Action.NONE, Action.TEST)}
        """The keys of the releases that the wave changes. Outside a stack, the only key is None."""
        self.members = {target.id: target for target in members}
        self.changes, self.unchanged = ClusterQueue(), ClusterQueue()
        """The members that wait for nothing but the wave's turn and a slot."""
        self.open = False
        self.proving = Proving(plan, do)
        self._needs_approval = plan.approve and any(t.action is not Action.NONE for t in members)
        self._do = do
        self._unsettled = set(self.members)
        self._ids_by_key: dict[str | None, list[str]] = {}
        for target in targets:
            self._ids_by_key.setdefault(target.key, []).append(target.id)
        for target in members:
            if not target.waits_for:
                self.queue_for(target).add(target)

    @property
    def settled(self) -> bool:
        """Whether every member has an outcome."""
        return not self._unsettled

    @property
    def evidence(self) -> list[Evidence]:
        """Whether the wave has proven each of its releases."""
        return [Evidence(self.name, key, self.proves(key)) for key in self._ids_by_key]

    def proves(self, key: str | None) -> bool:
        """Tell whether any target of this release has passed all that the wave asks."""
        return any(map(self.proving.has_proven, self._ids_by_key[key]))

    def arrive(self, pacing: Pacing, now: datetime) -> None:
        """Begin the wave's turn: open it, or ask for approval if its changes need that."""
        approved = self.open or self.name in pacing.approved
        self.open = False
        if approved or not self._needs_approval:
            self.approve(now)
        elif pacing.interactive:
            self._do(ev.ApprovalRequested(self.name, at=now))

    def approve(self, now: datetime) -> None:
        """Open the wave."""
        if not self.open:
            self.open = True
            self._do(ev.WaveOpened(self.name, at=now))

    def queue_for(self, target: TargetPlan) -> ClusterQueue:
        """Return the queue in which a member waits to start."""
        return self.unchanged if target.action is Action.NONE else self.changes

    def settle(self, finished: Finished) -> None:
        """Note a member's outcome. One that succeeded goes on to the soak and the checks."""
        target = finished.outcome.target
        if target in self.members:
            self._unsettled.discard(target)
            self.proving.healthy.pop(target, None)
            if finished.outcome.state.succeeded:
                self.proving.admit(target, finished.passed)

    def unsettle(self, target: str) -> None:
        """Take back a member's outcome, so that the wave waits for another."""
        if target in self.members:
            self._unsettled.add(target)
            self.proving.healthy.pop(target, None)

    def start_over(self, target: str) -> None:
        """Take back a member's outcome, and end the soak and the checks."""
        self.unsettle(target)
        self.proving.end()


class WaveSequence:
    """The waves of a rollout, of which one at a time has its turn."""

    def __init__(
        self, plan: Plan, pacing: Pacing, last_look: LastLook, do: Callable[[Effect], None]
    ) -> None:
        self.current: GatedWave | None = None
        self.elsewhere = Elsewhere()
        targets = {target.id: target for target in plan.targets}
        self._waves = [
            GatedWave(wave, [targets[name] for name in wave.targets if name in targets], do)
            for wave in plan.waves
        ]
        self._index = {name: n for n, wave in enumerate(self._waves) for name in wave.members}
        self._finished = 0
        self.cleared = False
        """Whether the earlier waves were checked again, so that this wave's changes may start."""
        self._awaited: NotStarted | None = None
        self._pacing = pacing
        self._last_look = last_look
        self._do = do

    @property
    def unfinished(self) -> str | None:
        """The name of the first wave that has not finished."""
        return self._waves[self._finished].name if self._finished < len(self._waves) else None

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        """Which releases have succeeded in each finished wave."""
        return tuple(found for wave in self._waves[: self._finished] for found in wave.evidence)

    @property
    def shut(self) -> NotStarted | None:
        """Why the next wave cannot open: a shard is behind, or an earlier wave is unproven."""
        if not self.unfinished:
            return None
        wave = self._waves[self._finished]
        awaited = self.elsewhere.not_started_by_wave.get(wave.name)
        if awaited or not self._pacing.needs_proof:
            return awaited
        theirs = self.elsewhere.evidence_by_wave.get(wave.name, ())
        return outcomes.unproven([*self.evidence, *theirs], wave.changing, wave.requires)

    @property
    def recording(self) -> bool:
        """Whether a wave's pass is being written to its targets' records."""
        return any(wave.proving.recording for wave in self._waves)

    @property
    def owes_checks(self) -> bool:
        """Whether a wave whose targets have all ended still has checks to run."""
        settled = takewhile(lambda wave: wave.settled, self._waves[self._finished :])
        return any(wave.proving.owes_checks for wave in settled)

    def recorded(self) -> None:
        """Note that the pass has been written."""
        for wave in self._waves:
            wave.proving.recording = False

    def of(self, target: str) -> GatedWave:
        """Return the wave of which a target is a member."""
        return self._waves[self._index[target]]

    def advance(self, now: datetime, *, stopped: bool) -> None:
        """Open and finish the waves in order, until one of them has to wait."""
        while self.unfinished:
            if not (self.current or stopped):
                self.current = self._enter(now)
            wave = self.current
            if not (wave and wave.open):
                return
            # An approval or another shard may have taken long, so look at the earlier waves again.
            if not self.cleared and self._last_look.passes(now):
                if self.shut:  # An earlier wave has lost the target that proved it.
                    self.current = None
                    return
                self.cleared = True
            if not (self.cleared and wave.settled and wave.proving.passes(now, stopped=stopped)):
                return
            if not self._last_look.passes(now):
                return
            self._do(ev.WaveFinished(wave.name, at=now))
            self._move_to(self._finished + 1)

    def retry(self, target: str) -> None:
        """Take back a target's outcome for a retry.

        A finished wave reopens if it has checks, or if the target's release has succeeded nowhere
        in it.
        """
        wave = self.of(target)
        lacks_proof = self._pacing.needs_proof and not wave.proves(wave.members[target].key)
        if wave.proving.has_checks or lacks_proof:
            self.return_to(target)
        else:
            wave.start_over(target)

    def return_to(self, target: str) -> None:
        """Take back a target's outcome, and reopen its wave if the wave has finished."""
        self.of(target).start_over(target)
        if self._index[target] < self._finished:
            if self.current:
                self.current.proving.end()
            self._move_to(self._index[target])

    def why_not_started(self, target: TargetPlan, retries: ClusterQueue) -> NotStarted:
        """Say why a target has not started by the end of the rollout."""
        wave = self.current
        if not (wave and target.id in wave.members):
            return self.why_later_not_started(retries)
        if target.action is not Action.NONE:
            if not wave.open:
                return outcomes.awaiting_approval(wave.name)
            if closed := wave.changes.parked.get(target.cluster):
                return NotStarted(closed.why, State.DEFERRED)
        return outcomes.STOPPED

    def why_later_not_started(self, retries: ClusterQueue) -> NotStarted:
        """Say why the waves after the current one have not started."""
        if not (wave := self.current):
            not_started = self.shut
            return not_started if not_started and not_started.state else outcomes.STOPPED
        if not wave.open:
            return outcomes.behind(wave.name, outcomes.awaiting_approval(wave.name).why)
        if closures := [*wave.changes.parked.values(), *retries.parked.values()]:
            return outcomes.behind(wave.name, closures[0].why)
        if wave.settled and wave.proving.has_nothing_to_check:
            return outcomes.nothing_to_check(wave.name)
        return outcomes.STOPPED

    def _move_to(self, position: int) -> None:
        """Make the wave at this position the next one to be entered."""
        self._finished = position
        self.current = None
        self.cleared = False

    def _enter(self, now: datetime) -> GatedWave | None:
        wave = self._waves[self._finished]
        if not_started := self.shut:
            if not_started.state is None and not_started != self._awaited:
                self._do(ev.Notice(f"wave {wave.name} {not_started.why.message}", "info", at=now))
            self._awaited = not_started
            return None
        wave.arrive(self._pacing, now)
        return wave
