"""Plans `rollback`, from the records in the clusters alone."""

from dataclasses import dataclass, field

from fleetdeploy.concurrency.tasks import for_each
from fleetdeploy.engine.fleet import Fleet
from fleetdeploy.engine.plan import observe, removal_checks
from fleetdeploy.engine.work import Work, by_site, each
from fleetdeploy.model.errors import Failure, InputError, Problem
from fleetdeploy.model.plan import Action, WavePlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import Change
from fleetdeploy.model.release import Contents, Revision
from fleetdeploy.rules.release import labels
from fleetdeploy.rules.release.release_state import ReleaseState, state_of
from fleetdeploy.rules.text import listed


@dataclass(slots=True)
class Undoing:
    run: str
    works: list[Work]
    waves: tuple[WavePlan, ...]
    goals: dict[str, Revision] = field(default_factory=dict)


async def plan(fleet: Fleet) -> Undoing:
    works = fleet.works()
    await observe.load_records(works, fleet.sites.values())
    if not (fleet.request.selector or fleet.request.globs):
        # The run may have added targets that have been taken out of the inventory again.
        unlisted = [
            (site, release)
            for site in fleet.sites.values()
            for release in site.records.known.keys() - fleet.listed_at(site)
        ]
        works += removal_checks.unlisted_works(fleet, unlisted, beside=works)

    run = _chosen_run(fleet, works)
    changes = {w.id: c for w in works for c in w.record.changes if c.run == run}
    # A cluster that does not answer may have had its share of the run.
    works = [work for work in works if work.id in changes or work.blocked]
    undoing = Undoing(run, works, _reversed_waves(works, changes))
    await for_each(by_site(works), observe.observe)
    await each(works, lambda work: _decide(fleet, undoing, work, changes[work.id]))
    return undoing


def _chosen_run(fleet: Fleet, works: list[Work]) -> str:
    changes = sorted((c for work in works for c in work.record.changes), key=lambda c: c.at)
    runs = list(dict.fromkeys(change.run for change in reversed(changes)))
    asked = fleet.request.run_to_undo
    matching = [run for run in runs if run == asked] or [
        r for r in runs if r.startswith(asked or "")
    ]
    if matching and (not asked or len(matching) == 1):
        return matching[0]
    if not matching and any(work.blocked for work in works):
        return asked or ""
    if not runs:
        raise InputError(Problem("the clusters remember no run that changed these targets"))
    cause = f"{asked} matches several runs" if matching else f"no run {asked} changed these targets"
    raise InputError(Problem(cause, f"The clusters remember {listed(runs)}."))


def _reversed_waves(works: list[Work], changes: dict[str, Change]) -> tuple[WavePlan, ...]:
    waves: dict[int, list[str]] = {}
    for work in works:
        waves.setdefault(changes[work.id].wave if work.id in changes else 0, []).append(work.id)
    return tuple(WavePlan(f"wave-{i + 1}", tuple(waves[i])) for i in sorted(waves, reverse=True))


def _is_result(last: Revision, change: Change) -> bool:
    """The run's own revision, a copy of it, or that of an undo which did not finish."""
    restored = last.number == change.after and labels.is_ours(last)
    return restored or labels.is_of_run(last, change.run)


async def _decide(fleet: Fleet, undoing: Undoing, work: Work, change: Change) -> None:
    run = undoing.run
    last = None if state_of(work.history) is ReleaseState.ABSENT else work.history[-1]
    if change.action is Action.UNINSTALL:
        message = f"run {run} uninstalled the release, and Helm keeps nothing to return to"
        work.block(Failure(Reason.REVISION_GONE, message, "Use `run` to install it again."))
    elif change.undone or (last is None and change.before is None):
        work.why = f"run {run} has been undone here already"
    elif last and last.number + 1 == change.after:
        work.why = f"run {run} did not get as far as changing it"
    elif last is None or not _is_result(last, change):
        now = f"someone has made revision {last.number}" if last else "it has been uninstalled"
        hint = "Undo the later change first, or run the inventory that you want."
        work.block(Failure(Reason.CHANGED_SINCE, f"left alone: since run {run}, {now}", hint))
    elif change.before is None:
        work.action, work.why = Action.UNINSTALL, f"run {run} installed it"
        await removal_checks.check(fleet, work, Contents())
    elif goal := await work.site.releases.find(work.release, change.before):
        work.action, work.why = Action.ROLLBACK, f"to revision {change.before}, before run {run}"
        work.chart_version, undoing.goals[work.id] = goal.chart_version, goal.revision
        observe.mask_former_secrets(fleet, work, goal)
        await removal_checks.check(fleet, work, goal.contents)
    else:
        message = f"Helm no longer has revision {change.before}"
        hint = "Run the earlier inventory instead. `helm.historyMax` says how many are kept."
        work.block(Failure(Reason.REVISION_GONE, message, hint))
