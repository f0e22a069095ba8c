"""Replays a recorded run, which shows its final state until the user plays it."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from fleetdeploy.model.events import Event
from fleetdeploy.tui.state.run import RunView

_SPEEDS = (1, 2, 5, 10, 30, 60, 300, 1800)
_WATCHABLE_SECONDS = 60


class Replay:
    """Plays the events of a past run against a clock of its own."""

    def __init__(self) -> None:
        self.run = RunView()
        self.now: datetime | None = None
        self.playing = False
        self.speed = 1
        self._events: list[Event] = []
        self._applied = 0

    @property
    def at_end(self) -> bool:
        """Whether every event has been played."""
        return self._applied == len(self._events)

    def add(self, events: Iterable[Event]) -> None:
        """Take in more events, and show the last."""
        self._events.extend(events)
        self.skip_to_end()

    def skip_to_end(self) -> None:
        """Stop playing, and show the last event."""
        self.playing = False
        while not self.at_end:
            self._step()

    def toggle(self) -> None:
        """Play or pause. At the end, play from the start."""
        if self.at_end:
            self._rewind()
        self.playing = not self.playing and not self.at_end

    def change_speed(self, steps: int) -> None:
        """Go some steps faster, or slower if they are negative."""
        self.speed = _SPEEDS[max(0, min(len(_SPEEDS) - 1, _SPEEDS.index(self.speed) + steps))]

    def advance(self, seconds: float) -> None:
        """Play on for `seconds` of real time."""
        if not self.playing or self.now is None:
            return
        until = self.now + timedelta(seconds=seconds * self.speed)
        while not self.at_end and self._events[self._applied].at <= until:
            self._step()
        self.playing = not self.at_end
        if self.playing:
            self.now = until

    def _rewind(self) -> None:
        """Go to the start of the rollout, at a speed that shows all of it within a minute."""
        self.run, self._applied = RunView(), 0
        while not self.at_end and not self.run.rolling_since:
            self._step()
        if self.now:
            length = (self._events[-1].at - self.now).total_seconds()
            fitting = (speed for speed in _SPEEDS if length / speed <= _WATCHABLE_SECONDS)
            self.speed = next(fitting, _SPEEDS[-1])

    def _step(self) -> None:
        event = self._events[self._applied]
        self.run.apply(event)
        self.now = event.at
        self._applied += 1
