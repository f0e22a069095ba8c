"""Keeps a release's claims on shared objects in step with its revisions."""

from collections.abc import Iterable

from fleetdeploy.engine.cluster import groundwork
from fleetdeploy.engine.cluster.shared_objects import SharedObject
from fleetdeploy.engine.reconcile.context import Turn
from fleetdeploy.model.objects import Manifest
from fleetdeploy.model.release import Contents
from fleetdeploy.rules.ownership import prune
from fleetdeploy.rules.ownership.sharing import Holder


async def claim(turn: Turn, contents: Contents, chart_version: str, *, leading: bool) -> None:
    if not contents.shared:
        return
    ours, stale = turn.fleet.listed_at(turn.site), turn.work.stale_claimants
    inventory = None if turn.fleet.request.adopt else turn.fleet.name
    for manifest in contents.shared:
        holder = Holder(turn.release, chart_version, manifest)
        async with turn.holding([manifest]):
            shared = SharedObject(turn.site, manifest)
            await shared.claim(holder, ours=ours, inventory=inventory, stale=stale, leading=leading)
        await groundwork.until_served(turn.site, [manifest])


async def release(turn: Turn, held: Iterable[Manifest], keeping: Contents) -> None:
    distinct = {manifest.ref: manifest for manifest in held}.values()
    for manifest in prune.leaving(distinct, keeping.shared):
        if turn.site.resource(manifest):
            async with turn.holding([manifest]):
                await SharedObject(turn.site, manifest).release(turn.release)
