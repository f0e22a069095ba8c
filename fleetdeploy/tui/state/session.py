"""The operator's side of a run: what has been asked for, and what can be offered next."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from fleetdeploy.model.events import Event
from fleetdeploy.model.operator_commands import Abort, Approve, Command, Resume, Retry, Start, Stop
from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.tui.state.replay import Replay
from fleetdeploy.tui.state.run import RunView, WaveView
from fleetdeploy.tui.state.target import TargetView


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
        self._approved: WaveView | None = None

    @property
    def run(self) -> RunView:
        """The run on the screen: the live one, or the replay as far as it has played."""
        return self.replay.run if self.replay else self._live

    @property
    def now(self) -> datetime:
        """The time to show, which stops when the run ends."""
        if self.run.state.finished:
            return self.run.state.finished.at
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
        self.run.age(self.now)
        if self._approved is not self.run.awaited_wave:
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
                self._approved = self.run.waves[wave]
            case Retry() if self.run.state.finished and self.run.state.pace.pace == "paused":
                # Lift a leftover pause first, because the final screen has no key to resume.
                self._send(Resume())
        self._send(command)

    @property
    def watching(self) -> bool:
        """Whether this is `status --watch`, which has no run of its own to steer."""
        return self.run.state.command == "status"

    @property
    def rolling(self) -> bool:
        """Whether the screen has moved on from the plan to the targets' progress."""
        if self.watching:
            return self.run.state.plan is not None
        return self._start_sent or self.run.state.rolling_since is not None

    @property
    def over(self) -> bool:
        """Whether the run or its events have ended."""
        if self.replay and not self.replay.at_end:
            return self.run.state.finished is not None
        return self.run.state.finished is not None or self.stream_ended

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

    @property
    def aborting(self) -> bool:
        """Whether the run is being aborted, from here or by a signal."""
        return self.abort_sent or self.run.state.pace.pace == "aborting"

    @property
    def can_start(self) -> bool:
        """Whether the plan waits for the operator to start it."""
        return self.live and self.run.state.unconfirmed and not self.rolling

    @property
    def can_steer(self) -> bool:
        """Whether the rollout goes on, and takes commands such as a pause."""
        going_on = self.run.state.pace.pace in ("running", "paused")
        return self.under_way and going_on and not self.leaving

    @property
    def wave_to_approve(self) -> WaveView | None:
        """The wave that the operator can approve now, if any."""
        wave = self.run.awaited_wave
        return wave if self.can_steer and wave is not self._approved else None

    def can_retry(self, target: TargetView) -> bool:
        """Tell whether the run would accept a retry of this target."""
        if self.replay or self.watching or self.stream_ended or self.leaving:
            return False
        if not target.status.failed:
            return False
        return self.run.state.finished is None or self.run.state.finished.retryable

    @property
    def should_close(self) -> bool:
        """Whether the screen should close with no key pressed."""
        if self.replay or not self.over:
            return False
        end = self.run.state.finished
        signalled = end and end.exit_code in (ExitCode.INTERRUPTED, ExitCode.TERMINATED)
        return bool(self._close_when_done or self.leaving or signalled or (end and end.errors))
