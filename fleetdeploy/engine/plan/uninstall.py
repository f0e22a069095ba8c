"""Plans `uninstall`."""

from dataclasses import replace

from fleetdeploy.concurrency.tasks import for_each
from fleetdeploy.engine.cluster.context import ClusterContext
from fleetdeploy.engine.fleet import ANY_NAMESPACE, Fleet
from fleetdeploy.engine.plan import observe, removal_checks
from fleetdeploy.engine.work import Work, by_site, each
from fleetdeploy.inventory.selection import select
from fleetdeploy.model.errors import Failure, FailureError, InputError, Problem
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.release import Contents, ReleaseId
from fleetdeploy.model.request import Request
from fleetdeploy.rules.release import labels, release_state
from fleetdeploy.rules.text import listed

_NEVER_OURS = Failure(
    Reason.ADOPTION_REQUIRED,
    "the release was not installed by an inventory, and no run has taken it over",
    "If it is the one you mean, pass --adopt to remove it.",
)


async def plan(fleet: Fleet) -> list[Work]:
    orphans = fleet.request.orphans
    works = await _orphans(fleet) if orphans else fleet.works()
    await observe.load_records(works)
    await for_each(by_site(works), observe.observe)
    if orphans:
        # An earlier revision bore our name, but another inventory has taken the release since.
        works = [w for w in works if not release_state.other_inventory(w.history, fleet.name)]

    async def decide(work: Work) -> None:
        if not work.history:
            work.why = "not installed"
            return
        work.action = Action.UNINSTALL
        work.why = "no longer in the inventory" if orphans else "selected"
        if labels.INVENTORY not in work.history[-1].labels and not fleet.request.adopt:
            work.block(_NEVER_OURS)
        await removal_checks.check(fleet, work, Contents())

    await each(works, decide)
    return works


async def _orphans(fleet: Fleet) -> list[Work]:
    """Against the whole inventory, so that a selection never makes a listed target an orphan."""
    if not fleet.inventory.name:
        raise InputError(
            Problem(
                "--orphans needs a `name` in the inventory",
                "Without one, another inventory's releases of this chart would pass for orphans. "
                "Add a name of its own, and `run --adopt` once before you remove targets.",
                str(fleet.request.inventory),
            )
        )
    found: list[tuple[ClusterContext, ReleaseId]] = []

    async def search(site: ClusterContext) -> None:
        try:
            if not site.info.failure:
                ours = set(await site.releases.of_inventory(fleet.name))
                found.extend((site, release) for release in ours - fleet.listed_at(site))
        except FailureError as error:
            site.info.failure = error.failure

    await for_each(fleet.sites.values(), search)
    works = removal_checks.unlisted_works(fleet, found)
    works = _selected(works, fleet.request)
    silent = [name for name, site in fleet.sites.items() if site.info.failure]
    unsure = {fleet.release_of(t): t for t in fleet.inventory.targets if t.cluster in silent}
    for work in works:
        if twin := unsure.get(work.release):
            message = f"it may be {twin.id} by another name, and {twin.cluster} does not answer"
            work.block(Failure(Reason.UNREACHABLE, message, "Run again when it does."))
    return [*works, *(fleet.work(Target(name, ANY_NAMESPACE, "*")) for name in silent)]


def _selected(orphans: list[Work], request: Request) -> list[Work]:
    if not orphans:
        return []
    try:
        chosen = select([work.target for work in orphans], request.selector, request.globs)
    except InputError as error:
        hint = f"The selection chooses among the orphans: {listed([w.id for w in orphans])}."
        raise InputError(*(replace(problem, hint=hint) for problem in error.problems)) from None
    return [work for work in orphans if work.target in chosen]
