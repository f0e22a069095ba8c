"""Puts a plan's targets in the order that they start, and warns of gaps in the waves' safety."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import combinations

from fleetdeploy.inventory import waves
from fleetdeploy.model import graph
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.plan import Action, Plan, TargetPlan, WavePlan
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.model.text import listed

Kinds = frozenset[tuple[str, str]]


def ordered(plan: Plan, whole: graph.Graph) -> Plan:
    """Give each target its wave and the targets that it waits for.

    `whole` is the dependency graph, which may include targets that are not in the plan.
    """
    if not whole:
        return plan
    reordered = waves.postponed(plan.waves, graph.among(whole, {t.id for t in plan.targets}))
    waits_for = graph.among(whole, {t.id for t in plan.targets if not t.hold})
    wave_of = waves.by_target(reordered)
    targets = (
        replace(t, wave=wave_of[t.id].name, waits_for=tuple(waits_for.get(t.id, ())))
        for t in plan.targets
    )
    return replace(plan, targets=tuple(targets), waves=reordered)


def early_changes(plan: Plan) -> Iterator[str]:
    """Warn where a wave changes a release that the targets of later waves depend on too."""
    targets = {target.id: target for target in plan.targets}
    dependents = graph.reverse({target.id: target.needs for target in plan.targets})
    early: dict[str | None, list[str]] = {}
    for target in plan.targets:
        others = (targets[dependent] for dependent in dependents.get(target.id, ()))
        if _will_upgrade(target) and any(other.wave != target.wave for other in others):
            early.setdefault(target.wave, []).append(target.id)
    for wave, names in early.items():
        yield (
            f"wave {wave} needs {listed(names, 3)}, and so upgrades "
            f"{'it' if len(names) == 1 else 'each'} for its whole cluster, later waves included"
        )


def unchecked_upgrades(plan: Plan, waves: Sequence[WavePlan]) -> Iterator[str]:
    """Warn of each upgrade whose wave has checks, none of which covers the upgraded target."""
    upgraded = {t.id for t in plan.targets if _will_upgrade(t)}
    for wave in waves:
        names = [t for t in wave.targets if t in upgraded and t not in wave.checks_by_target]
        if names and wave.checks:
            yield (
                f"no check of wave {wave.name} judges the upgrade of {listed(names, 3)}; "
                "add one for the whole wave, or for each cluster"
            )


def _will_upgrade(target: TargetPlan) -> bool:
    return target.action is Action.UPGRADE and not target.blocked


@dataclass(frozen=True, slots=True)
class Installed:
    """An installed release, with the evidence from which its `needs` are guessed."""

    id: str
    release: ReleaseId
    chart: str
    since: datetime
    listed: bool = False
    """Whether the inventory lists it, so that its `needs` are known."""
    contains: Kinds = frozenset()
    operates: Kinds = frozenset()
    """The custom kinds for which it probably runs the operator."""


def with_likely_needs(
    needs: graph.Graph, releases: Sequence[Installed], inventory: Sequence[Target]
) -> graph.Graph:
    """Add the dependencies that one cluster's orphans probably have to the graph of `needs`.

    They are guessed from release names, then from custom kinds, and then from age. A later, weaker
    guess never reverses an order that is already in the graph.
    """
    found = dict(needs)
    evidence = _by_name(releases, inventory), _by_kind(releases), _by_age(releases)
    for dependent, dependency in (pair for pairs in evidence for pair in pairs):
        if (dependent.listed and dependency.listed) or dependent.id == dependency.id:
            continue
        own = found.get(dependent.id, ())
        if dependency.id not in own and dependent.id not in graph.before(found, dependency.id):
            found[dependent.id] = (*own, dependency.id)
    return found


Pairs = Iterator[tuple[Installed, Installed]]


def _by_name(releases: Sequence[Installed], inventory: Sequence[Target]) -> Pairs:
    """Pair releases according to the `needs` of the inventory's releases with the same names.

    A tenant that has left the inventory probably had the same stack as those that remain.
    """
    targets = {target.id: target for target in inventory}
    here = {installed.release: installed for installed in releases}
    # For each release name: its dependencies in order, as a namespace and a name. A namespace of
    # None means the dependent's own.
    needed: dict[str | None, dict[tuple[str | None, str], None]] = {}
    for target in inventory:
        for need in map(targets.__getitem__, target.needs):
            fixed_namespace = need.namespace if need.per_cluster else None
            needed.setdefault(target.release, {})[fixed_namespace, need.release or ""] = None
    for installed in releases:
        for namespace, name in needed.get(installed.release.name, ()):
            if dependency := here.get(ReleaseId(namespace or installed.release.namespace, name)):
                yield installed, dependency


def _by_kind(releases: Sequence[Installed]) -> Pairs:
    """Pair each release that has custom resources with the releases of their operator.

    Where each tenant has its own copy of an operator, a release is paired only with its own.
    """
    operators: dict[tuple[str, str], set[str]] = defaultdict(set)
    copies: dict[Hashable, list[Installed]] = defaultdict(list)
    for operator in releases:
        for kind in operator.operates:
            operators[kind].add(operator.chart)
            copies[kind, operator.chart].append(operator)
            copies[kind, operator.chart, operator.release.namespace].append(operator)
    for user in releases:
        for kind in sorted(user.contains):
            for chart in sorted(operators[kind] - {user.chart}):
                own = copies.get((kind, chart, user.release.namespace))
                yield from ((user, operator) for operator in own or copies[kind, chart])


def _by_age(releases: Sequence[Installed]) -> Pairs:
    """Pair each release with the older ones in its namespace, which it may need."""
    namespaces: dict[str, list[Installed]] = {}
    for installed in sorted(releases, key=lambda installed: installed.since):
        namespaces.setdefault(installed.release.namespace, []).append(installed)
    for neighbours in namespaces.values():
        for older, newer in combinations(neighbours, 2):
            if older.chart != newer.chart and older.since < newer.since:
                yield newer, older
