"""Checks that the targets which have succeeded are still healthy, and at the same revision.

This last look undoes nothing, because a failure that comes after a target was seen healthy may have
another cause than the change.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.fleet.fleet import BoundTarget, Fleet
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.options import Consent
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.release import Contents, Revision
from fleetdeploy.rollout.target import wait
from fleetdeploy.rollout.target.context import (
    Context,
    departure,
    record_failure,
    under_lock,
)
from fleetdeploy.rollout.target.progress import Progress
from fleetdeploy.system.tasks import for_each

_NOTE = "it had succeeded earlier in this run, and nothing was undone"


@dataclass(frozen=True, slots=True)
class Serving:
    """A target as it was when it succeeded."""

    target: BoundTarget
    revision: Revision
    contents: Contents
    progress: Progress


class HasServing(Protocol):
    """A driver that can name the revision which its target runs."""

    @property
    def serving(self) -> Serving | None:
        """What a successful `drive` left running, or None if there is nothing to look at."""


async def look_again(
    fleet: Fleet, drivers: Mapping[str, HasServing], targets: Sequence[str]
) -> list[Outcome]:
    """Check these targets again. Return an outcome for each that failed or had to recover."""
    by_cluster: dict[ClusterContext, list[Serving]] = defaultdict(list)
    for serving in filter(None, (drivers[target].serving for target in targets)):
        by_cluster[serving.target.cluster].append(serving)
    outcomes: list[Outcome] = []

    async def look(cluster: ClusterContext) -> None:
        try:
            outcomes.extend(await _look(fleet, cluster, by_cluster[cluster]))
        except FailureError as error:
            outcomes.extend(_failed(serving, error.failure) for serving in by_cluster[cluster])

    await for_each(by_cluster, look)
    return outcomes


async def _look(fleet: Fleet, cluster: ClusterContext, group: list[Serving]) -> list[Outcome]:
    verdicts = await cluster.health.check(
        {s.target.id: replace(s.target.subject(s.contents), was_healthy=True) for s in group}
    )
    releases = [serving.target.release for serving in group]
    at_once = fleet.inventory.rollout.parallel
    histories = await cluster.releases.history_of_each(releases, at_once)
    outcomes = []

    async def judge(serving: Serving) -> None:
        verdict = verdicts[serving.target.id]
        history = serving.progress.history = histories[serving.target.release]
        failure = await departure(serving.target, serving.revision, history)
        if failure is None and verdict.missing:
            failure = verdict.waiting_for  # A deleted object will not come back by itself.
        if failure:
            await record_failure(fleet, serving.target, failure)
            outcomes.append(_failed(serving, failure))
        elif verdict.waiting_for:
            outcomes.append(await _wait_for_recovery(fleet, serving))

    await for_each(group, judge, at_once)
    return outcomes


async def _wait_for_recovery(fleet: Fleet, serving: Serving) -> Outcome:
    async def act(context: Context) -> Outcome:
        try:
            with context.deadline.running():
                await wait.until_healthy(context, serving.contents, applied=False)
        except FailureError as error:
            return _failed(serving, error.failure)
        failure = await departure(serving.target, serving.revision, await context.history())
        return _failed(serving, failure) if failure else serving.progress.outcome(State.UNCHANGED)

    return await under_lock(fleet, serving.target, Consent(), serving.progress, act)


def _failed(serving: Serving, failure: Failure) -> Outcome:
    return serving.progress.outcome(State.FAILED, failure, _NOTE)
