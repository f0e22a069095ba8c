"""Guesses from conditions of either polarity."""

from collections.abc import Iterator, Mapping

from fleetdeploy.model.objects import Json
from fleetdeploy.rules.health.custom.conditions import Condition, Path
from fleetdeploy.rules.health.custom.reading import UNOBSERVED, Health, Reading, behind
from fleetdeploy.rules.health.custom.suggestion import Guess, expression
from fleetdeploy.rules.health.custom.vocabulary import (
    ends_badly,
    intended,
    meaning,
    terminal,
    words,
)

# Not `Available`, which is often true of the old pods.
_SUMMARIES = {"complete", "completed", "healthy", "ready", "succeeded", "successful"}
# A ready object may still run an earlier spec. These say whether it took the current one.
_ABOUT_THE_SPEC = {
    "accepted",
    "applied",
    "deployed",
    "healthy",
    "installed",
    "reconcile",
    "reconciled",
    "synced",
    "valid",
}
_STEPS = {"created", "started", "updated"}
_OFTEN_FALSE = {"active", "scheduled"}


def from_conditions(live: Json, found: Mapping[str, Condition], path: Path) -> Iterator[Guess]:
    current = [each for each in found.values() if not behind(live, each.body)]
    if found and not current:
        test = "@.exists(c, c.?observedGeneration.orValue(0) == metadata.generation)"
        yield Guess(UNOBSERVED, expression(path, test))
    summaries = [each for each in current if each.true and each.type.lower() in _SUMMARIES]
    for each in current:
        if health := _health(each, summaries):
            message = each.type.lower() if health is Health.READY else str(each)
            final = health is Health.FAILED and each.true and terminal(each.type)
            yield Guess(Reading(health, message, final), _rule(each, path), each in summaries)


def _health(condition: Condition, summaries: list[Condition]) -> Health | None:
    if intended(condition.type) or "warning" in words(condition.type):
        return None
    sense = meaning(condition.type)
    if sense is Health.PROGRESSING and ends_badly(condition.reason):
        return Health.FAILED
    if sense in (Health.FAILED, Health.PROGRESSING):
        return sense if condition.true and not _over(condition, sense, summaries) else None
    if condition.true:
        return _as_qualified(condition) if sense else None
    if intended(condition.reason) or condition.status not in ("False", "Unknown"):
        return None
    about = set(words(condition.type))
    if summaries:
        needed = sense is Health.READY and about & _ABOUT_THE_SPEC and condition.status == "False"
    else:
        needed = sense is Health.READY and not about & _OFTEN_FALSE
        needed = needed or meaning(condition.reason) is Health.FAILED
    return condition.shortfall() if needed else None


def _as_qualified(condition: Condition) -> Health:
    """A good condition that is true, unless its reason takes that back."""
    if ends_badly(condition.reason):
        return Health.FAILED
    # Operators built on the Ansible SDK are `Running` for good, and only the reason changes.
    reconciling = "reconcil" in str(condition.body.get("message")).lower()
    busy = reconciling and condition.type == condition.reason == "Running"
    return Health.PROGRESSING if busy else Health.READY


def _over(condition: Condition, sense: Health, summaries: list[Condition]) -> bool:
    """Whether a true condition tells of work or trouble that has ended."""
    # Some operators keep each step that they went through.
    if sense is Health.FAILED:
        later = any(each.since > condition.since > "" for each in summaries)
        return later and condition.type != "Degraded"
    # As on a Deployment, `Progressing` may stay true, with a reason that says it is done.
    done = meaning(condition.reason) is Health.READY and words(condition.reason)[-1] not in _STEPS
    return done or any(each.since >= condition.since > "" for each in summaries)


def _rule(condition: Condition, path: Path) -> str:
    holds = f"c.type == {condition.type!r}"
    if "status" in condition.body:
        given = condition.body["status"]
        holds += " && c.status" + ("" if isinstance(given, bool) else " == 'True'")
    if meaning(condition.type) is Health.PROGRESSING:
        same = f"c.type == {condition.type!r} && c.?reason.orValue('') == {condition.reason!r}"
        return expression(path, f"!@.exists(c, {same if condition.reason else holds})")
    if condition.true and meaning(condition.type) is Health.READY:
        return expression(path, f"@.exists(c, {holds} && c.reason != {condition.reason!r})")
    return expression(path, f"{'!' if condition.true else ''}@.exists(c, {holds})")
