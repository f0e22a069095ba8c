"""Guesses from phases, states, flags and error fields."""

from collections.abc import Iterator

from fleetdeploy.model.objects import Json
from fleetdeploy.rules.health.custom.conditions import Path
from fleetdeploy.rules.health.custom.reading import Health, Reading
from fleetdeploy.rules.health.custom.suggestion import Guess, expression
from fleetdeploy.rules.health.custom.vocabulary import intended, meaning, terminal, words

_STATES = {"compliance", "compliant", "health", "phase", "result", "stage", "state", "status"}
_FLAGS = {"available", "healthy", "ready", "reconciled", "succeeded", "success", "synced", "valid"}
_ERRORS = {"error", "errors", "failure", "failures"}
_DETAILS = {"message", "msg", "reason"}
_PAST = {"desired", "last", "previous", "target"}
# For kinds that end in these, `Running` means not finished.
_FINITE = {"backup", "build", "experiment", "migration", "restore", "run", "workflow"}
_FINISHED = ["succeeded", "successful", "completed"]
_WELL = ["ready", "running", "healthy", "available", "active", "green", *_FINISHED]
_SENTENCE = 4


def from_field(live: Json, part: Json, path: Path) -> Iterator[Guess]:
    value, name = part[path[-1]], words(path[-1])
    if not name or not _PAST.isdisjoint(name):
        return
    shown = f"{'.'.join(path[1:])} is {value}"
    if isinstance(value, bool):
        if name[-1] in _FLAGS or name[0] == "ready":
            health = Health.READY if value else Health.PROGRESSING
            yield Guess(Reading(health, shown), expression(path, "@"), len(name) == 1)
    elif name[-1] in _FLAGS and value in ("True", "true", "False", "false"):
        health = Health.READY if value.lower() == "true" else Health.PROGRESSING
        yield Guess(Reading(health, shown), expression(path, "@.lowerAscii() == 'true'"))
    elif name[-1] in _STATES and isinstance(value, str):
        yield from _from_state(live, part, path, shown)
    elif value and isinstance(value, str | list | dict) and _is_complaint(name, part):
        test = f"size(@[?{path[-1]!r}].orValue('')) == 0"
        yield Guess(Reading(Health.FAILED, _brief(shown)), expression(path[:-1], test))


def _from_state(live: Json, part: Json, path: Path, shown: str) -> Iterator[Guess]:
    value, name = part[path[-1]], words(path[-1])
    finite = not _FINITE.isdisjoint(words(live.get("kind"))[-1:])
    health = Health.PROGRESSING if finite and words(value) == ["running"] else meaning(value)
    if health is None and len(value.split()) >= _SENTENCE and not intended(value):
        health = Health.FAILED  # A good state has a name. Only trouble needs explaining.
    if health is None or (len(path) > 2 and words(value) == ["unknown"]):
        return
    if health is not Health.READY and (why := part.get("message") or part.get("reason")):
        shown += f": {why}"
    reading = Reading(health, _brief(shown), health is Health.FAILED and terminal(value))
    well = ["compliant"] if name[-1].startswith("complian") else _WELL
    test = f"@.lowerAscii() in {_FINISHED if finite else well}"
    yield Guess(reading, expression(path, test), len(name) == 1 and value.lower() in _WELL)


def _is_complaint(name: list[str], part: Json) -> bool:
    if name == ["reason"]:
        # Beside a state that is only a number, as on a Pod, a reason is given for trouble.
        coded = any(type(part.get(key)) is int for key in _STATES)
        return coded and meaning(part["reason"]) is not Health.READY
    subject = name[:-1] if name[-1] in _DETAILS else name
    return bool(subject) and subject[-1] in _ERRORS


def _brief(text: str) -> str:
    return " ".join(text.split())[:300]
