"""Stays with one target, and keeps saying what holds it up."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import datetime, timedelta

import anyio
import structlog
from anyio.abc import TaskGroup

from fleetdeploy.engine.health.hook_watcher import Narrator
from fleetdeploy.engine.health.pod_logs import Evidence
from fleetdeploy.engine.health.status_watcher import Lookout, Vantage
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.events import Event, ObjectStatus, TargetOutput, TargetWaiting
from fleetdeploy.rules.health.aggregate import Judgement, Sight, Subject, judge
from fleetdeploy.rules.health.fail_fast import Patience, Vigilance
from fleetdeploy.rules.health.findings import Finding, LogSource
from fleetdeploy.rules.health.readiness import vanishes

log = structlog.get_logger()

# Most targets are ready within this many seconds, and then no pod or event is ever read.
_HELD_UP = 1.0
_LAST_LOOK = 5.0
_LONGEST_BLIND_SOAK = 30.0
# The server's clock is known to the second, and so are the times of events.
_CLOCK_ERROR = timedelta(seconds=2)


class Follower:
    def __init__(
        self,
        vantage: Vantage,
        tasks: TaskGroup,
        grace: float,
        emit: Callable[[Event], None],
        target: str,
        subject: Subject,
    ) -> None:
        self.holdup: Failure | None = None
        """The latest diagnosis, with its evidence. It outlasts the wait that made it."""
        self._vantage = vantage
        self._tasks = tasks
        self._grace = grace
        self._emit = emit
        self._target = target
        self._subject = subject
        self._began = vantage.kube.now() - _CLOCK_ERROR
        self._applied_at: datetime | None = None
        self._lookout: Lookout | None = None
        self._evidence = Evidence(vantage.kube, self._tell_log)
        self._told: tuple[Failure | None, tuple[ObjectStatus, ...]] = (None, ())
        self._told_events: set[str] = set()

    @property
    def in_contact(self) -> bool:
        return self._lookout is None or self._lookout.in_contact

    def expect(self, subject: Subject, *, applied: bool = False) -> None:
        """`applied`: Helm has just written all of these objects, so they are known to exist."""
        self._subject = subject
        self._evidence = Evidence(self._vantage.kube, self._tell_log)
        self._applied_at = self._began if applied else None

    @asynccontextmanager
    async def narrating(
        self, after_ready: bool, operation: str | None = None
    ) -> AsyncIterator[None]:
        """Wraps a Helm process. `operation`, such as `upgrade`, says which hooks can run."""
        self.holdup = self._lookout = None
        self._began = self._vantage.kube.now() - _CLOCK_ERROR
        narrator = Narrator(self._vantage, self._subject, after_ready, operation)
        with narrator.lookout:
            if not await self._prepare(narrator):
                yield
                return
            self._lookout = narrator.lookout
            # Not a task group of its own, which would wrap the body's exceptions.
            scope, ended = anyio.CancelScope(), anyio.Event()
            self._tasks.start_soon(self._narrate, narrator, scope, ended)
            try:
                yield
            finally:
                narrator.finish()
                try:
                    with anyio.move_on_after(_LAST_LOOK):
                        await ended.wait()
                finally:
                    scope.cancel()

    async def until_healthy(self) -> Failure | None:
        """Returns a failure only when waiting is pointless. Raises if the first read fails."""
        applied = self._applied_at is not None
        patience = Patience(self._grace, changed=applied)
        with self._open(skip_presence=applied) as lookout:
            sight = await lookout.start()
            curious_from = anyio.current_time() + _HELD_UP
            while True:
                judgement = await self._judge(lookout, sight, anyio.current_time() >= curious_from)
                if not judgement.findings and lookout.error is None:
                    return None
                if failure := await self._give_up(lookout, judgement, patience):
                    return failure
                await lookout.pause()
                sight = await lookout.look()

    async def until_unhealthy(self) -> Failure:
        """Raises if contact stays lost, since a soak that nobody saw proves nothing."""
        self._applied_at = None
        vigilance = Vigilance(self._grace)
        with self._open(skip_presence=False) as lookout:
            sight = await lookout.start()
            last_contact = anyio.current_time()
            while True:
                if lookout.error is None:
                    last_contact = anyio.current_time()
                elif anyio.current_time() - last_contact > _LONGEST_BLIND_SOAK:
                    raise lookout.error
                judgement = await self._judge(lookout, sight, curious=True)
                if failure := await self._give_up(lookout, judgement, vigilance):
                    return failure
                await lookout.pause()
                sight = await lookout.look()

    def _open(self, *, skip_presence: bool) -> Lookout:
        subject = self._subject
        watched = [each for each in subject.objects if subject.awaits(each)]
        rest = [each for each in subject.objects if not subject.awaits(each)]
        self.holdup = None
        self._lookout = Lookout(self._vantage, watched, () if skip_presence else rest)
        return self._lookout

    async def _judge(self, lookout: Lookout, sight: Sight, curious: bool) -> Judgement:
        judgement = self._judgement(sight)
        curious = curious or any(finding.final for finding in judgement.findings)
        suspects = judgement.troubled if curious else set()
        if self._applied_at:
            jobs = {m.ref for m in self._subject.objects if vanishes(m) and self._subject.awaits(m)}
            suspects |= jobs - sight.live.keys() - sight.departed.keys()
        if lookout.investigate(suspects):
            judgement = self._judgement(await lookout.look())
        await self._tell(next(iter(judgement.findings), None), judgement.objects)
        return judgement

    def _judgement(self, sight: Sight) -> Judgement:
        subject = self._subject
        if self._applied_at:
            vouched = {each.ref for each in subject.objects if not subject.awaits(each)}
            sight = replace(sight, vouched=vouched, applied_at=self._applied_at)
        return judge(subject, sight)

    async def _give_up(
        self, lookout: Lookout, judgement: Judgement, limit: Patience | Vigilance
    ) -> Failure | None:
        finding = limit.exhausted_by(judgement.findings, anyio.current_time())
        if finding and not finding.final:
            # The recovery may be on its way through a slow or dead watch.
            lookout.doubt()
            judgement = self._judgement(await lookout.look())
            finding = limit.exhausted_by(judgement.findings, anyio.current_time())
        if finding is None or (lookout.error and not finding.final):
            return None
        await self._tell(finding, judgement.objects)
        return self.holdup

    async def _prepare(self, narrator: Narrator) -> bool:
        if not narrator.needed:
            return False
        try:
            await narrator.prepare()
        except FailureError as error:
            log.debug("hooks go unexplained", target=self._target, error=str(error))
            return False
        return True

    async def _narrate(
        self, narrator: Narrator, scope: anyio.CancelScope, ended: anyio.Event
    ) -> None:
        try:
            with scope:
                await narrator.run(self._tell)
        except Exception:
            # The task group is the whole cluster's, and Helm does not depend on the commentary.
            log.exception("hooks go unexplained", target=self._target)
        finally:
            ended.set()

    async def _tell(self, finding: Finding | None, objects: tuple[ObjectStatus, ...] = ()) -> None:
        self.holdup = await self._evidence.complete(finding) if finding else None
        events = finding.events if finding else ()
        if news := tuple(line for line in events if line not in self._told_events):
            self._told_events.update(news)
            self._emit(TargetOutput(self._target, "events", news))
        if (self.holdup, objects) != self._told:
            self._told = (self.holdup, objects)
            self._emit(TargetWaiting(self._target, self.holdup, objects))

    def _tell_log(self, source: LogSource, lines: tuple[str, ...]) -> None:
        self._emit(TargetOutput(self._target, "logs", lines, f"{source.pod}/{source.container}"))
