"""Takes a release out of its cluster."""

from collections.abc import Iterable
from functools import partial

from fleetdeploy.engine.reconcile import (
    helm_action,
    object_locks,
    pruning,
    shared_owners,
    stale_jobs,
    wait,
)
from fleetdeploy.engine.reconcile.context import Context
from fleetdeploy.model.objects import Manifest, ObjectRef
from fleetdeploy.model.release import Contents
from fleetdeploy.rules.decisions.observed import Observed
from fleetdeploy.rules.ownership import prune


async def uninstall(
    context: Context,
    observed: Observed,
    expendable: pruning.Expendable,
    also_claimed: Iterable[Manifest] = (),
    *,
    hooks: bool = True,
    keep_history: bool = False,
) -> list[ObjectRef]:
    """Returns, once the objects have gone, the volumes left in place. Raises FailureError."""
    cluster, release, last = context.cluster, context.release, observed.last
    standing = observed.standing(last)
    live = (await cluster.read(standing)).objects
    fates = prune.classify(standing, live, release, uninstall=True)
    kept = [ref for ref in fates.data if not expendable(ref)]
    existing = [m for m in standing if m.ref in live]
    await pruning.set_manifest(context, last, existing, {*fates.spared, *kept})

    # A chart's delete hooks may well wipe the data that we have just spared.
    running = last.contents.hooks_around("delete") if hooks and not kept else ()
    async with object_locks.holding(context, object_locks.outside_namespace(context, running)):
        await stale_jobs.clear_the_way(context, Contents(), Contents(), running)
        command = partial(cluster.helm.uninstall, release, keep_history=keep_history)
        await helm_action.run(context, "delete", last.contents, command, no_hooks=not running)
    context.progress.history = ()
    await shared_owners.release(context, (*last.contents.shared, *also_claimed), Contents())

    # An install that follows would adopt an object that is about to vanish.
    deleted = {*fates.ordinary, *fates.data} - {*kept}
    await wait.until_gone(context, [m for m in standing if m.ref in deleted], live)
    return kept
