"""The order of `rollback` and `uninstall`: dependents first."""

from collections.abc import Sequence
from contextlib import suppress

from fleetdeploy.concurrency.tasks import for_each
from fleetdeploy.engine.fleet import Fleet
from fleetdeploy.engine.plan.assessment import Assessment
from fleetdeploy.engine.plan.checks.deletions import operated_by
from fleetdeploy.model.errors import FailureError
from fleetdeploy.rules.rollout import graph, likely_needs
from fleetdeploy.rules.rollout.likely_needs import Installed, Kinds

_AT_ONCE = 16


async def of(fleet: Fleet, decided: Sequence[Assessment]) -> graph.Graph:
    needs = graph.of_needs(fleet.inventory.targets)
    for cluster in dict.fromkeys(each.cluster for each in decided):
        here = [each for each in decided if each.cluster is cluster and each.observed.history]
        listed = fleet.listed_at(cluster)
        charts = {each.observed.last.chart_name for each in here}
        if len(here) < 2 or all(each.release in listed for each in here):
            continue
        operated = await _operated(here) if len(charts) > 1 else {}
        releases = [
            Installed(
                each.id,
                each.release,
                each.observed.last.chart_name,
                each.observed.history[0].created,
                each.release in listed,
                frozenset(m.ref.group_kind for m in each.observed.last.contents.objects),
                operated.get(each.id, frozenset()),
            )
            for each in here
        ]
        needs = likely_needs.add_to(needs, releases, fleet.inventory.targets)
    return graph.reverse(needs)


async def _operated(assessments: Sequence[Assessment]) -> dict[str, Kinds]:
    found: dict[str, Kinds] = {}

    async def read(each: Assessment) -> None:
        with suppress(FailureError):  # The checks of its removal meet that again, and report it.
            kinds = await operated_by(each, each.observed.last, each.observed.last.contents.objects)
            found[each.id] = frozenset(kind.group_kind for kind in kinds)

    await for_each(assessments, read, _AT_ONCE)
    return found
