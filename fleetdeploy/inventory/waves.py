"""Assigns targets to waves. A wave takes whole tenants, so a tenant's releases move together.

Membership depends only on the tenants' names and labels, so neither the order of the file nor a
selection moves a target, and a new tenant displaces few others.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TypeVar

from fleetdeploy.model import graph
from fleetdeploy.model.errors import Problem
from fleetdeploy.model.fleet import Target
from fleetdeploy.model.plan import WavePlan
from fleetdeploy.model.rollout import Amount, CheckPlan, Wave
from fleetdeploy.model.text import listed
from fleetdeploy.objects import selectors

ONLY_WAVE = "all"
"""The name of the single wave of a rollout that has no `waves`."""
Group = TypeVar("Group", WavePlan, CheckPlan)


def assign(targets: Sequence[Target], waves: Sequence[Wave]) -> tuple[WavePlan, ...]:
    """Return the waves with their targets.

    `targets` must be the whole fleet. To apply a selection, call `restrict` on the result.
    """
    chosen = _choose(places(targets), waves)
    of_place = _positions(chosen)
    position = {t.id: of_place[t.place] for t in choosable(targets)}
    # A dependency moves up to the earliest wave of the targets that need it.
    needs = graph.of_needs(targets)
    for target in reversed(graph.in_order(needs)):
        for need in needs.get(target, ()):
            position[need] = min(position.get(need, len(chosen)), position[target])
    return _regrouped(chosen, {target.id: position[target.id] for target in targets})


def places(targets: Sequence[Target]) -> list[Target]:
    """Return one target for each namespace, preferring a tenant's, which has more labels."""
    found: dict[str, Target] = {}
    for target in choosable(targets):
        if target.place not in found or not target.per_cluster:
            found[target.place] = target
    return list(found.values())


def by_target(waves: Iterable[WavePlan]) -> dict[str, WavePlan]:
    """Return the wave of each target, by its id."""
    return {target: wave for wave in waves for target in wave.targets}


def postponed(waves: Sequence[WavePlan], waits_for: graph.Graph) -> tuple[WavePlan, ...]:
    """Return the waves with each target moved to the last wave of those that it waits for."""
    position = _positions(waves)
    for target in graph.in_order(waits_for):
        position[target] = max(position[other] for other in (target, *waits_for[target]))
    return _regrouped(waves, position)


def choosable(targets: Sequence[Target]) -> list[Target]:
    """Return the targets that waves choose among.

    A `per: cluster` release that other targets need is left out, because it goes into the earliest
    of their waves.
    """
    needed = {need for target in targets for need in target.needs}
    return [target for target in targets if not (target.per_cluster and target.id in needed)]


def _choose(namespaces: Sequence[Target], waves: Sequence[Wave]) -> list[WavePlan]:
    """Choose each wave's namespaces, and return waves whose `targets` are those places.

    A percentage is of all that the selector matches, including what earlier waves have taken.
    """
    unassigned = list(namespaces)
    plans = []
    for wave in waves:
        matching = {t.place for t in namespaces if selectors.matches(wave.selector, t.labels)}
        candidates = [target for target in unassigned if target.place in matching]
        if wave.size is not None:
            candidates = _spread(candidates)[: math.ceil(_share(wave.size, len(matching)))]
        if taken := {target.place for target in candidates}:
            checks = tuple(check.plan for check in wave.checks)
            plan = WavePlan(wave.name, tuple(taken), wave.soak, wave.approve, checks, wave.requires)
            plans.append(plan)
            unassigned = [target for target in unassigned if target.place not in taken]
    if unassigned:
        name = "rest" if plans else ONLY_WAVE
        while any(wave.name == name for wave in waves):
            name = f"the-{name}"
        plans.append(WavePlan(name, tuple(target.place for target in unassigned)))
    return plans


def _positions(waves: Sequence[WavePlan]) -> dict[str, int]:
    return {target: n for n, wave in enumerate(waves) for target in wave.targets}


def _regrouped(waves: Sequence[WavePlan], position: dict[str, int]) -> tuple[WavePlan, ...]:
    """Return the waves with each target at its position, without those that are left empty."""
    members: dict[int, list[str]] = {}
    for target, n in position.items():
        members.setdefault(n, []).append(target)
    return tuple(replace(waves[n], targets=tuple(members[n])) for n in sorted(members))


def restrict(
    waves: Sequence[WavePlan], ids: Collection[str], held: Collection[str] = ()
) -> tuple[WavePlan, ...]:
    """Return the waves with only these targets. Checks leave out the `held` ones."""
    judged = set(ids).difference(held)
    return tuple(
        replace(wave, checks=_narrowed(wave.checks, judged)) for wave in _narrowed(waves, ids)
    )


def _narrowed(groups: Sequence[Group], ids: Container[str]) -> tuple[Group, ...]:
    kept = (replace(group, targets=tuple(t for t in group.targets if t in ids)) for group in groups)
    return tuple(group for group in kept if group.targets)


def failure_budget(amount: Amount, total: int) -> int:
    """Return how many failures are tolerated. A percentage is rounded down."""
    return math.floor(_share(amount, total))


def _share(amount: Amount, total: int) -> Fraction:
    # Use exact fractions, because 7% of 100 is just over 7 in floating point.
    value = Fraction(str(amount.value))
    return value * total / 100 if amount.percent else value


def _spread(targets: Iterable[Target]) -> list[Target]:
    """Order the namespaces so that each cluster gives one before any gives a second."""
    seen: Counter[str] = Counter()
    positions = {}
    shuffled = sorted(targets, key=lambda target: _stable_hash(target.place))
    for target in shuffled:
        positions[target.place] = seen[target.cluster], _stable_hash(target.cluster)
        seen[target.cluster] += 1
    return sorted(shuffled, key=lambda target: positions[target.place])


def _stable_hash(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()


def required_by(waves: Iterable[WavePlan], ids: Container[str]) -> set[str]:
    """Return the names of the waves that these targets' waves require."""
    return {w.requires for w in waves if w.requires and any(t in ids for t in w.targets)}


def clusters_of(
    names: Container[str], waves: Iterable[WavePlan], targets: Iterable[Target]
) -> set[str]:
    """Return the clusters on which the named waves have a target that is not held."""
    ids = {target for wave in waves if wave.name in names for target in wave.targets}
    return {target.cluster for target in targets if target.id in ids and not target.hold}


def approval_problems(
    approved: Iterable[str], written: Iterable[Wave], planned: Iterable[WavePlan]
) -> list[Problem]:
    """Return a problem if `--approve` names an unknown wave.

    A wave that needs no approval is accepted, so that removing `approve` from the inventory does
    not break a pipeline.
    """
    names = list(dict.fromkeys([*(w.name for w in written), *(w.name for w in planned)]))
    if not (unknown := sorted(set(approved) - set(names))):
        return []
    cause = f"--approve names no wave of the inventory: {listed(unknown)}"
    return [Problem(cause, f"Its waves are {listed(names, 20)}.")]
