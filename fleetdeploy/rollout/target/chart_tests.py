"""Runs a revision's tests, and clears away what they leave."""

from contextlib import suppress

from fleetdeploy.health.hook_progress import as_test_failure, takes_time
from fleetdeploy.history import entries
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.events import Activity
from fleetdeploy.model.release import Contents, Stored
from fleetdeploy.model.text import counted, listed
from fleetdeploy.objects.manifests import hook_of
from fleetdeploy.ownership.deletion_guard import DeletionGuard
from fleetdeploy.ownership.deletions import Removal, is_precious, leaving
from fleetdeploy.plan.decisions import operations
from fleetdeploy.rollout.target import unfinished_hooks
from fleetdeploy.rollout.target.context import Context, contestable, departure, objects_locked


async def run(context: Context, stored: Stored) -> None:
    """Run the tests under their own timeout, and record how they ended. Raises FailureError."""
    contents, revision = stored.contents, stored.revision
    if not contents.has_tests:
        return
    names = [str(test.ref) for test in contents.tests if takes_time(test)]
    context.progress.step(Activity.TESTING, listed(names, 3))
    try:
        with context.deadline.running():
            await _run(context, stored)
    except FailureError as error:
        if (failure := as_test_failure(error.failure)) is None:
            raise
        await context.note(entries.tested, revision, passed=False)
        raise FailureError(failure) from None
    await context.note(entries.tested, revision, passed=True)
    context.progress.notes.append(f"{counted(len(names), 'test') if names else 'its tests'} passed")


async def remove_leftovers(context: Context, contents: Contents) -> None:
    """Delete an undone revision's test objects, as a test pod blocks the deletion of its PVCs."""
    home = context.release.namespace
    tests = [m for m in leaving(contents.tests, contents.hooks) if m.ref.namespace == home]
    if not (tests and context.target.spec.test):
        return
    with suppress(ApiError):  # The undo goes on even if this cleanup fails.
        async with objects_locked(context, contestable(context, tests)):
            removal = Removal(context.release, hooks=tests)
            inspection = await DeletionGuard(context.cluster).inspect(removal)
            found, live = inspection.deletions, inspection.live.objects
            safe = {*found.replaced} - {*found.foreign, *found.losses}
            safe -= {test.ref for test in tests if is_precious(test)}
            for test in tests:
                ref, resource = test.ref, context.cluster.resource(test)
                if resource and ref in safe and hook_of(live.get(ref, {})):
                    uid = live[ref]["metadata"]["uid"]
                    await context.cluster.kube.delete(resource, ref.name, ref.namespace, uid=uid)


async def _run(context: Context, stored: Stored) -> None:
    operation = operations.test(stored.contents, server_side=stored.server_side)
    async with objects_locked(context, contestable(context, stored.contents.tests)):
        await unfinished_hooks.wait_for(context, operation)
        found = await context.cluster.read(stored.contents.tests)
        await context.pass_deletion_guard(operation, found)
        await _check_revision(context, stored)
        async with context.writing(operation, found) as writer:
            await writer.test()
    await _check_revision(context, stored)


async def _check_revision(context: Context, stored: Stored) -> None:
    """Raise FailureError if the release is no longer at the revision that is being tested."""
    if failure := await departure(context.target, stored.revision, await context.history()):
        raise FailureError(failure)
