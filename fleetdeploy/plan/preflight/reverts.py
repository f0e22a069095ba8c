"""Checks what `rollback` and `uninstall` would delete, and orders their targets."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.model import graph
from fleetdeploy.model.errors import FailureError
from fleetdeploy.model.options import Consent
from fleetdeploy.model.plan import Action
from fleetdeploy.objects.conditions import moment
from fleetdeploy.objects.fields import scalars
from fleetdeploy.ownership import deletions
from fleetdeploy.ownership.volume_claims import ClaimReader
from fleetdeploy.plan import assessment, edits, handovers, order
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.observe import mask_former_secrets
from fleetdeploy.plan.order import Installed, Kinds
from fleetdeploy.plan.preflight.deletions import DeletionChecks, operated_by
from fleetdeploy.release.steps import Verb
from fleetdeploy.system.tasks import for_each

_AT_ONCE = 16


def is_due(assessment: Assessment) -> bool:
    """Tell whether a target has an action. Blocked targets count, so that every blocker shows."""
    return assessment.action is not Action.NONE


async def check(
    fleet: Fleet, consent: Consent, order: graph.Graph, group: list[Assessment]
) -> list[Assessment]:
    """Read the rollback goals of one cluster's targets, and check what each would delete."""
    group = await assessment.each_target(group, partial(_with_goal, fleet), where=is_due)
    group = handovers.of_rollbacks(group)
    deleted = {a.id: {m.ref for m in a.pruned} for a in group if order and not a.blocked}
    cluster = group[0].cluster
    checks = DeletionChecks(cluster)
    by_id = {target.id: target for target in group}
    acting = (a for a in group if is_due(a) and _has_its_goal(a))
    found = await cluster.read(
        m for a in acting for m in a.operation.manifests(Verb.DELETE, Verb.RUN_HOOKS)
    )
    serving = (m for a in group if a.decision.goal for m in a.observed.serving.objects)
    live = await cluster.read(serving, metadata_only=False, managers=True)

    async def check_target(assessment: Assessment) -> Assessment:
        earlier = graph.before(order, assessment.id)
        gone = {ref for target in earlier for ref in deleted.get(target, ())}
        removal = deletions.Removal.of(
            assessment.release, assessment.operation, allow_data_loss=consent.allow_data_loss
        )
        if removal.keeps_passwords:
            dependents = [by_id[target] for target in earlier if target in by_id]
            assessment = await _sparing_secrets(assessment, dependents, checks.claims)
        notes = await checks.check(assessment, consent, found, gone)
        if assessment.decision.goal:
            notes.append(await edits.set_back_by_rollback(fleet, assessment, live.objects))
        return assessment.noting([*notes, *_staying_shared(assessment)])

    return await assessment.each_target(group, check_target, where=_has_its_goal)


async def _sparing_secrets(
    target: Assessment, dependents: Sequence[Assessment], claims: ClaimReader
) -> Assessment:
    """Spare the Secrets that a target's dependents use, if those leave volumes behind."""
    leaving = (manifest.ref for manifest in target.operation.manifests(Verb.DELETE))
    for secret in deletions.secrets_among(leaving, target.release):
        users = [
            manifest
            for dependent in dependents
            for manifest in dependent.operation.manifests(Verb.DELETE)
            if manifest.ref.namespace == secret.namespace
            if any(value == secret.name for _, value in scalars(manifest.body.get("spec")))
        ]
        if data := (await claims.used_by(users, None)).data:
            note = f"{secret} stays, as {deletions.may_open(data)}"
            target = replace(target, gives={*target.gives, secret}).noting([note])
    return target


async def _with_goal(fleet: Fleet, assessment: Assessment) -> Assessment:
    mask_former_secrets(fleet, assessment, assessment.observed.current)
    if not (goal := assessment.decision.goal):
        return assessment
    observed = assessment.observed
    stored = await assessment.cluster.releases.read(assessment.release, goal.number)
    mask_former_secrets(fleet, assessment, stored)
    return assessment.seeing(replace(observed, stored={**observed.stored, goal.number: stored}))


def _has_its_goal(assessment: Assessment) -> bool:
    """Tell whether the revision to roll back to has been read, or there is none to read."""
    return assessment.decision.goal is None or assessment.stored_goal is not None


def _staying_shared(assessment: Assessment) -> list[str]:
    return [
        f"{manifest.ref} is shared, and stays for as long as another release shares it"
        for manifest in deletions.leaving(
            assessment.observed.serving.shared, assessment.contents.shared
        )
    ]


async def revert_order(fleet: Fleet, decided: Sequence[Assessment]) -> graph.Graph:
    """Return the order of removal: the reverse of `needs`, and of orphans' likely needs."""
    needs = fleet.needs
    for cluster in dict.fromkeys(target.cluster for target in decided):
        here = [
            target for target in decided if target.cluster is cluster and target.observed.history
        ]
        listed = fleet.listed_at(cluster)
        charts = {target.observed.last.chart_name for target in here}
        if len(here) < 2 or all(target.release in listed for target in here):
            continue
        operated = await _operated(here) if len(charts) > 1 else {}
        releases = [
            Installed(
                id=target.id,
                release=target.release,
                chart=target.observed.last.chart_name,
                since=_installed_at(target),
                listed=target.release in listed,
                contains=frozenset(m.ref.group_kind for m in target.observed.last.contents.objects),
                operates=operated.get(target.id, frozenset()),
            )
            for target in here
        ]
        needs = order.with_likely_needs(needs, releases, fleet.inventory.targets)
    return graph.reverse(needs)


def _installed_at(target: Assessment) -> datetime:
    """Return when a release was installed, even if Helm has pruned its first revision since."""
    oldest, first_deployed = target.observed.history[0], target.observed.last.first_deployed
    return moment(first_deployed) if oldest.number > 1 and first_deployed else oldest.created


async def _operated(assessments: Sequence[Assessment]) -> dict[str, Kinds]:
    """Return, by target, the custom kinds for which it probably runs the operator."""
    found: dict[str, Kinds] = {}

    async def read(target: Assessment) -> None:
        with suppress(FailureError):  # The checks of its removal will report the error.
            kinds = await operated_by(
                target.target, target.observed.last, target.observed.last.contents.objects
            )
            found[target.id] = frozenset(kind.group_kind for kind in kinds)

    await for_each(assessments, read, _AT_ONCE)
    return found
