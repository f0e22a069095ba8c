"""What is measured, who takes part, and the limits that apply."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field

from fleetdeploy.kube.watch.watches import SHARED_FROM, Timing
from tests.benchmark.contenders import FLEETDEPLOY, FLOOR, HELMFILE, LOOP, TERRAFORM, TUNED_HELMFILE
from tests.benchmark.limits import ceiling, light_imports, ratio
from tests.benchmark.trials import VALIDATE
from tests.benchmark.work import CLUSTERS, INSTALL, RERUN, UPGRADE, Work

_ALL_STEPS = (INSTALL, UPGRADE, RERUN)
_AGAINST_THE_LOOP = {FLEETDEPLOY: _ALL_STEPS, LOOP: (INSTALL, UPGRADE)}
_ALONE = {FLEETDEPLOY: (INSTALL,)}
_GROWTH = 10

# What "none per target", "bounded by the cores" and "by clusters and kinds" are taken to mean.
_HELM_IN_A_RERUN = 3
_HELM_PER_CORE = 4
# Deployments, and for a diagnosis ReplicaSets and Pods.
_WATCHED_KINDS = 3


@dataclass(frozen=True)
class Scenario:
    title: str
    targets: int
    steps: dict
    """By contender."""
    judge: Callable
    work: dict = field(default_factory=dict)
    multiples: tuple = (1,)
    """Of `targets`: each is a piece of work."""


def _against(results, size, step, peer, limit=None, their_step=None):
    theirs = their_step or step
    what = f"{step} against {peer}" + (f"'s {theirs}" if their_step else "")
    return ratio(results, what, (step, size, FLEETDEPLOY), (theirs, size, peer), limit)


def _growth(results, size, step):
    large, small = ((step, targets, FLEETDEPLOY) for targets in (size * _GROWTH, size))
    return ratio(results, f"time of {size * _GROWTH} targets against {size}", large, small, 12)


def _judge_main(results, size):
    yield _against(results, size, INSTALL, LOOP, 0.70)
    yield _against(results, size, INSTALL, HELMFILE, 0.45)
    yield _against(results, size, INSTALL, TUNED_HELMFILE)
    yield _against(results, size, INSTALL, TERRAFORM)
    yield _against(results, size, INSTALL, FLOOR)
    yield _against(results, size, UPGRADE, LOOP, 0.70)
    yield _against(results, size, UPGRADE, FLOOR)
    yield _against(results, size, RERUN, LOOP, 0.10, their_step=INSTALL)
    yield _against(results, size, RERUN, TERRAFORM, 1)
    rerun = (RERUN, size, FLEETDEPLOY)
    yield ceiling(results, "Helm processes in a rerun", rerun, "helm_started", _HELM_IN_A_RERUN)


def _judge_beside_the_loop(results, size):
    yield _against(results, size, INSTALL, LOOP)
    yield _against(results, size, UPGRADE, LOOP)
    yield _against(results, size, RERUN, LOOP, their_step=INSTALL)


def _judge_scale(results, size):
    yield _growth(results, size, INSTALL)
    large = (INSTALL, size * _GROWTH, FLEETDEPLOY)
    yield ceiling(results, "fleetdeploy's own memory, MB", large, "own_mb", 300)


def _judge_slow(results, size):
    key, cores = (INSTALL, size, FLEETDEPLOY), len(os.sched_getaffinity(0))
    yield ceiling(results, "Helm processes at once", key, "helm_at_once", cores * _HELM_PER_CORE)
    # Watches are counted as they open, and a quiet one is opened again.
    longest = max((each.wall for each in results.get(key, ())), default=0)
    most = len(CLUSTERS) * _WATCHED_KINDS * (SHARED_FROM + math.ceil(longest / Timing().idle))
    yield ceiling(results, "watches opened", key, "watches", most)


def _judge_validate(results, size):
    yield _growth(results, size, VALIDATE)
    for word in ("--help", VALIDATE):
        yield light_imports(word, Work(len(CLUSTERS)))


SCENARIOS = {
    "main": Scenario(
        "The `helm create` chart, on 2 clusters, 8 at a time",
        60,
        {
            **_AGAINST_THE_LOOP,
            HELMFILE: (INSTALL,),
            TUNED_HELMFILE: (INSTALL,),
            TERRAFORM: (INSTALL, RERUN),
            FLOOR: (INSTALL, UPGRADE),
        },
        _judge_main,
    ),
    "validate": Scenario(
        "`validate`, with ten times the targets",
        1000,
        {FLEETDEPLOY: (VALIDATE,)},
        _judge_validate,
        multiples=(1, _GROWTH),
    ),
    "helm3": Scenario("Helm 3", 20, _AGAINST_THE_LOOP, _judge_beside_the_loop, work={"helm": 3}),
    "distant": Scenario(
        "50 ms added to each round trip",
        20,
        _AGAINST_THE_LOOP,
        _judge_beside_the_loop,
        work={"round_trip": 0.05},
    ),
    "jupyterhub": Scenario(
        "JupyterHub, without its user scheduler",
        20,
        {FLEETDEPLOY: (INSTALL, RERUN), LOOP: (INSTALL,)},
        _judge_beside_the_loop,
    ),
    "slow": Scenario(
        "Targets that take 20 s to be ready, 200 at a time",
        200,
        _ALONE,
        _judge_slow,
        work={"parallel": 200, "ready_after": 20},
    ),
    "scale": Scenario("Ten times the targets", 100, _ALONE, _judge_scale, multiples=(1, _GROWTH)),
}
