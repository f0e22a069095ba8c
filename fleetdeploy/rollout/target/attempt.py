"""Records a change before it is written, together with the revision that an undo returns to."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.health.judge import Verdict
from fleetdeploy.history import entries, past
from fleetdeploy.history.same_change import fingerprints
from fleetdeploy.model.desired import Remediated
from fleetdeploy.model.objects import Json, ObjectRef
from fleetdeploy.model.plan import Action, WavePlan
from fleetdeploy.model.record import Change, Entry, Record
from fleetdeploy.plan import edits
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.decisions import requirements, settings, standing
from fleetdeploy.plan.decisions.observed import Observed
from fleetdeploy.release import labels
from fleetdeploy.rollout.target import filled_in
from fleetdeploy.rollout.target.context import Context


@dataclass(frozen=True, slots=True)
class Placement:
    """Where a target stands in its rollout."""

    position: int
    wave: WavePlan
    fleet_inputs: str
    """A digest of what every selected target is to run."""


@dataclass(frozen=True, slots=True)
class Attempt:
    """One run's attempt to change a target, with the earlier state that an undo needs."""

    assessment: Assessment
    remediated: Remediated
    dropped: Mapping[ObjectRef, Json] = field(default_factory=dict, repr=False)
    """The Secrets and ConfigMaps that the change deletes, as they were before it."""


async def begin(context: Context, assessment: Assessment, placement: Placement) -> Attempt:
    """Record that a revision is about to be made, and whether the current one is healthy."""
    fleet, observed, desired = context.fleet, assessment.observed, assessment.deployment
    first_install = assessment.action is Action.INSTALL
    current = None if first_install else observed.current
    seen = await _newly_healthy(context, observed) if current else None
    entry = replace(
        _entry_in_wave(context, placement),
        action=assessment.action,
        before=current.revision.number if current else None,
        after=observed.next_revision,
        ignored_requires=bool(placement.wave.requires) and context.consent.ignore_requires,
        inputs=past.short(desired.inputs_digest),
        chart=f"{desired.chart.name} {desired.chart.version}",
        chart_digest=requirements.chart_mark(desired.chart),
        images=tuple(map(fleet.bus.masker.text, requirements.images_of(assessment.contents))),
        patches=settings.patch_marks(context.target.spec, fleet.declared_secrets.deep),
    )
    # Fingerprints identify the rollout of new inputs. A repair applies the same inputs again, so it
    # gets none.
    if not current or current.revision.labels.get(labels.INPUTS) != desired.inputs_digest:
        mask = fleet.bus.masker.text
        found = fingerprints(placement.fleet_inputs, current, desired.chart, desired.values, mask)
        entry = replace(entry, fingerprints=found)

    def with_intent(record: Record) -> Record:
        if current and seen:
            this_run = fleet.entry(context.cluster)
            idle = {mark: fleet.bus.masker.text(why) for mark, why in seen.idle_images.items()}
            record = entries.with_idle_images(record, this_run, current.revision, idle)
            record = entries.seen_healthy(record, this_run, current.revision)
        return as_deployed_by(fleet, assessment, entries.begun(record, entry))

    dropped = await filled_in.read_dropped(context, assessment.operation)
    await context.record(with_intent)
    on_failure = context.target.spec.on_failure
    remediated = Remediated(fleet.run, observed.history, first_install, on_failure)
    return Attempt(assessment, remediated, dropped)


async def begin_in_place(
    context: Context, assessment: Assessment, placement: Placement, action: Action
) -> None:
    """Record an upcoming write that makes no revision: of CRDs, a namespace or drifted fields."""
    current = assessment.observed.current
    entry = replace(_entry_in_wave(context, placement), action=action)
    if current:
        entry = replace(entry, before=current.revision.number, uid=current.revision.uid)
    await context.record(lambda record: entries.begun(record, entry))


def as_deployed_by(fleet: Fleet, assessment: Assessment, record: Record) -> Record:
    """Note in a record where the secrets are, and whether the inventory has a default name."""
    spec, values = assessment.target.spec, assessment.deployment.values
    record = entries.with_secret_keys(record, fleet.secret_keys(spec, values, assessment.contents))
    return replace(record, by_default_name=not fleet.inventory.name)


def resume(assessment: Assessment, change: Change) -> Attempt:
    """Take over the attempt of an earlier run, which made the last revision."""
    history, on_failure = assessment.observed.history, assessment.target.spec.on_failure
    before = tuple(revision for revision in history if revision.number < (change.after or 0))
    remediated = Remediated(
        change.run, before, change.before is None, on_failure, reported=change.awaits == "soak"
    )
    return Attempt(assessment, remediated)


def _entry_in_wave(context: Context, placement: Placement) -> Entry:
    entry = context.fleet.entry(context.cluster)
    return replace(entry, wave=placement.position, wave_name=placement.wave.name)


async def _newly_healthy(context: Context, observed: Observed) -> Verdict | None:
    """Return the last revision's health, if it is healthy now but is not yet recorded as such."""
    target = context.target
    observed = replace(observed, record=context.cluster.records.of(context.release))
    # After a revision that did not finish, the live objects may belong to it or to the one before,
    # so their health proves nothing.
    if observed.history[-1].status != "deployed" or observed.verdicts.healthy:
        return None
    if target.spec.test and standing.tests_are_the_only_proof(observed):
        return None
    verdicts = await context.cluster.health.check({target.id: target.subject(observed.serving)})
    if verdicts[target.id].waiting_for:
        return None
    edited = await edits.since_the_revision(context.fleet, target, observed.last)
    return None if edited else verdicts[target.id]
