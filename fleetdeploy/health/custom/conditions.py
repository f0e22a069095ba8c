"""Reads a custom resource's conditions, in whichever shape its operator writes them."""

from dataclasses import dataclass

from fleetdeploy.health.custom.vocabulary import meaning
from fleetdeploy.health.states import Health, Readiness
from fleetdeploy.model.objects import Json
from fleetdeploy.model.reasons import Reason
from fleetdeploy.objects.conditions import explanation, mappings, section


@dataclass(frozen=True, slots=True)
class Condition:
    """One condition of a status."""

    type: str
    status: str
    reason: str
    since: str
    """A time in UTC, which sorts as text."""
    body: Json

    @property
    def true(self) -> bool:
        """Whether the condition holds."""
        return self.status == "True"

    def __str__(self) -> str:
        return f"{self.type} is {self.status}: {explanation(self.body)}"

    def unmet(self) -> Readiness:
        """Describe an object for which this condition should be true, and is not."""
        plain = self.type in ("Ready", "Available")
        summary = f"is not {self.type.lower()}: {explanation(self.body)}" if plain else str(self)
        under_way = self.status == "Unknown" or meaning(self.reason) is Health.PROGRESSING
        return Readiness(summary, Reason.NOT_READY, under_way=under_way)


def conditions_in(written: object) -> dict[str, Condition]:
    """Index conditions by type. Where an operator appends to the list, the newest entry wins."""
    found: dict[str, Condition] = {}
    for body in _as_list(written):
        condition = Condition(
            type=str(body.get("type")),
            # Some operators list only the conditions that are true, and give them no status.
            status=str(body.get("status", True)).capitalize(),
            reason=str(body.get("reason") or ""),
            since=str(body.get("lastTransitionTime") or body.get("lastUpdateTime") or ""),
            body=body,
        )
        if condition.since >= found.get(condition.type, condition).since:
            found[condition.type] = condition
    return found


def conditions_of(live: Json) -> dict[str, Condition]:
    """Index the conditions at the top of an object's status by type."""
    return conditions_in(section(live, "status").get("conditions"))


def names_its_generation(live: Json) -> bool:
    """Tell whether the status or a condition has the current generation as observedGeneration."""
    status, generation = section(live, "status"), str(live["metadata"].get("generation", 1))
    reports = [status, *_as_list(status.get("conditions"))]
    return any(str(report.get("observedGeneration")) == generation for report in reports)


def _as_list(written: object) -> list[Json]:
    """Convert a lone condition, a map by type, or a list of types into a list of conditions."""
    if isinstance(written, list):
        return mappings([{"type": item} if isinstance(item, str) else item for item in written])
    if not isinstance(written, dict):
        return []
    if "type" in written:
        return [written]
    bodies = []
    for name, value in written.items():
        if isinstance(value, dict):
            bodies.append({"type": name, **value})
        # Skip other values such as `Yes`, which would be misread as a condition that is not true.
        elif str(value).lower() in ("true", "false", "unknown") or meaning(value) is Health.FAILED:
            bodies.append({"type": name, "status": value})
    return bodies
