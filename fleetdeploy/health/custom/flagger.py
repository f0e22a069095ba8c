"""Finds the workloads that Flagger's Canaries test.

A change to one leaves its Canary's generation alone, so the previous result still looks current.
"""

from collections.abc import Sequence

from fleetdeploy.model.objects import Manifest, ObjectRef
from fleetdeploy.objects.autoscalers import is_autoscaled
from fleetdeploy.objects.conditions import section


def tested_workloads(objects: Sequence[Manifest]) -> dict[ObjectRef, Manifest]:
    """Return the workload of each Canary that is not suspended, if the release has both."""
    return {
        canary.ref: workload
        for canary in objects
        if canary.ref.group_kind == ("flagger.app", "Canary")
        and not section(canary.body, "spec").get("suspend")
        for workload in objects
        if workload.ref.namespace == canary.ref.namespace
        and is_autoscaled(workload.ref, [canary.body])
    }
