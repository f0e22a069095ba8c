"""Pins a target's render in a saved plan, and checks a later render against that pin.

The pin leaves out what differs between two renders, such as a generated password or the time.
"""

from collections.abc import Iterable, Sequence

import anyio
from anyio import to_thread

from fleetdeploy.fleet.fleet import Fleet
from fleetdeploy.helm import contents
from fleetdeploy.helm.runner import helm_capacity
from fleetdeploy.model.digests import digest
from fleetdeploy.model.errors import FailureError, InputError, Problem
from fleetdeploy.model.release import Contents
from fleetdeploy.model.saved_plan import SavedPlan, SavedRender
from fleetdeploy.objects.fields import Path
from fleetdeploy.plan import observe
from fleetdeploy.plan.assessment import Assessment
from fleetdeploy.plan.saved.inputs import slow_digest
from fleetdeploy.system.tasks import for_each

# Wait this many seconds between two renders, so that fields which use `now` are seen to vary.
_PAUSE = 1.0
_CHANGED = (
    "the chart now renders objects that were not reviewed, as what it reads from the cluster, "
    "the post-renderer or Helm has changed"
)


async def of_changes(
    fleet: Fleet, assessments: Sequence[Assessment], salt: str
) -> dict[str, SavedRender]:
    """Render each target that changes a second time, and return the pins by target."""
    changing = [a for a in assessments if _writes_its_render(a) and not a.blocked]
    pins: dict[str, SavedRender] = {}

    async def pin(assessment: Assessment) -> None:
        # Use another revision number, so that fields which depend on it are left out of the pin. A
        # failed attempt and its rollback raise the number, and must not make the plan stale.
        revision = assessment.upgrade_revision
        following = None if revision is None else revision + 1
        second = await observe.render_as(fleet, assessment, following)
        paths = contents.changed_fields(assessment.contents, second.contents)
        varying = sorted(_path_digest(path, salt) for path in paths)
        of_render = await to_thread.run_sync(_digest, assessment.contents, varying, salt)
        pins[assessment.id] = SavedRender(
            of_render, tuple(varying), _dependencies_to_change(assessment)
        )

    if changing:
        await anyio.sleep(_PAUSE)
    try:
        await for_each(changing, pin, helm_capacity())
    except FailureError as error:
        cause = f"the plan cannot be saved, as a second render failed: {error}"
        raise InputError(Problem(cause, error.failure.hint)) from None
    return pins


async def change_in(saved: SavedPlan, assessment: Assessment) -> str | None:
    """Return what is wrong if a target is to get other objects than those that were reviewed."""
    decision = saved.decision_for(assessment.id)
    pinned = decision.render if decision else None
    if not (pinned and _writes_its_render(assessment)):
        return None
    # If fewer dependencies are left to change, this run has changed one. The chart may then read
    # other things from the cluster, as the plan warned, so the pin no longer applies.
    if _dependencies_to_change(assessment) < pinned.dependencies:
        return None
    current = await to_thread.run_sync(_digest, assessment.contents, pinned.varying, saved.salt)
    return None if current == pinned.digest else _CHANGED


def _writes_its_render(assessment: Assessment) -> bool:
    return bool(assessment.render and assessment.operation.name)


def _dependencies_to_change(assessment: Assessment) -> int:
    """Count the dependencies that are still to change, or return 0 if none can alter the render."""
    reads_the_cluster = assessment.render and assessment.render.served
    return len(assessment.upstream.dependencies) if reads_the_cluster else 0


def _digest(rendered: Contents, varying: Iterable[str], salt: str) -> str:
    """Digest a render without its varying fields."""
    skipped = set(varying)
    fields = sorted(contents.fields_of(rendered).items(), key=lambda item: item[0])
    if skipped:
        fields = [item for item in fields if _path_digest(item[0], salt) not in skipped]
    return slow_digest(fields, salt, cost=2**14)


def _path_digest(path: Path, salt: str) -> str:
    return digest([salt, path], 12)
