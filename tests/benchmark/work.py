"""The work that every contender is given, and the proof that it was done."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fleetdeploy.lab.lifecycle import cluster_names
from tests.faults.chart import rolled_out

INSTALL, UPGRADE, RERUN = "install", "upgrade", "rerun"
ROLLBACK, UNINSTALL, STATUS = "rollback", "uninstall", "status"
TEMPLATE, OFFLINE_TEMPLATE = "template", "template --offline"

_MARK = "benchmark.fleetdeploy.io/mark"
_METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}


class NotDoneError(Exception):
    """A contender failed, or did not do what it said."""


class Target(NamedTuple):
    cluster: str
    namespace: str
    release: str


@dataclass(frozen=True)
class Work:
    size: int
    """The number of tenants, each with a namespace."""
    releases: tuple = ("app",)
    """Of each tenant. Each has a chart of its name, and needs the one before it."""
    cluster_count: int = 2
    parallel: int = 8
    helm: int = 4
    round_trip: float = 0.0
    ready_after: int = 0
    """Seconds, for one release of each tenant. From tenant to tenant it is the next release."""
    hook: bool = False
    """The chart also has a pre-install hook that takes `ready_after`."""
    jupyterhub: Path | None = None
    """Without it, the charts are the one that `helm create` makes."""

    @property
    def clusters(self):
        return cluster_names(self.cluster_count)

    @property
    def targets(self):
        """The clusters take turns."""
        clusters = self.clusters
        return [
            Target(clusters[n % len(clusters)], f"tenant-{n}", release)
            for n in range(self.size)
            for release in self.releases
        ]

    def namespaces(self, cluster):
        return list(dict.fromkeys(t.namespace for t in self.targets if t.cluster == cluster))

    def needs(self, release):
        return self.releases[: self.releases.index(release)][-1:]

    def delay(self, namespace, release):
        tenant = int(namespace.rpartition("-")[2])
        return self.ready_after if release == self.releases[tenant % len(self.releases)] else 0

    def values(self, namespace, release, revision, delay=0):
        notes = {_MARK: _mark(namespace, release, revision)}
        if delay:
            notes["lab.fleetdeploy.io/ready-after"] = str(delay)
        if not self.jupyterhub:
            return {"podAnnotations": notes}
        # With its scheduler, two releases of one name would claim the same ClusterRole.
        return {"hub": {"annotations": notes}, "scheduling": {"userScheduler": {"enabled": False}}}

    def check_gone(self, cluster):
        """Raises NotDoneError if the cluster still has a Deployment or a release."""
        if cluster.list("Deployment") or cluster.list("Secret", selector="owner=helm"):
            raise NotDoneError(f"something is left on {cluster.name}")

    def check_printed(self, text):
        """Raises NotDoneError unless the manifests have each target's own value."""
        printed = set(re.findall(rf"{_MARK}: (\S+)", text))
        for _, namespace, release in self.targets:
            if _mark(namespace, release, 1) not in printed:
                raise NotDoneError(f"{namespace}:{release} was not rendered with its value")

    def check(self, cluster, revision, values_of, *, by_helm):
        """Raises NotDoneError unless each target is ready at `revision`, with that one's values."""
        deployments = defaultdict(list)
        for each in cluster.list("Deployment"):
            deployments[each["metadata"]["namespace"]].append(each)
        path = f"/api/v1/secrets?labelSelector=owner%3Dhelm,status%3Ddeployed,version%3D{revision}"
        records = cluster.request("GET", path, headers=_METADATA_ONLY)["items"] or ()
        released = {(r["metadata"]["namespace"], r["metadata"]["labels"]["name"]) for r in records}

        for _, namespace, release in (t for t in self.targets if t.cluster == cluster.name):
            target, found = f"{cluster.name}/{namespace}:{release}", deployments[namespace]
            pods = (each["spec"]["template"]["metadata"] for each in found)
            marks = (pod.get("annotations", {}).get(_MARK) for pod in pods)
            if _mark(namespace, release, values_of) not in marks:
                raise NotDoneError(f"{target} has no pod template with its value")
            if not all(map(rolled_out, found)):
                raise NotDoneError(f"{target} is not ready")
            if by_helm and (namespace, release) not in released:
                raise NotDoneError(f"{target} is not deployed at revision {revision}")


def _mark(namespace, release, revision):
    return f"{namespace}-{release}-v{revision}"
