"""Finds the Flagger Canaries that test a release's workloads, whichever release they are in."""

from dataclasses import replace

from fleetdeploy.health.custom.flagger import CANARY
from fleetdeploy.health.judge import Subject
from fleetdeploy.health.readiness import reference
from fleetdeploy.kube.client import REFUSALS
from fleetdeploy.kube.cluster_info import ClusterInfo
from fleetdeploy.kube.errors import ApiError
from fleetdeploy.model.objects import Json, Manifest
from fleetdeploy.objects.autoscalers import is_autoscaled
from fleetdeploy.objects.conditions import section


async def canaries_near(cluster: ClusterInfo, subject: Subject) -> list[Json]:
    """List the Canaries in a release's namespaces, as far as we may."""
    resource = cluster.served.preferred(*CANARY)
    if resource is None:
        return []
    namespaces = {m.ref.namespace for m in subject.objects if not subject.excuses(m.ref)}
    canaries = []
    for namespace in sorted(filter(None, namespaces)):
        try:
            canaries += await cluster.kube.list(resource, namespace)
        except ApiError as error:
            if error.status not in REFUSALS:
                raise
    return canaries


async def with_canaries(cluster: ClusterInfo, subject: Subject) -> Subject:
    """Add to a release's objects the Canaries outside it that test its workloads.

    Such a workload stays at 0 replicas, so only its Canary says whether it has been rolled out.
    """
    canaries = await canaries_near(cluster, subject)
    if not canaries:
        return subject
    own = {manifest.ref for manifest in subject.objects}
    outsiders = []
    for canary in canaries:
        ref = reference(canary)
        near = (other for other in own if other.namespace == ref.namespace)
        tested = [workload for workload in near if is_autoscaled(workload, [canary])]
        if ref not in own and not all(map(subject.excuses, tested)):
            # Leave out the rest of its spec, which is not what the chart asks for.
            spec = {"targetRef": section(canary, "spec", "targetRef")}
            outsiders.append(Manifest(ref, {**canary, "spec": spec}))
    optional = {*subject.optional, *(manifest.ref for manifest in outsiders)}
    return replace(subject, objects=(*subject.objects, *outsiders), optional=optional)
