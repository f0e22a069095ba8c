"""Plans a stack in the order of its `needs`, and checks the releases that a command leaves alone.

Those releases are checked from their records and live objects, so neither their charts nor their
secrets are needed.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain

from fleetdeploy.fleet.fleet import BoundTarget, Fleet
from fleetdeploy.helm.render_needs import reads_the_cluster
from fleetdeploy.model import graph
from fleetdeploy.model.errors import Failure, FailureError
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.text import listed
from fleetdeploy.plan import assessment, observe
from fleetdeploy.plan.assessment import Assessment, is_installed
from fleetdeploy.plan.preflight import prerequisites
from fleetdeploy.plan.preflight.prerequisites import Dependency, Upstream


async def in_order(
    fleet: Fleet, group: list[Assessment], step: assessment.GroupStep
) -> list[Assessment]:
    """Run `step` on one cluster's targets, each after the targets that it depends on."""
    if len(group) == 1 or not any(target.target.spec.needs for target in group):
        return await step(group)
    results = {target.id: target for target in group}
    layers = graph.in_layers(fleet.needs, results)
    changing: dict[str, Dependency] = {}
    for layer in layers:
        with_upstream = []
        for name, needed_ids in layer.items():
            dependencies = tuple(
                changing[needed] for needed in sorted(needed_ids & changing.keys())
            )
            with_upstream.append(replace(results[name], upstream=Upstream(dependencies)))
        for target in await step(with_upstream):
            results[target.id] = target
            if target.overall_action.is_change:
                changing[target.id] = _as_dependency(target)
    return list(results.values())


async def rendering(fleet: Fleet, assessment: Assessment) -> Assessment:
    """Render a target, and postpone the checks that must wait until its dependencies change.

    A chart that reads the cluster may render differently once its dependencies have changed, and
    may fail to render until then.
    """
    upstream, inputs = assessment.upstream, fleet.inputs(assessment.target.spec)
    if not (upstream and reads_the_cluster(inputs.chart, inputs.values)):
        return await observe.rendering(fleet, assessment)
    try:
        rendered = await observe.rendering(fleet, assessment)
    except FailureError as error:
        if error.failure.reason is not Reason.RENDER_FAILED:
            raise
        return assessment.noting(
            [upstream.postpone(f"it does not render: {error.failure.message}")]
        )
    if rendered.action is Action.NONE:
        return rendered
    return rendered.noting([upstream.postpone("what the chart reads from the cluster")])


def _as_dependency(assessment: Assessment) -> Dependency:
    contents, spec = assessment.contents, assessment.target.spec
    changes = [update.manifest for update in assessment.updates]
    if assessment.action is Action.NONE:
        return Dependency(str(spec.key), tuple(changes))
    # Only an upgrade can skip unchanged objects. An install or a repair may have to recreate
    # objects that the last revision had too.
    serving = assessment.observed.serving.everything if assessment.action is Action.UPGRADE else ()
    kept = {m.ref: m.body for m in serving}
    changes += (m for m in assessment.applied if m.hook or kept.get(m.ref) != m.body)
    changes += (m for m in contents.crds if assessment.cluster.served.lacks([m.body]))
    namespaces = prerequisites.namespaces_created(spec, contents)
    rendered = bool(assessment.observed.renders)
    return Dependency(str(spec.key), tuple(changes), frozenset(namespaces), rendered)


async def with_dependencies_checked(fleet: Fleet) -> list[Assessment]:
    """Return the selected targets, and block any that needs an unhealthy release.

    Only dependencies that this command leaves alone, as held or unselected, are checked here.
    """
    targets = fleet.targets()
    needed_ids = {
        target.id: graph.before(fleet.needs, target.id)
        for target in targets
        if not target.spec.hold
    }
    others = _bound(fleet, set(chain(*needed_ids.values())) - needed_ids.keys())
    loaded = {target.id: target for target in await observe.with_records([*targets, *others])}
    selected = [loaded[target.id] for target in targets]
    found = await observe.at_a_glance(fleet, [loaded[target.id] for target in others])
    failures = {
        other.id: _needs_unhealthy(other, other.failure) for other in found if other.failure
    }
    return [target.noting(map(failures.get, needed_ids.get(target.id, ()))) for target in selected]


async def check_dependents(fleet: Fleet, decided: Sequence[Assessment]) -> list[Assessment]:
    """Block the uninstall of each release that an installed one will still need.

    A selected dependent whose own uninstall is blocked needs no check here, because its
    dependencies wait for it in the order of removal.
    """
    dependent_ids = {
        a.id: graph.before(fleet.dependents, a.id) for a in decided if a.action is Action.UNINSTALL
    }
    selected = {target.id for target in decided}
    found = await _read(fleet, set(chain(*dependent_ids.values())) - selected)
    unread = {target.id: target.blocked for target in found if target.blocked}
    staying = {
        target.id
        for target in (*decided, *found)
        if target.action is not Action.UNINSTALL and is_installed(target)
    }

    def check(assessment: Assessment) -> Assessment:
        dependents = dependent_ids.get(assessment.id, ())
        unknown = (_may_be_needed(name, unread[name]) for name in dependents if name in unread)
        return assessment.noting([_still_needed([t for t in dependents if t in staying]), *unknown])

    return [check(target) for target in decided]


def check_held_dependents(decided: Sequence[Assessment], order: graph.Graph) -> list[Assessment]:
    """Block the uninstall of each release that a held target needs.

    The order of removal does not protect such a release, as nothing waits for a held target.
    """
    held = {a.id for a in decided if a.hold and (a.blocked or a.observed.history)}

    def check(target: Assessment) -> Assessment:
        if not held or target.action is not Action.UNINSTALL:
            return target
        dependents = graph.before(order, target.id)
        return target.noting([_still_needed([name for name in dependents if name in held])])

    return [check(target) for target in decided]


async def installed_dependents(fleet: Fleet, target: BoundTarget) -> tuple[str, ...]:
    """Return a target's dependents that are installed or unreadable, selected or not."""
    found = await _read(fleet, graph.before(fleet.dependents, target.id))
    return tuple(other.id for other in found if other.blocked or is_installed(other))


async def _read(fleet: Fleet, ids: Collection[str]) -> list[Assessment]:
    targets = [Assessment.of(target) for target in _bound(fleet, ids)]
    return await assessment.each_cluster(targets, observe.releases)


def _bound(fleet: Fleet, ids: Collection[str]) -> list[BoundTarget]:
    return [fleet.bind(fleet.targets_by_id[name]) for name in sorted(ids)]


def _needs_unhealthy(dependency: Assessment, why: Failure) -> Failure:
    fate, hint = "not selected", "Select that target too, or see to it first."
    if dependency.hold:
        fate, hint = f"held ({dependency.hold})", "Hold this target too, or lift that hold."
    message = f"it needs {dependency.id}, which is {fate}: {why.message}"
    return Failure(Reason.DEPENDENCY_FAILED, message, hint, evidence=why.evidence)


def _still_needed(by: Sequence[str]) -> Failure | None:
    if not by:
        return None
    hint = "Uninstall those as well, or take this release out of their `needs`."
    return Failure(Reason.STILL_NEEDED, f"it is still needed by {listed(by, 3)}", hint)


def _may_be_needed(dependent: str, why: Failure) -> Failure:
    message = f"{dependent} may still need it, and cannot be read: {why.message}"
    return Failure(Reason.STILL_NEEDED, message, why.hint)
