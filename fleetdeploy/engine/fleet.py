"""What one command works on: its targets, their charts and their clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from fleetdeploy.engine.bus import EventBus
from fleetdeploy.engine.cluster.context import ClusterContext
from fleetdeploy.engine.work import Wanted, Work
from fleetdeploy.helm.commands import Inputs
from fleetdeploy.kube.client import Kube
from fleetdeploy.model.chart import Chart
from fleetdeploy.model.events import Event
from fleetdeploy.model.fleet import Inventory, Target
from fleetdeploy.model.release import ReleaseId
from fleetdeploy.model.request import Request
from fleetdeploy.rules.masking import Masker
from fleetdeploy.rules.objects import helm_yaml
from fleetdeploy.rules.release import digests, values

ANY_NAMESPACE = "*"
"""Stands for the namespaces of a cluster that could not be asked for them."""


@dataclass(slots=True)
class Fleet:
    request: Request
    run: str
    bus: EventBus
    inventory: Inventory
    selected: Sequence[Target]
    """Those of other shards too."""
    kubes: dict[str, Kube]
    charts: dict[str | None, Chart]
    name: str
    sites: dict[str, ClusterContext] = field(default_factory=dict)
    """The clusters that this process works on."""
    _given_secrets: Masker | None = None

    def emit(self, event: Event) -> None:
        self.bus.emit(event)

    def release_of(self, target: Target) -> ReleaseId:
        return ReleaseId(target.namespace, target.release or next(iter(self.charts.values())).name)

    def inputs(self, target: Target) -> Inputs:
        return Inputs(self.release_of(target), self.charts[target.chart_version], target.values)

    def wanted(self, target: Target) -> Wanted:
        inputs, inventory = self.inputs(target), self.inventory
        merged = helm_yaml.merged_values(layer.content for layer in target.values)
        fingerprint = digests.inputs(inputs.chart, merged, inventory.helm, inventory.shared)
        return Wanted(inputs, merged, fingerprint)

    def secret_keys(self, wanted: Wanted) -> set[str]:
        if not self.inventory.secrets:
            return set()
        # Not the bus's masker, which also hides what only looks like a secret.
        self._given_secrets = self._given_secrets or Masker(self.inventory.secrets)
        return values.secret_keys(wanted.values, self._given_secrets.text)

    def work(self, target: Target, target_id: str | None = None) -> Work:
        site = self.sites[target.cluster]
        work = Work(target_id or target.id, target, site, self.release_of(target))
        work.block(site.info.failure)
        return work

    def works(self) -> list[Work]:
        return [self.work(target) for target in self.selected if target.cluster in self.sites]

    def listed_at(self, site: ClusterContext) -> set[ReleaseId]:
        """The inventory's releases on this cluster, under any of its names."""
        identity = site.info.identity
        names = {name for name, each in self.sites.items() if each.info.identity == identity}
        return {self.release_of(t) for t in self.inventory.targets if t.cluster in names}
