"""Which wave each target belongs to.

Membership depends only on target ids and labels, so neither the order of the file nor a selection
moves a target, and a new target displaces few others.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction

from fleetdeploy.model.fleet import Target
from fleetdeploy.model.plan import WavePlan
from fleetdeploy.model.rollout import Amount, Wave
from fleetdeploy.rules.objects import selectors


def assign(targets: Sequence[Target], waves: Sequence[Wave]) -> tuple[WavePlan, ...]:
    """Give it the whole fleet, and `restrict` the result to a selection.

    A percentage is of all that the wave's selector matches, earlier waves included.
    """
    free = list(targets)
    plans = []
    for wave in waves:
        candidates, scope = free, len(targets)
        if wave.selector is not None:
            selector = selectors.parse(wave.selector)
            matching = {target.id for target in targets if selector.matches(target.labels)}
            candidates, scope = [t for t in free if t.id in matching], len(matching)
        if wave.size is not None:
            candidates = _spread(candidates)[: math.ceil(_share(wave.size, scope))]
        taken = {target.id for target in candidates}
        if members := tuple(target.id for target in free if target.id in taken):
            plans.append(WavePlan(wave.name, members, wave.soak, wave.approve))
            free = [target for target in free if target.id not in taken]
    if free:
        name = "rest" if plans else "all"
        while any(wave.name == name for wave in waves):
            name = f"the-{name}"
        plans.append(WavePlan(name, tuple(target.id for target in free)))
    return tuple(plans)


def restrict(waves: Sequence[WavePlan], ids: Container[str]) -> tuple[WavePlan, ...]:
    kept = (replace(wave, targets=tuple(t for t in wave.targets if t in ids)) for wave in waves)
    return tuple(wave for wave in kept if wave.targets)


def failure_budget(amount: Amount, total: int) -> int:
    """How many failures are tolerated. A percentage is a ceiling, so it rounds down."""
    return math.floor(_share(amount, total))


def _share(amount: Amount, total: int) -> Fraction:
    # Exact, because 7% of 100 is just over 7 in floating point.
    value = Fraction(str(amount.value))
    return value * total / 100 if amount.percent else value


def _spread(targets: Iterable[Target]) -> list[Target]:
    """One target of each cluster, then a second of each, and so on."""
    seen: Counter[str] = Counter()
    turns = {}
    for target in (shuffled := sorted(targets, key=lambda target: _rank(target.id))):
        turns[target.id] = seen[target.cluster], _rank(target.cluster)
        seen[target.cluster] += 1
    return sorted(shuffled, key=lambda target: turns[target.id])


def _rank(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()
