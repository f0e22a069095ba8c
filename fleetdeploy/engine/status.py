"""`status`: what runs where, and how it is. It writes nothing."""

from dataclasses import replace

from fleetdeploy.concurrency.tasks import for_each
from fleetdeploy.engine.fleet import Fleet
from fleetdeploy.engine.plan import observe
from fleetdeploy.engine.reconcile.context import outcome
from fleetdeploy.engine.work import Work, by_site, each, together
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.outcome import ExitCode, Outcome, State
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.rules.release.diff import drift
from fleetdeploy.rules.release.release_state import ReleaseState, state_of

_NOT_INSTALLED = Failure(Reason.NOT_INSTALLED, "not installed", "`fleetdeploy run` installs it.")


async def inspect(fleet: Fleet, works: list[Work]) -> list[Outcome]:
    drifts: dict[str, tuple[str, ...]] = {}

    async def decide(work: Work) -> None:
        wanted = fleet.wanted(work.target)
        observe.decide(fleet, work, wanted)
        if observe.may_match(work, wanted):
            await observe.render_wanted(fleet, work)
            await observe.keep_if_it_matches(fleet, work, wanted)

    async def compare(work: Work) -> None:
        observe.mask_former_secrets(fleet, work, work.current)
        live = (await work.site.read(work.held.objects, metadata_only=False)).objects
        present = [m for m in work.held.objects if m.ref in live]
        mask = fleet.bus.masker.text
        drifts[work.id] = tuple(line for m in present for line in drift(m, live[m.ref], mask))

    async def inspect_site(group: list[Work]) -> None:
        await observe.observe(group)
        await each(group, decide)
        installed = [work for work in group if work.current and not work.blocked]
        await together(installed, observe.check_health)
        if fleet.request.drift:
            await each(installed, compare)

    await observe.load_records(works)
    await for_each(by_site(works), inspect_site)
    return [replace(_outcome(work), drift=drifts.get(work.id, ())) for work in works]


def exit_code(outcomes: list[Outcome], report_changes: bool) -> ExitCode:
    failures = [each.failure for each in outcomes if each.failure]
    if any(not report_changes or each.reason is not Reason.NOT_INSTALLED for each in failures):
        return ExitCode.FAILED
    pending = any(each.action is not Action.NONE or each.drift for each in outcomes)
    return ExitCode.CHANGES_PENDING if report_changes and pending else ExitCode.OK


def _outcome(work: Work) -> Outcome:
    if work.blocked:
        return outcome(work, State.UNKNOWN, work.blocked)
    if work.verdict is None:
        return outcome(work, State.FAILED, _NOT_INSTALLED)
    failure, state = work.verdict.holdup, state_of(work.history)
    if failure is None and state is not ReleaseState.DEPLOYED:
        reason = Reason.RELEASE_PENDING if state is ReleaseState.PENDING else Reason.HELM_FAILED
        message = f"revision {work.revision} is {work.history[-1].status}"
        failure = Failure(reason, message, "`fleetdeploy plan` shows the next step.")
    return outcome(work, State.FAILED if failure else State.UNCHANGED, failure)
