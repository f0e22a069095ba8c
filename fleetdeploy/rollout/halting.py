"""Tracks what pauses or halts a rollout: the operator, failures, a check or another shard."""

from collections.abc import Callable

from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.operator_commands import Pause, Resume, Stop
from fleetdeploy.model.outcome import State
from fleetdeploy.model.plan import TargetPlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.text import counted
from fleetdeploy.rollout import outcomes
from fleetdeploy.rollout.pacing import Effect, Elsewhere, Interrupted, NotStarted


class Pace:
    """Counts failures, and tracks whether the rollout is running, paused or stopping."""

    def __init__(self, budget: int | None, do: Callable[[Effect], None], *, stack: bool) -> None:
        self.elsewhere = Elsewhere()
        self.paused = self.stopped = False
        self.interrupted: NotStarted | None = None
        self._budget = budget
        self._unit = "namespace" if stack else "target"
        self._do = do
        self._failed_by_place: dict[str, set[str]] = {}
        self._check_halts: dict[str, Failure] = {}
        self._announced = "running"

    @property
    def failures(self) -> int:
        """How many targets count against the budget. In a stack, each namespace counts once."""
        return len(self._failed_by_place)

    @property
    def check_halt(self) -> Failure | None:
        """The halt that a check has caused. It ends once every target that failed has succeeded."""
        return next(iter(self._check_halts.values()), None)

    @property
    def halted_here(self) -> bool:
        """Whether this shard's own checks or failures halt the rollout."""
        return bool(self.check_halt or self._over_budget(elsewhere=0))

    @property
    def halt(self) -> Failure | None:
        """Why no further change may start, whichever shard is the cause."""
        return self.check_halt or self._over_budget(self.elsewhere.failures) or self.elsewhere.halt

    @property
    def not_started(self) -> NotStarted | None:
        """Why the remaining targets do not start, after an interruption or a halt."""
        halt = self.halt
        return self.interrupted or (NotStarted(halt, State.SKIPPED) if halt else None)

    def has_failed(self, target: TargetPlan) -> bool:
        """Tell whether a target counts as failed."""
        return target.id in self._failed_by_place.get(target.place, ())

    def count(self, target: TargetPlan, *, failed: bool) -> None:
        """Note a target's latest result. A success takes back its earlier failure."""
        here = self._failed_by_place.pop(target.place, set())
        if failed:
            here.add(target.id)
        else:
            here.discard(target.id)
            self._check_halts.pop(target.id, None)
        if here:
            self._failed_by_place[target.place] = here

    def halt_for_check(self, target: TargetPlan, failure: Failure) -> None:
        """Halt the rollout because this target has not passed a check."""
        reason, result = Reason.CHECK_FAILED, "failed"
        if failure.reason is Reason.CHECK_UNKNOWN:
            reason, result = Reason.CHECK_UNKNOWN, "has no result"
        elif failure.reason is Reason.FAILED_BEFORE:
            result = "failed in an earlier run"
        message = f"a check of wave {target.wave} {result}"
        self._check_halts[target.id] = Failure(reason, message, failure.hint)

    def hear(self, signal: Pause | Resume | Stop | Interrupted) -> None:
        """Take in a pause, a resumption, a stop or an interruption."""
        if isinstance(signal, Interrupted):
            # Keep the present reason. The abort is about to fail the targets in flight, and the
            # failure budget would then seem to be the cause.
            self.interrupted = self.not_started or outcomes.STOPPED
        elif isinstance(signal, Stop):
            self.stopped = True
        else:
            self.paused = isinstance(signal, Pause)

    def announce(self, *, unstarted: bool) -> None:
        """Emit the pace if it has changed. `unstarted` says whether any target still waits."""
        halt = self.halt
        if self.stopped:
            change = ev.PaceChanged("stopping", "asked to stop")
        elif self.paused:
            change = ev.PaceChanged("paused")
        elif halt and (unstarted or self._announced == "stopping"):
            change = ev.PaceChanged("stopping", halt.message)
        else:
            change = ev.PaceChanged("running")
        if change.pace != self._announced:
            self._announced = change.pace
            self._do(change)

    def _over_budget(self, elsewhere: int) -> Failure | None:
        """Return why to halt, if our failures and other shards' together exceed the budget."""
        if self._budget is None or self.failures + elsewhere <= self._budget:
            return None
        failed = counted(self.failures + elsewhere, self._unit)
        where = f" ({elsewhere} in other shards)" if elsewhere else ""
        message = f"{failed} failed{where}, and maxFailures allows {self._budget}"
        hint = "Fix what failed and run again, or raise rollout.maxFailures."
        return Failure(Reason.FAILURE_BUDGET, message, hint)
