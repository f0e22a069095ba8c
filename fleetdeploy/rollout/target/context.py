"""Takes a target's lock, and gives each action under it the context that it needs."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Concatenate, ParamSpec

from fleetdeploy.fleet import locks
from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.fleet.fleet import BoundTarget, Fleet
from fleetdeploy.health.waiter import Waiter
from fleetdeploy.history import entries, past
from fleetdeploy.kube.bulk import Found
from fleetdeploy.kube.locks import Acquired
from fleetdeploy.model.errors import Failure, FailureError, raise_blocker
from fleetdeploy.model.events import Activity, TargetOutput
from fleetdeploy.model.objects import Manifest
from fleetdeploy.model.options import Consent
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import Entry, Record
from fleetdeploy.model.release import Contents, History, ReleaseId, Revision
from fleetdeploy.ownership.deletion_guard import DeletionGuard, Inspection
from fleetdeploy.ownership.deletions import Removal, report_deletions
from fleetdeploy.plan.decisions.observed import Observed
from fleetdeploy.plan.observe import observe
from fleetdeploy.release.apply import Applier
from fleetdeploy.release.objects import Objects
from fleetdeploy.release.revisions import departure_from
from fleetdeploy.release.steps import Operation, Step
from fleetdeploy.release.writer import Writer
from fleetdeploy.rollout.target.progress import Deadline, Progress

P = ParamSpec("P")

CHANGED = Failure(
    Reason.CHANGED_SINCE, "the release has changed since the plan", "Run again for a new plan."
)


@dataclass(frozen=True, slots=True)
class Context:
    """One target under its lock, with all that an action on it needs."""

    fleet: Fleet
    target: BoundTarget
    consent: Consent
    lock: Acquired
    progress: Progress
    waiter: Waiter
    deadline: Deadline

    @property
    def cluster(self) -> ClusterContext:
        """The target's cluster."""
        return self.target.cluster

    @property
    def release(self) -> ReleaseId:
        """The target's release."""
        return self.target.release

    @property
    def history_max(self) -> int:
        """How many revisions the release may keep."""
        return self.target.spec.helm.history_max

    async def pass_deletion_guard(self, operation: Operation, found: Found) -> Inspection:
        """Return what an operation would delete. Raises FailureError if it must not do that."""
        allow_data_loss = self.consent.allow_data_loss
        removal = Removal.of(self.release, operation, allow_data_loss=allow_data_loss)
        inspection = await DeletionGuard(self.cluster).inspect(removal, found)
        raise_blocker(report_deletions(inspection.deletions, allow_data_loss))
        return inspection

    @asynccontextmanager
    async def writing(
        self, operation: Operation, found: Found, operated: Collection[tuple[str, str]] = ()
    ) -> AsyncIterator[Writer]:
        """Yield the writer of an operation. `found` holds its live objects, freshly read."""
        cluster, force = self.cluster, self.target.spec.helm.force_conflicts
        applier = Applier(cluster.info, self.release, operation, force_conflicts=force)
        objects = Objects(applier, cluster.crds, self.waiter, found)
        writer = Writer(
            objects, cluster.releases, self.waiter, self.progress.history, self._announce, operated
        )
        await self.waiter.before_writing(self.target.subject(operation.contents))
        await self.fleet.bus.recorded()
        try:
            yield writer
        finally:
            self.progress.history = writer.history
            self.progress.notes += (stayed.note for stayed in objects.stayed)

    def _announce(self, step: Step) -> None:
        self.fleet.emit(TargetOutput(self.target.id, "helm", (str(step),)))

    async def history(self) -> History:
        """Read the release's revisions, and remember them for the outcome."""
        self.progress.history = await self.cluster.releases.history(self.release)
        return self.progress.history

    async def observe(self) -> Observed:
        """Read the release as it is now."""
        return await observe(self.target, await self.history())

    async def record(self, change: Callable[[Record], Record]) -> None:
        """Change the target's record."""
        await self.cluster.records.update(self.release, change)

    async def note(
        self,
        add: Callable[Concatenate[Record, Entry, P], Record],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> None:
        """Add to this run's entry, with one of the functions of `history.entries`."""
        entry = self.fleet.entry(self.cluster)
        await self.record(lambda record: add(record, entry, *args, **kwargs))


def _outage(cause: str | None) -> Failure | None:
    hint = "It goes on when the cluster answers again."
    return Failure(Reason.UNREACHABLE, f"no contact: {cause}", hint) if cause else None


async def under_lock(
    fleet: Fleet,
    target: BoundTarget,
    consent: Consent,
    progress: Progress,
    act: Callable[[Context], Awaitable[Outcome]],
) -> Outcome:
    """Take a target's lock, run `act`, and record any failure.

    A FailureError, from the lock or from `act`, becomes the outcome.
    """
    cluster, timeout = target.cluster, target.spec.timeout
    keys = locks.release_keys(target.release, fleet.inventory.state_namespace)
    try:
        progress.step(Activity.LOCKING)
        await cluster.namespaces.ensure_for_state(fleet.inventory.state_namespace)
        # The holder may need one timeout for its change, and another for the remediation.
        async with locks.locked(cluster, keys, 2 * timeout, progress.waiting) as lock:
            waiter = cluster.health.waiter(target.id, target.subject(Contents()))
            contact = cluster.kube.contact
            deadline = Deadline(timeout, contact, waiter, progress)
            with contact.telling(
                lambda cause: progress.waiting(_outage(cause) or waiter.waiting_for)
            ):
                context = Context(fleet, target, consent, lock, progress, waiter, deadline)
                try:
                    outcome = await act(context)
                except FailureError as error:
                    await record_failure(fleet, target, error.failure)
                    raise
                if outcome.failure and outcome.state.failed:
                    await record_failure(fleet, target, outcome.failure)
                return outcome
    except FailureError as error:
        return progress.outcome(State.FAILED, error.failure)


async def record_failure(fleet: Fleet, target: BoundTarget, failure: Failure) -> None:
    """Store a target's failure in its record, for `status`.

    The evidence is left out, as more people can read a record than a pod's log.
    """
    if not failure.cut_off:
        masked, entry = fleet.bus.masker.deep(failure), fleet.entry(target.cluster)
        await target.cluster.records.update(
            target.release, lambda record: entries.with_failure(record, entry, masked)
        )


def contestable(context: Context, manifests: Iterable[Manifest]) -> list[Manifest]:
    """Return the objects that need locks of their own, as other releases may write them too.

    Those are the objects outside the release's namespace. In a stack they include hooks, because
    two releases in one namespace may have a hook of the same name.
    """
    home, in_stack = context.release.namespace, context.target.spec.key
    named = (manifest for manifest in manifests if manifest.ref.name)
    return [m for m in named if m.ref.namespace != home or (in_stack and m.hook)]


@asynccontextmanager
async def objects_locked(context: Context, manifests: Iterable[Manifest]) -> AsyncIterator[None]:
    """Hold these objects' locks. The wait for them does not count against the timeout."""
    inventory = context.fleet.inventory
    keys = locks.object_keys((m.ref for m in manifests), inventory.state_namespace)
    # Every other target in flight on this cluster may get the lock before this one.
    patience = context.target.spec.timeout * inventory.rollout.per_cluster
    lock = locks.locked(context.cluster, keys, patience, context.progress.waiting)
    async with AsyncExitStack() as stack:
        with context.deadline.paused():
            await stack.enter_async_context(lock)
        yield


async def departure(target: BoundTarget, revision: Revision, history: History) -> Failure | None:
    """Return a failure if the release has left this revision, and name who has changed it."""
    maker, records = "someone", target.cluster.records
    if history and history[-1].uid != revision.uid:
        with suppress(FailureError):
            await records.refresh(target.release)
        maker = past.maker_of(records.of(target.release), history[-1])
    return departure_from(revision, history, maker)
