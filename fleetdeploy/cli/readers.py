"""Keeps a reader of events that fails from harming the run."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

import structlog

from fleetdeploy.engine.bus import Subscription
from fleetdeploy.model.commands import Command, Stop
from fleetdeploy.model.events import Event
from fleetdeploy.rules.report.run_state import RunState

log = structlog.get_logger()

Reader = Callable[[Subscription], Awaitable[None]]


async def isolated(
    name: str, reader: Reader, events: Subscription, warn: Callable[[str], None]
) -> bool:
    """Says whether the reader did its work."""
    try:
        await reader(events)
    except Exception as error:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        log.info(f"{name} failed", exc_info=error)
        warn(f"{name} failed ({error!r}); the run goes on without it")
        events.abandon()
        return False
    return True


async def declining(
    events: Subscription, send: Callable[[Command], None]
) -> AsyncIterator[Sequence[Event]]:
    """Passes events on for a run that nobody can steer any more, and stops it where it asks."""
    run = RunState()
    async for batch in events:
        for event in batch:
            run.apply(event)
        if run.unconfirmed or run.awaited_wave or run.finished or run.pace.pace == "paused":
            send(Stop())
        yield batch
