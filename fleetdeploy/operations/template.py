"""`template`: renders every target, changed or not. It writes nothing."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import anyio

from fleetdeploy.fleet.bus import EventBus
from fleetdeploy.fleet.charts import fetch_charts
from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.helm.runner import Helm
from fleetdeploy.helm.workdir import Workdir
from fleetdeploy.inventory.resolve.demand import Demand, Effort
from fleetdeploy.inventory.selection import clusters_of_shard, select
from fleetdeploy.inventory.source import Source, read
from fleetdeploy.masking import former_secrets, secret_objects
from fleetdeploy.masking.masker import Masker
from fleetdeploy.model.errors import Failure, InputError, Problem
from fleetdeploy.model.options import READ_ONLY_CONSENT, Offline, Rendered, Selection
from fleetdeploy.model.reasons import Disposition, Reason
from fleetdeploy.model.text import listed
from fleetdeploy.objects import helm_yaml
from fleetdeploy.operations.setup import Invocation, open_fleet, public_names
from fleetdeploy.plan import assessment, observe, stack
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.render import render_all
from fleetdeploy.release import applied

Renders = tuple[list[Rendered], Sequence[str]]
"""Each target's render, and the inventory's warnings."""

_WITHOUT_CLUSTERS = "To render without the clusters, pass --offline."


def render_selected(
    inventory: Path, selection: Selection, masker: Masker, offline: Offline | None
) -> Renders:
    """Read an inventory and render its selected targets. Raises InputError."""
    clusters = Effort.WITHHOLD if offline else Effort.REQUIRE
    demand = Demand(selection, clusters=clusters, webhooks=Effort.WITHHOLD, checks=None)
    source = read(inventory, demand)
    masker.add(source.secrets)
    if offline:
        return anyio.run(_without_clusters, source, selection, masker, offline)
    return anyio.run(_with_clusters, source, selection, masker)


async def _with_clusters(source: Source, selection: Selection, masker: Masker) -> Renders:
    """Render the targets against their clusters, as the plan does, and as upgrades if installed."""
    async with open_fleet(Invocation.for_reading(source, EventBus(masker)), selection) as fleet:
        start = await observe.with_records(fleet.targets())
        found = await assessment.each_cluster(start, partial(_render, fleet))
    return list(map(_rendered, found)), fleet.inventory.warnings


async def _without_clusters(
    source: Source, selection: Selection, masker: Masker, offline: Offline
) -> Renders:
    """Render the targets as first installs, without asking a cluster. Raises InputError."""
    # Refuse to leave out the `namespacesFrom` targets, because a policy check of the remaining
    # manifests would seem to cover the whole fleet.
    if live_clusters := source.live_clusters:
        cause = f"only the cluster can tell the namespaces of {listed(live_clusters)}"
        raise InputError(Problem(cause, "Leave out --offline, or select other clusters."))
    inventory = source.inventory()
    masker.add(inventory.secrets)
    targets = select(inventory.targets, selection)
    if shard := selection.shard:
        ours = clusters_of_shard(shard, [target.cluster for target in targets])
        targets = tuple(target for target in targets if target.cluster in ours)
    with Workdir() as workdir:
        helm = await Helm.locate(inventory.helm.binary, workdir)
        charts = await fetch_charts(helm, targets)
        renders = await render_all(helm, inventory, targets, charts, offline)
    masker.exempt(public_names(targets))
    for rendered in renders:
        values = helm_yaml.values_of(rendered.target.values)
        masker.add(former_secrets.undeclared(values))
        masker.add(secret_objects.passwords_in(rendered.manifests))
    return renders, inventory.warnings


async def _render(fleet: Fleet, group: list[Assessment]) -> list[Assessment]:
    def was_read(assessment: Assessment) -> bool:
        return assessment.checked.blocker is None

    async def render(layer: list[Assessment]) -> list[Assessment]:
        return await assessment.each_target(layer, partial(stack.rendering, fleet), where=was_read)

    group = await assessment.each_cluster(group, observe.releases)
    group = [
        a.desiring(fleet.desired(a.target.spec, READ_ONLY_CONSENT, reapply=True)) for a in group
    ]
    for target in group:
        observe.mask_replaced_secrets(fleet, target)
    return await stack.in_order(fleet, group, render)


def _rendered(assessment: Assessment) -> Rendered:
    """Return a target's manifests, even if a conflict or a lock blocks it, or why it has none."""
    spec, checked = assessment.target.spec, assessment.checked
    if renders := assessment.observed.renders:
        found = applied.manifests(renders[-1], spec, assessment.release)
        return Rendered(spec, found, checked.warnings)
    failure = checked.blocker or Failure(
        Reason.RENDER_FAILED,
        "it cannot be rendered before its dependencies are there",
        "Deploy those first, or select the other targets.",
        evidence=checked.warnings,
    )
    if failure.disposition is Disposition.UNKNOWN:
        failure = replace(failure, hint=f"{failure.hint or ''} {_WITHOUT_CLUSTERS}".lstrip())
    return Rendered(spec, failure=failure)
