"""Finds the images of a healthy release that no pod was seen to run.

A workload can be healthy without running its image, as when it has no replicas. Only long-running
workloads count here, because a Job, a CronJob or a hook is not meant to stay up.
"""

from collections.abc import Mapping

from fleetdeploy.health.judge import Subject
from fleetdeploy.health.readiness import is_custom
from fleetdeploy.health.workloads import (
    DAEMON_SET,
    REPLICATED,
    has_zero_replicas,
    pod_counts,
    wanted_pods,
)
from fleetdeploy.model.objects import Json, Manifest, ObjectRef
from fleetdeploy.model.record import IdleImages, image_mark
from fleetdeploy.objects.manifests import images_in


def idle_images(subject: Subject, live: Mapping[ObjectRef, Json]) -> IdleImages:
    """Return the images that only idle workloads have, each with the cause.

    A workload that is not in `live` is judged by its manifest alone.
    """
    causes = [(m, _why_idle(subject, m, live.get(m.ref))) for m in _workloads(subject)]
    idle = {
        image: f"{manifest.ref} {cause}"
        for manifest, cause in causes
        if cause
        for image in images_in([manifest])
    }
    if not idle:
        return {}
    running = images_in(manifest for manifest, cause in causes if not cause)
    return {image_mark(image): cause for image, cause in idle.items() if image not in running}


def images_to_serve(subject: Subject, daemon_sets: Mapping[ObjectRef, Json]) -> frozenset[str]:
    """Return the images that a planned revision is certain to keep running, with health checks.

    Only the live `daemon_sets` can show that any node takes their pods.
    """
    placed = {ref for ref, live in daemon_sets.items() if wanted_pods(live)}
    serving = (
        manifest
        for manifest in _workloads(subject)
        if not _why_idle(subject, manifest, None)
        if manifest.ref.group_kind != DAEMON_SET or manifest.ref in placed
    )
    return frozenset(images_in(serving))


def _workloads(subject: Subject) -> list[Manifest]:
    needed = (m for m in subject.objects if m.ref not in subject.optional)
    return [m for m in needed if m.ref.group_kind in REPLICATED or is_custom(m.ref)]


def _why_idle(subject: Subject, manifest: Manifest, live: Json | None) -> str | None:
    if subject.excuses(manifest.ref):
        return "is left out by `health.wait` or `health.ignore`"
    # If only the live object is at 0, an autoscaler or Flagger runs its pods when they are needed.
    if all(has_zero_replicas(obj) for obj in (manifest.body, live) if obj):
        return "has 0 replicas"
    if live is None or manifest.ref.group_kind not in REPLICATED:
        return None
    if not wanted_pods(live):
        return "has no node to run on" if manifest.ref.group_kind == DAEMON_SET else None
    return None if pod_counts(live).updated else "has updated none of its pods"
