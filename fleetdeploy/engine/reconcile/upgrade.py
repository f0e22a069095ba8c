"""Upgrades a release. A repair is an upgrade to the same inputs."""

from fleetdeploy.engine.plan.assessment import Assessment
from fleetdeploy.engine.reconcile import pruning
from fleetdeploy.engine.reconcile.apply import apply
from fleetdeploy.engine.reconcile.context import Context
from fleetdeploy.model.release import Stored


async def upgrade(context: Context, assessment: Assessment) -> Stored:
    return await apply(context, assessment, _prune)


async def _prune(context: Context, assessment: Assessment) -> None:
    # Helm deletes what the revision in service has, and forgets what failed ones added.
    await pruning.before_apply(context, assessment, known_to_helm=assessment.observed.current)
