"""`rollback` and `uninstall`: both plan what to undo, and then carry it out in the same way."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.history import past, runs, same_change
from fleetdeploy.model.desired import Reverted
from fleetdeploy.model.errors import Failure, FailureError, InputError, Problem
from fleetdeploy.model.events import Planned
from fleetdeploy.model.options import RollbackOptions, UninstallOptions
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.model.plan import Plan, WavePlan
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import Change, Record
from fleetdeploy.model.text import listed
from fleetdeploy.operations.setup import Invocation, open_fleet
from fleetdeploy.plan import assessment, observe, order, orphans, planner, stack
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.decisions.rollback import NO_REVISION
from fleetdeploy.plan.preflight import checks, reverts
from fleetdeploy.plan.presentation import as_plan
from fleetdeploy.release.revisions import other_inventory
from fleetdeploy.rollout.target.last_look import look_again
from fleetdeploy.rollout.target.reverter import Reverter
from fleetdeploy.system.tasks import for_each

Changes = Mapping[str, tuple[Change, ...]]
"""What is to be undone, by target, oldest first."""

_AT_ONCE = 16


async def plan_undo(
    invocation: Invocation,
    fleet: Fleet,
    options: RollbackOptions | UninstallOptions,
    decided: Sequence[Assessment],
    *,
    waves: Sequence[WavePlan] = (),
    warnings: Sequence[str] = (),
) -> tuple[Plan, list[Assessment]]:
    """Check and order what has been decided, and return the plan with each target's details."""
    decided = await stack.check_dependents(fleet, list(map(planner.without_action, decided)))
    dependents_first = await reverts.revert_order(fleet, decided)
    decided = stack.check_held_dependents(decided, dependents_first)
    check = partial(reverts.check, fleet, options.consent, dependents_first)
    found = await assessment.each_cluster(decided, check, where=reverts.is_due)
    found = await assessment.each_cluster(
        found, partial(checks.read_and_check, fleet), checks.is_due
    )
    plan = as_plan(fleet, found, waves, diffs=invocation.audience.diffs)
    plan = replace(plan, warnings=(*plan.warnings, *warnings))
    return order.ordered(plan, dependents_first), found


async def carry_out(
    invocation: Invocation,
    fleet: Fleet,
    options: RollbackOptions | UninstallOptions,
    plan: Plan,
    found: Sequence[Assessment],
    tolerated: frozenset[Reason] = frozenset(),
) -> ExitCode:
    """Roll out the plan of an undo, or only show it in a dry run."""
    if options.dry_run:
        fleet.emit(Planned(plan))
        return ExitCode.BLOCKED if plan.has_blocked else ExitCode.OK
    drivers = {target.id: Reverter(fleet, options.consent, target) for target in found}
    last_look = partial(look_again, fleet, drivers)
    return await invocation.launcher.roll_out(
        fleet, plan, drivers, last_look, options.rollout, tolerated=tolerated
    )


async def rollback(invocation: Invocation, options: RollbackOptions) -> ExitCode:
    """Find what a run changed in the targets' records, and undo it."""
    if options.run and options.since:
        hint = "--run undoes one run, and --since that run and all later ones."
        raise InputError(Problem("--run and --since cannot be combined", hint))
    whole = not options.selection.narrows
    async with open_fleet(
        invocation, options.selection, every_cluster=whole, renders=False
    ) as fleet:
        found = await observe.with_records(fleet.targets())
        others = await orphans.from_records(fleet, found) if whole else []
        # Unnamed inventories of the same chart share their records, so only a named inventory can
        # claim the releases that it no longer lists.
        if fleet.inventory.name:
            found, others = [*found, *others], []
        recorded = _records(found)
        if not any(record.entries for record in recorded.values()):
            _check_records_are_visible(found)
        changes = _chosen(fleet, options, recorded, [target for target in found if target.blocked])
        if changes and not (options.run or options.since):
            await _check_it_is_the_last_run(fleet, found, changes)
        irreversible = all(change.made_no_revision for change in _all_of(changes))

        async def decide(assessment: Assessment) -> Assessment:
            first, *later = changes[assessment.id]
            reverted = Reverted(fleet.name, first, options.consent, tuple(later))
            not_undone = _not_undone(reverted, block=irreversible)
            return assessment.desiring(reverted).noting(not_undone)

        # Keep the blocked targets, because the run may have changed a cluster that does not answer
        # now.
        found = [target for target in found if target.id in changes or target.blocked]
        found = await assessment.each_cluster(found, observe.releases)
        decided = await assessment.each_target(found, decide)
        newest = {a.id: changes[a.id][-1] if a.id in changes else None for a in found}
        plan, found = await plan_undo(
            invocation,
            fleet,
            options,
            decided,
            waves=runs.reversed_waves(newest),
            warnings=[*_left_in_place(options, changes, recorded), *_out_of_reach(changes, others)],
        )
        # A target that has changed since the run is skipped, and does not block the others.
        tolerated = frozenset({Reason.CHANGED_SINCE})
        return await carry_out(invocation, fleet, options, plan, found, tolerated)


def _all_of(changes: Changes) -> list[Change]:
    return [change for of_target in changes.values() for change in of_target]


def _records(assessments: Sequence[Assessment]) -> dict[str, Record]:
    return {target.id: target.cluster.records.of(target.release) for target in assessments}


def _chosen(
    fleet: Fleet,
    options: RollbackOptions,
    recorded: Mapping[str, Record],
    unread: Sequence[Assessment],
) -> Changes:
    """Return the changes to undo, by target: those of one run, or of all runs since one."""
    known, asked = runs.newest_first(recorded.values()), options.run or options.since
    run = runs.choose(asked, known, some_unread=bool(unread))
    if unread:
        skipped = options.rollout.skips_blocked(fleet.inventory.rollout)
        held = all(target.hold for target in unread)
        ids = [target.id for target in unread]
        runs.check_unread(ids, asked, run, known, skipped=skipped, held=held)
    if run and options.since:
        since = _since(run, known)
        found = {target: runs.changes_since(since, record) for target, record in recorded.items()}
    else:
        found = {target: runs.changes_of(run, record) for target, record in recorded.items()}
        found = runs.of_last_use(found)
    return {target: changes for target, changes in found.items() if changes}


def _since(run: str, newest_first: list[str]) -> list[str]:
    """Return the runs that `--since` undoes: this one and all later ones."""
    return newest_first[: newest_first.index(run) + 1]


def _check_records_are_visible(found: Sequence[Assessment]) -> None:
    """Raise InputError if a target's record may exist, but we may not read it."""
    for target in found:
        if refusal := target.cluster.records.why_unread(target.release):
            cause = f"you can see no run that changed these targets: {refusal.message}"
            hint = "Ask whoever made the run to undo it, or ask for this right."
            raise InputError(Problem(cause, hint))


async def _check_it_is_the_last_run(
    fleet: Fleet, found: Sequence[Assessment], changes: Changes
) -> None:
    """Raise InputError if Helm's revisions show a later run that left no fleetdeploy record."""
    newest = max(_all_of(changes), key=lambda change: change.at)

    async def check(cluster: ClusterContext) -> None:
        here = [target for target in found if target.cluster is cluster and not target.blocked]
        with suppress(FailureError):
            histories = await cluster.releases.history_of_each([t.release for t in here], _AT_ONCE)
            for target in here:
                history, record = histories[target.release], cluster.records.of(target.release)
                if not other_inventory(history, fleet.name):
                    runs.check_recorded(target.id, record, history, newest)

    await for_each(fleet.clusters.values(), check)


def _not_undone(reverted: Reverted, *, block: bool) -> Iterator[Failure | str]:
    """Warn of each of a target's changes that made no revision, and so cannot be undone.

    With `block`, which is for a rollback that could undo nothing, block the target instead.
    """
    hint = "Correct the inventory and run it. To undo an earlier run, name it with --run."
    for change in (reverted.change, *reverted.later):
        if change.made_no_revision:
            message = f"run {change.run} {NO_REVISION}"
            yield Failure(Reason.REVISION_GONE, message, hint) if block else message


def _left_in_place(
    options: RollbackOptions, changes: Changes, recorded: Mapping[str, Record]
) -> Iterator[str]:
    """Warn of targets where another run made the same change, and show how to undo that too."""
    undone = _all_of(changes)
    left = same_change.left_in_place(undone, recorded)
    if not left:
        return
    same = sorted([*undone, *left.values()], key=lambda change: change.at)
    runs_with_it = {change.run for change in same}
    since = _since(same[0].run, runs.newest_first(recorded.values()))
    others = dict.fromkeys(change.run for change in reversed(same) if change not in undone)
    # `--since` would also take back whatever else has happened in between, such as a hotfix.
    if runs_with_it.issuperset(since):
        how = "To undo it all"
        flags = [("--since", same[0].run)]
    else:
        how = "To undo it there too"
        flags = [("--run", run) for run in others]
    selection = options.selection
    words = [str(options.inventory), *(["-l", selection.selector] if selection.selector else [])]
    words += [word for glob in selection.globs for word in ("-t", glob)]
    words += [word for key in selection.releases for word in ("-r", key)]
    commands = (shlex.join(["fleetdeploy", "rollback", *flag, *words]) for flag in flags)
    yield (
        f"another run made the same change to {listed(list(left), 3)}, where it stays. "
        f"{how}: {' && '.join(commands)}"
    )


def _out_of_reach(changes: Changes, others: Sequence[Assessment]) -> Iterator[str]:
    """Warn of unlisted releases that the run changed too, and that are not undone."""
    undone = {change.run for change in _all_of(changes)}
    left = [
        target
        for target, record in _records(others).items()
        if any(change.run in undone and not change.undone for change in past.changes(record))
    ]
    if left:
        yield (
            f"the run also changed {listed(left, 3)}, where it stays: an inventory with no `name` "
            "undoes only the targets that it lists"
        )
