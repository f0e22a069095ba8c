"""Events as JSON, for `--output jsonl` and the journal. Field names are a stored format."""

from functools import cache
from typing import Any, get_args

from pydantic import ConfigDict, TypeAdapter
from pydantic.alias_generators import to_camel

from fleetdeploy.model.events import Event
from fleetdeploy.model.objects import Json

_TYPES = {kind.__name__: kind for kind in get_args(Event)}


@cache
def _adapter(name: str) -> TypeAdapter[Any]:
    # Pydantic takes a configuration for a dataclass only through a type around it.
    return TypeAdapter(_TYPES[name] | None, config=ConfigDict(alias_generator=to_camel))


def encode(event: Event) -> Json:
    name = type(event).__name__
    return {"event": name, **_adapter(name).dump_python(event, mode="json", by_alias=True)}


def decode(data: Json) -> Event | None:
    """None for an event that only a later release knows."""
    name = data.get("event")
    event: Event | None = _adapter(name).validate_python(data) if name in _TYPES else None
    return event
