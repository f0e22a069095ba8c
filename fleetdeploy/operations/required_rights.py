"""The rights that fleetdeploy itself uses, and what the lack of each costs.

The rights for a chart's own objects depend on its render, so the plan checks those.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fleetdeploy.model.checkup import CheckupResult, MissingRight
from fleetdeploy.model.objects import (
    AUTOSCALERS,
    CONFIG_MAPS,
    EVENTS,
    JOBS,
    LEASES,
    NAMESPACES,
    NODES,
    PODS,
    REPLICA_SETS,
    VOLUME_CLAIMS,
    Resource,
)
from fleetdeploy.model.text import listed

_POD_LOGS = Resource("", "v1", "Pod", "pods/log", True)
_WORKLOADS = tuple(
    Resource("apps", "v1", kind, f"{kind.lower()}s", True)
    for kind in ("Deployment", "StatefulSet", "DaemonSet")
)
_KEEPING = ("get", "list", "create", "update", "patch", "delete")
_LOCKING = {LEASES: ("get", "create", "update", "delete")}
_GRANT = 'Ask for these rights; the manual\'s guide "Grant rights" has roles for them.'


@dataclass(frozen=True, slots=True)
class NeededRights:
    """The rights that one feature needs, and what it costs to lack them."""

    topic: str
    verbs: Mapping[Resource, Sequence[str]]
    namespaces: Sequence[str | None]
    """Where the rights are needed. None means cluster-wide."""
    cost: str
    essential: bool = False


def in_targets(records: Resource, namespaces: Sequence[str]) -> list[NeededRights]:
    """Return the rights that are needed to deploy to these namespaces."""
    return [
        NeededRights(
            "release records",
            {records: _KEEPING},
            namespaces,
            "No release can be stored there, so those targets cannot be deployed.",
            essential=True,
        ),
        NeededRights(
            "release locks",
            _LOCKING,
            namespaces,
            "A run that cannot use this state namespace could change a release at the same time.",
        ),
        NeededRights(
            "watches",
            dict.fromkeys((*_WORKLOADS, JOBS), ("list", "watch")),
            namespaces,
            "If the chart has such objects, they are read every two seconds instead.",
        ),
        NeededRights(
            "volume claims",
            {VOLUME_CLAIMS: ("list",)},
            namespaces,
            "A chart with a StatefulSet that has volume claims cannot be installed.",
        ),
        NeededRights(
            "diagnosis",
            {
                **dict.fromkeys((PODS, REPLICA_SETS, EVENTS), ("list", "watch")),
                _POD_LOGS: ("get",),
            },
            namespaces,
            "Failures are explained less, and a crash loop may take the whole timeout to fail.",
        ),
        NeededRights(
            "autoscalers",
            {AUTOSCALERS: ("list",)},
            namespaces,
            "A workload fails at 0 replicas, unless its autoscaler is in the chart.",
        ),
        NeededRights(
            "stuck pods",
            {PODS: ("delete",)},
            namespaces,
            "A StatefulSet that is stuck on an outdated pod stays so until someone deletes it.",
        ),
        NeededRights(
            "nodes",
            {NODES: ("get",)},
            [None],
            "A node that is not ready makes a DaemonSet fail.",
        ),
    ]


def shared_locks(state_namespace: str) -> NeededRights:
    """Return the rights for the locks in the state namespace."""
    cost = "Two runs at the same time could both claim one cluster-scoped object."
    return NeededRights("shared locks", _LOCKING, [state_namespace], cost)


def rollout_records(state_namespace: str) -> NeededRights:
    """Return the rights for the records in the state namespace."""
    verbs = {CONFIG_MAPS: _KEEPING}
    cost = "Records go to each target's own namespace, and shards cannot report to each other."
    return NeededRights("rollout records", verbs, [state_namespace], cost)


def records_beside_releases(namespaces: Sequence[str]) -> NeededRights:
    """Return the rights for keeping records in the targets' own namespaces instead."""
    verbs = {CONFIG_MAPS: ("get", "create", "update")}
    cost = "No record is kept, so `fleetdeploy rollback` has nothing to undo there."
    return NeededRights("fallback records", verbs, namespaces, cost)


def finding_orphans(records: Resource) -> NeededRights:
    """Return the right to list Helm's releases across the cluster."""
    cost = "`uninstall --orphans` cannot find the releases that the inventory no longer lists."
    return NeededRights("orphans", {records: ("list",)}, [None], cost)


def to_create(topic: str, absent: Sequence[str], *, essential: bool) -> NeededRights:
    """Return the right to create these missing namespaces."""
    cost = "those targets are blocked" if essential else "locks and records go beside the releases"
    cost = f"Until someone creates {listed(absent)}, {cost}."
    return NeededRights(topic, {NAMESPACES: ("create",)}, [None], cost, essential)


def judge(
    cluster: str, need: NeededRights, lacking: Mapping[tuple[Resource, str | None], set[str]]
) -> CheckupResult:
    """Report which of the needed rights are missing.

    `lacking` has the verbs that were refused, by resource and namespace.
    """
    places: dict[tuple[Resource, tuple[str, ...]], list[str]] = {}
    for resource, verbs in need.verbs.items():
        for namespace in need.namespaces:
            refused = tuple(v for v in verbs if v in lacking.get((resource, namespace), ()))
            if refused:
                refused_in = places.setdefault((resource, refused), [])
                if namespace:
                    refused_in.append(namespace)
    if not places:
        return CheckupResult(cluster, need.topic, "ok", "allowed")
    missing = tuple(
        MissingRight(resource.group, resource.plural, verbs, tuple(namespaces))
        for (resource, verbs), namespaces in places.items()
    )
    return CheckupResult(
        cluster,
        need.topic,
        "failed" if need.essential else "warning",
        "rights are missing",
        cost=need.cost,
        hint=_GRANT,
        missing=missing,
    )
