"""The pods, events and other objects that explain some of a chart's objects."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from fleetdeploy.concurrency.tasks import for_each
from fleetdeploy.kube.client import Kube
from fleetdeploy.kube.watch.views import View
from fleetdeploy.kube.watch.watches import Watches
from fleetdeploy.model.objects import (
    AUTOSCALERS,
    EVENTS,
    NODES,
    PODS,
    REPLICA_SETS,
    Json,
    ObjectRef,
    Resource,
)
from fleetdeploy.rules.health.findings import Surroundings
from fleetdeploy.rules.health.related import Query, related
from fleetdeploy.rules.health.workload_pods import failed_attempt

# Everything else only explains, and is not worth a connection.
_WATCHED = (PODS, REPLICA_SETS)


async def refresh(kube: Kube, views: Iterable[View]) -> None:
    if stale := [view for view in views if view.stale]:
        await for_each(stale, lambda view: view.refresh(kube))


class RelatedViews:
    """With `watches`, the views are kept fresh until they are no longer wanted."""

    def __init__(
        self, kube: Kube, watches: Watches | None = None, changed: Callable[[], None] = lambda: None
    ) -> None:
        self.views: dict[Query, View] = {}
        self._kube = kube
        self._watches = watches
        self._changed = changed
        self._read: set[Query] = set()
        self._failed_attempts: dict[str | None, dict[str, Json]] = defaultdict(dict)

    async def read(self, about: Mapping[ObjectRef, Json | None]) -> None:
        """Reads what is stale, and then whatever that leads to."""
        while True:
            await refresh(self._kube, self.views.values())
            self._read = set(self.views)
            around, now = self.surroundings(), self._kube.now()
            wanted = {
                query
                for ref, live in about.items()
                for query in related(
                    ref, live, around.get(ref.namespace or "", Surroundings()), now
                )
            }
            self._keep(wanted)
            if wanted <= self._read:
                return

    def close(self) -> None:
        self._keep(set())

    def surroundings(self) -> dict[str, Surroundings]:
        return {name: self._around(name) for name in {q.namespace for q in self.views} if name}

    def _around(self, namespace: str) -> Surroundings:
        found: dict[Resource, dict[str, Json]] = {}
        forbidden = set()
        for query, view in self.views.items():
            if query in self._read and query.namespace in (namespace, None):
                found.setdefault(query.resource, {}).update(view.objects)
                if view.forbidden:
                    forbidden.add(query.resource)
        pods, failed = found.get(PODS, {}), self._failed_attempts[namespace]
        # A Job can be deleted the moment it fails, and only its pods say how they ended.
        failed |= {name: pod for name, pod in pods.items() if failed_attempt(pod)}
        lists = {resource: list(objects.values()) for resource, objects in found.items()}
        return Surroundings(
            list((failed | pods).values()),
            lists.get(REPLICA_SETS, ()),
            lists.get(EVENTS, ()),
            lists.get(NODES, ()),
            lists.get(AUTOSCALERS),
            forbidden,
        )

    def _keep(self, wanted: set[Query]) -> None:
        for query, view in list(self.views.items()):
            if self._watches and (view.forbidden or query not in wanted):
                self._watches.discard(view)
            if query not in wanted:
                del self.views[query]
        for query in wanted - self.views.keys():
            view = self.views[query] = View(
                query.resource,
                query.namespace,
                self._changed,
                name=query.name,
                labels=query.labels,
                fields=query.fields,
            )
            if self._watches:
                self._watches.add(view, polled=query.resource not in _WATCHED)
