"""Opens what a command needs: the inventory, Helm, the charts and the clusters."""

import os
import socket
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

import anyio

from fleetdeploy.fleet.bus import EventBus
from fleetdeploy.fleet.charts import charts_to_render, default_name, name_of
from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.fleet.fleet import ANY_NAMESPACE, Fleet, all_waves, placeholders
from fleetdeploy.helm.runner import Helm
from fleetdeploy.helm.workdir import Workdir
from fleetdeploy.history.authors import login_name
from fleetdeploy.inventory.assemble.roster import LiveNamespaces
from fleetdeploy.inventory.selection import clusters_of_shard, could_select, select
from fleetdeploy.inventory.source import Source
from fleetdeploy.inventory.waves import clusters_of, required_by
from fleetdeploy.kube import cluster_info
from fleetdeploy.kube.cluster_info import ClusterInfo
from fleetdeploy.kube.connection import connect
from fleetdeploy.kube.limits import Limits
from fleetdeploy.model.errors import Failure, FailureError, InputError, Problem
from fleetdeploy.model.events import Notice, PlanProgress
from fleetdeploy.model.fleet import Cluster, Inventory, Target
from fleetdeploy.model.options import Audience, Selection
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.record import NOBODY, Author
from fleetdeploy.model.saved_plan import SavedPlan
from fleetdeploy.plan.decisions import holds
from fleetdeploy.release.namespaces import selected_namespaces
from fleetdeploy.release.storage import driver_warning
from fleetdeploy.rollout.launcher import Control, Launcher
from fleetdeploy.system.limits import most_requests
from fleetdeploy.system.tasks import background, for_each

_NO_ACCESS = Failure(
    Reason.UNREACHABLE,
    "a secret that leads to it is not available",
    "Give this command the credentials to read that cluster.",
)


@dataclass(frozen=True, slots=True)
class Invocation:
    """What every operation is given: the run's id, the inventory, the event bus and the user."""

    run: str
    source: Source
    bus: EventBus
    audience: Audience
    launcher: Launcher
    author: Author = NOBODY

    @classmethod
    def for_reading(cls, source: Source, bus: EventBus) -> "Invocation":
        """Return an invocation for a command that only reads, and so has no run id."""
        return cls("", source, bus, Audience(), Launcher(bus, Control(), Audience()))


class _Connections:
    """Opens a client for each cluster once, and keeps it open until the stack is closed."""

    def __init__(self, stack: AsyncExitStack, workdir: Workdir, bus: EventBus) -> None:
        self.infos: dict[str, ClusterInfo] = {}
        self._stack = stack
        self._workdir = workdir
        self._bus = bus

    async def open(self, clusters: Iterable[Cluster]) -> None:
        """Open those that are not open yet. Raises InputError with the problems of all of them."""
        problems: list[Problem] = []
        new = [cluster for cluster in clusters if cluster.name not in self.infos]
        requests = most_requests(len(self.infos) + len(new))
        limits = Limits(requests=min(Limits().requests, requests))
        for cluster in new:
            try:
                access = connect(cluster, self._workdir.path, self._bus.masker.add, limits)
                kube = await self._stack.enter_async_context(access)
                self.infos[cluster.name] = ClusterInfo(kube)
            except InputError as error:
                problems += error.problems
        if problems:
            raise InputError(*dict.fromkeys(problems))


@asynccontextmanager
async def open_fleet(
    invocation: Invocation,
    selection: Selection | None,
    *,
    every_cluster: bool = False,
    renders: bool = True,
    saved: SavedPlan | None = None,
) -> AsyncIterator[Fleet]:
    """Connect to the selected targets' clusters and fetch their charts, and yield the fleet.

    A cluster that does not answer only blocks its own targets. Raises InputError.

    If `selection` is None, every cluster is connected and the inventory may have no targets. If
    `renders` is false, the fleet has no charts.
    """
    source, run, bus = invocation.source, invocation.run, invocation.bus
    async with AsyncExitStack() as stack:
        workdir = stack.enter_context(Workdir())
        connections = _Connections(stack, workdir, bus)
        infos = connections.infos
        await connections.open(cluster for cluster, _ in source.live_queries)
        inventory, selected = await _find_targets(invocation, selection, infos, saved)
        unlisted = {name: info.failure for name, info in infos.items() if info.failure}

        needed = frozenset(target.cluster for target in selected)
        if every_cluster or selection is None:
            needed = frozenset(cluster.name for cluster in inventory.clusters)
        await connections.open(cluster for cluster in inventory.clusters if cluster.name in needed)
        shard = selection.shard if selection else None
        ours = clusters_of_shard(shard, list(needed)) if shard else needed

        bus.emit(PlanProgress("Fetching the chart, and reaching the clusters"))
        async with background() as tasks:
            # Contact the clusters in the background while Helm fetches the charts.
            connected = anyio.Event()
            tasks.start_soon(_ask_all, [infos[name] for name in ours], connected)
            helm = Helm(inventory.helm.binary, workdir)
            charts = await charts_to_render(helm, inventory, selected, saved) if renders else {}
            chart_name = name_of(charts) or await default_name(helm, inventory, selected)
            await connected.wait()
        await cluster_info.settle_identities(infos, inventory.targets)

        name = inventory.name or chart_name
        kubes = {cluster: infos[cluster].kube for cluster in needed}

        async def start(cluster: str) -> ClusterContext:
            info = infos[cluster]
            context = ClusterContext(
                cluster,
                info,
                inventory=inventory,
                inventory_name=name,
                helm=helm,
                holder=partial(_holder, invocation, name),
                emit=bus.emit,
            )
            await stack.enter_async_context(context.running())
            return context

        clusters = {cluster: await start(cluster) for cluster in sorted(ours)}
        required: dict[str, ClusterContext | Failure] = {}
        for other in _required_clusters(inventory, selected, ours) if renders else ():
            try:
                await connections.open(c for c in inventory.clusters if c.name == other)
                required[other] = await start(other) if other in infos else _NO_ACCESS
            except InputError as error:
                problem = error.problems[0]
                required[other] = Failure(Reason.UNREACHABLE, problem.cause, problem.hint)

        identities = {cluster.name: cluster.identity for cluster in clusters.values()}
        here = [target for target in inventory.targets if target.cluster in identities]
        if twins := source.listed_twice(here, identities):
            raise InputError(*twins)
        yield Fleet(
            run=run,
            name=name,
            bus=bus,
            inventory=inventory,
            selected=selected,
            charts=charts,
            kubes=kubes,
            clusters=clusters,
            required_clusters=required,
            unlisted=unlisted,
            started_by=invocation.author,
            chart_name=chart_name,
        )


async def _find_targets(
    invocation: Invocation,
    selection: Selection | None,
    infos: dict[str, ClusterInfo],
    saved: SavedPlan | None,
) -> tuple[Inventory, Sequence[Target]]:
    """Complete the inventory with the live namespaces, and return it with the selected targets."""
    source, bus = invocation.source, invocation.bus
    live = await _live_namespaces(source, infos)
    inventory = source.inventory(live)
    bus.masker.add(inventory.secrets)
    bus.masker.exempt(public_names(inventory.targets))
    if warning := driver_warning(inventory.helm, os.environ.get("HELM_DRIVER", "")):
        bus.emit(Notice(warning))
    selected = _selected(inventory, selection, infos, saved) if selection else inventory.targets
    if silent := placeholders(selected):
        # Placeholders for unreachable clusters take part in waves. They can move a target to
        # another wave, which has other checks, so the inventory is resolved again.
        inventory = source.inventory(live, silent)
        bus.masker.add(inventory.secrets)
    return inventory, selected


async def _ask_all(infos: Sequence[ClusterInfo], done: anyio.Event) -> None:
    await for_each((info for info in infos if not info.failure), ClusterInfo.ask)
    done.set()


async def _live_namespaces(
    source: Source, infos: dict[str, ClusterInfo]
) -> dict[str, LiveNamespaces]:
    live: dict[str, LiveNamespaces] = {}

    async def ask(query: tuple[Cluster, str]) -> None:
        cluster, selector = query
        info = infos[cluster.name]
        try:
            await info.kube.version()
            live[cluster.name] = await selected_namespaces(info.kube, selector)
        except FailureError as error:
            info.failure = error.failure

    await for_each(source.live_queries, ask)
    return live


def _selected(
    inventory: Inventory,
    selection: Selection,
    infos: dict[str, ClusterInfo],
    saved: SavedPlan | None,
) -> list[Target]:
    """Return the selected targets, with a placeholder for each cluster that could not list its own.

    Without the placeholder, such a cluster would seem to have nothing to do.
    """
    silent = [
        placeholder(cluster, inventory)
        for cluster in inventory.clusters
        if cluster.name in infos
        and infos[cluster.name].failure
        and could_select(cluster.possible_labels, selection)
    ]
    if not (inventory.targets or silent or selection.narrows):
        raise InputError(Problem("the inventory has no targets", "List a namespace."))
    chosen = select(inventory.targets, selection, may_be_empty=bool(silent or saved))
    return [*chosen, *silent]


def placeholder(cluster: Cluster, inventory: Inventory) -> Target:
    """Return a target that stands for the unknown targets of a cluster that did not answer."""
    return Target(
        cluster.name,
        ANY_NAMESPACE,
        None if inventory.chart else ANY_NAMESPACE,
        labels=cluster.selector_labels,
        hold=holds.of_cluster(cluster.name, inventory.holds),
    )


def public_names(targets: Iterable[Target]) -> list[str]:
    """Return the names of the targets' clusters and namespaces, which must stay readable."""
    return [name for target in targets for name in (target.cluster, target.namespace)]


def _required_clusters(
    inventory: Inventory, selected: Sequence[Target], ours: Collection[str]
) -> list[str]:
    """Return the clusters besides `ours` that have targets of a required wave."""
    if not any(wave.requires for wave in inventory.rollout.waves):
        return []
    waves = all_waves(inventory, selected)
    names = required_by(waves, {t.id for t in selected if t.cluster in ours})
    return sorted(clusters_of(names, waves, inventory.targets).difference(ours))


def _holder(invocation: Invocation, name: str) -> str:
    """Describe this run to those who wait for one of its locks."""
    # Mask the author anew for each lock, because planning can discover more secrets.
    author = invocation.bus.masker.deep(invocation.author)
    process = f"{login_name()}@{socket.gethostname()}, process {os.getpid()}"
    details = "; ".join(filter(None, (str(author), author.url, process)))
    return f"run {invocation.run} of {name} ({details})"
