"""The keys that steer the run, which work on every screen."""

from typing import ClassVar

from textual.binding import Binding, BindingType

from fleetdeploy.model.operator_commands import Abort, Approve, Command, Pause, Resume, Retry, Stop
from fleetdeploy.model.text import counted, listed
from fleetdeploy.report import wording
from fleetdeploy.tui.screens.frame import SCROLL_KEYS, Confirm, Frame, Help, key
from fleetdeploy.tui.state.run import tally
from fleetdeploy.tui.state.target import TargetView

_COMMANDS = ("start", "pause", "resume", "approve", "retry", "abort", "interrupt")
_PLAYBACK = ("play", "speed", "skip")
_NOT_WHEN_WATCHING = (*_COMMANDS, *_PLAYBACK, "plan", "inspect", "show")


class RunScreen(Frame):
    """A screen with the keys that steer, replay or leave the run."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("p", "pause", "Pause", "Pause, or resume. Targets in flight go on"),
        key("p", "resume", "Resume", "Pause, or resume. Targets in flight go on"),
        key("a", "approve", "Approve", "Approve the wave that waits (asks first)"),
        key("r", "retry", "Retry", "Retry the selected target, if it failed (asks first)"),
        key("x", "abort", "Abort", "Abort: stop writing now (asks first)", show=False),
        key("space", "play", "Play/pause", "Play the run back in time, or hold it"),
        key("plus", "speed(1)", "Faster", "Play faster"),
        key("minus", "speed(-1)", "Slower", "Play slower"),
        key("e", "skip", "End", "Skip to the end of the run"),
        key("q", "leave", "Quit", "Quit. If that stops a run, it asks and lets targets finish"),
        key("question_mark", "help", "Help", "This help"),
        *SCROLL_KEYS,
    ]

    @property
    def target(self) -> TargetView | None:
        """The target that the keys are about."""
        return None

    @property
    def typing(self) -> bool:
        """Whether keys go to a text field."""
        return self.focused is not None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        session, replay = self.session, self.session.replay
        if session.watching and action in _NOT_WHEN_WATCHING:
            return False
        match action:
            case "pause":
                return session.accepts(Pause())
            case "resume":
                return session.accepts(Resume())
            case "abort":
                return session.accepts(Abort())
            case "approve":
                return session.wave_to_approve is not None
            case "retry":
                return self.target is not None and session.accepts(Retry(self.target.plan.id))
            case "play":
                return replay is not None and session.rolling
            case "speed" | "skip":
                return replay is not None and not replay.at_end
        return True

    async def action_back(self) -> None:
        """Return to the screen before."""
        await self.app.pop_screen()

    def action_pause(self) -> None:
        """Pause the run."""
        self.send(Pause())

    def action_resume(self) -> None:
        """Resume the run."""
        self.send(Resume())

    async def action_approve(self) -> None:
        """Ask whether to approve the wave that is waiting."""
        run, wave = self.session.run, self.session.wave_to_approve
        if wave:
            changing = [target.plan for target in run.work[wave]]
            names = listed([target.id for target in changing], 3)
            failed = tally(run.targets.values()).failed
            so_far = f"{counted(failed, 'target')} failed" if failed else "Nothing has failed"
            advice = "To look around first, answer no. The key a asks again."
            consequence = f"{wording.work(changing)}\n{names}\n\n{so_far} so far. {advice}"
            await self._ask(Approve(wave), f"Approve wave {wave}?", consequence)

    async def action_retry(self) -> None:
        """Ask whether to retry the selected target."""
        target = self.target
        if target:
            consequence = f"With the same chart and values. Last time: {target.reason[:300]}"
            await self._ask(Retry(target.plan.id), f"Retry {target.plan.id}?", consequence)

    async def action_abort(self) -> None:
        """Ask whether to abort the run."""
        consequence = (
            "All work stops now. Targets in flight may be left half changed, and are not "
            "checked or rolled back."
        )
        await self._ask(Abort(), "Abort the run?", consequence)

    async def action_leave(self) -> None:
        """Close the UI, or ask first if that would stop a rollout."""
        if not self.session.under_way:
            if self.session.live:
                self.session.send(Stop())
            self.app.exit()
        elif self.session.accepts(Stop()):
            consequence = (
                "No further target starts. Those in flight finish first, and then this closes."
            )
            await self._ask(Stop(), "Stop the run and quit?", consequence)

    def action_play(self) -> None:
        """Play or pause a replay."""
        if self.session.replay:
            self.session.tick()
            self.session.replay.toggle()
            self.repaint()

    def action_speed(self, steps: int) -> None:
        """Make a replay faster, or slower if `steps` is negative."""
        if self.session.replay:
            self.session.replay.change_speed(steps)
            self.repaint()

    def action_skip(self) -> None:
        """Skip to the end of a replay."""
        if self.session.replay:
            self.session.replay.skip_to_end()
            self.repaint()

    async def action_help(self) -> None:
        """Show the keys that apply to this screen."""
        hidden: tuple[str, ...] = _COMMANDS if self.session.replay else _PLAYBACK
        if self.session.watching:
            hidden = _NOT_WHEN_WATCHING
        owners = (*type(self).__mro__, type(self.app))
        declared = [binding for owner in owners for binding in vars(owner).get("BINDINGS", ())]
        offered = [
            binding
            for binding in Binding.make_bindings(declared)
            if binding.tooltip and not binding.action.startswith(hidden)
        ]
        offered.sort(key=lambda binding: binding.action.startswith(("move", "page")))
        await self.app.push_screen(Help(self.session, offered))

    async def _ask(self, command: Command, question: str, consequence: str) -> None:
        await self.app.push_screen(Confirm(self.session, command, question, consequence))
