"""Finds the workloads that Flagger's Canaries test.

Changing such a workload does not change its Canary's generation, so the result of the previous test
still looks current.
"""

from collections.abc import Sequence

from fleetdeploy.model.objects import Manifest, ObjectRef
from fleetdeploy.objects.autoscalers import is_autoscaled
from fleetdeploy.objects.conditions import section


def tested_workloads(objects: Sequence[Manifest]) -> dict[ObjectRef, Manifest]:
    """Map each Canary that is not suspended to its workload, if the release holds both."""
    return {
        canary.ref: workload
        for canary in objects
        if canary.ref.group_kind == ("flagger.app", "Canary")
        and not section(canary.body, "spec").get("suspend")
        for workload in objects
        if workload.ref.namespace == canary.ref.namespace
        and is_autoscaled(workload.ref, [canary.body])
    }
