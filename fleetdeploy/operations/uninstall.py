"""`uninstall`: remove the selected targets, or the releases that the inventory no longer lists."""

from collections.abc import Sequence
from dataclasses import replace

from fleetdeploy.fleet.fleet import ANY_NAMESPACE, BoundTarget, Fleet
from fleetdeploy.inventory.selection import could_select, matches, select
from fleetdeploy.model.desired import Uninstalled
from fleetdeploy.model.errors import Failure, InputError, Problem
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.options import Selection, UninstallOptions
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.model.plan import Action
from fleetdeploy.model.text import listed
from fleetdeploy.operations.revert import carry_out, plan_undo
from fleetdeploy.operations.setup import Invocation, open_fleet, placeholder
from fleetdeploy.plan import assessment, observe, orphans
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.decisions.uninstall import over_limit, too_many_orphans
from fleetdeploy.plan.saved import format, removals
from fleetdeploy.release.revisions import other_inventory


async def uninstall(invocation: Invocation, options: UninstallOptions) -> ExitCode:
    """Plan the removals, and then save the plan or carry it out."""
    # Compare with the whole inventory, or the unselected targets would look like orphans.
    selection = None if options.orphans else options.selection
    async with open_fleet(invocation, selection, renders=False, saved=options.saved) as fleet:
        if options.orphans:
            found = await _orphans(fleet, options)
        else:
            found = await observe.with_records(fleet.targets())
            found = await assessment.each_cluster(found, observe.releases)

        async def decide(assessment: Assessment) -> Assessment:
            return assessment.desiring(Uninstalled(fleet.name, options.orphans, options.consent))

        found = _within_limit(fleet, options, await assessment.each_target(found, decide))
        plan, found = await plan_undo(invocation, fleet, options, found)
        if options.saved:
            plan = removals.checked(fleet, options.saved, plan, found)
        code = await carry_out(invocation, fleet, options, plan, found)
        if options.out:
            removals.save(fleet, found, format.flags_of(options), options.out)
        return code


def _within_limit(
    fleet: Fleet, options: UninstallOptions, decided: Sequence[Assessment]
) -> list[Assessment]:
    """Block every removal if there are too many, so that --skip-blocked lets none through."""
    leaving = {a.id: a.target.spec for a in decided if a.action is Action.UNINSTALL and not a.hold}
    # Only exact names lift the limit. A glob would also match releases that are orphans only
    # because a list of targets was truncated by accident.
    names = set(options.selection.globs)
    all_named = all(
        found.id in names or found.target.spec.place in names
        for found in decided
        if found.id in leaving
    )
    failure: Failure | None = None
    warning = None
    if options.max_removals is not None:
        failure = over_limit(len(leaving), options.max_removals)
    elif options.orphans and not (all_named or options.saved):
        installed = sum(bool(found.observed.history) for found in decided)
        places = [target.place for target in leaving.values()]
        failure = too_many_orphans(places, len(fleet.inventory.targets) + installed)
        # A saved plan is reviewed before it is applied, so a warning is enough.
        if failure and options.out:
            warning = f"{failure.message}: check that the list is whole"
            failure = None
    return [a.noting([failure, warning]) if a.id in leaving else a for a in decided]


async def _orphans(fleet: Fleet, options: UninstallOptions) -> list[Assessment]:
    """Find and read the selected orphans. A cluster that does not answer gets a blocked target."""
    if not fleet.inventory.name:
        raise InputError(
            Problem(
                "--orphans needs a `name` in the inventory",
                "Without one, another inventory's releases of this chart would pass for orphans. "
                "Add a name of its own, and `run --adopt` once before you remove targets.",
                str(options.inventory),
            )
        )
    search = await orphans.search(fleet, superseded=True)
    silent = _silent_clusters(fleet, search, options.selection)
    # An earlier attempt at a saved plan may already have removed the selected orphans.
    may_be_empty = bool(silent or options.saved)
    selected = _selected(search.candidates, options.selection, may_be_empty=may_be_empty)
    found = await observe.with_records(selected)
    found = [orphan.noting([search.blocker(orphan.release)]) for orphan in found]
    found = await assessment.each_cluster(found, observe.releases)
    # The search also matches superseded revisions, so drop the releases that another inventory has
    # adopted since.
    found = [a for a in found if not other_inventory(a.observed.history, fleet.name)]
    return [*found, *silent]


def _silent_clusters(
    fleet: Fleet, search: orphans.Search, selection: Selection
) -> list[Assessment]:
    """Return a blocked target for each cluster that does not answer, if that could matter."""
    clusters = {cluster.name: cluster for cluster in fleet.inventory.clusters}
    found = []
    for name, failure in sorted(search.silent.items()):
        # If a cluster's targets are unknown, any orphan may be one of them under another name.
        if name in fleet.unlisted or could_select(clusters[name].possible_labels, selection):
            stand_in = replace(placeholder(clusters[name], fleet.inventory), release=ANY_NAMESPACE)
            found.append(Assessment.of(fleet.bind(stand_in)).noting([failure]))
    return found


def _selected(
    found: Sequence[BoundTarget], selection: Selection, *, may_be_empty: bool
) -> list[BoundTarget]:
    """Return the orphans that a selection takes. Raises InputError."""
    if not found:
        return []
    # `select` knows only short ids, so it checks each long id as the short one.
    short_ids = {orphans.long_id(orphan.spec): orphan.spec.id for orphan in found}
    wider = replace(selection, globs=tuple(short_ids.get(glob, glob) for glob in selection.globs))
    try:
        select([orphan.spec for orphan in found], wider, may_be_empty=may_be_empty)
    except InputError as error:
        hint = f"The selection chooses among the orphans: {listed([o.id for o in found])}."
        raise InputError(*(replace(problem, hint=hint) for problem in error.problems)) from None

    def is_taken(orphan: Target) -> bool:
        is_named = orphans.long_id(orphan) in selection.globs
        return matches(orphan, wider if is_named else selection)

    return [orphan for orphan in found if is_taken(orphan.spec)]
