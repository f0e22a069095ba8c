"""The driver of `run`: brings one target to what the inventory asks, and sees it healthy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import anyio

from fleetdeploy.engine.cluster import groundwork
from fleetdeploy.engine.fleet import Fleet
from fleetdeploy.engine.plan.planner import Planner
from fleetdeploy.engine.reconcile import shared_owners, undo
from fleetdeploy.engine.reconcile.apply import absent_data, apply
from fleetdeploy.engine.reconcile.context import CHANGED, Turn, is_unknown, outcome, take_turn
from fleetdeploy.engine.reconcile.remediation import Attempt, clean_up
from fleetdeploy.engine.work import Wanted, Work
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.events import Step
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import Change, Record
from fleetdeploy.rules.release import labels, records
from fleetdeploy.rules.release.release_state import ReleaseState, state_of

# For so many seconds, the plan's own look at an unchanged target's health is recent enough.
_FRESH = 15

_FAILED_BEFORE = Failure(
    Reason.FAILED_BEFORE,
    "this chart and these values have failed here before",
    "Change the inputs, or use `fleetdeploy run` without --skip-failed to try again.",
)


class Deployer:
    def __init__(self, fleet: Fleet, works: Sequence[Work], wave_of: Mapping[str, int]) -> None:
        self._fleet = fleet
        self._works = {work.id: work for work in works}
        self._wave_of = wave_of
        self._may_write = {work.id for work in works if work.action is not Action.NONE}
        self._driven: set[str] = set()
        self._attempts: dict[str, Attempt] = {}

    async def drive(self, target: str) -> Outcome:
        work, again = self._works[target], target in self._driven
        self._driven.add(target)
        if not again and self._needs_nothing(work):
            return outcome(work, State.UNCHANGED)
        if self._fleet.request.skip_failed and target in self._may_write:
            inputs = records.short(self._fleet.wanted(work.target).fingerprint)
            if work.record.failed_inputs == inputs:
                return outcome(work, State.FAILED, _FAILED_BEFORE)
        try:
            if work.action is Action.INSTALL:
                await groundwork.make_namespace(work)
        except FailureError as error:
            return outcome(work, State.FAILED, error.failure)
        return await take_turn(self._fleet, work, partial(self._converge, again=again))

    async def watch_soak(self, target: str) -> Failure:
        work = self._works[target]
        try:
            async with work.site.health.follow(target, work.subject(work.held)) as waiter:
                return await waiter.until_unhealthy()
        except FailureError as error:
            return error.failure

    async def remediate(self, target: str, failure: Failure) -> Outcome:
        work, attempt = self._works[target], self._attempts.get(target)
        if attempt is None or is_unknown(failure):
            return outcome(work, State.FAILED, failure)
        soaking = work.history[-1]

        async def act(turn: Turn) -> Outcome:
            await turn.look()
            if not work.history or work.history[-1].uid != soaking.uid:
                return outcome(work, State.FAILED, failure, "left alone, as it has changed since")
            await work.site.records.update(work.release, lambda r: records.failed_soak(r, soaking))
            return await clean_up(turn, attempt, failure)

        return await take_turn(self._fleet, work, act)

    def soaked(self, target: str) -> bool:
        work = self._works[target]
        return bool(work.history) and work.record.soaked == work.history[-1].uid

    async def record_soak(self, target: str) -> None:
        work = self._works[target]
        uid = work.history[-1].uid
        await work.site.records.update(work.release, lambda record: replace(record, soaked=uid))

    def _needs_nothing(self, work: Work) -> bool:
        """The common case of a rerun, which takes no lock and makes no request."""
        return (
            work.action is Action.NONE
            and work.verdict is not None
            and work.verdict.holdup is None
            and anyio.current_time() - work.seen_at < _FRESH
            and not work.stale_claimants
            and self._is_stamped(work)
            and work.history[-1].uid in work.record.healthy
        )

    def _is_stamped(self, work: Work) -> bool:
        last = work.history[-1]
        ours = last.labels.get(labels.INVENTORY) == labels.label_value(self._fleet.name)
        return ours and labels.inputs_of(last) is not None

    async def _converge(self, turn: Turn, *, again: bool) -> Outcome:
        work = turn.work
        planned = [(r.uid, r.status) for r in work.history]
        await turn.look()
        if again or planned != [(r.uid, r.status) for r in work.history]:
            await self._decide_afresh(work)
        if work.blocked:
            return outcome(work, State.BLOCKED, work.blocked)
        wanted = self._fleet.wanted(work.target)
        if work.action is Action.NONE:
            return await self._confirm(turn, wanted)
        # Windows and approvals were not asked about a target that was to stay as it is.
        if work.id not in self._may_write:
            return outcome(work, State.FAILED, CHANGED)
        return await self._change(turn, wanted)

    async def _decide_afresh(self, work: Work) -> None:
        work.blocked, work.verdict, work.warnings, work.strays = None, None, [], []
        await work.site.records.refresh(work.release)
        await Planner(self._fleet, quiet=True).assess([work])

    async def _confirm(self, turn: Turn, wanted: Wanted) -> Outcome:
        """An unchanged target that is unhealthy fails, and is never rolled back."""
        work, fleet, last = turn.work, self._fleet, turn.work.history[-1]
        with turn.timed():
            if not self._is_stamped(work):
                stamp = labels.stamp(fleet.name, fleet.run, last.number, wanted.fingerprint)
                await work.site.releases.label(work.release, last, stamp)
            if work.stale_claimants:
                await shared_owners.claim(
                    turn, work.held, wanted.inputs.chart.version, leading=False
                )
            await turn.until_healthy(work.held, applied=False)
        await work.site.records.update(work.release, lambda r: records.seen_healthy(r, last))
        return outcome(work, State.UNCHANGED)

    async def _change(self, turn: Turn, wanted: Wanted) -> Outcome:
        work, attempt = turn.work, None
        try:
            with turn.timed():
                await self._recover(turn)
                attempt = self._attempts[work.id] = await self._begin(turn, wanted)
                stored = await apply(turn, wanted)
                work.current, work.contents = stored, stored.contents
                await turn.until_healthy(stored.contents)
        except FailureError as error:
            if attempt is None:
                raise
            return await clean_up(turn, attempt, error.failure)
        await work.site.records.update(
            work.release, lambda record: records.seen_healthy(record, stored.revision)
        )
        return outcome(work, State.DEPLOYED)

    async def _recover(self, turn: Turn) -> None:
        await undo.settle_pending(turn)
        if state_of(turn.work.history) is ReleaseState.HALF_REMOVED:
            turn.step(Step.RECOVERING, "finishing an uninstall")
            await undo.remove(turn, lambda _: False, hooks=False)

    async def _begin(self, turn: Turn, wanted: Wanted) -> Attempt:
        """Records the intent, and whether there is a healthy revision to come back to."""
        work, site, fleet = turn.work, turn.site, self._fleet
        first = work.action is Action.INSTALL
        serving = None if first or work.current is None else work.current.revision
        healthy = False
        if serving and serving.status == "deployed" and serving.uid not in work.record.healthy:
            verdicts = await site.health.check({work.id: work.subject(work.held)})
            healthy = verdicts[work.id].holdup is None
        change = Change(
            fleet.run,
            site.kube.now(),
            work.action,
            self._wave_of[work.id],
            before=serving.number if serving else None,
            after=(work.revision or 0) + 1,
        )
        secret_keys = fleet.secret_keys(wanted)

        def intend(record: Record) -> Record:
            record = records.seen_healthy(record, serving) if serving and healthy else record
            return records.intending(record, change, secret_keys)

        new_data, earlier = await absent_data(work), work.record.changes
        await site.records.update(work.release, intend)
        return Attempt(work.history, earlier, wanted.fingerprint, first, new_data)
