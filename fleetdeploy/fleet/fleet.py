"""What one command works on: its targets, their charts and their clusters."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property

from fleetdeploy.fleet.bus import EventBus
from fleetdeploy.fleet.cluster import ClusterContext
from fleetdeploy.health import hook_progress
from fleetdeploy.health.judge import Subject
from fleetdeploy.helm.renderer import Inputs
from fleetdeploy.inventory import waves
from fleetdeploy.kube.client import Kube
from fleetdeploy.masking import former_secrets
from fleetdeploy.masking.masker import Masker
from fleetdeploy.model import digests, graph
from fleetdeploy.model.desired import Deployed
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.events import Event
from fleetdeploy.model.fleet import Chart, ChartSource, Inventory, Target
from fleetdeploy.model.objects import Json
from fleetdeploy.model.options import Consent
from fleetdeploy.model.plan import WavePlan
from fleetdeploy.model.record import NOBODY, Author, Entry
from fleetdeploy.model.release import Contents, ReleaseId
from fleetdeploy.model.rollout import Check
from fleetdeploy.objects import helm_yaml
from fleetdeploy.release import labels

ANY_NAMESPACE = "*"
"""Stands for the namespaces of a cluster that could not be asked for them."""


def known_targets(targets: Iterable[Target]) -> list[Target]:
    """Return the targets whose namespaces are known."""
    return [target for target in targets if target.namespace != ANY_NAMESPACE]


def placeholders(targets: Iterable[Target]) -> list[Target]:
    """Return the placeholder of each cluster that could not be asked for its namespaces."""
    return [target for target in targets if target.namespace == ANY_NAMESPACE]


def all_waves(inventory: Inventory, selected: Sequence[Target]) -> Sequence[WavePlan]:
    """Assign the whole inventory to waves, so that a selection moves no target to another wave."""
    return waves.assign([*inventory.targets, *placeholders(selected)], inventory.rollout.waves)


@dataclass(frozen=True, slots=True, eq=False)
class BoundTarget:
    """A target, together with its connected cluster and its resolved release name."""

    id: str
    spec: Target
    cluster: ClusterContext
    release: ReleaseId

    def subject(self, contents: Contents) -> Subject:
        """Return what the health of this release is judged on, given its contents."""
        needed = (*contents.objects, *contents.shared, *hook_progress.in_use(contents))
        optional = hook_progress.workloads(contents)
        return Subject(
            self.release.namespace,
            self.release.name,
            (*needed, *optional),
            self.spec.health,
            optional={manifest.ref for manifest in optional},
        )


@dataclass(frozen=True)
class Fleet:
    """The inventory of one command, with its charts fetched and its clusters connected."""

    run: str
    name: str
    bus: EventBus
    inventory: Inventory
    selected: Sequence[Target]
    """The selected targets, including those of other shards."""
    charts: Mapping[ChartSource, Chart]
    """By `Target.versioned_chart`, for the selected targets."""
    kubes: Mapping[str, Kube]
    """A client for each cluster, including those of other shards."""
    clusters: Mapping[str, ClusterContext]
    """The clusters that this process works on."""
    required_clusters: Mapping[str, ClusterContext | Failure] = field(default_factory=dict)
    """Other clusters with targets in a wave that ours require. They are only read, on demand."""
    unlisted: Mapping[str, Failure] = field(default_factory=dict)
    """The clusters that could not be asked for their namespaces."""
    started_by: Author = NOBODY
    chart_name: str = ""
    """The name of a release that has none of its own."""

    @property
    def author(self) -> Author:
        """Who started the run and why. It is masked on each use, as more secrets become known."""
        return self.bus.masker.deep(self.started_by)

    def entry(self, cluster: ClusterContext) -> Entry:
        """Return an entry that says only which run this is, who started it, and the time."""
        return Entry(self.run, cluster.kube.now(), self.author)

    def emit(self, event: Event) -> None:
        """Send an event to every reader."""
        self.bus.emit(event)

    def targets(self) -> list[BoundTarget]:
        """Return the selected targets that this process works on."""
        return [self.bind(target) for target in self.selected if target.cluster in self.clusters]

    def bind(self, target: Target, target_id: str | None = None) -> BoundTarget:
        """Join a target to its cluster and its release."""
        cluster = self.clusters[target.cluster]
        return BoundTarget(target_id or target.id, target, cluster, self.release_of(target))

    def release_of(self, target: Target) -> ReleaseId:
        """Return a target's release, which by default is named after the chart."""
        return target.release_id(self.chart_name)

    def targets_at(self, cluster: ClusterContext) -> Sequence[Target]:
        """Return the inventory's targets on this cluster, under any of its names."""
        return self._targets_by_cluster[cluster.name]

    def listed_at(self, cluster: ClusterContext) -> set[ReleaseId]:
        """Return the releases that the inventory lists on this cluster."""
        return set(map(self.release_of, self.targets_at(cluster)))

    def changeable_at(self, cluster: ClusterContext) -> Set[ReleaseId]:
        """Return the inventory's releases on this cluster that are not held, and so may change."""
        return self._changeable_by_cluster[cluster.name]

    @cached_property
    def targets_by_id(self) -> Mapping[str, Target]:
        """All of the inventory's targets, selected or not."""
        return {target.id: target for target in self.inventory.targets}

    @cached_property
    def needs(self) -> graph.Graph:
        """For each of the inventory's targets, those that it depends on."""
        return graph.of_needs(self.inventory.targets)

    @cached_property
    def dependents(self) -> graph.Graph:
        """For each of the inventory's targets, those that depend on it."""
        return graph.reverse(self.needs)

    @cached_property
    def checks(self) -> Mapping[tuple[str, str], Check]:
        """The waves' checks, by their name and the id of each target that they judge."""
        every = (check for wave in self.inventory.rollout.waves for check in wave.checks)
        return {(check.plan.name, t): check for check in every for t in check.plan.targets}

    def inputs(self, target: Target) -> Inputs:
        """Return all that a target's render is made from."""
        return Inputs.of(target, self.release_of(target), self.charts[target.versioned_chart])

    def desired(self, target: Target, consent: Consent, *, reapply: bool = False) -> Deployed:
        """Return what the inventory wants of a target's release."""
        chart = self.charts[target.versioned_chart]
        merged = helm_yaml.values_of(target.values)
        digest = digests.inputs(chart, merged, target.helm, target.shared, target.patches)
        return Deployed(
            inventory=self.name,
            chart=chart,
            values=merged,
            inputs_digest=digest,
            consent=consent,
            reapply=reapply,
            test=target.test,
            undoes_failures=target.on_failure == "rollback",
            options=digests.options(target.helm, target.shared, target.patches),
            post_rendered=bool(target.helm.post_renderer),
        )

    def stamp(self, desired: Deployed, revision: int) -> dict[str, str]:
        """Return the labels of a revision that holds what is desired."""
        inputs = desired.inputs_digest
        of_chart = labels.chart_stamp(inputs, desired.chart.digest)
        return labels.stamp(self.name, self.run, revision, inputs) | of_chart

    def secret_keys(self, target: Target, merged: Json, contents: Contents) -> set[str]:
        """Return the places at which a target's values, and its patched objects, hold secrets."""
        if not self.inventory.secrets:
            return {former_secrets.COMPLETE}
        mask, patches = self.declared_secrets.text, (patch.body for patch in target.patches)
        patched = former_secrets.patched_places(patches, contents.everything, mask)
        return former_secrets.places_of(merged, mask) | patched

    @cached_property
    def _targets_by_cluster(self) -> Mapping[str, Sequence[Target]]:
        identities = {name: cluster.identity for name, cluster in self.clusters.items()}
        by_identity: dict[str, list[Target]] = defaultdict(list)
        for target in self.inventory.targets:
            if target.cluster in identities:
                by_identity[identities[target.cluster]].append(target)
        return {name: by_identity[identity] for name, identity in identities.items()}

    @cached_property
    def _changeable_by_cluster(self) -> Mapping[str, Set[ReleaseId]]:
        return {
            name: {self.release_of(target) for target in targets if not target.hold}
            for name, targets in self._targets_by_cluster.items()
        }

    @cached_property
    def declared_secrets(self) -> Masker:
        """A masker of the declared secrets only, without the guesses that the bus's masker adds."""
        return Masker(self.inventory.secrets, parts=False)
