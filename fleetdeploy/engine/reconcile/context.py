"""One target's turn: its lock, its clock and its voice, for whatever is done to it."""

import math
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import replace

import anyio

from fleetdeploy.engine.cluster import groundwork, locks
from fleetdeploy.engine.fleet import Fleet
from fleetdeploy.engine.health.waiter import Waiter
from fleetdeploy.engine.work import Work
from fleetdeploy.helm.runner import Result
from fleetdeploy.kube.errors import Unreachable
from fleetdeploy.kube.locks.leases import Held
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.events import Step, TargetOutput, TargetStepped, TargetWaiting
from fleetdeploy.model.objects import Manifest
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import Contents, Stored
from fleetdeploy.rules.health.wait_reasons import PROGRESS
from fleetdeploy.rules.release import error_classes, labels
from fleetdeploy.rules.release.release_state import ReleaseState, state_of
from fleetdeploy.rules.text import duration

CHANGED = Failure(
    Reason.CHANGED_SINCE, "the release has changed since the plan", "Run again for a new plan."
)

_MENDING_TIME = 10
_NO_VERDICT = (Reason.UNREACHABLE, Reason.LOCK_LOST, Reason.UNAUTHORIZED)


def is_unknown(failure: Failure) -> bool:
    """We could not see, or may no longer write. That is never a reason to roll back."""
    return failure.reason in _NO_VERDICT


def outcome(work: Work, state: State, failure: Failure | None = None, *notes: str) -> Outcome:
    if failure and state is State.FAILED and is_unknown(failure):
        state = State.UNKNOWN
    return Outcome(work.id, work.action, state, work.revision, failure, notes)


async def take_turn(
    fleet: Fleet, work: Work, act: Callable[["Turn"], Awaitable[Outcome]]
) -> Outcome:
    """Runs `act` under the target's lock."""
    state_namespace, site = fleet.inventory.state_namespace, work.site
    keys = locks.release_keys(work.release, state_namespace)

    def tell(holdup: Failure | None) -> None:
        fleet.emit(TargetWaiting(work.id, holdup))

    try:
        fleet.emit(TargetStepped(work.id, Step.LOCKING))
        await groundwork.make_state_namespace(site, state_namespace)
        async with (
            # The holder may need one timeout for its change, and another for the cleanup.
            locks.holding(site, keys, 2 * work.target.timeout, tell) as held,
            site.health.follow(work.id, work.subject(work.contents)) as waiter,
        ):
            return await act(Turn(fleet, work, held, waiter, tell))
    except FailureError as error:
        return outcome(work, State.FAILED, error.failure)


class Turn:
    def __init__(
        self,
        fleet: Fleet,
        work: Work,
        held: Held,
        waiter: Waiter,
        tell: Callable[[Failure | None], None],
    ) -> None:
        self.fleet = fleet
        self.work = work
        self.site = work.site
        self.release = work.release
        self._held = held
        self._waiter = waiter
        self._tell = tell
        self._clock = anyio.CancelScope()
        self._doing = ""

    def step(self, step: Step, detail: str = "") -> None:
        self._doing = step.value
        self.fleet.emit(TargetStepped(self.work.id, step, detail))

    @property
    def locked(self) -> bool:
        """False when we may make none of the target's Leases."""
        keys = locks.release_keys(self.release, self.fleet.inventory.state_namespace)
        return any(key not in self._held.unavailable for key in keys)

    @property
    def time_left(self) -> float:
        return min(self._clock.deadline - anyio.current_time(), self.work.target.timeout)

    @contextmanager
    def timed(self) -> Iterator[None]:
        """A fresh timeout. When it runs out, the failure says what was being waited for."""
        timeout = self.work.target.timeout
        self._waiter.holdup = None
        outer = self._clock
        try:
            with anyio.move_on_after(timeout) as clock:
                self._clock = clock
                yield
        finally:
            self._clock = outer
        if not clock.cancelled_caught:
            return
        if not self._waiter.in_contact:
            raise Unreachable("contact with the cluster was lost while waiting")
        late = f"timed out after {duration(timeout)}"
        hint = "If it only needs longer, raise `rollout.timeout`."
        if (holdup := self._waiter.holdup) is None:
            raise FailureError(Failure(Reason.TIMEOUT, f"{late} while {self._doing}", hint))
        if holdup.reason in PROGRESS:
            holdup = replace(holdup, reason=Reason.TIMEOUT, hint=hint)
        raise FailureError(replace(holdup, message=f"{holdup.message} ({late})"))

    @contextmanager
    def untimed(self) -> Iterator[None]:
        """Stops the clock while we wait for others."""
        left, self._clock.deadline = self._clock.deadline - anyio.current_time(), math.inf
        try:
            yield
        finally:
            self._clock.deadline = anyio.current_time() + left

    @asynccontextmanager
    async def holding(self, manifests: Iterable[Manifest]) -> AsyncIterator[None]:
        """Locks objects that others could claim too."""
        keys = locks.object_keys((m.ref for m in manifests), self.fleet.inventory.state_namespace)
        # Every target in flight may be ahead of us in the queue.
        patience = self.work.target.timeout * self.fleet.inventory.rollout.per_cluster
        lock = locks.holding(self.site, keys, patience, self._tell)
        async with AsyncExitStack() as stack:
            with self.untimed():
                await stack.enter_async_context(lock)
            yield

    def abroad(self, manifests: Iterable[Manifest]) -> list[Manifest]:
        return [m for m in manifests if m.ref.namespace != self.release.namespace]

    def waiting_for(self, holdup: Failure | None) -> None:
        if holdup != self._waiter.holdup:
            self._waiter.holdup = holdup
            self._tell(holdup)

    async def look(self) -> None:
        self.work.history = await self.site.releases.history(self.release)

    async def helm(
        self,
        operation: str,
        contents: Contents,
        command: Callable[[], Awaitable[Result]],
        *,
        waits: bool = False,
    ) -> None:
        """Runs Helm while its hooks are explained. Raises FailureError."""
        self._waiter.expect(self.work.subject(contents))
        await self.fleet.bus.recorded()
        result = None
        try:
            async with self._waiter.watching_hooks(waits, operation):
                result = await command()
        finally:
            if result is None or result.code:
                await self._settle()
        printed = f"{result.stdout.decode(errors='replace')}\n{result.stderr}".splitlines()
        self.fleet.emit(TargetOutput(self.work.id, "helm", tuple(filter(None, printed))))
        if not result.code:
            return
        if error_classes.lost_contact(result.error):
            raise Unreachable(f"Helm lost contact with the cluster: {result.error}")
        raise FailureError(await self._explain(result.error, contents))

    async def _explain(self, error: str, contents: Contents) -> Failure:
        failure, seen = error_classes.of_helm(error), self._waiter.holdup
        # For a rollback or an uninstall, Helm's message does not say that it was a hook.
        if (
            seen
            and seen.reason not in PROGRESS
            and Reason.HOOK_FAILED in (seen.reason, failure.reason)
        ):
            return seen
        ref = error_classes.named_in(error, (m.ref for m in (*contents.objects, *contents.hooks)))
        if ref is None and failure.reason is Reason.REJECTED:
            # A webhook's refusal to create names nothing, but Helm creates objects in order.
            with suppress(FailureError):
                found = await self.site.read(contents.objects)
                there = {*found.objects, *found.forbidden}
                ref = next((m.ref for m in contents.objects if m.ref not in there), None)
        return error_classes.about(ref, failure) if ref else failure

    async def written(self, number: int) -> Stored:
        """Helm can exit 0 when its last write failed, so its record has the last word."""
        stored = await self.site.releases.find(self.release, number)
        if stored is None or stored.revision.status != "deployed":
            await self._settle()
            status = stored.revision.status if stored else "not there"
            raise Unreachable(f"Helm reported success, but revision {number} is {status}", "Rerun.")
        earlier = (
            replace(r, status="superseded") if r.status == "deployed" else r
            for r in self.work.history
        )
        self.work.history = (*earlier, stored.revision)
        return stored

    async def until_healthy(self, contents: Contents, *, applied: bool = True) -> None:
        """Raises FailureError as soon as waiting is pointless."""
        self.step(Step.WAITING)
        if any(self.site.resource(manifest) is None for manifest in contents.objects):
            await self.site.info.rediscover()
        self._waiter.expect(self.work.subject(contents), applied=applied)
        if failure := await self._waiter.until_healthy():
            raise FailureError(failure)

    async def _settle(self) -> None:
        """Leaves no revision of this run pending, however Helm ended."""
        if self._held.is_lost():
            return
        with anyio.move_on_after(_MENDING_TIME, shield=True), suppress(FailureError):
            await self.look()
            history = self.work.history
            if state_of(history) is ReleaseState.PENDING and labels.is_ours(history[-1]):
                await self.site.releases.mark_failed(
                    self.release, history[-1].number, "Interrupted"
                )
                await self.look()
