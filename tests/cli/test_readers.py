import pytest

from fleetdeploy.cli import readers
from fleetdeploy.engine.bus import EventBus
from fleetdeploy.model.commands import Stop
from fleetdeploy.model.events import ApprovalRequested, ConfirmationRequested, TargetStarted
from tests.support import streams

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("stream", "last", "sent"),
    [
        ("success", TargetStarted, []),
        ("declined", ConfirmationRequested, [Stop()]),
        ("waves", ApprovalRequested, [Stop()]),
    ],
)
async def test_a_run_that_nobody_steers_is_stopped_only_where_it_asks(stream, last, sent):
    bus, commands = EventBus(), []
    events = bus.subscribe()
    for event in getattr(streams, stream)():
        bus.emit(event)
        if isinstance(event, last):
            break
    bus.close()

    (batch,) = [batch async for batch in readers.declining(events, commands.append)]

    assert isinstance(batch[-1], last)
    assert commands == sent
