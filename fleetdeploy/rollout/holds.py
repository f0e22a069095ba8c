"""Stores each target's hold in its record, so that it outlasts the inventory's entry."""

from collections.abc import Sequence
from contextlib import suppress

from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.history import entries
from fleetdeploy.model.errors import FailureError
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.release import labels
from fleetdeploy.release.namespaces import create_namespace
from fleetdeploy.system.tasks import for_each

_AT_ONCE = 16


async def remember_holds(fleet: Fleet, assessments: Sequence[Assessment]) -> None:
    """Record the holds that are new, and forget those that have been lifted."""

    async def remember(assessment: Assessment) -> None:
        cluster, release = assessment.cluster, assessment.release
        # The stored hold protects a release that becomes an orphan. That cannot happen to a release
        # which fleetdeploy has never deployed.
        deployed = any(map(labels.is_managed, assessment.observed.history))
        if not (deployed or release in cluster.records.known):
            return
        if not cluster.records.known:
            with suppress(FailureError):
                namespace = {"metadata": {"name": fleet.inventory.state_namespace}}
                await create_namespace(cluster.kube, namespace)
        hold = fleet.bus.masker.deep(assessment.hold)
        await cluster.records.update(release, lambda record: entries.with_hold(record, hold))

    changed = (a for a in assessments if a.hold != a.cluster.records.of(a.release).hold)
    await for_each(changed, remember, _AT_ONCE)
