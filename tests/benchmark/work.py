"""The work that every contender is given, and the proof that it was done."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from tests.faults.chart import rolled_out

CLUSTERS = ("east", "west")
RELEASE = "app"
INSTALL, UPGRADE, RERUN = "install", "upgrade", "rerun"

_MARK = "benchmark.fleetdeploy.io/mark"
_METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}


class NotDoneError(Exception):
    """A contender failed, or did not do what it said."""


@dataclass(frozen=True)
class Work:
    size: int
    parallel: int = 8
    helm: int = 4
    round_trip: float = 0.0
    ready_after: int = 0
    jupyterhub: Path | None = None
    """Without it, the chart is the one that `helm create` makes."""

    @property
    def targets(self):
        """(cluster, namespace), with the clusters taking turns."""
        return [(CLUSTERS[n % len(CLUSTERS)], f"tenant-{n}") for n in range(self.size)]

    def namespaces(self, cluster):
        return [namespace for place, namespace in self.targets if place == cluster]

    def values(self, namespace, revision):
        notes = {_MARK: _mark(namespace, revision)}
        if self.ready_after:
            notes["lab.fleetdeploy.io/ready-after"] = str(self.ready_after)
        if not self.jupyterhub:
            return {"podAnnotations": notes}
        # With its scheduler, two releases of one name would claim the same ClusterRole.
        return {"hub": {"annotations": notes}, "scheduling": {"userScheduler": {"enabled": False}}}

    def check(self, cluster, revision, *, by_helm):
        """Raises NotDoneError unless all of the cluster's targets are ready at this revision."""
        deployments = defaultdict(list)
        for each in cluster.list("Deployment"):
            deployments[each["metadata"]["namespace"]].append(each)
        path = f"/api/v1/secrets?labelSelector=owner%3Dhelm,status%3Ddeployed,version%3D{revision}"
        records = cluster.request("GET", path, headers=_METADATA_ONLY)["items"] or ()
        released = {each["metadata"]["namespace"] for each in records}

        for namespace in self.namespaces(cluster.name):
            target, found = f"{cluster.name}/{namespace}", deployments[namespace]
            pods = (each["spec"]["template"]["metadata"] for each in found)
            if _mark(namespace, revision) not in (
                p.get("annotations", {}).get(_MARK) for p in pods
            ):
                raise NotDoneError(f"{target} has no pod template with its value")
            if not all(map(rolled_out, found)):
                raise NotDoneError(f"{target} is not ready")
            if by_helm and namespace not in released:
                raise NotDoneError(f"{target} is not deployed at revision {revision}")


def _mark(namespace, revision):
    return f"{namespace}-v{revision}"
