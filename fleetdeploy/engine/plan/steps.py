"""Takes many assessments through one step. What goes wrong blocks only those that it concerns.

Each function returns all that it was given, in the same order.
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence

from fleetdeploy.concurrency import unexpected
from fleetdeploy.concurrency.tasks import for_each
from fleetdeploy.engine.plan.assessment import Assessment
from fleetdeploy.model.errors import FailureError

GroupStep = Callable[[list[Assessment]], Awaitable[list[Assessment]]]
Filter = Callable[[Assessment], object]

_AT_ONCE = 32


def unblocked(assessment: Assessment) -> bool:
    return assessment.blocked is None


async def each(
    assessments: Sequence[Assessment],
    step: Callable[[Assessment], Awaitable[Assessment]],
    where: Filter = unblocked,
    at_once: int = _AT_ONCE,
) -> list[Assessment]:
    async def alone(group: list[Assessment]) -> list[Assessment]:
        return [await step(group[0])]

    groups = ([assessment] for assessment in assessments if where(assessment))
    return await _in_groups(assessments, groups, alone, at_once)


async def together(
    assessments: Sequence[Assessment],
    step: GroupStep,
    where: Filter = unblocked,
    by: Callable[[Assessment], Hashable] = lambda assessment: assessment.cluster,
) -> list[Assessment]:
    """One call for each cluster, or for each group that `by` names. No group waits for another."""
    groups: dict[Hashable, list[Assessment]] = defaultdict(list)
    for assessment in filter(where, assessments):
        groups[by(assessment)].append(assessment)
    return await _in_groups(assessments, groups.values(), step, None)


async def _in_groups(
    assessments: Sequence[Assessment],
    groups: Iterable[list[Assessment]],
    step: GroupStep,
    at_once: int | None,
) -> list[Assessment]:
    results = {assessment.id: assessment for assessment in assessments}

    async def isolated(group: list[Assessment]) -> None:
        try:
            group = await step(group)
        except FailureError as error:
            group = [assessment.noting([error.failure]) for assessment in group]
        except Exception as error:
            failure = unexpected.failure_of(error, target=group[0].id)
            group = [assessment.noting([failure]) for assessment in group]
        results.update((assessment.id, assessment) for assessment in group)

    await for_each(groups, isolated, at_once)
    return list(results.values())
