"""What is measured, who takes part, and the limits that apply."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from fleetdeploy.kube.watches import SHARED_FROM, Timing
from tests.benchmark.contenders import (
    FLEETDEPLOY,
    FLOOR,
    HELMFILE,
    LOOP,
    TERRAFORM,
    TUNED_HELMFILE,
    UNSETTLED,
)
from tests.benchmark.inventories import SHAPES
from tests.benchmark.limits import at_most, light_imports, ratio
from tests.benchmark.trials import VALIDATE, WAIT
from tests.benchmark.work import (
    INSTALL,
    OFFLINE_TEMPLATE,
    RERUN,
    ROLLBACK,
    STATUS,
    TEMPLATE,
    UNINSTALL,
    UPGRADE,
    Work,
)

_AGAINST_THE_LOOP = {FLEETDEPLOY: (INSTALL, UPGRADE, RERUN), LOOP: (INSTALL, UPGRADE)}
_AGAINST_HELMFILE = {FLEETDEPLOY: (INSTALL,), TUNED_HELMFILE: (INSTALL,)}
_STACK = {"releases": ("db", "api", "web"), "round_trip": 0.05}
_GROWTH = 10
_FLEET_GROWTH = 5

# What "none per target", "bounded by the cores" and "by clusters and kinds" are taken to mean.
_HELM_IN_A_RERUN = 3
_HELM_PER_CORE = 4
# Deployments, and for a diagnosis ReplicaSets and Pods.
_WATCHED_KINDS = 3


@dataclass(frozen=True)
class Scenario:
    title: str
    tenants: int
    steps: dict
    """By contender."""
    judge: Callable
    work: dict = field(default_factory=dict)
    multiples: tuple = (1,)
    """Of `tenants`: each is a piece of work."""
    repeated: bool = True
    """False where a lab takes minutes to fill."""


def _against(results, size, step, peer, limit=None, their_step=None):
    theirs = their_step or step
    what = f"{step} against {peer}" + (f"'s {theirs}" if their_step else "")
    return ratio(results, what, (step, size, FLEETDEPLOY), (theirs, size, peer), limit)


def _growth(results, size, step, limit):
    large, small = ((step, tenants, FLEETDEPLOY) for tenants in (size * _GROWTH, size))
    return ratio(results, f"{step} of {size * _GROWTH} against {size}", large, small, limit)


def _judge_main(results, size):
    yield _against(results, size, INSTALL, LOOP, 0.50)
    for peer in (HELMFILE, TUNED_HELMFILE, TERRAFORM, FLOOR):
        yield _against(results, size, INSTALL, peer)
    yield _against(results, size, UPGRADE, LOOP, 0.50)
    yield _against(results, size, UPGRADE, FLOOR)
    yield _against(results, size, ROLLBACK, LOOP, 0.50)
    yield _against(results, size, UNINSTALL, LOOP, 0.80)
    yield _against(results, size, RERUN, LOOP, 0.11, their_step=INSTALL)
    yield _against(results, size, RERUN, TERRAFORM, 1)
    rerun = (RERUN, size, FLEETDEPLOY)
    yield at_most(results, "Helm processes in a rerun", rerun, "helm_started", _HELM_IN_A_RERUN)


def _judge_beside(peer, limit, results, size):
    yield _against(results, size, INSTALL, peer, limit)
    yield _against(results, size, UPGRADE, peer, limit)
    yield _against(results, size, RERUN, peer, their_step=INSTALL)


def _judge_jupyterhub(results, size):
    ours, theirs = ((INSTALL, size, who) for who in (UNSETTLED, LOOP))
    yield ratio(results, "install with `health.settle: 0` against loop", ours, theirs, 0.50)


def _judge_template(results, size):
    yield _against(results, size, TEMPLATE, LOOP)
    yield _against(results, size, OFFLINE_TEMPLATE, LOOP, 1, their_step=TEMPLATE)


def _judge_scale(results, size):
    large = size * _FLEET_GROWTH
    for step in (INSTALL, RERUN, STATUS):
        keys = ((step, tenants, FLEETDEPLOY) for tenants in (large, size))
        yield ratio(results, f"{step} of {large} against {size}", *keys, _FLEET_GROWTH * 1.2)
        key = (step, large, FLEETDEPLOY)
        yield at_most(results, f"memory with Helm's in the {step}, MB", key, "total_mb", 800)


def _judge_waiting(results, size):
    key, cores = (WAIT, size, FLEETDEPLOY), len(os.sched_getaffinity(0))
    yield at_most(results, "memory with Helm's, MB", key, "total_mb", 400)
    yield at_most(results, "Helm processes at once", key, "helm_at_once", cores * _HELM_PER_CORE)
    # Watches are counted as they open, and a quiet one is opened again.
    longest = max((each.wall for each in results.get(key, ())), default=0)
    each = SHARED_FROM + math.ceil(longest / Timing().idle)
    most = Work.cluster_count * _WATCHED_KINDS * each
    yield at_most(results, "watches opened", key, "watches", most)


def _judge_validate(results, size):
    yield _growth(results, size, VALIDATE, 12)
    for word in ("--help", VALIDATE):
        yield light_imports(word, Work(2))


def _judge_inventories(results, size):
    for shape in SHAPES:
        large, small = ((shape, tenants, FLEETDEPLOY) for tenants in (size * _GROWTH, size))
        for figure, name in (("cpu", "CPU time"), ("own_mb", "peak memory")):
            yield ratio(results, f"{shape}: growth of {name}", large, small, 12, figure)


SCENARIOS = {
    "main": Scenario(
        "The `helm create` chart, on 2 clusters, 8 at a time",
        60,
        {
            FLEETDEPLOY: (INSTALL, UPGRADE, RERUN, ROLLBACK, UNINSTALL),
            LOOP: (INSTALL, UPGRADE, ROLLBACK, UNINSTALL),
            HELMFILE: (INSTALL,),
            TUNED_HELMFILE: (INSTALL,),
            TERRAFORM: (INSTALL, RERUN),
            FLOOR: (INSTALL, UPGRADE),
        },
        _judge_main,
    ),
    "distant": Scenario(
        "The same, with 50 ms added to each round trip",
        60,
        _AGAINST_THE_LOOP,
        partial(_judge_beside, LOOP, 0.55),
        work={"round_trip": 0.05},
    ),
    "helm3": Scenario(
        "Helm 3", 20, _AGAINST_THE_LOOP, partial(_judge_beside, LOOP, None), work={"helm": 3}
    ),
    "jupyterhub": Scenario(
        "JupyterHub, without its user scheduler, 50 ms away",
        20,
        {UNSETTLED: (INSTALL,), LOOP: (INSTALL,)},
        _judge_jupyterhub,
        work={"round_trip": 0.05},
    ),
    "jupyterhub-slow": Scenario(
        "The same with the defaults, and hubs that take 10 s to start",
        20,
        {FLEETDEPLOY: (INSTALL, RERUN), LOOP: (INSTALL,)},
        partial(_judge_beside, LOOP, 0.75),
        work={"round_trip": 0.05, "ready_after": 10},
    ),
    "stack": Scenario(
        "Three charts in a row for each tenant, 50 ms away",
        12,
        _AGAINST_HELMFILE,
        partial(_judge_beside, TUNED_HELMFILE, 0.50),
        work=_STACK,
    ),
    "uneven": Scenario(
        "The same, where one release of each tenant takes 10 s to be ready",
        12,
        _AGAINST_HELMFILE,
        partial(_judge_beside, TUNED_HELMFILE, 0.50),
        work={**_STACK, "ready_after": 10},
    ),
    "template": Scenario(
        "`template` beside `helm template`, 8 at a time",
        60,
        {FLEETDEPLOY: (TEMPLATE, OFFLINE_TEMPLATE), LOOP: (TEMPLATE,)},
        _judge_template,
    ),
    "scale": Scenario(
        "2,000 and 10,000 targets, on 16 clusters",
        2000,
        {FLEETDEPLOY: (INSTALL, RERUN, STATUS)},
        _judge_scale,
        work={"cluster_count": 16},
        multiples=(1, _FLEET_GROWTH),
        repeated=False,
    ),
    "waiting": Scenario(
        "All targets in flight at once, waiting for a hook",
        1000,
        {FLEETDEPLOY: (WAIT,)},
        _judge_waiting,
        work={"parallel": 1000, "ready_after": 86400, "hook": True},
        repeated=False,
    ),
    "validate": Scenario(
        "`validate`, with ten times the targets",
        1000,
        {FLEETDEPLOY: (VALIDATE,)},
        _judge_validate,
        multiples=(1, _GROWTH),
    ),
    "inventories": Scenario(
        "`validate`, with ten times the targets, overrides, secrets, patches or values",
        1000,
        {FLEETDEPLOY: tuple(SHAPES)},
        _judge_inventories,
        multiples=(1, _GROWTH),
    ),
}
