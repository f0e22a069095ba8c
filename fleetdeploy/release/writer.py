"""Runs the steps of an operation, and stores the same record of it that Helm would.

A revision is stored as pending before its first step. So whatever a killed run has written is
listed in a record, and the next run, or plain Helm, can finish it or undo it.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

import anyio

from fleetdeploy.health.waiter import Waiter
from fleetdeploy.helm.record import HelmRecord
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.objects import Manifest
from fleetdeploy.model.reasons import Disposition
from fleetdeploy.model.record import Author
from fleetdeploy.model.release import History, Revision, Stored
from fleetdeploy.objects import manifests
from fleetdeploy.objects.built_in import is_built_in
from fleetdeploy.release.hooks import Hooks, timestamp
from fleetdeploy.release.objects import Objects
from fleetdeploy.release.revisions import next_number
from fleetdeploy.release.steps import Step, Verb
from fleetdeploy.release.storage import HelmStorage

# How long a failure may take to be stored, once the run has been interrupted.
_TIME_TO_STORE = 10
# How long later deletions wait for a custom resource to go, if its operator is not known to be in
# the release. The wait is limited because that operator may itself be waiting for them.
_WAIT_FOR_OTHER_OPERATORS = 15
# The API server takes a moment to use a CRD's new schema, and prunes by the old one until then.
_NEW_SCHEMA_DELAY = 0.5


class Writer:
    """Writes one operation of one release. Every method raises FailureError."""

    def __init__(
        self,
        objects: Objects,
        storage: HelmStorage,
        waiter: Waiter,
        history: History,
        on_step: Callable[[Step], None],
        operated: Collection[tuple[str, str]] = (),
    ) -> None:
        """`on_step` is called with each step as it starts.

        `operated` has the groups and kinds of the custom resources whose operator this operation
        deletes.
        """
        self.history = history
        """The release's revisions, as this writer has left them."""
        self.objects = objects
        self._storage = storage
        self._waiter = waiter
        self._on_step = on_step
        self._operated = operated
        self._hooks = Hooks(objects, waiter)
        self._operation = objects.applier.operation
        self._release = objects.applier.release

    async def deploy(
        self, record: HelmRecord, labels: Mapping[str, str], keep: int, author: Author
    ) -> Stored:
        """Make a new revision: an install, an upgrade or a rollback.

        The record's description is the one for a success. `keep` is how many revisions may stay.
        Each description ends with the `author`, for `helm history`.
        """
        name = self._operation.name
        number = next_number(self.history)
        record = record.with_fields(version=number).with_info(last_deployed=timestamp())
        await self._trim(keep)
        signature = f" ({author})" if str(author) else ""
        record = record.with_info(description=record.info["description"] + signature)
        pending = record.with_info(
            status=f"pending-{name}", description=f"The {name} is under way{signature}"
        )
        try:
            self._remember(await self._storage.create(pending, labels))
            await self._supersede("uninstalled")
            await self._run(self._operation.steps)
        except BaseException as error:
            why = error.failure.reason if isinstance(error, FailureError) else "Interrupted"
            failed = record.with_info(
                status="failed", description=f"The {name} failed: {why}{signature}"
            )
            was_stored = self.history and self.history[-1].number == number
            if was_stored:
                with _even_if_interrupted():
                    await self._store(failed)
            raise
        record = self._as_written(record).with_info(status="deployed")
        await self._store(record)
        # This comes last, so that a killed run never leaves a release with no deployed revision.
        await self._supersede("deployed", "uninstalling")
        return self._storage.stored(record, self.history[-1])

    async def test(self) -> None:
        """Run the tests, and note in the last revision's record how each has ended."""
        try:
            await self._run(self._operation.steps)
        finally:
            with _even_if_interrupted():
                await self._edit_info(self.history[-1])

    async def remove_objects(self) -> FailureError | None:
        """Run an uninstall's steps, and wait until its objects have gone. The record stays.

        A pre-delete hook that fails leaves the release as it was. The failure of a post-delete hook
        is returned, because it must not keep a release from ever being uninstalled.
        """
        steps = self._operation.steps
        post_delete_failure = None
        await self._run(step for step in steps if step.event == "pre-delete")
        if (last := self.history[-1]).status != "uninstalled":
            description = "Deletion in progress (or silently failed)"
            await self._edit_info(
                last, status="uninstalling", description=description, deleted=timestamp()
            )
        await self._run(step for step in steps if step.verb is Verb.DELETE)
        try:
            await self._run(step for step in steps if step.event == "post-delete")
        except FailureError as error:
            if error.failure.disposition is Disposition.UNKNOWN:
                raise
            post_delete_failure = error
        # An install that follows would take over an object that is about to vanish.
        await self.objects.until_gone(self._operation.manifests(Verb.DELETE))
        return post_delete_failure

    async def remove_records(self, *, keep_history: bool) -> None:
        """End an uninstall. The last record goes last, so that a rerun can still finish."""
        if keep_history:
            description = "Uninstallation complete"
            await self._edit_info(self.history[-1], status="uninstalled", description=description)
            return
        for revision in self.history:
            await self._storage.delete(self._release, revision)
        self.history = ()

    async def _run(self, steps: Iterable[Step]) -> None:
        for step in steps:
            if step.verb is not Verb.APPLY:
                await self.objects.retry_refused()
            self._on_step(step)
            match step.verb:
                case Verb.RUN_HOOKS:
                    await self._hooks.run(step.event, step.manifests)
                case Verb.APPLY | Verb.RESTORE_HOOKS:
                    await self.objects.apply(step.manifests)
                    if any(map(self._changes_a_crd, step.manifests)):
                        await anyio.sleep(_NEW_SCHEMA_DELAY)
                case Verb.DELETE:
                    await self.objects.delete(step.manifests)
                    await self._await_finalizers(step)
                case Verb.AWAIT_READY:
                    post_hooks = self._operation.steps[-1].manifests
                    await self._waiter.until_ready_for(post_hooks)
                case Verb.CREATE_CRDS | Verb.SHARE:
                    pass  # These belong to several releases, and have been written already.
        await self.objects.retry_refused()

    async def _await_finalizers(self, step: Step) -> None:
        """Wait for deleted custom resources to go, as a later step may delete their operator."""
        last = [other for other in self._operation.steps if other.verb is Verb.DELETE][-1]
        if step == last or is_built_in(step.manifests[0].ref.group):
            return
        with anyio.move_on_after(_WAIT_FOR_OTHER_OPERATORS):
            await self.objects.until_gone(step.manifests)
        own = (m for m in step.manifests if m.ref.group_kind in self._operated)
        await self.objects.until_gone(own)

    def _changes_a_crd(self, manifest: Manifest) -> bool:
        earlier = self._operation.before.get(manifest.ref, ()) if manifest.is_crd else ()
        return any(old.body.get("spec") != manifest.body.get("spec") for old in earlier)

    def _as_written(self, record: HelmRecord) -> HelmRecord:
        """Return the record, with each partly rolled back object as it was really written."""
        stayed = {kept.manifest.ref: kept.manifest.body for kept in self.objects.stayed}
        if not stayed:
            return record
        text = manifests.edited(record.fields["manifest"], self._release.namespace, swap=stayed)
        return record.with_fields(manifest=text)

    async def _trim(self, keep: int) -> None:
        """Delete the oldest revisions but the deployed one, to make room. 0 keeps them all."""
        deployed = [revision for revision in self.history if revision.status == "deployed"]
        deletable = [revision for revision in self.history if revision not in deployed[-1:]]
        surplus = deletable[: max(0, len(self.history) + 1 - keep)] if keep else []
        for revision in surplus:
            await self._storage.delete(self._release, revision)
        self.history = tuple(revision for revision in self.history if revision not in surplus)

    async def _supersede(self, *statuses: str) -> None:
        for revision in self.history[:-1]:
            if revision.status in statuses:
                await self._edit_info(revision, status="superseded")

    async def _store(self, record: HelmRecord) -> None:
        self._remember(await self._storage.update(self._with_hook_runs(record), self.history[-1]))

    async def _edit_info(self, revision: Revision, **info: str) -> None:
        """Change a record's `info`. The last revision's record also gets the hooks' results."""

        def change(record: HelmRecord) -> HelmRecord:
            is_last = revision.number == self.history[-1].number
            return (self._with_hook_runs(record) if is_last else record).with_info(**info)

        self._remember(await self._storage.edit(self._release, revision.number, change))

    def _with_hook_runs(self, record: HelmRecord) -> HelmRecord:
        hooks = self._hooks.noted_in(record.fields.get("hooks"))
        return record.with_fields(hooks=hooks) if hooks else record

    def _remember(self, written: Revision) -> None:
        revisions = {revision.number: revision for revision in (*self.history, written)}
        self.history = tuple(revisions.values())


@contextmanager
def _even_if_interrupted() -> Iterator[None]:
    """Shield a write of the record for a while, and never let its failure hide the first one."""
    with anyio.move_on_after(_TIME_TO_STORE, shield=True), suppress(FailureError):
        yield
