"""Guesses from counts of replicas, named as the built-in workloads name theirs."""

from collections.abc import Iterator

from fleetdeploy.model.objects import Json
from fleetdeploy.rules.health.custom.reading import Health, Reading
from fleetdeploy.rules.health.custom.suggestion import Guess
from fleetdeploy.rules.objects.conditions import section

# The counts in a status, and where the number that they should reach may be.
_COUNTS = [
    (
        [f"ready{noun}", f"available{noun}", f"updated{noun}"],
        [("spec", noun.lower()), ("status", f"desired{noun}"), ("status", noun.lower())],
    )
    for noun in ("Replicas", "Instances", "Nodes", "Members", "Pods")
] + [(["numberReady", "updatedNumberScheduled"], [("status", "desiredNumberScheduled")])]


def from_counts(live: Json) -> Iterator[Guess]:
    status, strategy = section(live, "status"), section(live, "spec", "updateStrategy")
    partition = (section(strategy, "rollingUpdate") or strategy).get("partition")
    held_back = partition or strategy.get("type") == "OnDelete"
    for fields, totals in _COUNTS:
        given = [(part, key) for part, key in totals if type(section(live, part).get(key)) is int]
        for part, key in given[:1]:
            for field in fields:
                count, wanted = status.get(field), live[part][key]
                if type(count) is int and not (held_back and field.startswith("updated")):
                    health = Health.READY if count >= wanted else Health.PROGRESSING
                    reading = Reading(health, f"{field} is {count} of {wanted}")
                    yield Guess(reading, f"status.?{field}.orValue(0) >= {part}.{key}")
    # A count of zero is often left out, and then only this one shows that none is ready.
    if type(down := status.get("unavailableReplicas")) is int and down > 0:
        reading = Reading(Health.PROGRESSING, f"unavailableReplicas is {down}")
        yield Guess(reading, "status.?unavailableReplicas.orValue(0) == 0")
