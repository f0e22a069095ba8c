"""Reads the status of a custom resource."""

from fleetdeploy.model.objects import Json
from fleetdeploy.rules.health.custom.reading import UNOBSERVED, Health, Reading, behind
from fleetdeploy.rules.objects.conditions import condition, explanation, section


def read_status(live: Json) -> Reading:
    main = condition(live, "Ready") or condition(live, "Available")
    if behind(live, section(live, "status")):
        return UNOBSERVED
    if (stalled := condition(live, "Stalled", "True")) and not behind(live, stalled):
        return Reading(Health.FAILED, f"has stalled: {explanation(stalled)}", final=True)
    if stalled or behind(live, main):
        return UNOBSERVED
    if busy := condition(live, "Reconciling", "True"):
        return Reading(Health.PROGRESSING, f"is reconciling: {explanation(busy)}")
    if not main:
        return Reading(Health.SILENT, "present")
    if str(main.get("status")) != "True":
        return Reading(Health.FAILED, f"is not {main['type'].lower()}: {explanation(main)}")
    return Reading(Health.READY, main["type"].lower())
