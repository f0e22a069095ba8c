"""Carries out the scheduler's decisions, and reports the results back to the scheduler."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Protocol, cast

import anyio
import anyio.lowlevel
import structlog
from anyio.abc import TaskGroup

from fleetdeploy.model.errors import Failure
from fleetdeploy.model.events import Event, PaceChanged
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Plan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.rollout import check_readings
from fleetdeploy.rollout import pacing as p
from fleetdeploy.rollout.scheduler import Scheduler
from fleetdeploy.rollout.shard_link import ShardLink
from fleetdeploy.system import limits
from fleetdeploy.system.tasks import for_each

if TYPE_CHECKING:
    from fleetdeploy.rollout.target.soak import SoakingReconciler

LookAgainAt = Callable[[Sequence[str]], Awaitable[Sequence[Outcome]]]
"""Checks successful targets again, and returns outcomes for those that did not pass at once."""

_CHECKS_AT_ONCE = 8
# Windows go by the wall clock, which can jump while we sleep.
_LONGEST_SLEEP = 30

log = structlog.get_logger()


class Driver(Protocol):
    """The work on one target, for `run`, `rollback` or `uninstall`."""

    async def drive(self) -> Outcome:
        """Do the target's work, and return its outcome.

        It is called for an unchanged target too, and again for a retry.
        """


class _Cancellable:
    """Background tasks that can be cancelled together, without the rest of their task group."""

    def __init__(self) -> None:
        self._scopes: set[anyio.CancelScope] = set()

    def start(self, tasks: TaskGroup, work: Callable[..., Awaitable[None]], *args: object) -> None:
        scope = anyio.CancelScope()
        self._scopes.add(scope)

        async def run() -> None:
            with scope:
                await work(*args)
            self._scopes.discard(scope)

        tasks.start_soon(run)

    def cancel(self) -> None:
        while self._scopes:
            self._scopes.pop().cancel()


class Runner:
    """The loop of a rollout: it runs the scheduler's effects as tasks, and reports back."""

    def __init__(
        self,
        plan: Plan,
        drivers: Mapping[str, Driver],
        last_look: LookAgainAt,
        pacing: p.Pacing,
        emit: Callable[[Event], None],
        shard_link: ShardLink | None = None,
    ) -> None:
        self._scheduler = Scheduler(plan, pacing)
        self._actions = {target.id: target.action for target in plan.targets}
        self._soaking = {t for w in plan.waves if w.has_soak_or_checks for t in w.targets}
        self._drivers = drivers
        self._last_look = last_look
        self._parallel = pacing.parallel
        self._emit = emit
        self._shard_link = shard_link if plan.targets else None
        self._inbox: list[p.Signal] = []
        self._arrived = anyio.Event()
        self._watches = _Cancellable()
        self._watched_since: dict[str, float] = {}
        self._checks = _Cancellable()
        self._check_slots = anyio.Semaphore(_CHECKS_AT_ONCE)

    @property
    def outcomes(self) -> Mapping[str, Outcome]:
        """The latest outcome of each target that has one."""
        return self._scheduler.outcomes

    def send(self, signal: p.Signal) -> None:
        """Pass a command or a result to the scheduler. To abort, cancel `run` instead."""
        self._inbox.append(signal)
        self._arrived.set()

    def announce_abort(self) -> None:
        """Say that the run is aborting, since that can take some seconds."""
        if not self._scheduler.done:
            self._emit(PaceChanged("aborting", "stopping the targets in flight"))

    async def run(self) -> None:
        """Give every target an outcome, even when cancelled. Call it again after a `Retry`."""
        await self._roll()
        # A `Retry` can arrive while the last tasks wind down.
        while any(not isinstance(signal, p.Elsewhere) for signal in self._inbox):
            await self._roll()

    def _soaker(self, target: str) -> "SoakingReconciler":
        """Return a target's driver under `run`, the only command whose waves soak or check."""
        return cast("SoakingReconciler", self._drivers[target])

    async def _roll(self) -> None:
        concluded = False
        try:
            async with anyio.create_task_group() as tasks:
                if self._shard_link:
                    await tasks.start(self._shard_link.exchange, self.send)
                await anyio.lowlevel.checkpoint_if_cancelled()
                while not (concluded := self._step(tasks)):
                    await self._wait()
                tasks.cancel_scope.cancel()
        finally:
            if not concluded:
                self.send(p.Interrupted())
                self._step(tasks)
            if self._shard_link:
                await self._shard_link.leave(self._scheduler.standing)

    def _step(self, tasks: TaskGroup) -> bool:
        """Give the scheduler the new signals, start what it asks for, and tell if it is done."""
        signals, self._inbox = self._inbox, []
        self._arrived = anyio.Event()
        now, due = datetime.now(UTC), self._scheduler.wake_at
        if self._watched_since and due and now >= due:
            # A soak counts only the time for which every target's cluster has answered.
            watched = self._watched_since.items()
            seen = min(self._soaker(target).time_in_contact - since for target, since in watched)
            signals.append(p.SoakSeen(seen))
        for effect in self._scheduler.step(now, *signals):
            self._carry_out(effect, tasks)
        if self._shard_link and not self._scheduler.done:
            self._shard_link.report(self._scheduler.standing)
        return self._scheduler.done

    def _carry_out(self, effect: p.Effect, tasks: TaskGroup) -> None:
        match effect:
            case p.Drive(target):
                tasks.start_soon(self._isolated, target, self._drive)
            case p.Remediate(target, failure):
                tasks.start_soon(self._isolated, target, self._remediate, failure)
            case p.WatchSoak(targets):
                for target in targets:
                    self._watches.start(tasks, self._isolated, target, self._watch_soak)
            case p.EndSoakWatch():
                self._watches.cancel()
            case p.RunCheck():
                self._checks.start(tasks, self._check, effect)
            case p.CancelChecks():
                self._checks.cancel()
            case p.RecordProof(targets):
                tasks.start_soon(self._record_proof, targets)
            case p.LookAgain(targets):
                tasks.start_soon(self._look_again, targets)
            case _:
                self._emit(effect)

    async def _wait(self) -> None:
        delay = None
        if wake_at := self._scheduler.wake_at:
            delay = min(_LONGEST_SLEEP, (wake_at - datetime.now(UTC)).total_seconds())
        with anyio.move_on_after(delay):
            await self._arrived.wait()
        await anyio.lowlevel.checkpoint_if_cancelled()

    async def _isolated(
        self, target: str, work: Callable[..., Awaitable[p.Signal]], *args: Failure
    ) -> None:
        """Do some work on a target and post its signal. A bug fails that target, and no other."""
        try:
            self.send(await work(target, *args))
        except Exception as error:
            failure = limits.failure_of(error, target=target)
            self.send(p.Finished(self._crashed(target, failure)))

    def _crashed(self, target: str, failure: Failure) -> Outcome:
        return Outcome(target, self._actions[target], State.FAILED, failure=failure)

    async def _look_again(self, targets: tuple[str, ...]) -> None:
        try:
            doubted = tuple(await self._last_look(targets))
        except Exception as error:
            failure = limits.failure_of(error)
            doubted = tuple(self._crashed(target, failure) for target in targets)
        self.send(p.Looked(doubted))

    async def _drive(self, target: str) -> p.Finished:
        outcome = await self._drivers[target].drive()
        if target not in self._soaking:
            return p.Finished(outcome)
        if outcome.state.succeeded:
            return p.Finished(outcome, self._soaker(target).passed)
        skipped = outcome.failure is not None and outcome.failure.reason is Reason.FAILED_BEFORE
        return p.Finished(outcome, failed_check=skipped and self._soaker(target).failed_check)

    async def _remediate(self, target: str, failure: Failure) -> p.Finished:
        return p.Finished(await self._soaker(target).remediate_soak(failure))

    async def _watch_soak(self, target: str) -> p.SoakFailed:
        soaker = self._soaker(target)
        self._watched_since[target] = soaker.time_in_contact
        try:
            return p.SoakFailed(target, await soaker.watch_soak())
        finally:
            self._watched_since.pop(target, None)

    async def _check(self, run: p.RunCheck) -> None:
        try:
            async with self._check_slots:
                reading = await self._soaker(run.check.targets[0]).run_check(run.check.name)
        except Exception as error:
            reading = check_readings.unknown(limits.failure_of(error).message)
        self.send(p.Checked(run, reading))

    async def _record_proof(self, targets: tuple[str, ...]) -> None:
        async def record(target: str) -> None:
            try:
                if failure := await self._soaker(target).record_proof():
                    self.send(p.SoakFailed(target, failure))
            except Exception:
                # A lost record only makes the next run repeat the soak and the checks.
                log.exception("internal error", target=target)

        await for_each(targets, record, self._parallel)
        self.send(p.ProofRecorded())
