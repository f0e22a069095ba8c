"""Checks a saved plan against the fleet as it is now, and each target again under its lock."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from anyio import to_thread

from fleetdeploy.fleet.fleet import Fleet, placeholders
from fleetdeploy.inventory.waves import ONLY_WAVE
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.events import Notice
from fleetdeploy.model.plan import Action, Plan, TargetPlan, WavePlan
from fleetdeploy.model.saved_plan import SavedPlan, SavedTarget
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.saved import changes, format, pins, saving
from fleetdeploy.system.tasks import for_each

_AT_ONCE = 4


async def checked(
    fleet: Fleet,
    saved: SavedPlan,
    plan: Plan,
    assessments: Sequence[Assessment],
    waves: Sequence[WavePlan],
) -> Plan:
    """Return the plan, and block each target that has changed since the plan was reviewed."""
    announce(fleet, saved)
    inputs = {name: was.inputs for name, was in saved.targets.items()}
    changed = await to_thread.run_sync(saving.digester(fleet, saved.salt).changes, inputs)
    current = saving.targets(fleet, waves)
    found: dict[str, list[str | None]] = defaultdict(list)
    for target, change in (*_in_inventory(fleet, saved, current), *changed):
        found[target].append(change)
    moved = _other_clusters(fleet, saved, assessments)
    for planned in assessments:
        if planned.cluster.name in moved:
            change = f"{planned.cluster.name} is not the cluster that was planned for"
            found[planned.id].append(change)
        # Check the release only if its inputs are unchanged, because the plan's own revisions are
        # recognized by their inputs.
        elif not any(found[planned.id]):
            found[planned.id].append(_in_cluster(saved, planned))

    async def check_render(assessment: Assessment) -> None:
        found[assessment.id].append(await pins.change_in(saved, assessment))

    await for_each([a for a in assessments if not any(found[a.id])], check_render, _AT_ONCE)
    stale = {target: failure for target in found if (failure := changes.stale(found[target]))}

    # Add the stale targets that this plan lacks, so that they stop the run too. They have left the
    # inventory, or belong to another shard.
    absent = []
    for name in sorted(stale.keys() - {target.id for target in plan.targets}):
        known = current.get(name) or saved.targets[name]
        place = known.cluster, known.namespace, known.release
        absent.append(TargetPlan(name, *place, Action.NONE, why="", blocked=stale[name]))
    targets = (
        replace(t, blocked=t.blocked or changes.still_blocked(saved.decision_for(t.id)))
        for t in plan.targets
    )
    return blocking(replace(plan, targets=tuple(targets)), stale, absent)


def announce(fleet: Fleet, saved: SavedPlan) -> None:
    """Say when a plan was saved, and with which flags."""
    made_with = " ".join(format.flag_words(saved.flags).values())
    flags = f", with {made_with}" if made_with else ""
    fleet.emit(Notice(f"the plan was saved on {saved.created:%Y-%m-%d %H:%M} UTC{flags}", "info"))


async def under_lock(saved: SavedPlan | None, assessment: Assessment) -> Failure | None:
    """Return a failure if a target that is about to be written is no longer as it was reviewed."""
    if saved is None:
        return None
    change = _in_cluster(saved, assessment)
    # The plan's own render has been checked, so only a new one needs comparing with the pin.
    if assessment.earlier_render not in (None, assessment.render):
        change = change or await pins.change_in(saved, assessment)
    return changes.stale([change])


def _in_inventory(
    fleet: Fleet, saved: SavedPlan, current: Mapping[str, SavedTarget]
) -> Iterator[tuple[str, str | None]]:
    """Yield each target that has come, gone, moved or got another chart, with that change."""
    silent = {target.cluster for target in placeholders(fleet.selected)}
    for name in saved.targets.keys() - current.keys():
        if saved.targets[name].cluster in silent:
            yield name, "its cluster does not answer, and so does not list it"
        else:
            yield name, changes.NO_LONGER_A_TARGET
    for name, target in current.items():
        if name not in saved.targets:
            yield name, "it is not in the saved plan"
            continue
        was = saved.targets[name]
        for what, new, old in (
            ("the inventory's name", fleet.name, saved.name),
            ("the release's name", target.release, was.release),
            ("its wave", target.wave, was.wave),
        ):
            if new != old:
                yield name, f"{what} is {new}, and was {old}"
        yield name, changes.of_chart(was.chart, target.chart)


def _other_clusters(fleet: Fleet, saved: SavedPlan, assessments: Sequence[Assessment]) -> set[str]:
    """Return the names that now lead to another cluster than the plan was made for."""
    proven = {
        assessment.cluster.name
        for assessment in assessments
        if (was := saved.decision_for(assessment.id)) and was.revision
        if any(revision.uid == was.revision.uid for revision in assessment.observed.history)
    }
    return {
        name
        for name, current in saving.clusters(fleet).items()
        if name in saved.clusters
        and changes.is_other_cluster(saved.clusters[name], current, same_revision=name in proven)
    }


def _in_cluster(saved: SavedPlan, assessment: Assessment) -> str | None:
    """Say what has happened to a target's release or objects that was not reviewed."""
    if assessment.desired is None:  # It is held, or could not be read.
        return None
    if (was := saved.decision_for(assessment.id)) is None:
        return "it was planned by another shard"
    if was.blocked:
        return None
    observed, updates = assessment.observed, saving.updates(assessment)
    change = changes.of_release(was, assessment.deployment, observed)
    if change or assessment.blocked:
        return change
    repairs = saving.repairs(assessment, saved.salt)
    return changes.of_decision(was, assessment.decision, updates, repairs, observed)


def blocking(plan: Plan, stale: Mapping[str, Failure | None], absent: Sequence[TargetPlan]) -> Plan:
    """Block a plan's stale targets, held or not, and add the absent ones to its last wave."""
    targets = [
        replace(target, blocked=stale[target.id], hold=None) if stale.get(target.id) else target
        for target in plan.targets
    ]
    if not absent:
        return replace(plan, targets=tuple(targets))
    *earlier, last = plan.waves or [WavePlan(ONLY_WAVE, ())]
    last = replace(last, targets=(*last.targets, *(target.id for target in absent)))
    targets += (replace(target, wave=last.name) for target in absent)
    return replace(plan, targets=tuple(targets), waves=(*earlier, last))
