"""Runs the screens in the engine's event loop, and leaves the terminal as it was."""

import asyncio
from collections.abc import AsyncIterable, Callable, Sequence
from typing import Any, ClassVar

import anyio
from rich.console import RenderableType
from textual.app import App
from textual.binding import BindingType
from textual.screen import Screen

from fleetdeploy.model.events import Event, RunStarted
from fleetdeploy.model.operator_commands import Abort, Command, Stop
from fleetdeploy.tui.screens.base import RunScreen
from fleetdeploy.tui.screens.frame import Changed, Confirm, Frame, key
from fleetdeploy.tui.screens.plan import PlanScreen
from fleetdeploy.tui.screens.rollout import RolloutScreen
from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.terminal import Terminal

_TICK_SECONDS = 1 / 3
_ANSWER_SECONDS = 0.03


async def show(
    events: AsyncIterable[Sequence[Event]],
    send: Callable[[Command], None],
    *,
    close_when_done: bool,
    replay: bool = False,
) -> None:
    """Show the events until the user leaves or the terminal is gone, even if the run goes on.

    Whether it returns, raises or is cancelled, the terminal has been restored.
    """
    session = Session(send, close_when_done=close_when_done, replay=replay)
    batches = aiter(events)
    # Credential plugins may prompt on the terminal at the start, so the UI opens only after an
    # event other than `RunStarted`.
    async for batch in batches:
        session.receive(batch)
        if not all(isinstance(event, RunStarted) for event in batch):
            break
    await FleetApp(session).follow(batches)


class FleetApp(App[None], inherit_bindings=False):
    """The Textual application, which picks the screen that suits the run and repaints it."""

    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        key("ctrl+c", "interrupt", "Stop", "Stop without asking; a second time, abort", show=False)
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(driver_class=Terminal, ansi_color=True)
        self.theme = "ansi-dark"
        self.animation_level = "none"
        self.session = session
        self._prompted_wave: str | None = None
        self._rollout_shown = False
        self._task_factory: Any = None

    async def follow(self, events: AsyncIterable[Sequence[Event]]) -> None:
        """Run the screens and feed them the events, until they close."""
        closed = anyio.Event()

        async def read() -> None:
            try:
                async for batch in events:
                    self.session.receive(batch)
                    if self.session.should_close:
                        self.exit()
            except Exception as error:
                self._exception = self._exception or error
                self.exit()
            self.session.stream_ended = True

        async def draw() -> None:
            # Cancelling Textual would leave the terminal unrestored, so it is shielded here and
            # stopped with `exit()` instead.
            with anyio.CancelScope(shield=True):
                try:
                    await self.run_async()
                except Exception as error:
                    self._exception = self._exception or error
                closed.set()

        self._task_factory = asyncio.get_running_loop().get_task_factory()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(draw)
            tasks.start_soon(read)
            try:
                await closed.wait()
            finally:
                if not closed.is_set():
                    self.exit()
            tasks.cancel_scope.cancel()
        if self._exception:
            raise self._exception

    def get_default_screen(self) -> Screen[None]:
        return PlanScreen(self.session)

    def on_load(self) -> None:
        # Restore the loop's task factory. From Python 3.12, Textual installs an eager factory,
        # which would also apply to the engine's tasks.
        asyncio.get_running_loop().set_task_factory(self._task_factory)

    def on_mount(self) -> None:
        self.set_interval(_TICK_SECONDS, self._queue_tick)
        self._queue_tick()

    def on_changed(self, _: Changed) -> None:
        """Show the engine's answer to a key without waiting for the next tick."""
        self.set_timer(_ANSWER_SECONDS, self._queue_tick)

    def _queue_tick(self) -> None:
        # Queue the tick with the key events, so that the screen never changes while a key is
        # handled.
        self.call_later(self.tick)

    async def tick(self) -> None:
        """Advance the clock, and then close or repaint."""
        terminal = self._driver if isinstance(self._driver, Terminal) else None
        self.session.tick()
        if self.session.should_close or (terminal and terminal.gone):
            self.exit()
        elif not (terminal and terminal.behind):
            await self._follow_run()
            # The screen behind a dialog is visible too.
            visible = 2 if isinstance(self.screen, Confirm) else 1
            for screen in self.screen_stack[-visible:]:
                if isinstance(screen, Frame):
                    screen.repaint()

    async def _follow_run(self) -> None:
        if self.session.rolling and not self._rollout_shown:
            self._rollout_shown = True
            while len(self.screen_stack) > 1:
                await self.pop_screen()
            await self.push_screen(RolloutScreen(self.session))
        if isinstance(self.screen, Confirm) and not self.session.accepts(self.screen.command):
            await self.pop_screen()
        wave, screen = self.session.wave_to_approve, self.screen
        # Open no dialog while the user is typing, because a letter could be taken for the answer.
        if (
            wave
            and wave != self._prompted_wave
            and isinstance(screen, RunScreen)
            and not screen.typing
        ):
            self._prompted_wave = wave
            await screen.action_approve()

    async def action_interrupt(self) -> None:
        """Handle Ctrl-C: stop the run, abort it the second time, or else close."""
        session = self.session
        if session.live and not session.abort_sent:
            session.send(Abort() if session.stop_sent else Stop())
            if session.under_way:
                await self.tick()
                return
        self.exit()

    def panic(self, *renderables: RenderableType) -> None:
        """Close without Textual's crash report, whose local variables may hold secrets."""
        super().panic()

    def _fatal_error(self) -> None:
        self.panic()
