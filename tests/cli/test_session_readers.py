import pytest

from fleetdeploy.cli import session
from fleetdeploy.fleet.bus import EventBus
from fleetdeploy.model.events import ApprovalRequested, ConfirmationRequested, TargetStarted
from fleetdeploy.model.operator_commands import Stop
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

    (batch,) = [batch async for batch in session.stopping_at_questions(events, commands.append)]

    assert isinstance(batch[-1], last)
    assert commands == sent
