"""One command from start to finish: plan, confirm, roll out."""

from collections.abc import Sequence

import structlog

from fleetdeploy.engine import status
from fleetdeploy.engine.bus import EventBus
from fleetdeploy.engine.control import Control
from fleetdeploy.engine.fleet import ANY_NAMESPACE, Fleet
from fleetdeploy.engine.plan import rollback, uninstall
from fleetdeploy.engine.plan.proposal import as_plan, propose
from fleetdeploy.engine.reconcile.reconciler import Deployer
from fleetdeploy.engine.reconcile.reverter import Withdrawer
from fleetdeploy.engine.rollout.runner import Driver, Runner
from fleetdeploy.engine.rollout.shard_link import ShardLink
from fleetdeploy.engine.setup import open_fleet
from fleetdeploy.inventory.source import Source
from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import Failure, InputError, Problem
from fleetdeploy.model.outcome import ExitCode, Outcome, State
from fleetdeploy.model.plan import Action, Plan, WavePlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.request import Request
from fleetdeploy.rules.release import digests
from fleetdeploy.rules.release.error_classes import of_bug
from fleetdeploy.rules.rollout import exits, waves
from fleetdeploy.rules.rollout.pacing import Pacing

log = structlog.get_logger()

_REFUSED = Failure(
    Reason.NOT_STARTED, "other targets are blocked", "Clear them, or pass --skip-blocked."
)
_DECLINED = Failure(Reason.NOT_STARTED, "stopped before anything was written")


class Operation:
    def __init__(self, request: Request, run: str, bus: EventBus, control: Control) -> None:
        self._request = request
        self._run = run
        self._bus = bus
        self._control = control
        self._unstarted: Plan | None = None
        self._announced: ExitCode | None = None
        """The code of a `RunFinished` that no retry has followed."""

    async def perform(self, source: Source) -> ExitCode:
        """Ends the event stream with `RunFinished`, whatever happens."""
        code, errors = ExitCode.INTERRUPTED, tuple[Problem, ...]()
        try:
            with self._control.scope:
                async with open_fleet(source, self._request, self._run, self._bus) as fleet:
                    code = await self._dispatch(fleet)
        except InputError as error:
            code, errors = ExitCode.BAD_INPUT, error.problems
        except Exception as error:
            log.exception("internal error")
            bug = of_bug(error)
            code, errors = ExitCode.FAILED, (Problem(bug.message, bug.hint),)
        if self._announced is not None and not errors:
            return self._announced
        self._skip_all(_DECLINED)
        code = self._control.aborted or code
        self._bus.emit(ev.RunFinished(code, errors))
        return code

    async def _dispatch(self, fleet: Fleet) -> ExitCode:
        match self._request.command:
            case "status":
                outcomes = await status.inspect(fleet, works := fleet.works())
                fleet.emit(ev.Planned(as_plan(fleet, works)))
                for outcome in outcomes:
                    fleet.emit(ev.TargetFinished(outcome))
                return status.exit_code(outcomes, self._request.exit_code)
            case "uninstall":
                works = await uninstall.plan(fleet)
                return await self._roll_out(fleet, as_plan(fleet, works), Withdrawer(fleet, works))
            case "rollback":
                undoing = await rollback.plan(fleet)
                driver = Withdrawer(fleet, undoing.works, undoing.goals, undoing.run)
                return await self._roll_out(
                    fleet, as_plan(fleet, undoing.works, undoing.waves), driver
                )
            case _:
                return await self._deploy(fleet)

    async def _deploy(self, fleet: Fleet) -> ExitCode:
        request, proposed = self._request, await propose(fleet)
        plan, every_wave = proposed.plan, proposed.every_wave
        if request.command == "plan":
            fleet.emit(ev.Planned(plan))
            if any(target.blocked for target in plan.targets):
                return ExitCode.BLOCKED
            pending = request.exit_code and _changes_something(plan)
            return ExitCode.CHANGES_PENDING if pending else ExitCode.OK

        wave_of = {target: i for i, wave in enumerate(every_wave) for target in wave.targets}
        return await self._roll_out(
            fleet, plan, Deployer(fleet, proposed.works, wave_of), _shard_link(fleet, every_wave)
        )

    async def _roll_out(
        self, fleet: Fleet, plan: Plan, driver: Driver, shard_link: ShardLink | None = None
    ) -> ExitCode:
        request, control = self._request, self._control
        fleet.emit(ev.Planned(plan))
        self._unstarted = plan
        skip = request.skip_blocked or fleet.inventory.rollout.on_blocked == "skip"
        # A rollback leaves alone what has changed since, and goes on with the rest.
        expected = {Reason.CHANGED_SINCE} if request.command == "rollback" else set()
        if {t.blocked.reason for t in plan.targets if t.blocked} - expected and not skip:
            self._skip_all(_REFUSED)
            if shard_link:
                await shard_link.withdraw("its plan has blocked targets")
            return ExitCode.BLOCKED
        if request.confirm and _changes_something(plan):
            fleet.emit(ev.ConfirmationRequested())
            if not await control.answer():
                return ExitCode.INTERRUPTED

        self._unstarted = None
        control.rollout = rollout = Runner(plan, driver, _pacing(fleet), fleet.emit, shard_link)
        while True:
            await rollout.run()
            code = exits.exit_code(rollout.outcomes.values())
            if control.stopped:
                return code if code is ExitCode.DEFERRED else ExitCode.INTERRUPTED
            if not (request.linger and any(o.state.failed for o in rollout.outcomes.values())):
                return code
            self._announced = code
            fleet.emit(ev.RunFinished(code, retryable=True))
            if not await control.answer():
                return code
            self._announced = None

    def _skip_all(self, why: Failure) -> None:
        plan, self._unstarted = self._unstarted, None
        for target in plan.targets if plan else ():
            state = State.BLOCKED if target.blocked else State.SKIPPED
            outcome = Outcome(
                target.id, target.action, state, target.revision, target.blocked or why
            )
            self._bus.emit(ev.TargetFinished(outcome))


def _changes_something(plan: Plan) -> bool:
    return any(t.action is not Action.NONE and not t.blocked for t in plan.targets)


def _pacing(fleet: Fleet) -> Pacing:
    request, inventory = fleet.request, fleet.inventory
    rules = inventory.rollout
    budget = waves.failure_budget(rules.max_failures, len(fleet.selected))
    return Pacing(
        request.parallel or rules.parallel,
        rules.per_cluster,
        # One target that cannot be taken back is no reason to leave the others.
        budget if request.command == "run" else None,
        {cluster.name: cluster.windows for cluster in inventory.clusters},
        inventory.schedule,
        request.ignore_windows or request.command == "rollback",
        request.approved,
        request.interactive,
    )


def _shard_link(fleet: Fleet, every_wave: Sequence[WavePlan]) -> ShardLink | None:
    if fleet.request.shard is None:
        return None
    known = [target for target in fleet.selected if target.namespace != ANY_NAMESPACE]
    cluster_of = {target.id: target.cluster for target in fleet.selected}
    return ShardLink(
        fleet.request.shard,
        fleet.kubes,
        fleet.inventory.state_namespace,
        fleet.name,
        fleet.run,
        digests.digest({target.id: fleet.wanted(target).fingerprint for target in known}),
        waves.restrict(every_wave, cluster_of),
        cluster_of,
        fleet.inventory.rollout.shard_timeout,
        fleet.emit,
    )
