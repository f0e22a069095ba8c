"""Recognises an object in which a new chart version changes nothing but the version labels."""

from typing import Literal

from fleetdeploy.model.objects import Json, Manifest
from fleetdeploy.objects.fields import Path, differing, value_at

LABELS = ("helm.sh/chart", "app.kubernetes.io/version", "chart")
_OWN = ("metadata", "labels")
_OF_RUNNING_PODS = ("spec", "template", *_OWN)
_OF_LATER_JOBS = (("spec", "jobTemplate", *_OWN), ("spec", "jobTemplate", *_OF_RUNNING_PODS))


def relabelled(was: Manifest | None, will: Manifest | None) -> Literal["object", "pods"] | None:
    """Tell whether only version labels change: on the object alone, or on its pods too.

    Returns None if anything else changes, or if nothing does.
    """
    if was is None or will is None:
        return None
    places = set()
    for path in differing(was.body, will.body):
        if not _is_version_label(path, was.body, will.body):
            return None
        places.add(path[:-1])
    # A hook's pods are made anew in any case.
    if _OF_RUNNING_PODS in places and not will.hook:
        return "pods"
    return "object" if places else None


def _is_version_label(path: Path, old: Json, new: Json) -> bool:
    if path[:-1] not in (_OWN, _OF_RUNNING_PODS, *_OF_LATER_JOBS) or path[-1] not in LABELS:
        return False
    # A label that comes or goes can change what a selector matches.
    return all(value_at(side, path) is not None for side in (old, new))
