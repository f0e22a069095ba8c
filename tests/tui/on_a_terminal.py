"""Run by test_terminal.py on a real pseudo-terminal: `python -m ... SCENE REPORT_FILE`."""

import json
import sys
from pathlib import Path

import anyio

from fleetdeploy.fleet.bus import EventBus
from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import Problem
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.tui.app import show
from fleetdeploy.tui.screens.rollout import RolloutScreen
from tests.tui.story import Story


def broken(self, width):
    password = "hunter" + "2"
    raise LookupError(len(password))


async def main(scene, report):
    bus, sent, raised = EventBus(), [], None
    events = bus.subscribe()
    story = Story().finished() if scene == "done" else Story().midway()
    if scene == "bad-input":
        story = Story().add(ev.RunFinished(ExitCode.BAD_INPUT, (Problem("no such chart"),)))
    for event in story.events:
        bus.emit(event)
    if scene == "broken":
        RolloutScreen.detail_pane = broken

    async def chatter(scope):
        """Stands for the engine: it proves that the loop turns, and keeps the screen changing."""
        for turn in range(10**6):
            bus.emit(ev.Notice(f"turn {turn}"))
            with report.with_suffix(".turns").open("a") as turns:
                turns.write(".")
            if report.with_suffix(".cancel").exists():
                scope.cancel()
            await anyio.sleep(0.02)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(chatter, tasks.cancel_scope)
        try:
            await show(events, sent.append, close_when_done=scene == "done")
        except LookupError as error:
            raised = repr(error)
        tasks.cancel_scope.cancel()
    report.write_text(json.dumps({"sent": [type(c).__name__ for c in sent], "raised": raised}))


if __name__ == "__main__":
    anyio.run(main, sys.argv[1], Path(sys.argv[2]))
