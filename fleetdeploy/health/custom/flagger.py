"""Says which changes make Flagger test a workload again, and whether it has noticed them.

Such a change leaves the Canary's generation as it is, so its previous result still looks current.
"""

import re
from collections.abc import Sequence

from fleetdeploy.model.objects import Json, Manifest
from fleetdeploy.objects.autoscalers import is_autoscaled
from fleetdeploy.objects.conditions import section

CANARY = ("flagger.app", "Canary")
_DEFAULT_INTERVAL = 60


def is_active(manifest: Manifest) -> bool:
    """Tell whether an object is a Canary that the chart does not suspend."""
    return manifest.ref.group_kind == CANARY and not section(manifest.body, "spec").get("suspend")


def tested_by(canary: Json, objects: Sequence[Manifest]) -> list[Manifest]:
    """Pick a live Canary's workload, and the ConfigMaps and Secrets that Flagger tracks for it."""
    tracked = section(canary, "status", "trackedConfigs")
    near = (m for m in objects if m.ref.namespace == canary["metadata"]["namespace"])
    return [
        manifest
        for manifest in near
        if is_autoscaled(manifest.ref, [canary])
        or f"{manifest.ref.kind.lower()}/{manifest.ref.name}" in tracked
    ]


def differs(before: Json | None, after: Json | None) -> bool:
    """Tell whether an object has changed in the part that Flagger compares.

    That is a workload's pod template, a Service's spec, or the `data` of a ConfigMap or a Secret.
    """
    if not before or not after:
        return False
    old, new = (
        section(obj, "spec", "template") or section(obj, "spec") or section(obj, "data")
        for obj in (before, after)
    )
    return old != new


def has_noticed(before: Json, live: Json) -> bool:
    """Tell whether a Canary's status shows that Flagger has looked at its workload since."""
    old, new = section(before, "status"), section(live, "status")
    if old.get("phase") in ("Promoting", "Finalising"):
        # Flagger finishes a promotion, and reports success, before it looks for changes.
        return any(old.get(key) != new.get(key) for key in ("lastAppliedSpec", "trackedConfigs"))
    return old != new


def interval(canary: Json) -> int:
    """Return the seconds between Flagger's looks at a Canary."""
    given = str(section(canary, "spec", "analysis").get("interval"))
    parts = re.findall(r"([0-9]+)([ms])(?!s)", given)
    seconds = sum(int(count) * (60 if unit == "m" else 1) for count, unit in parts)
    return seconds or _DEFAULT_INTERVAL
