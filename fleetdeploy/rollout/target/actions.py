"""Installs, upgrades, rolls back and uninstalls one release, under the target's lock.

Each action locks the objects that other releases could also claim, reads the live objects again,
passes the deletion guard, and then hands its steps to the writer. Each can raise FailureError.
"""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace

from fleetdeploy.helm.record import HelmRecord
from fleetdeploy.history import entries, past
from fleetdeploy.kube.bulk import Found
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import FailureError, raise_blocker
from fleetdeploy.model.events import Activity
from fleetdeploy.model.objects import VOLUME_CLAIMS, Json, Manifest, ObjectRef
from fleetdeploy.model.plan import Action
from fleetdeploy.model.record import Record
from fleetdeploy.model.release import Contents, ReleaseId, Revision, Stored
from fleetdeploy.objects import manifests
from fleetdeploy.objects.built_in import is_built_in
from fleetdeploy.objects.conditions import terminating
from fleetdeploy.ownership import adoption, contest, deletions, dependents, handover, sharing
from fleetdeploy.ownership.deletion_guard import DeletionGuard, Inspection
from fleetdeploy.ownership.deletions import Removal
from fleetdeploy.ownership.handover import Takeover
from fleetdeploy.ownership.shared_objects import SharedObject
from fleetdeploy.ownership.volume_claims import ClaimReader
from fleetdeploy.plan import edits, handovers
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.decisions import operations
from fleetdeploy.plan.decisions.observed import Observed
from fleetdeploy.plan.preflight.deletions import adopted, operated_by
from fleetdeploy.release import labels, one_way, revisions
from fleetdeploy.release.apply import Applier
from fleetdeploy.release.pruning import Pruning
from fleetdeploy.release.steps import WRITES, Operation, Verb
from fleetdeploy.release.storage import handed_on
from fleetdeploy.release.writer import Writer
from fleetdeploy.rollout.target import chart_tests, filled_in, shared_owners, unfinished_hooks, wait
from fleetdeploy.rollout.target.context import Context, contestable, objects_locked


@dataclass(frozen=True, slots=True)
class Undo:
    """The options of a rollback or an uninstall: which runs it undoes, and what it must keep."""

    runs: Sequence[str] = ()
    """The runs to undo. Empty for the `uninstall` command, which also deletes adopted objects."""
    allow_data_loss: bool = False
    automatic: bool = False
    """Whether the undo follows a failure in this run. If so, it waits for no running hook."""
    also_claimed: Sequence[Manifest] = ()
    """Shared objects that the release has claimed, though no revision may list them."""
    takes: Mapping[ObjectRef, Takeover] = field(default_factory=dict)
    spares: Collection[ObjectRef] = ()
    dropped: Mapping[ObjectRef, Json] = field(default_factory=dict)
    """The Secrets and ConfigMaps that the failed upgrade has deleted, as they were."""


async def deploy(context: Context, assessment: Assessment) -> Stored:
    """Install or upgrade a release. It need not be healthy yet when this returns."""
    operation, desired, observed = assessment.operation, assessment.deployment, assessment.observed
    context.progress.step(Activity.APPLYING, f"{desired.chart.name} {desired.chart.version}")
    losses = await Pruning(context.cluster.kube).losses(assessment.applied, operation)
    raise_blocker(loss.failure_or_warning(context.consent.allow_data_loss) for loss in losses)
    await context.cluster.crds.ensure(operation.manifests(Verb.CREATE_CRDS))
    stale = assessment.stale_claimants
    await shared_owners.claim(
        context, operation.contents, *assessment.chart, overrule=True, stale=stale
    )
    inherited = handed_on(observed.history[-1]) if operation.name == "upgrade" else {}
    stamp = inherited | context.fleet.stamp(desired, observed.next_revision)

    async with _locked(context, operation):
        await unfinished_hooks.wait_for(context, operation)
        found = await _check_owners(context, assessment)
        if operation.name == "install":
            stamp |= _install_labels(context, assessment, found)
        inspection = await context.pass_deletion_guard(operation, found)
        operation = operation.without(inspection.deletions.staying, Verb.DELETE)
        await _note_adopted(context, assessment, found)
        async with _writing(context, operation, inspection, found, observed) as writer:
            stored = await writer.deploy(
                _helm_record(assessment), stamp, context.history_max, context.fleet.author
            )
    await shared_owners.release(context, observed.serving.shared, stored.contents)
    return stored


async def rollback(
    context: Context, observed: Observed, revision: Revision, undo: Undo
) -> list[ObjectRef]:
    """Roll a release back, wait until it is healthy, and return the objects left in place."""
    last = observed.last
    record, takes = await _restorable(context, observed, revision, undo.takes)
    goal = context.cluster.releases.stored(record, revision)
    operation = handover.applied_to(operations.rollback(observed, goal), takes, undo.spares)
    record = record.restoring(revision.number).with_info(first_deployed=last.first_deployed)
    inputs = labels.inputs_of_goal(revision)
    stamp = labels.stamp(context.fleet.name, undo.runs[-1], observed.next_revision, inputs)
    del stamp[labels.INVENTORY]  # After an undone adoption, --adopt is needed again.

    await _begin_undo(context, observed, undo, revision)
    await shared_owners.restore(context, goal, operation)
    async with _undoing(context, observed, operation, undo) as (writer, kept):
        stored = await writer.deploy(
            record, handed_on(revision) | stamp, context.history_max, context.fleet.author
        )
    if any(stayed.is_frozen for stayed in writer.objects.stayed):
        # Immutable data could not go back. Clear the digest, so that the next run upgrades.
        await context.cluster.releases.label(context.release, stored.revision, {labels.INPUTS: ""})
    await filled_in.put_back(context, undo.dropped, stored.contents)
    await shared_owners.release(
        context, (*last.contents.shared, *undo.also_claimed), stored.contents
    )
    await wait.until_healthy(context, stored.contents)
    await context.note(entries.undo_ended, done=True, copy=stored.revision)
    return kept


async def uninstall(
    context: Context,
    observed: Observed,
    undo: Undo,
    *,
    keep_history: bool = False,
) -> list[ObjectRef]:
    """Remove a release, wait until its objects have gone, and return what was left in place."""
    last = observed.last
    operation = handover.applied_to(
        operations.uninstall(observed, undo=bool(undo.runs)), {}, undo.spares
    )
    await _begin_undo(context, observed, undo, None)
    async with _undoing(context, observed, operation, undo) as (writer, kept):
        post_delete_failure = await writer.remove_objects()
    # Delete Helm's records last, because a rerun needs them to find the shared objects.
    await shared_owners.release(context, (*last.contents.shared, *undo.also_claimed), Contents())
    await writer.remove_records(keep_history=keep_history)
    context.progress.history = ()
    if undo.runs:
        await context.note(entries.undo_ended, done=True)
    else:
        await _record_uninstall(context)
    if post_delete_failure:
        context.progress.notes.append("the release has been uninstalled all the same")
        raise post_delete_failure
    return kept


async def hand_back(context: Context, assessment: Assessment) -> None:
    """Give the objects that an undone change took from other releases back to those releases."""
    ours = [m for m in assessment.contents.objects if m.ref in assessment.takes]
    live = (await context.cluster.read(ours)).objects
    for manifest in ours:
        ref, takeover = manifest.ref, assessment.takes[manifest.ref]
        if takeover.owner and labels.owner(live.get(ref, {})) == context.release:
            operation = replace(assessment.operation, name="rollback", before={ref: [manifest]})
            applier = Applier(context.cluster.info, takeover.owner, operation)
            await applier.update(takeover.manifest or manifest)


async def _begin_undo(
    context: Context, observed: Observed, undo: Undo, goal: Revision | None
) -> None:
    """Record which runs are about to be undone, and delete what the revision's tests have left."""
    if undo.runs:
        await context.note(
            entries.undo_begun, observed.history, undo.runs, goal, by_hand=not undo.automatic
        )
    await chart_tests.remove_leftovers(context, observed.last.contents)


async def _record_uninstall(context: Context) -> None:
    """Record an uninstall, and delete the records of targets that earlier runs have uninstalled."""

    def is_obsolete(record: Record) -> bool:
        last = past.last_revising(record)
        return bool(last and last.action is Action.UNINSTALL and last.run != context.fleet.run)

    await context.note(entries.uninstalled)
    await context.cluster.records.prune(is_obsolete)


def _helm_record(assessment: Assessment) -> HelmRecord:
    """Return the record of a target's render, as it is to be stored after a success."""
    assert assessment.render
    record, operation = assessment.render.record, assessment.operation
    if operation.server_side:
        record = record.with_fields(apply_method="ssa")
    record = record.with_info(description=f"{operation.name.capitalize()} complete")
    if operation.name == "install":
        return record
    return record.with_info(first_deployed=assessment.observed.last.first_deployed)


def _install_labels(context: Context, assessment: Assessment, found: Found) -> dict[str, str]:
    """Return the labels that mark an install.

    Raises FailureError if the install would adopt existing objects without --adopt.
    """
    observed, objects = assessment.observed, adopted(assessment, found.objects)
    raise_blocker(adoption.check(objects, context.consent.adopt))
    objects |= {ref: found.objects[ref] for ref in assessment.takes if ref in found.objects}
    installed = {labels.INSTALLED: str(observed.next_revision)}
    return installed | adoption.stamp(objects, observed.history)


async def _note_adopted(context: Context, assessment: Assessment, found: Found) -> None:
    """Record the existing objects that the revision takes over, so that an undo spares them."""
    new, live = assessment.new_objects, found.objects
    refs = [m.ref for m in new if m.ref in live and not terminating(live[m.ref])]
    refs += await filled_in.edited_hooks(context, assessment.operation)
    if refs:
        await context.note(entries.adopting, refs)


async def _check_owners(context: Context, assessment: Assessment) -> Found:
    """Read an operation's live objects, and fail if any has a new owner since the plan."""
    operation, objects = assessment.operation, assessment.contents.objects
    home = context.release.namespace
    if context.cluster.namespaces.is_brand_new(home) and not assessment.observed.history:
        # This run has just created the namespace, so its objects need not be read. Helm also looks
        # for existing objects only before it creates the namespace.
        objects = tuple(m for m in objects if m.ref.namespace != home)
    hooks = operation.named_hooks
    claimant = replace(assessment.claimant, contents=Contents(objects=objects, hooks=hooks))
    leaving = operation.manifests(Verb.DELETE)
    result = await contest.find_conflicts(context.cluster, [claimant], (), leaving)
    live = result.found.objects
    raise_blocker([await edits.since_the_plan(context.fleet, assessment, live)])
    for clash in result.clashes:
        if not handovers.is_taken(assessment, clash, live.get(clash.ref)):
            raise FailureError(contest.failure_of(clash))
    for manifest in objects:
        if sharing.is_shared(live.get(manifest.ref, {})):
            await SharedObject(context.cluster, manifest).hand_back(context.release)
    return result.found


async def _restorable(
    context: Context, observed: Observed, revision: Revision, planned: Mapping[ObjectRef, Takeover]
) -> tuple[HelmRecord, Mapping[ObjectRef, Takeover]]:
    """Return the record that a rollback can restore, and the objects that it must take over.

    Objects that another release now owns are dropped from the revision's manifest, and
    PersistentVolumeClaims get their live specs.
    """
    cluster, release, takes = context.cluster, context.release, dict(planned)
    record, _ = await cluster.releases.record(release, revision.number)
    objects = cluster.releases.stored(record, revision).contents.objects
    theirs = set()
    for ref, live in (await cluster.read(objects)).objects.items():
        if deletions.is_theirs(live, release) and ref not in takes:
            if owner := await _former_owner(context, ref, live):
                takes[ref] = Takeover(owner)
            else:
                theirs.add(ref)
    claims = one_way.volume_claims(objects)
    live_claims = (await cluster.read(claims, metadata_only=False)).objects
    swap = one_way.claims_as_they_are(claims, observed.standing(observed.last), live_claims)
    if theirs or swap:
        swap = {ref: body for ref, body in swap.items() if ref not in theirs}
        text = manifests.edited(
            record.fields["manifest"], release.namespace, drop=theirs, swap=swap
        )
        record = record.with_fields(manifest=text)
    return record, takes


async def _former_owner(context: Context, ref: ObjectRef, live: Json) -> ReleaseId | None:
    """Return an object's owner, if that is a release of the inventory which has dropped it."""
    owner, releases = labels.owner(live), context.cluster.releases
    if owner is None or owner not in context.fleet.changeable_at(context.cluster):
        return None
    standing = revisions.standing(await releases.history(owner))
    listed = [
        (await releases.read(owner, revision.number)).contents.objects for revision in standing
    ]
    return None if any(m.ref == ref for objects in listed for m in objects) else owner


@asynccontextmanager
async def _undoing(
    context: Context, observed: Observed, operation: Operation, undo: Undo
) -> AsyncIterator[tuple[Writer, list[ObjectRef]]]:
    """Yield the writer of a rollback or an uninstall, and the objects that it leaves in place.

    Unless data loss is allowed, an object that holds data is not deleted. Raises FailureError if
    the undo cannot be carried out without losing data.
    """
    async with _locked(context, operation):
        operation = await unfinished_hooks.before_undo(context, operation, wait=not undo.automatic)
        found = await context.cluster.read(operation.manifests(Verb.DELETE, *WRITES))
        untouched = filled_in.kept_secrets(operation, observed.last.contents, found)
        operation = operation.without(untouched, Verb.APPLY)
        removal = Removal.of(context.release, operation, allow_data_loss=undo.allow_data_loss)
        inspection = await DeletionGuard(context.cluster).inspect(removal, found)
        planned = inspection.deletions
        hooks = {manifest.ref for manifest in operation.manifests(Verb.RUN_HOOKS)}
        shrinking = {manifest.ref for manifest, _ in inspection.live.stateful_sets}
        operation = replace(
            operation,
            unshrunk=shrinking.intersection(planned.refused),
            leaves_data=bool(inspection.live.claims.data),
        )
        avoidable = {*planned.pruned, *hooks, *shrinking}
        if unavoidable := [ref for ref in planned.refused if ref not in avoidable]:
            raise FailureError(deletions.data_loss_failure(planned, unavoidable))
        keys = planned.keys if undo.runs else ()
        undeleted = (ref for ref in planned.refused if ref not in shrinking)
        kept = list(dict.fromkeys((*planned.older, *undeleted, *keys, *planned.foreign)))
        operation = operation.without(planned.staying, Verb.DELETE)
        # A hook must not replace what was spared, and delete hooks may well wipe spared data.
        if hooks.intersection(kept) or (kept and operation.name == "delete"):
            operation = operation.without(hooks, Verb.RUN_HOOKS)
        async with _writing(context, operation, inspection, found, observed) as writer:
            yield writer, kept
        if undo.automatic and inspection.live.claims.unbound:
            await _delete_empty_claims(context, operation)


async def _delete_empty_claims(context: Context, operation: Operation) -> None:
    """Delete the claims of removed StatefulSets, if they have still never been bound."""
    kube = context.cluster.kube
    removed = [m for m in operation.manifests(Verb.DELETE) if dependents.has_claims(m)]
    for ref, uid in (await ClaimReader(kube).used_by(removed, None)).unbound.items():
        with suppress(ApiError):
            await kube.delete(VOLUME_CLAIMS, ref.name, ref.namespace, uid=uid)


def _locked(context: Context, operation: Operation) -> AbstractAsyncContextManager[None]:
    written = operation.manifests(Verb.RUN_HOOKS, Verb.RESTORE_HOOKS, Verb.APPLY)
    return objects_locked(context, contestable(context, written))


@asynccontextmanager
async def _writing(
    context: Context, operation: Operation, inspection: Inspection, found: Found, observed: Observed
) -> AsyncIterator[Writer]:
    """Yield the writer of an operation that has passed the guard."""
    deleted = operation.manifests(Verb.DELETE)
    operated = []
    if any(not is_built_in(manifest.ref.group) for manifest in deleted):
        operated = await operated_by(context.target, observed.last, inspection.removal.before)
    async with context.writing(operation, found, [kind.group_kind for kind in operated]) as writer:
        # A Job's template is immutable, so delete the Jobs that must be created anew.
        await writer.objects.delete(job for job, _ in inspection.jobs)
        yield writer
