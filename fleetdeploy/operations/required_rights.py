"""The rights that fleetdeploy itself uses, and what the lack of each costs.

The rights for a chart's own objects depend on its render, so the plan checks those.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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
    WORKLOADS,
    Resource,
)
from fleetdeploy.model.text import listed

_POD_LOGS = Resource("", "v1", "Pod", "pods/log", True)
_READ_WRITE = ("get", "list", "create", "update", "patch", "delete")
_WATCH = ("list", "watch")
_LOCKING = {LEASES: ("get", "create", "update", "delete")}


@dataclass(frozen=True, slots=True)
class NeededRights:
    """The rights that one feature needs, and what it costs to lack them."""

    topic: str
    verbs: Mapping[Resource, Sequence[str]]
    cost: str
    essential: bool = False
    cluster_wide: bool = False


SHARED_LOCKS = NeededRights(
    "shared locks",
    _LOCKING,
    "Two runs at the same time could both claim one cluster-scoped object.",
)
ROLLOUT_RECORDS = NeededRights(
    "rollout records",
    {CONFIG_MAPS: _READ_WRITE},
    "Records go to each target's own namespace, and shards cannot report to each other.",
)
FALLBACK_RECORDS = NeededRights(
    "fallback records",
    {CONFIG_MAPS: ("get", "create", "update")},
    "No record is kept, so `fleetdeploy rollback` has nothing to undo there.",
)


def in_targets(records: Resource) -> list[NeededRights]:
    """Return the rights that are needed to deploy, if Helm's releases are stored as `records`."""
    return [
        NeededRights(
            "release records",
            {records: _READ_WRITE},
            "No release can be stored there, so those targets cannot be deployed.",
            essential=True,
        ),
        NeededRights(
            "release locks",
            _LOCKING,
            "A run that cannot use this state namespace could change a release at the same time.",
        ),
        NeededRights(
            "watches",
            dict.fromkeys((*WORKLOADS, JOBS), _WATCH),
            "If the chart has such objects, they are read every two seconds instead.",
        ),
        NeededRights(
            "volume claims",
            {VOLUME_CLAIMS: ("list",)},
            "A chart with a StatefulSet that has volume claims cannot be installed.",
        ),
        NeededRights(
            "diagnosis",
            {
                PODS: _WATCH,
                REPLICA_SETS: _WATCH,
                EVENTS: _WATCH,
                _POD_LOGS: ("get",),
            },
            "Failures are explained less, and a crash loop may take the whole timeout to fail.",
        ),
        NeededRights(
            "autoscalers",
            {AUTOSCALERS: ("list",)},
            "A workload fails at 0 replicas, unless its autoscaler is in the chart.",
        ),
        NeededRights(
            "stuck pods",
            {PODS: ("delete",)},
            "A StatefulSet that is stuck on an outdated pod stays so until someone deletes it.",
        ),
        NeededRights(
            "nodes",
            {NODES: ("get",)},
            "A node that is not ready makes a DaemonSet fail.",
            cluster_wide=True,
        ),
    ]


def finding_orphans(records: Resource) -> NeededRights:
    """Return the right to list Helm's releases across the cluster."""
    cost = "`uninstall --orphans` cannot find the releases that the inventory no longer lists."
    return NeededRights("orphans", {records: ("list",)}, cost, cluster_wide=True)


def to_read(hidden: Sequence[str]) -> NeededRights:
    """Return the right to read these namespaces."""
    cost = f"These must exist already, as fleetdeploy cannot tell: {listed(hidden)}."
    return NeededRights("namespaces", {NAMESPACES: ("get",)}, cost, cluster_wide=True)


def to_create(topic: str, absent: Sequence[str], *, essential: bool) -> NeededRights:
    """Return the right to create these missing namespaces."""
    cost = "those targets are blocked" if essential else "locks and records go beside the releases"
    cost = f"Until someone creates {listed(absent)}, {cost}."
    return NeededRights(topic, {NAMESPACES: ("create",)}, cost, essential, cluster_wide=True)
