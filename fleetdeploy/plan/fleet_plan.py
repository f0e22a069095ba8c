"""Makes the plan for `plan` and `run`: plans each target, then applies waves and `needs`."""

from collections.abc import Sequence
from dataclasses import replace

from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.history import proof
from fleetdeploy.inventory import waves
from fleetdeploy.model.events import PlanProgress
from fleetdeploy.model.options import PlanOptions, RunOptions
from fleetdeploy.model.plan import Plan, WavePlan
from fleetdeploy.plan import fix_search, order, planner, required_waves, stack
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.decisions import holds
from fleetdeploy.plan.presentation import as_plan, with_awaited


async def make(
    fleet: Fleet, options: PlanOptions | RunOptions, every_wave: Sequence[WavePlan], diffs: bool
) -> tuple[Plan, list[Assessment]]:
    """Plan every selected target, and return the plan with each target's assessment."""
    initial = await stack.with_dependencies_checked(fleet)

    def progress(done: int) -> None:
        stage = "Rendering" if done < len(initial) else "Checking the clusters"
        fleet.emit(PlanProgress(stage, done, len(initial)))

    progress(0)
    saved = options.saved if isinstance(options, RunOptions) else None
    assessed = await planner.assess(
        fleet, initial, options.consent, reapply=options.reapply, saved=saved, progress=progress
    )
    targets = await required_waves.check(fleet, every_wave, assessed.targets)
    held = {target.id for target in fleet.selected if target.hold}
    selected_waves = waves.restrict(every_wave, {target.id for target in fleet.selected})
    unproven = holds.behind_held_waves(selected_waves, fleet.selected)
    targets = [a.noting([unproven[a.id]]) if a.id in unproven and a.changes else a for a in targets]
    targets = _with_possible_undos(targets, every_wave)
    our_waves = waves.restrict(every_wave, {assessment.id for assessment in initial}, held)
    shown = replace(
        with_awaited(as_plan(fleet, targets, our_waves, diffs=diffs), our_waves, targets),
        conflicts=await fix_search.explain(fleet, targets, assessed.clashes),
        shared=tuple(assessed.shared),
    )
    shown = order.ordered(shown, fleet.needs)
    warnings = (
        *shown.warnings,
        *order.early_changes(shown),
        *order.unchecked_upgrades(shown, every_wave),
    )
    return replace(shown, warnings=warnings), targets


def _with_possible_undos(
    assessments: Sequence[Assessment], every_wave: Sequence[WavePlan]
) -> list[Assessment]:
    """Warn where this run would roll back an earlier run's change after a failed soak or check."""
    wave_of = waves.by_target(every_wave)

    def warning(assessment: Assessment) -> str | None:
        change = None if assessment.hold else assessment.may_be_undone
        if change and (required := proof.required(wave_of[assessment.id], assessment.id)):
            stages = " or ".join(required.parts)
            return f"the change of run {change.run} is rolled back if it fails its {stages}"
        return None

    return [assessment.noting([warning(assessment)]) for assessment in assessments]
