"""Reads releases, their health and their renders: all the facts that a decision rests on."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial

from fleetdeploy.fleet.fleet import BoundTarget, Fleet
from fleetdeploy.health.judge import Subject
from fleetdeploy.history import past
from fleetdeploy.masking import former_secrets, secret_objects
from fleetdeploy.masking.masker import Masker
from fleetdeploy.model.desired import Deployed
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.plan import Action
from fleetdeploy.model.release import Contents, History, Stored
from fleetdeploy.objects import helm_yaml
from fleetdeploy.plan import assessment, kept_hooks
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.decisions import deploy
from fleetdeploy.plan.decisions.observed import Observed
from fleetdeploy.plan.render import Render, render
from fleetdeploy.release import revisions

_FEWEST_READERS = 6


def mask_former_secrets(
    fleet: Fleet, assessment: Assessment, stored: Stored | None, keys: Collection[str] = ()
) -> None:
    """Tell the masker of a stored revision's secrets, before anything of it is shown."""
    if stored is None:
        return
    given = partial(helm_yaml.values_of, assessment.target.spec.values)
    places = former_secrets.united(assessment.observed.record.secret_keys, keys)
    fleet.bus.masker.add(former_secrets.find(stored.values, places, given))
    fleet.bus.masker.add(former_secrets.find_patched(stored.contents.everything, places))
    fleet.bus.masker.add(secret_objects.passwords_in(stored.contents.everything))


def mask_stored_secrets(fleet: Fleet, assessment: Assessment, keys: Collection[str] = ()) -> None:
    """Mask the secrets of every revision that has been read."""
    for stored in assessment.observed.stored.values():
        mask_former_secrets(fleet, assessment, stored, keys)


def mask_replaced_secrets(fleet: Fleet, assessment: Assessment) -> None:
    """Mask the secrets in a target's desired values, and their former values in its revisions."""
    values = assessment.deployment.values
    fleet.bus.masker.add(former_secrets.undeclared(values))
    keys = fleet.secret_keys(assessment.target.spec, values, Contents())
    mask_stored_secrets(fleet, assessment, keys)


def diff_mask(fleet: Fleet, assessments: Iterable[Assessment]) -> Callable[[str], str]:
    """Return the function that masks secrets in diffs.

    A rollback or an uninstall has no desired values that show which keys are secret. All its stored
    values are therefore masked, unless the target's record lists every secret key.
    """
    unknown = Masker(
        text
        for assessment in assessments
        if not isinstance(assessment.desired, Deployed)
        if former_secrets.COMPLETE not in assessment.observed.record.secret_keys
        for stored in assessment.observed.stored.values()
        for text in former_secrets.everything(stored.values)
    )
    return lambda text: unknown.text(fleet.bus.masker.text(text))


async def observe(target: BoundTarget, history: History | None = None) -> Observed:
    """Read a release's history, its record and the revisions that a decision needs.

    Give the `history` if it has just been read. Raises FailureError.
    """
    cluster, release = target.cluster, target.release
    at = cluster.kube.now()
    if history is None:
        history = await cluster.releases.history(release)
    observed = Observed(at, history, record=cluster.records.of(release))
    numbers = sorted(revisions.worth_reading(history))
    if goal := observed.unfinished_rollback_goal:
        numbers.append(goal.number)
    stored = {number: await cluster.releases.read(release, number) for number in numbers}
    observed = replace(observed, stored=stored)
    return replace(observed, kept_hooks=await kept_hooks.find(cluster, observed))


async def with_records(targets: Iterable[BoundTarget]) -> list[Assessment]:
    """Load the targets' records, and return a first assessment of each."""

    async def load(group: list[Assessment]) -> list[Assessment]:
        await group[0].cluster.records.load([assessment.release for assessment in group])
        return group

    return await assessment.each_cluster([Assessment.of(target) for target in targets], load)


async def releases(group: list[Assessment]) -> list[Assessment]:
    """Read the releases of one cluster's targets."""
    histories = await group[0].cluster.releases.histories([target.release for target in group])

    async def read(assessment: Assessment) -> Assessment:
        history = None if histories is None else histories.get(assessment.release, ())
        return assessment.seeing(await observe(assessment.target, history))

    # Opening a connection costs more than a read, so a small fleet is quicker with few readers.
    return await assessment.each_target(
        group, read, at_once=max(_FEWEST_READERS, math.isqrt(len(group)))
    )


async def health(group: list[Assessment], *, every_pod: bool = False) -> list[Assessment]:
    """Check the health of one cluster's installed targets."""
    subjects = {target.id: _subject(target) for target in group}
    verdicts = await group[0].cluster.health.check(subjects, every_pod=every_pod)
    return [target.seeing(replace(target.observed, health=verdicts[target.id])) for target in group]


async def at_a_glance(
    fleet: Fleet, assessments: list[Assessment], *, every_pod: bool = False
) -> list[Assessment]:
    """Read the releases and health of targets that are left alone, without charts or secrets."""
    found = await assessment.each_cluster(assessments, releases)
    for target in found:
        mask_former_secrets(fleet, target, target.observed.current)
    check = partial(health, every_pod=every_pod)
    return await assessment.each_cluster(found, check, lambda target: target.observed.current)


def _subject(assessment: Assessment) -> Subject:
    observed = assessment.observed
    was_healthy = past.last_was_healthy(observed.record, observed.history)
    return replace(assessment.target.subject(observed.serving), was_healthy=was_healthy)


async def rendering(fleet: Fleet, assessment: Assessment) -> Assessment:
    """Render a target's next revision.

    Sometimes only a render can tell whether the release is up to date. The chart is then first
    rendered with the number of the revision in service, to compare the two. If they differ, the
    render of the next revision shows which differences are random, such as a generated password.
    """
    observed = assessment.observed
    if (
        observed.current
        and not observed.renders
        and deploy.needs_render_to_compare(assessment.deployment, observed)
    ):
        serving = observed.current.revision
        as_stored = None if revisions.is_an_install(serving) else serving.number
        assessment = _with_contents(assessment, await render_as(fleet, assessment, as_stored))
        if assessment.action is not Action.UPGRADE or assessment.blocked:
            return assessment
    found = await render_as(
        fleet, assessment, assessment.upgrade_revision, assessment.earlier_render
    )
    return replace(_with_contents(assessment, found), render=found)


async def render_as(
    fleet: Fleet, assessment: Assessment, revision: int | None, earlier: Render | None = None
) -> Render:
    """Render a target as an upgrade to `revision`, or as an install if `revision` is None."""
    inputs = fleet.inputs(assessment.target.spec)
    found = await render(assessment.cluster, inputs, revision, assessment.upstream.crds, earlier)
    fleet.bus.masker.add(secret_objects.passwords_in(found.contents.everything))
    return found


async def render_to_compare(fleet: Fleet, assessment: Assessment) -> Assessment:
    """Render a target if only a render can tell whether it is up to date."""
    if not deploy.needs_render_to_compare(assessment.deployment, assessment.observed):
        return assessment
    try:
        return await rendering(fleet, assessment)
    except FailureError:
        if assessment.hold:  # The health of a held target is still worth showing.
            return assessment
        raise


def _with_contents(assessment: Assessment, found: Render) -> Assessment:
    observed = assessment.observed
    return assessment.seeing(replace(observed, renders=(*observed.renders, found.contents)))
