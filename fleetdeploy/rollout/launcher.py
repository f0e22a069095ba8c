"""Takes a plan to its exit code: refuses or confirms it, rolls it out, and offers retries."""

from collections.abc import Mapping, Sequence

import anyio

from fleetdeploy.fleet.bus import EventBus
from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import Failure, Problem
from fleetdeploy.model.operator_commands import Abort, Command, Retry, Start, Stop
from fleetdeploy.model.options import Audience, RolloutFlags
from fleetdeploy.model.outcome import ExitCode, State, foregone, untouched
from fleetdeploy.model.plan import Plan, TargetPlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.rollout.outcomes import exit_code
from fleetdeploy.rollout.pacing import Pacing
from fleetdeploy.rollout.runner import Driver, LookAgainAt, Runner
from fleetdeploy.rollout.shard_link import ShardLink
from fleetdeploy.rollout.windows import Timetable

_REFUSED = Failure(
    Reason.NOT_STARTED, "other targets are blocked", "Clear them, or pass --skip-blocked."
)
_STALE = Failure(
    Reason.NOT_STARTED,
    "the saved plan is stale for other targets",
    "Save a new plan, and review it.",
)
_DECLINED = Failure(Reason.NOT_STARTED, "stopped before anything was written")


class Control:
    """Passes the operator's commands to the rollout, or to the question that is open."""

    def __init__(self) -> None:
        self.scope = anyio.CancelScope()
        """Cancels the whole command."""
        self.rollout: Runner | None = None
        self.stopped = False
        self.aborted: ExitCode | None = None
        self._heard = anyio.Event()

    def send(self, command: Command) -> None:
        """Act on a command from the keyboard or from a signal."""
        match command:
            case Abort(code):
                if self.rollout and not self.aborted:
                    self.rollout.announce_abort()
                self.aborted = self.aborted or code
                self.scope.cancel()
            case Stop() if self.rollout is None:
                self.scope.cancel()
            case _ if self.rollout:
                self.rollout.send(command)
        self.stopped |= isinstance(command, Stop | Abort)
        if isinstance(command, Start | Retry | Stop):
            self._heard.set()

    async def answer(self) -> bool:
        """Wait for the operator. Return true for `Start` or `Retry`, and false for `Stop`."""
        self._heard = anyio.Event()
        if not self.stopped:
            await self._heard.wait()
        return not self.stopped


class Launcher:
    """Starts the rollout of a plan, and ends the command's stream of events."""

    def __init__(self, bus: EventBus, control: Control, audience: Audience) -> None:
        self._bus = bus
        self._control = control
        self._audience = audience
        self._unstarted: Sequence[TargetPlan] = ()
        self._announced: ExitCode | None = None
        """The exit code that `RunFinished` has announced, unless a retry has begun since."""

    async def roll_out(
        self,
        fleet: Fleet,
        plan: Plan,
        drivers: Mapping[str, Driver],
        last_look: LookAgainAt,
        flags: RolloutFlags,
        *,
        max_failures: int | None = None,
        tolerated: frozenset[Reason] = frozenset(),
        shard_link: ShardLink | None = None,
    ) -> ExitCode:
        """Roll a plan out, unless it is blocked or declined, and return the exit code.

        A target that is blocked for a `tolerated` reason does not stop the others.
        """
        fleet.emit(ev.Planned(plan, fleet.author))
        self._unstarted = plan.targets
        rollout = fleet.inventory.rollout
        blockers = {t.blocked.reason for t in plan.targets if t.blocked} - tolerated
        if plan.is_stale or (blockers and not flags.skips_blocked(rollout)):
            self._skip_all(_STALE if plan.is_stale else _REFUSED)
            if shard_link:
                await shard_link.withdraw("its plan has blocked targets")
            return ExitCode.BLOCKED
        if self._audience.confirm and plan.changes_something:
            fleet.emit(ev.ConfirmationRequested())
            if not await self._confirmed(shard_link):
                return ExitCode.INTERRUPTED

        self._unstarted = ()
        for cluster in fleet.clusters.values():
            cluster.wait_out_outages(rollout.outage_timeout)
        pacing = Pacing(
            parallel=flags.parallel or rollout.parallel,
            per_cluster=rollout.per_cluster,
            max_failures=max_failures,
            timetable=Timetable.of(fleet.inventory, flags),
            approved=flags.approved,
            interactive=self._audience.interactive,
            # Only an undo has no budget.
            needs_proof=max_failures is not None,
        )
        return await self._run(Runner(plan, drivers, last_look, pacing, fleet.emit, shard_link))

    def finish(self, code: ExitCode, errors: tuple[Problem, ...] = ()) -> ExitCode:
        """End the event stream, with an outcome for every target that was planned."""
        if self._announced is not None and not errors:
            return self._announced
        self._skip_all(_DECLINED)
        code = self._control.aborted or code
        self._bus.emit(ev.RunFinished(code, errors))
        return code

    async def _confirmed(self, shard_link: ShardLink | None) -> bool:
        confirmed = False
        try:
            confirmed = await self._control.answer()
        finally:  # Declining cancels the command.
            if shard_link and not confirmed:
                await shard_link.withdraw("its plan was not confirmed")
        return confirmed

    async def _run(self, runner: Runner) -> ExitCode:
        self._control.rollout = runner
        while True:
            await runner.run()
            outcomes = runner.outcomes.values()
            code = exit_code(outcomes)
            if self._control.stopped:
                return code if code is ExitCode.DEFERRED else ExitCode.INTERRUPTED
            if not (self._audience.linger and any(outcome.state.failed for outcome in outcomes)):
                return code
            self._announced = code
            self._bus.emit(ev.RunFinished(code, retryable=True))
            if not await self._control.answer():
                return code
            self._announced = None

    def _skip_all(self, why: Failure) -> None:
        targets, self._unstarted = self._unstarted, ()
        for target in targets:
            skipped = untouched(target, State.SKIPPED, why)
            self._bus.emit(ev.TargetFinished(foregone(target) or skipped))
