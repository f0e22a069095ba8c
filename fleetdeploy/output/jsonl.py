"""`--output jsonl`: each event as one line of JSON, as it happens."""

import json
from collections.abc import AsyncIterable, Iterable, Sequence
from typing import TextIO

from fleetdeploy.model.codec import encode
from fleetdeploy.model.events import Event, RunStarted
from fleetdeploy.output.document import FORMAT_VERSION
from fleetdeploy.output.pipe import put


async def write(events: AsyncIterable[Sequence[Event]], stream: TextIO) -> None:
    async for batch in events:
        await put(stream, as_text(batch))


def as_text(events: Iterable[Event]) -> str:
    return "".join(map(_line, events))


def _line(event: Event) -> str:
    version = {"formatVersion": FORMAT_VERSION} if isinstance(event, RunStarted) else {}
    return json.dumps(encode(event) | version, separators=(",", ":")) + "\n"
