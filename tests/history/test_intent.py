"""The journal has a step before it is taken, and is not waited for when it cannot keep up."""

import anyio
import pytest

from fleetdeploy.fleet.bus import EventBus
from fleetdeploy.history import journal_file
from fleetdeploy.history.journal import events_of
from fleetdeploy.history.journal_file import journal_path
from fleetdeploy.model.events import Notice, TargetStepped
from tests.support import streams

pytestmark = pytest.mark.anyio


def announce_a_step(bus):
    events = streams.STREAMS["success"]()
    step = next(event for event in events if isinstance(event, TargetStepped))
    for event in events[: events.index(step) + 1]:
        bus.emit(event)
    return step


@pytest.fixture
def endless_patience(monkeypatch):
    return lambda: monkeypatch.setattr("fleetdeploy.fleet.bus._JOURNAL_TIMEOUT", 3600)


@pytest.mark.parametrize("broken", [False, True])
async def test_the_wait_ends_when_the_step_is_on_disk_or_never_will_be(broken, endless_patience):
    endless_patience()
    bus, warnings = EventBus(), []
    if broken:
        journal_path().mkdir()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(journal_file.record, bus.subscribe(recorder=True), warnings.append)
        step = announce_a_step(bus)
        with anyio.fail_after(60):
            await bus.recorded()
        assert warnings if broken else events_of(streams.RUN)[-1] == step
        bus.close()


async def test_a_stuck_journal_is_waited_for_once_until_it_has_caught_up(endless_patience):
    bus, handled = EventBus(), []
    stuck = bus.subscribe(recorder=True)
    bus.emit(Notice("one"))
    await bus.recorded()
    endless_patience()
    bus.emit(Notice("two"))
    with anyio.fail_after(60):
        await bus.recorded()

    async def read():
        async for batch in stuck:
            handled.extend(event.message for event in batch)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(read)
        await anyio.wait_all_tasks_blocked()
        bus.emit(Notice("three"))
        await bus.recorded()
        assert handled == ["one", "two", "three"]
        bus.close()
