"""What the plans of `rollback` and `uninstall` say about the objects that would go."""

from dataclasses import replace
from functools import partial

from fleetdeploy.engine.fleet import Fleet
from fleetdeploy.engine.plan import steps
from fleetdeploy.engine.plan.assessment import Assessment
from fleetdeploy.engine.plan.deletion_checks import DeletionChecks
from fleetdeploy.engine.plan.observe import mask_former_secrets
from fleetdeploy.model.options import Consent
from fleetdeploy.model.plan import Action
from fleetdeploy.rules.ownership import prune


def is_removal(assessment: Assessment) -> bool:
    """A blocked one too, so that the plan shows all that stands in its way."""
    return assessment.action is not Action.NONE


async def check(fleet: Fleet, consent: Consent, group: list[Assessment]) -> list[Assessment]:
    """For the targets of one cluster."""
    one = partial(_check, fleet, consent, DeletionChecks(group[0].cluster))
    return await steps.each(group, one, where=is_removal)


async def _check(
    fleet: Fleet, consent: Consent, deletions: DeletionChecks, assessment: Assessment
) -> Assessment:
    cluster, release, observed = assessment.cluster, assessment.release, assessment.observed
    if goal := assessment.decision.goal:
        stored = {**observed.stored, goal.number: await cluster.releases.read(release, goal.number)}
        assessment = assessment.seeing(replace(observed, stored=stored))
    for revision in assessment.observed.stored.values():
        mask_former_secrets(fleet, observed, revision)
    held, after = observed.held, assessment.contents
    shared = (
        f"{manifest.ref} is shared, and stays for as long as another release holds it"
        for manifest in prune.leaving(held.shared, after.shared)
    )
    losses = await deletions.check(assessment, consent, None)
    return assessment.noting([*losses, *shared])
