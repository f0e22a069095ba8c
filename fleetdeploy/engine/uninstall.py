"""Plans `uninstall`."""

from fleetdeploy.engine import survey, withdrawal
from fleetdeploy.engine.fleet import ANY_NAMESPACE, Fleet
from fleetdeploy.engine.site import Site
from fleetdeploy.engine.work import Work, by_site, each
from fleetdeploy.inventory.selection import select
from fleetdeploy.kube.tasks import for_each
from fleetdeploy.model.errors import FailureError, InputError, Problem
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.plan import Action
from fleetdeploy.model.release import Contents, ReleaseId
from fleetdeploy.rules import release_state


async def plan(fleet: Fleet) -> list[Work]:
    orphans = fleet.request.orphans
    works = await _orphans(fleet) if orphans else fleet.works()
    await survey.load_records(works)
    await for_each(by_site(works), survey.observe)
    if orphans:
        # An earlier revision bore our name, but another inventory has taken the release since.
        works = [w for w in works if not release_state.other_inventory(w.history, fleet.name)]

    async def decide(work: Work) -> None:
        if not work.history:
            work.why = "not installed"
            return
        work.action = Action.UNINSTALL
        work.why = "no longer in the inventory" if orphans else "selected"
        await withdrawal.check(fleet, work, Contents())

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
    found: list[tuple[Site, ReleaseId]] = []

    async def search(site: Site) -> None:
        try:
            if not site.greeting.failure:
                ours = set(await site.releases.of_inventory(fleet.name))
                found.extend((site, release) for release in ours - fleet.listed_at(site))
        except FailureError as error:
            site.greeting.failure = error.failure

    await for_each(fleet.sites.values(), search)
    works = withdrawal.unlisted_works(fleet, found)
    request = fleet.request
    if works and (request.selector or request.globs):
        chosen = select([work.target for work in works], request.selector, request.globs)
        works = [work for work in works if work.target in chosen]
    silent = [name for name, site in fleet.sites.items() if site.greeting.failure]
    return [*works, *(fleet.work(Target(name, ANY_NAMESPACE, "*")) for name in silent)]
