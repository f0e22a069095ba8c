"""One command from start to finish: plan, confirm, roll out."""

from collections.abc import Sequence
from dataclasses import replace

import structlog

from fleetdeploy.engine import fixes, rollback, status, survey, uninstall
from fleetdeploy.engine.bus import EventBus
from fleetdeploy.engine.console import Console
from fleetdeploy.engine.deploy import Deployer
from fleetdeploy.engine.fleet import ANY_NAMESPACE, Fleet, open_fleet
from fleetdeploy.engine.peers import Peers
from fleetdeploy.engine.planner import Planner
from fleetdeploy.engine.rollout import Driver, Pacing, Rollout
from fleetdeploy.engine.withdrawal import Withdrawer
from fleetdeploy.engine.work import Work
from fleetdeploy.inventory.source import Source
from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import Failure, InputError, Problem
from fleetdeploy.model.outcome import ExitCode, Outcome, State
from fleetdeploy.model.plan import Action, Plan, WavePlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.request import Request
from fleetdeploy.model.rollout import Wave
from fleetdeploy.rules import exits, stamps, waves
from fleetdeploy.rules.refusals import of_bug
from fleetdeploy.rules.text import listed

log = structlog.get_logger()

_REFUSED = Failure(
    Reason.NOT_STARTED, "other targets are blocked", "Clear them, or pass --skip-blocked."
)
_DECLINED = Failure(Reason.NOT_STARTED, "stopped before anything was written")


class Operation:
    def __init__(self, request: Request, run: str, bus: EventBus, console: Console) -> None:
        self._request = request
        self._run = run
        self._bus = bus
        self._console = console
        self._unstarted: Plan | None = None
        self._announced: ExitCode | None = None
        """The code of a `RunFinished` that no retry has followed."""

    async def perform(self, source: Source) -> ExitCode:
        """Ends the event stream with `RunFinished`, whatever happens."""
        code, errors = ExitCode.INTERRUPTED, tuple[Problem, ...]()
        try:
            with self._console.scope:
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
        code = self._console.aborted or code
        self._bus.emit(ev.RunFinished(code, errors))
        return code

    async def _dispatch(self, fleet: Fleet) -> ExitCode:
        match self._request.command:
            case "status":
                outcomes = await status.inspect(fleet, works := fleet.works())
                fleet.emit(ev.Planned(_plan(fleet, works)))
                for outcome in outcomes:
                    fleet.emit(ev.TargetFinished(outcome))
                return status.exit_code(outcomes, self._request.exit_code)
            case "uninstall":
                works = await uninstall.plan(fleet)
                return await self._roll_out(fleet, _plan(fleet, works), Withdrawer(fleet, works))
            case "rollback":
                undoing = await rollback.plan(fleet)
                driver = Withdrawer(fleet, undoing.works, undoing.goals, undoing.run)
                return await self._roll_out(
                    fleet, _plan(fleet, undoing.works, undoing.waves), driver
                )
            case _:
                return await self._deploy(fleet)

    async def _deploy(self, fleet: Fleet) -> ExitCode:
        request, works, planner = self._request, fleet.works(), Planner(fleet)
        silent = [target for target in fleet.selected if target.namespace == ANY_NAMESPACE]
        every_wave = waves.assign(
            [*fleet.inventory.targets, *silent], fleet.inventory.rollout.waves
        )
        _check_approvals(request, [*fleet.inventory.rollout.waves, *every_wave])

        await survey.load_records(works)
        await planner.assess(works)
        if request.diffs:
            planner.describe_changes(works)
        clashes = sorted(planner.findings.clashes, key=lambda each: each[0])
        plan = replace(
            _plan(fleet, works, waves.restrict(every_wave, {work.id for work in works})),
            conflicts=await fixes.explain(fleet, works, clashes),
            shared=tuple(sorted(planner.findings.shared, key=lambda each: each.cluster)),
        )
        if request.command == "plan":
            fleet.emit(ev.Planned(plan))
            if any(target.blocked for target in plan.targets):
                return ExitCode.BLOCKED
            pending = request.exit_code and _changes_something(plan)
            return ExitCode.CHANGES_PENDING if pending else ExitCode.OK

        wave_of = {target: i for i, wave in enumerate(every_wave) for target in wave.targets}
        return await self._roll_out(
            fleet, plan, Deployer(fleet, works, wave_of), _peers(fleet, every_wave)
        )

    async def _roll_out(
        self, fleet: Fleet, plan: Plan, driver: Driver, peers: Peers | None = None
    ) -> ExitCode:
        request, console = self._request, self._console
        fleet.emit(ev.Planned(plan))
        self._unstarted = plan
        skip = request.skip_blocked or fleet.inventory.rollout.on_blocked == "skip"
        # A rollback leaves alone what has changed since, and goes on with the rest.
        expected = {Reason.CHANGED_SINCE} if request.command == "rollback" else set()
        if {t.blocked.reason for t in plan.targets if t.blocked} - expected and not skip:
            self._skip_all(_REFUSED)
            if peers:
                await peers.withdraw("its plan has blocked targets")
            return ExitCode.BLOCKED
        if request.confirm and _changes_something(plan):
            fleet.emit(ev.ConfirmationRequested())
            if not await console.answer():
                return ExitCode.INTERRUPTED

        self._unstarted = None
        console.rollout = rollout = Rollout(plan, driver, _pacing(fleet), fleet.emit, peers)
        while True:
            await rollout.run()
            code = exits.exit_code(rollout.outcomes.values())
            if console.stopped:
                return code if code is ExitCode.DEFERRED else ExitCode.INTERRUPTED
            if not (request.linger and any(o.state.failed for o in rollout.outcomes.values())):
                return code
            self._announced = code
            fleet.emit(ev.RunFinished(code, retryable=True))
            if not await console.answer():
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


def _plan(fleet: Fleet, works: Sequence[Work], in_waves: Sequence[WavePlan] = ()) -> Plan:
    if works and not in_waves:
        in_waves = [WavePlan("all", tuple(work.id for work in works))]
    wave_of = {target: wave.name for wave in in_waves for target in wave.targets}
    charts = sorted({(chart.name, chart.version) for chart in fleet.charts.values()})
    return Plan(
        fleet.name,
        f"{charts[0][0]} {', '.join(version for _, version in charts)}" if charts else "",
        tuple(work.plan(wave_of[work.id]) for work in works),
        tuple(in_waves),
        warnings=fleet.inventory.warnings,
    )


def _changes_something(plan: Plan) -> bool:
    return any(t.action is not Action.NONE and not t.blocked for t in plan.targets)


def _check_approvals(request: Request, known: Sequence[Wave | WavePlan]) -> None:
    names = list(dict.fromkeys(wave.name for wave in known))
    if unknown := sorted(request.approved - set(names)):
        cause = f"--approve names no wave of the inventory: {listed(unknown)}"
        raise InputError(Problem(cause, f"Its waves are {listed(names, 20)}."))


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


def _peers(fleet: Fleet, every_wave: Sequence[WavePlan]) -> Peers | None:
    if fleet.request.shard is None:
        return None
    known = [target for target in fleet.selected if target.namespace != ANY_NAMESPACE]
    cluster_of = {target.id: target.cluster for target in fleet.selected}
    return Peers(
        fleet.request.shard,
        fleet.kubes,
        fleet.inventory.state_namespace,
        fleet.name,
        fleet.run,
        stamps.digest({target.id: fleet.wanted(target).fingerprint for target in known}),
        waves.restrict(every_wave, cluster_of),
        cluster_of,
        fleet.inventory.rollout.shard_timeout,
        fleet.emit,
    )
