"""One target in a plan: what is desired, what was observed, and what follows from the two."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.fleet.fleet import BoundTarget
from fleetdeploy.model.desired import Deployed, Desired, Reverted
from fleetdeploy.model.errors import Failure, FailureAndWarnings, FailureError, FailureOrWarning
from fleetdeploy.model.objects import Json, Manifest, ObjectRef
from fleetdeploy.model.plan import Action
from fleetdeploy.model.record import Change
from fleetdeploy.model.release import Contents, ReleaseId, Stored
from fleetdeploy.objects.fields import Path, dotted
from fleetdeploy.ownership import deletions, handover
from fleetdeploy.ownership.conflicts import Claimant
from fleetdeploy.ownership.handover import Takeover
from fleetdeploy.plan.decisions import operations
from fleetdeploy.plan.decisions.decide import decide
from fleetdeploy.plan.decisions.decision import Decision
from fleetdeploy.plan.decisions.observed import Observed
from fleetdeploy.plan.decisions.standing import failure_of_release, unfinished_change
from fleetdeploy.plan.preflight.prerequisites import Upstream
from fleetdeploy.plan.render import Render
from fleetdeploy.release.drift import Difference
from fleetdeploy.release.steps import WRITES, Operation, Verb
from fleetdeploy.system import limits
from fleetdeploy.system.tasks import for_each


@dataclass(frozen=True, slots=True)
class Update:
    """A change to a CRD or to the namespace, which is made before the release is written."""

    manifest: Manifest
    before: Json | None
    after: Json
    """`before` and `after` hold only the fields that the diff shows."""


@dataclass(frozen=True, slots=True)
class Drift:
    """One field in which a live object differs from its release's manifest."""

    ref: ObjectRef
    difference: Difference
    line: str
    repair: bool = False
    """Whether a run will reset the field to the manifest's value."""
    refusal: Failure | None = None
    """The API server's refusal of the repair, if the dry run failed."""

    @property
    def key(self) -> tuple[ObjectRef, Path]:
        """The object and the field, which identify this drift."""
        return self.ref, self.difference.path

    @property
    def name(self) -> str:
        """The object and the field as text. Saved plans store a digest of it."""
        return f"{self.ref} ({dotted(self.difference.path)})"


@dataclass(frozen=True, eq=False)
class Assessment:
    """All that the plan knows of one target."""

    target: BoundTarget
    observed: Observed
    desired: Desired | None = None
    """None if nothing has been decided, as for a target that is held or cannot be read."""
    decision: Decision = field(default_factory=Decision)
    checked: FailureAndWarnings = field(default_factory=FailureAndWarnings)
    """The failures and warnings of the checks. Those of the decision are in `decision.checked`."""
    stale_claimants: frozenset[ReleaseId] = frozenset()
    """Uninstalled releases that the target's shared objects still list as claimants."""
    upstream: Upstream = field(default_factory=Upstream)
    updates: tuple[Update, ...] = ()
    drift: tuple[Drift, ...] = ()
    own_namespace: Json | None = None
    """The manifest to create the target's namespace from, if a chart in the plan renders it."""
    render: Render | None = None
    """The target's next revision, once it has been rendered."""
    earlier_render: Render | None = None
    """The plan's render, which can be reused when the target is planned again under its lock."""
    takes: Mapping[ObjectRef, Takeover] = field(default_factory=dict)
    """The objects that the target takes over, either from another target or with --adopt."""
    gives: Collection[ObjectRef] = ()
    """The objects that the target drops but does not delete, as another takes or needs them."""
    versions: Mapping[ObjectRef, str] = field(default_factory=dict)
    """Each live object's generation or resourceVersion when planned, to detect later edits."""
    held_back: "Assessment | None" = None
    """What would be decided without the hold, if the target is held and could be read."""

    @classmethod
    def of(cls, target: BoundTarget) -> "Assessment":
        """Start the assessment of a target, which is blocked if its cluster did not answer."""
        cluster = target.cluster
        return cls(
            target, Observed(cluster.kube.now()), checked=FailureAndWarnings(cluster.info.failure)
        )

    def desiring(self, desired: Desired) -> "Assessment":
        """Return a copy with this desired state, and the decision that follows."""
        return replace(self, desired=desired, decision=decide(desired, self.observed))

    def seeing(self, observed: Observed) -> "Assessment":
        """Return a copy with these observations, and the decision that follows."""
        updated = replace(self, observed=observed)
        return updated.desiring(self.desired) if self.desired else updated

    def noting(self, found: Iterable[FailureOrWarning]) -> "Assessment":
        """Return a copy with these failures and warnings added. A failure blocks the target."""
        return replace(self, checked=self.checked + FailureAndWarnings.of(found))

    @property
    def id(self) -> str:
        """The target's id."""
        return self.target.id

    @property
    def cluster(self) -> ClusterContext:
        """The target's cluster."""
        return self.target.cluster

    @property
    def release(self) -> ReleaseId:
        """The namespace and name of the target's release."""
        return self.target.release

    @property
    def hold(self) -> str | None:
        """The reason why the target is held, if it is."""
        return self.target.spec.hold

    @property
    def action(self) -> Action:
        """What is to be done to the release."""
        return self.decision.action

    @property
    def overall_action(self) -> Action:
        """What is to be done to the target, counting repairs, updates and tests too."""
        if self.action is not Action.NONE:
            return self.action
        if self.repairs:
            return Action.REPAIR
        if self.updates:
            return Action.UPDATE
        return Action.TEST if self.decision.tests else Action.NONE

    @property
    def changes(self) -> bool:
        """Whether a run would change the target."""
        return self.overall_action.is_change and not self.blocked

    @property
    def may_be_undone(self) -> Change | None:
        """An earlier run's healthy upgrade, if this run would roll it back on a failed soak."""
        observed = self.observed
        healthy = observed.health is not None and observed.health.waiting_for is None
        if self.action is not Action.NONE or not healthy or self.target.spec.on_failure == "keep":
            return None
        change = unfinished_change("soak", observed)
        return change if change and change.before else None

    @property
    def repairs(self) -> list[Drift]:
        """The drifted fields that are to be set back."""
        return [found for found in self.drift if found.repair]

    def repairs_of(self, ref: ObjectRef) -> list[Difference]:
        """Return the drifted fields of one object that are to be set back."""
        return [repair.difference for repair in self.repairs if repair.ref == ref]

    @property
    def awaits_render(self) -> bool:
        """Whether its chart can be rendered only after its dependencies have changed."""
        return self.checked.postponed and not self.observed.renders

    @property
    def blocked(self) -> Failure | None:
        """The failure that keeps the target from being changed, if any."""
        return self.decision.checked.blocker or self.checked.blocker

    @property
    def failure(self) -> Failure | None:
        """What is wrong with the target as it is now. Its health must have been observed."""
        return self.blocked or failure_of_release(self.observed, test=self.target.spec.test)

    @property
    def deployment(self) -> Deployed:
        """The desired state. Use this only for a target that is planned for a deployment."""
        assert isinstance(self.desired, Deployed)
        return self.desired

    @property
    def stored_goal(self) -> Stored | None:
        """The revision that a rollback returns to, once it has been read."""
        goal = self.decision.goal
        return self.observed.stored.get(goal.number) if goal else None

    @property
    def contents(self) -> Contents:
        """What the release will hold, as far as that is known."""
        observed = self.observed
        if self.stored_goal:
            return self.stored_goal.contents
        if observed.renders and self.action is not Action.NONE:
            return observed.renders[-1]
        return observed.serving if self.action in (Action.NONE, Action.REPAIR) else Contents()

    @property
    def chart(self) -> tuple[str, str]:
        """The name and version of the chart that the release will have, or two empty strings."""
        if isinstance(self.desired, Deployed) and not self.decision.goal:
            return self.desired.chart.name, self.desired.chart.version
        stored = self.observed.current if self.hold else self.stored_goal
        return (stored.chart_name, stored.chart_version) if stored else ("", "")

    @property
    def chart_version(self) -> str | None:
        """The chart version that the release will have, if any."""
        return self.chart[1] or None

    @property
    def upgrade_revision(self) -> int | None:
        """The revision number to render the chart with as an upgrade, or None for an install."""
        return None if self.action is Action.INSTALL else self.observed.next_revision

    @cached_property
    def operation(self) -> Operation:
        """The steps that write its release. There are none if the release stays as it is."""
        return handover.applied_to(self._own_operation(), self.takes, self.gives)

    @cached_property
    def with_tests(self) -> Operation:
        """The operation, followed by the tests if they are to run."""
        operation, contents = self.operation, self.contents
        if not self.decision.tests:
            return operation
        # Without an operation, the tests are written in the same way as the last revision was.
        server_side = operation.server_side if operation.name else self.observed.last.server_side
        tests = operations.test(contents, server_side=server_side).steps
        return replace(operation, steps=(*operation.steps, *tests), server_side=server_side)

    @property
    def applied(self) -> tuple[Manifest, ...]:
        """The objects that the target's steps write, except those with only a `generateName`."""
        return tuple(m for m in self.with_tests.manifests(*WRITES) if m.ref.name)

    @property
    def new_objects(self) -> list[Manifest]:
        """The objects that the release will hold, and that none of its standing revisions has."""
        observed = self.observed
        return deletions.leaving(self.contents.objects, observed.standing(observed.current))

    @property
    def pruned(self) -> list[Manifest]:
        """What its steps delete: objects that the release drops, and hooks that hold data."""
        hooks = self.with_tests.manifests(Verb.RUN_HOOKS)
        return [*self.operation.manifests(Verb.DELETE), *filter(deletions.holds_data, hooks)]

    def _own_operation(self) -> Operation:
        observed = self.observed
        after_ready = self.target.spec.hooks == "after-ready"
        match self.action:
            case Action.INSTALL:
                server_side = self.cluster.renderer.applies_server_side
                return operations.install(
                    observed, self.contents, server_side=server_side, after_ready=after_ready
                )
            case Action.UPGRADE | Action.REPAIR:
                return operations.upgrade(observed, self.contents, after_ready=after_ready)
            case Action.ROLLBACK if self.stored_goal:
                return operations.rollback(observed, self.stored_goal)
            case Action.UNINSTALL:
                return operations.uninstall(observed, undo=isinstance(self.desired, Reverted))
            case _:
                return Operation("")

    def counting_tests(self, contents: Contents) -> Contents:
        """Return the contents with their test hooks, if the tests are to run."""
        return contents.with_tests() if self.decision.tests else contents

    @property
    def claimant(self) -> Claimant:
        """The objects that the target claims and had, for finding conflicts."""
        had = {m.ref for m in self.counting_tests(self.observed.serving).everything}
        name, version = self.chart
        contents = self.counting_tests(self.contents)
        return Claimant(self.id, self.release, version, contents, had, name)


GroupStep = Callable[[list[Assessment]], Awaitable[list[Assessment]]]
Filter = Callable[[Assessment], object]

_AT_ONCE = 32


def unblocked(assessment: Assessment) -> bool:
    """Tell whether nothing blocks a target."""
    return assessment.blocked is None


def is_installed(assessment: Assessment) -> bool:
    """Tell whether a target is unblocked, and has a release."""
    return assessment.observed.current is not None and not assessment.blocked


async def each_target(
    assessments: Sequence[Assessment],
    step: Callable[[Assessment], Awaitable[Assessment]],
    where: Filter = unblocked,
    at_once: int = _AT_ONCE,
) -> list[Assessment]:
    """Run `step` on each target that passes `where`, and return all targets.

    An error in the step blocks only that target.
    """

    async def alone(group: list[Assessment]) -> list[Assessment]:
        return [await step(group[0])]

    groups = ([assessment] for assessment in assessments if where(assessment))
    return await _in_groups(assessments, groups, alone, at_once)


async def each_cluster(
    assessments: Sequence[Assessment],
    step: GroupStep,
    where: Filter = unblocked,
    by: Callable[[Assessment], Hashable] = lambda assessment: assessment.cluster,
) -> list[Assessment]:
    """Run `step` on each cluster's targets that pass `where`, and return all targets.

    Give `by` to group the targets by something other than their cluster. The groups run
    concurrently, and an error blocks only the targets of its own group.
    """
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
            failure = limits.failure_of(error, target=group[0].id)
            group = [assessment.noting([failure]) for assessment in group]
        results.update((assessment.id, assessment) for assessment in group)

    await for_each(groups, isolated, at_once)
    return list(results.values())
