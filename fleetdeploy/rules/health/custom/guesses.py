"""General rules for a kind that nothing is known about. Each verdict here is a guess."""

from collections.abc import Iterator
from dataclasses import replace

from fleetdeploy.model.objects import Json
from fleetdeploy.rules.health.custom import suggestion
from fleetdeploy.rules.health.custom.conditions import EACH, Path, conditions_in
from fleetdeploy.rules.health.custom.guess_conditions import from_conditions
from fleetdeploy.rules.health.custom.guess_counts import from_counts
from fleetdeploy.rules.health.custom.guess_fields import from_field
from fleetdeploy.rules.health.custom.reading import Basis, Health, Reading, worst
from fleetdeploy.rules.health.custom.vocabulary import words
from fleetdeploy.rules.objects.conditions import section

_DEEPEST = 4
_PAUSED = {"hibernated", "pause", "paused", "suspend", "suspended"}
# What is below these is about the past, or about something other than the object.
_ASIDE = {"at", "backup", "backups", "events", "history", "previous", "spec", "template"}


def guess(live: Json) -> Reading:
    status = section(live, "status")
    own = [*from_counts(live), *_guesses(live, status, ("status",))]
    nested = [
        each for path, part in _parts(status, ("status",)) for each in _guesses(live, part, path)
    ]
    # An operator that sums up its object knows best which of the parts matter.
    summed_up = any(each.reading.health is Health.READY and each.summary for each in own)
    found = own if summed_up else [*own, *nested]
    if _paused(live):
        found = [each for each in found if each.reading.health is not Health.PROGRESSING]
    elif not found and status.get("conditions") == []:
        waiting = Reading(Health.PROGRESSING, "its list of conditions is still empty")
        found = [suggestion.Guess(waiting, "size(status.conditions) > 0")]
    readings = [replace(each.reading, basis=Basis.GUESS) for each in found]
    reading = worst(readings)
    if reading.reason is None:
        return reading
    current = found[readings.index(reading)].current
    return replace(reading, hint=suggestion.hint(live, current))


def _paused(live: Json) -> bool:
    """Whether it was asked to make no progress."""
    asked = (key for key, value in section(live, "spec").items() if value is True)
    found = conditions_in(section(live, "status").get("conditions")).values()
    said = (each.type for each in found if each.true)
    return any(_PAUSED.intersection(words(name)[-1:]) for name in (*asked, *said))


def _guesses(live: Json, part: Json, path: Path) -> Iterator[suggestion.Guess]:
    for key, value in part.items():
        if words(key)[-1:] == ["conditions"]:
            yield from from_conditions(live, conditions_in(value), (*path, key))
        else:
            yield from from_field(live, part, (*path, key))


def _parts(parent: Json, path: Path) -> Iterator[tuple[Path, Json]]:
    """The mappings inside a status, such as one for each component or each parent Gateway."""
    for key, value in parent.items():
        if words(key)[-1:] == ["conditions"] or not _ASIDE.isdisjoint(words(key)):
            continue
        where = (*path, key, EACH) if isinstance(value, list) else (*path, key)
        for part in value if isinstance(value, list) else [value]:
            if isinstance(part, dict) and len(where) <= _DEEPEST:
                yield where, part
                yield from _parts(part, where)
