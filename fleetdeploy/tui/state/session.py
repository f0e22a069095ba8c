"""The operator's side of a run: what has been asked for, and what can be offered next."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from fleetdeploy.model.events import Event
from fleetdeploy.model.operator_commands import (
    Abort,
    Approve,
    Command,
    Pause,
    Resume,
    Retry,
    Start,
    Stop,
)
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.tui.state.replay import Replay
from fleetdeploy.tui.state.run import RunView


class Session:
    """The run on screen, and the commands that the operator has sent to it."""

    def __init__(
        self,
        send: Callable[[Command], None],
        *,
        close_when_done: bool = False,
        replay: bool = False,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self.replay = Replay() if replay else None
        self.stream_ended = False
        self.stop_sent = False
        self.abort_sent = False
        self._send = send
        self._close_when_done = close_when_done
        self._clock = clock
        self._last_tick = clock()
        self._live = RunView()
        self._start_sent = False
        self._approved: str | None = None

    @property
    def run(self) -> RunView:
        """The run on the screen: the live one, or the replay as far as it has played."""
        return self.replay.run if self.replay else self._live

    @property
    def now(self) -> datetime:
        """The time to show, which stops when the run ends."""
        if self.run.finished:
            return self.run.finished.at
        return (self.replay and self.replay.now) or self._last_tick

    def receive(self, events: Iterable[Event]) -> None:
        """Take in events."""
        if self.replay:
            self.replay.add(events)
        else:
            for event in events:
                self._live.apply(event)

    def tick(self) -> None:
        """Read the clock, and update what depends on it."""
        before, self._last_tick = self._last_tick, self._clock()
        if self.replay:
            self.replay.advance((self._last_tick - before).total_seconds())
        self.run.mark_stuck(self.now)
        if self._approved and self.run.waves[self._approved].phase != "approval":
            self._approved = None

    def send(self, command: Command) -> None:
        """Send a command to the run, and remember that it was sent."""
        match command:
            case Start():
                self._start_sent = True
            case Stop():
                self.stop_sent = True
            case Abort():
                self.abort_sent = True
            case Approve(wave):
                self._approved = wave
            case Retry() if self.run.finished and self.run.pace == "paused":
                # Lift a leftover pause first, because the final screen has no key to resume.
                self._send(Resume())
        self._send(command)

    @property
    def watching(self) -> bool:
        """Whether this is `status --watch`, which has no run of its own to steer."""
        return self.run.command == "status"

    @property
    def rolling(self) -> bool:
        """Whether the screen has moved on from the plan to the targets' progress."""
        if self.watching:
            return self.run.plan is not None
        return self._start_sent or self.run.rolling_since is not None

    @property
    def over(self) -> bool:
        """Whether the run or its events have ended."""
        has_more_to_play = self.replay and not self.replay.at_end
        return self.run.finished is not None or (self.stream_ended and not has_more_to_play)

    @property
    def live(self) -> bool:
        """Whether the run is in progress and takes commands. A replay is never live."""
        return not self.replay and not self.over

    @property
    def under_way(self) -> bool:
        """Whether this process is rolling out, so that leaving would stop a run."""
        return self.live and self.rolling and not self.watching

    @property
    def leaving(self) -> bool:
        """Whether the operator has stopped or aborted the run."""
        return self.stop_sent or self.abort_sent

    def accepts(self, command: Command) -> bool:
        """Tell whether the run would take this command now, so that a key may offer it."""
        run = self.run
        steerable = self.under_way and run.pace in ("running", "paused") and not self.leaving
        match command:
            case Start():
                return self.live and run.unconfirmed and not self.rolling
            case Pause():
                return steerable and run.pace == "running"
            case Resume():
                return steerable and run.pace == "paused"
            case Approve(wave):
                return steerable and run.waves[wave].phase == "approval" and wave != self._approved
            case Retry(target):
                if self.replay or self.watching or self.stream_ended or self.leaving:
                    return False
                takes_retries = run.finished is None or run.finished.retryable
                return takes_retries and run.targets[target].status.failed
            case Stop():
                return self.live and not self.leaving
            case Abort():
                return self.under_way and not self.abort_sent

    @property
    def wave_to_approve(self) -> str | None:
        """The name of the wave that the operator can approve now, if any."""
        wave = self.run.awaited_wave
        return wave.plan.name if wave and self.accepts(Approve(wave.plan.name)) else None

    @property
    def should_close(self) -> bool:
        """Whether the screen should close with no key pressed."""
        if self.replay or not self.over:
            return False
        end = self.run.finished
        signalled = end and end.exit_code in (ExitCode.INTERRUPTED, ExitCode.TERMINATED)
        return bool(self._close_when_done or self.leaving or signalled or (end and end.errors))
