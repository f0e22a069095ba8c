"""Sits at the UI: feeds it a story, presses keys, and reads the screen."""

from contextlib import asynccontextmanager

from fleetdeploy.tui.app import FleetApp
from fleetdeploy.tui.state.session import Session


class Operator:
    def __init__(self, story, **options):
        self.story = story
        self.sent = []
        self.session = Session(self.sent.append, clock=lambda: story.now, **options)
        self.app = FleetApp(self.session)
        self.pilot = None
        self._told = 0
        self._tell()

    def _tell(self):
        if news := self.story.events[self._told :]:
            self.session.receive(news)
        self._told = len(self.story.events)

    async def catch_up(self):
        self._tell()
        self.app.call_later(self.app.tick)
        await self.pilot.pause(0)
        if not self.left:
            await self.pilot.pause(0)
            await self.pilot.pause(0)

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.catch_up()

    async def click(self, text, *, times=1, shift=0):
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        await self.pilot.click(offset=(line.index(text) + shift, y), times=times)
        await self.catch_up()

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def lines(self):
        return [strip.text for strip in self.strips]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def footer(self):
        return self.lines[-1]

    @property
    def selected(self):
        """The text of the highlighted row."""
        wide = [s for strip in self.strips for s in strip if s.cell_length > 40 and s.style]
        return next(segment.text for segment in wide if segment.style.reverse)

    @property
    def left(self):
        return self.app._exit


@asynccontextmanager
async def operating(story, size=(80, 24), **options):
    operator = Operator(story, **options)
    async with operator.app.run_test(size=size) as operator.pilot:
        await operator.catch_up()
        yield operator
