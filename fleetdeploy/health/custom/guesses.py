"""Guesses the state of an unknown kind from its status, and suggests a rule that would decide."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fleetdeploy.health.custom.conditions import Condition, conditions_in, conditions_of
from fleetdeploy.health.custom.suggested_rules import (
    EVERY_ITEM,
    caught_up,
    expression,
    recovered,
    rule_hint,
)
from fleetdeploy.health.custom.vocabulary import ends_badly, intended, meaning, terminal, words
from fleetdeploy.health.states import (
    UNOBSERVED,
    Health,
    Readiness,
    behind,
    failed,
    progressing,
    worst,
)
from fleetdeploy.model.objects import Json
from fleetdeploy.objects.conditions import mappings, section
from fleetdeploy.objects.fields import Path

_DEEPEST = 4
# Status fields with these words in their names describe the past, or another object.
_NOT_ITS_STATE = {"at", "backup", "backups", "events", "history", "previous", "spec", "template"}

# Condition types that sum up a whole object. `Available` is left out, because the old pods often
# keep it true during an update.
_SUMMARIES = {"complete", "completed", "healthy", "ready", "succeeded", "successful"}
# A ready object may still run an earlier spec. Conditions with these words in their type say
# whether the operator has applied the current spec.
_ABOUT_THE_SPEC = set(
    words("accepted applied deployed healthy installed reconcile reconciled synced valid")
)
_STEPS = {"created", "started", "updated"}
_OFTEN_FALSE = {"active", "scheduled"}

# Each entry lists count fields of a status, and then the fields that may hold the desired count.
_COUNTS = [
    (
        [f"ready{noun}", f"available{noun}", f"updated{noun}"],
        [("spec", noun.lower()), ("status", f"desired{noun}"), ("status", noun.lower())],
    )
    for noun in ("Replicas", "Instances", "Nodes", "Members", "Pods")
] + [(["numberReady", "updatedNumberScheduled"], [("status", "desiredNumberScheduled")])]
_SERVING = {"available", "healthy", "ready", "unavailable"}
_FRACTION = re.compile(r"([0-9]{1,9})/([0-9]{1,9})")

_STATES = set(words("compliance compliant condition health phase result stage state status"))
_FLAGS = set(words("applied available healthy ready reconciled succeeded success synced valid"))
_ERRORS = {"err", "error", "errors", "failure", "failures"}
_DETAILS = {"description", "message", "msg", "reason"}
_PAST = {"desired", "last", "previous", "target"}
# Kinds whose names end in these words run to completion, so `Running` means not finished.
_FINITE = {"backup", "build", "experiment", "migration", "restore", "run", "workflow"}
_FINISHED = ["succeeded", "successful", "completed"]
_HEALTHY_STATES = ["ready", "running", "healthy", "available", "active", "green", *_FINISHED]


@dataclass(frozen=True, slots=True)
class _Sign:
    """What one part of a status suggests."""

    state: Readiness
    current: str
    """A CEL expression that is true once this part of the status looks healthy."""
    sums_up: bool = False
    """Whether this part sums up the whole object, as a `Ready` condition does."""


def guess(live: Json) -> Readiness:
    """Judge an object by the worst of the conditions, counts and fields in its status."""
    signs = list(_signs(live))
    if any(_is_paused(condition) for condition in conditions_of(live).values()):
        signs = [sign for sign in signs if sign.state.health is not Health.PROGRESSING]
    # Beside other fields an empty list is no sign, as some operators list only their warnings.
    if live.get("status") == {"conditions": []}:
        waiting = progressing("its list of conditions is still empty")
        signs = [_Sign(waiting, "size(status.conditions) > 0")]
    state = worst(sign.state for sign in signs)
    if state.ready:
        return state
    current = next(sign.current for sign in signs if sign.state is state)
    brief = replace(state, summary=" ".join(state.summary.split())[:300])
    return brief.as_guess(rule_hint(live, current))


def _signs(live: Json) -> Iterator[_Sign]:
    status, path = live.get("status"), ("status",)
    if isinstance(status, str):
        yield from _from_state(live, live, path, f"status is {status}")
    elif isinstance(status, list):
        yield from _from_conditions(live, status, path)
        for part in mappings(status):
            yield from _from_mapping(live, part, (*path, EVERY_ITEM))
    elif isinstance(status, dict):
        signs = list(_from_mapping(live, status, path))
        yield from (*_from_counts(live), *signs)
        passing = [sign for sign in signs if sign.state.ready]
        # If the operator says that the whole object is healthy, trust that over the nested parts,
        # apart from a `health` field that reports a failure.
        if any(sign.sums_up for sign in passing):
            yield from _failed_health(live, status)
            return
        if _only_counts_replicas(live, passing):
            yield from _from_replicas(status, path)
        for where, part in _nested(status, path):
            yield from _from_mapping(live, part, where)
            # A nested `status` is a copy of another object's, which this one only reports on.
            if where[-1] != "status" and part.keys() & {"readyReplicas", "updatedReplicas"}:
                yield from _from_replicas(part, where)


def _failed_health(live: Json, status: Json) -> Iterator[_Sign]:
    """Find a failure that the operated software reports of itself, as in `ceph.health`."""
    for where, part in _nested(status, ("status",)):
        if len(where) == 2 and meaning(part.get("health")) is Health.FAILED:
            yield from _from_field(live, part, (*where, "health"))


def _only_counts_replicas(live: Json, passing: list[_Sign]) -> bool:
    """Tell whether the spec asks for replicas, and nothing in the status says that any is up."""
    named = {word for key in section(live, "status") for word in words(key)}
    # A status with a selector has `replicas` for the scale subresource, and often has no count of
    # ready replicas.
    if not section(live, "spec").get("replicas") or named & {*_SERVING, "selector"}:
        return False
    return all(sign.state.summary in _ABOUT_THE_SPEC for sign in passing)


def _from_replicas(part: Json, path: Path) -> Iterator[_Sign]:
    """Report fewer ready replicas than `replicas`. A missing count is 0, as Go omits zeros."""
    field = "availableReplicas" if "availableReplicas" in part else "readyReplicas"
    count, wanted = part.get(field, 0), part.get("replicas")
    if type(count) is int and type(wanted) is int and count < wanted:
        state = progressing(f"{'.'.join((*path[1:], field))} is {count} of {wanted}")
        test = f"[@].all(p, p.?{field}.orValue(0) >= p.?replicas.orValue(0))"
        yield _Sign(state, expression(path, test))


def _is_paused(condition: Condition) -> bool:
    return condition.true and condition.type.endswith(("Paused", "Suspended", "Hibernated"))


def _nested(parent: Json, path: Path) -> Iterator[tuple[Path, Json]]:
    """Find the mappings inside a status, such as one for each component."""
    for key, value in parent.items():
        if words(key)[-1:] == ["conditions"] or not _NOT_ITS_STATE.isdisjoint(words(key)):
            continue
        where = (*path, key, EVERY_ITEM) if isinstance(value, list) else (*path, key)
        for part in value if isinstance(value, list) else [value]:
            if isinstance(part, dict) and len(where) <= _DEEPEST:
                yield where, part
                yield from _nested(part, where)


def _from_mapping(live: Json, part: Json, path: Path) -> Iterator[_Sign]:
    for key, value in part.items():
        name = words(key)
        is_lone_condition = name == ["condition"] and isinstance(value, dict)
        if name[-1:] == ["conditions"] or is_lone_condition:
            yield from _from_conditions(live, value, (*path, key))
        elif name and (_PAST.isdisjoint(name) or name == ["last", "observed", "state"]):
            yield from _from_field(live, part, (*path, key))


def _from_conditions(live: Json, written: object, path: Path) -> Iterator[_Sign]:
    found = list(conditions_in(written).values())
    current = [condition for condition in found if not behind(live, condition.body)]
    if found and not current:
        yield _Sign(UNOBSERVED, expression(path, caught_up(found[0], written)))
    summaries = [c for c in current if c.true and c.type.lower() in _SUMMARIES]
    for condition in current:
        if state := _of_condition(condition, summaries):
            test = expression(path, recovered(condition, written))
            yield _Sign(state, test, sums_up=condition in summaries)


def _of_condition(condition: Condition, summaries: list[Condition]) -> Readiness | None:
    sense = meaning(condition.type)
    if intended(condition.type) or "warning" in words(condition.type):
        return None
    # Some operators write a word such as `Error` in place of `False`.
    if not summaries and meaning(condition.body.get("status")) is Health.FAILED:
        return failed(str(condition))
    if sense is Health.FAILED:
        # Some operators never clear a failure condition, so a newer summary overrules it.
        mended = any(condition.since and summary.since > condition.since for summary in summaries)
        if not condition.true or (mended and condition.type != "Degraded"):
            return None
        return failed(str(condition), final=terminal(condition.type))
    if ends_badly(condition.reason) and (sense is Health.PROGRESSING or (sense and condition.true)):
        return failed(str(condition))
    if sense is Health.PROGRESSING:
        # As on a Deployment, `Progressing` may stay true, with a reason that says it is done.
        done = (
            meaning(condition.reason) is Health.READY and words(condition.reason)[-1] not in _STEPS
        )
        if condition.since and any(summary.since >= condition.since for summary in summaries):
            done = True
        return progressing(str(condition)) if condition.true and not done else None
    if not condition.true:
        return condition.unmet() if _is_needed(condition, summed_up=bool(summaries)) else None
    # Operators built on the Ansible SDK keep the `Running` condition true, and change only its
    # reason when they have finished reconciling.
    if condition.type == condition.reason == "Running" and "reconcil" in str(condition).lower():
        return progressing(str(condition))
    return Readiness(condition.type.lower()) if sense else None


def _is_needed(condition: Condition, *, summed_up: bool) -> bool:
    """Tell whether it matters that this condition is not true."""
    if intended(condition.reason) or condition.status not in ("False", "Unknown"):
        return False
    good, about = meaning(condition.type) is Health.READY, set(words(condition.type))
    if summed_up:
        return good and bool(about & _ABOUT_THE_SPEC) and condition.status == "False"
    return (good and not about & _OFTEN_FALSE) or meaning(condition.reason) is Health.FAILED


def _from_counts(live: Json) -> Iterator[_Sign]:
    status, strategy = section(live, "status"), section(live, "spec", "updateStrategy")
    partition = (section(strategy, "rollingUpdate") or strategy).get("partition")
    held_back = partition or strategy.get("type") == "OnDelete"
    for fields, totals in _COUNTS:
        given = [(part, key) for part, key in totals if type(section(live, part).get(key)) is int]
        if not given:
            continue
        part, key = given[0]
        for field in fields:
            count, wanted = status.get(field), live[part][key]
            if type(count) is int and not (held_back and field.startswith("updated")):
                summary = f"{field} is {count} of {wanted}"
                state = Readiness(summary) if count >= wanted else progressing(summary)
                yield _Sign(state, f"status.?{field}.orValue(0) >= {part}.{key}")
    # A ready count of zero is often omitted. Then only `unavailableReplicas` shows the shortfall.
    down = status.get("unavailableReplicas")
    if type(down) is int and down > 0:
        state = progressing(f"unavailableReplicas is {down}")
        yield _Sign(state, "status.?unavailableReplicas.orValue(0) == 0")


def _from_field(live: Json, part: Json, path: Path) -> Iterator[_Sign]:
    value, name = part[path[-1]], words(path[-1])
    shown = f"{'.'.join(path[1:])} is {value}"
    subject = name[:-1] if name[-1] in _DETAILS else name
    if str(value).lower() in ("true", "false"):
        if name[-1] in _FLAGS or name[0] == "ready":
            state = Readiness(shown) if str(value).lower() == "true" else progressing(shown)
            test = "@" if isinstance(value, bool) else "@.lowerAscii() == 'true'"
            yield _Sign(state, expression(path, test), sums_up=len(name) == 1)
    elif name[-1] in ("ready", "replicas") and (counts := _FRACTION.fullmatch(str(value))):
        state = Readiness(shown) if int(counts[1]) >= int(counts[2]) else progressing(shown)
        yield _Sign(state, expression(path, "[@.split('/')].all(n, int(n[0]) >= int(n[1]))"))
    elif name[-1] in _STATES and isinstance(value, str):
        yield from _from_state(live, part, path, shown)
    elif subject and subject[-1] in _ERRORS and value and isinstance(value, str | list | dict):
        test = f"size(@[?{path[-1]!r}].orValue('')) == 0"
        yield _Sign(failed(shown), expression(path[:-1], test))


def _from_state(live: Json, part: Json, path: Path, shown: str) -> Iterator[_Sign]:
    value, name = part[path[-1]], words(path[-1])
    finite = not _FINITE.isdisjoint(words(live.get("kind"))[-1:])
    health = Health.PROGRESSING if finite and value.lower() == "running" else meaning(value)
    if health is None or (len(path) > 2 and value.lower() == "unknown"):
        return
    why = part.get("message") or part.get("reason")
    explained = f"{shown}: {why}" if why else shown
    state = {
        Health.READY: Readiness(shown),
        Health.PROGRESSING: progressing(explained),
        Health.FAILED: failed(explained, final=terminal(value)),
    }[health]
    healthy = ["compliant"] if name[-1].startswith("complian") else _HEALTHY_STATES
    test = f"@.lowerAscii() in {_FINISHED if finite else healthy}"
    sums_up = len(name) == 1 and value.lower() in _HEALTHY_STATES
    yield _Sign(state, expression(path, test), sums_up=sums_up)
