"""What screens and dialogs share: canvases that are repainted together, and keys."""

from collections.abc import Callable, Iterable
from typing import ClassVar

from rich.style import Style
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.message import Message
from textual.screen import ModalScreen, Screen

from fleetdeploy.model.operator_commands import Command
from fleetdeploy.tui.lines import BLANK, Line, Page, Paragraph, span
from fleetdeploy.tui.look import BOLD, KEY, PLAIN, STATUS
from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.state.target import Status
from fleetdeploy.tui.widgets.canvas import Canvas, Pager
from fleetdeploy.tui.widgets.chrome import Footer, Header, key_name

_FAR = 10**9

_MEANINGS = {
    Status.FAILED: "Did not become healthy",
    Status.UNKNOWN: "Contact was lost",
    Status.ROLLED_BACK: "Failed, and was undone",
    Status.STUCK: "In flight, and something is wrong",
    Status.BLOCKED: "The plan refuses it",
    Status.RUNNING: "In flight",
    Status.DEFERRED: "Waits for a window or an approval",
    Status.QUEUED: "Its turn has not come",
    Status.SKIPPED: "Never started",
    Status.HELD: "The inventory keeps it from any change",
    Status.DEPLOYED: "Changed, and healthy",
    Status.REMOVED: "Uninstalled",
    Status.UNCHANGED: "Needed no change, and is healthy",
}
_WATCHED_MEANINGS = {
    Status.FAILED: "Is not healthy, and no run has locked it",
    Status.UNKNOWN: "Could not be read",
    Status.ROLLED_BACK: "A change failed in the last hour, and was undone",
    Status.STUCK: "Locked by a run, and something is wrong",
    Status.RUNNING: "Locked by a run",
    Status.QUEUED: "Its cluster is still being read",
    Status.SKIPPED: "Not installed",
    Status.HELD: _MEANINGS[Status.HELD],
    Status.DEPLOYED: "Changed while you watched, and healthy",
    Status.UNCHANGED: "Healthy",
}


def key(keys: str, action: str, label: str, explanation: str, *, show: bool = True) -> Binding:
    """Bind a key with priority, so that keys take effect in order however fast they are typed."""
    return Binding(keys, action, label, show=show, priority=True, tooltip=explanation)


SCROLL_KEYS: list[BindingType] = [
    key("up,k", "move(-1)", "", "Up", show=False),
    key("down,j", "move(1)", "", "Down", show=False),
    key("pageup", "page(-1)", "", "A page up", show=False),
    key("pagedown", "page(1)", "", "A page down", show=False),
    key("home,g", f"move(-{_FAR})", "", "To the top", show=False),
    key("end,G", f"move({_FAR})", "", "To the bottom", show=False),
]
TAB_KEYS: list[BindingType] = [
    key("tab,right", "tab(1)", "Next tab", "The next tab"),
    key("shift+tab,left", "tab(-1)", "", "The previous tab", show=False),
]


class Changed(Message):
    """Posted when a command has been sent to the run, so that the app repaints soon."""


class Frame(Screen[None], inherit_bindings=False):
    """A screen of canvases, one of which scrolls."""

    DEFAULT_CSS = "Frame { overflow: hidden hidden; }"
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = []

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.pager = Pager(session)
        """The pager, for the screens that show a page of text."""

    @property
    def scrolled(self) -> Canvas:
        """What the arrow keys move."""
        return self.pager

    def repaint(self) -> None:
        """Draw each visible canvas again."""
        for canvas in self.walk_children(Canvas):
            if canvas.display:
                canvas.repaint()

    def send(self, command: Command) -> None:
        """Send a command to the run, and repaint soon to show its answer."""
        self.session.send(command)
        self.app.post_message(Changed())

    def on_mount(self) -> None:
        self.repaint()

    def on_screen_resume(self) -> None:
        self.repaint()

    def on_resize(self) -> None:
        self.repaint()

    def action_move(self, by: int) -> None:
        """Scroll by some lines."""
        self.scrolled.move(by)
        self.repaint()

    def action_page(self, by: int) -> None:
        """Scroll by some pages."""
        self.action_move(by * max(1, self.scrolled.size.height - 2))


class _Question(Canvas):
    def __init__(self, session: Session, text: list[Paragraph]) -> None:
        super().__init__(session)
        self._text = text

    def draw(self, width: int) -> list[Line]:
        return [[span(" "), *line] for part in self._text for line in part.wrapped(width - 2)]


class Confirm(Frame, ModalScreen[None], inherit_bindings=False):
    """A dialog that sends its command on `y`. It closes by itself once the question is moot."""

    DEFAULT_CSS = """
    Confirm:ansi { align: center middle; background: transparent; }
    Confirm > Vertical {
        width: 64; max-width: 100%; height: auto; padding: 0 1;
        border: round ansi_yellow; background: ansi_default;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("y", "answer(True)", "Yes", ""),
        key("n,escape,q", "answer(False)", "No", ""),
    ]

    def __init__(
        self,
        session: Session,
        command: Command,
        question: str,
        consequence: str,
        applies: Callable[[], bool],
    ) -> None:
        super().__init__(session)
        self.applies = applies
        self._command = command
        self._text = [Paragraph(question, BOLD), BLANK, Paragraph(consequence), BLANK]

    def compose(self) -> ComposeResult:
        yield Vertical(_Question(self.session, self._text), Footer(self.session))

    async def action_answer(self, yes: bool) -> None:
        """Close the dialog, and send its command if the answer is yes and it still applies."""
        if yes and self.applies():
            self.send(self._command)
        await self.app.pop_screen()


class Help(Frame):
    """The screen that explains the keys and the states."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape,q,question_mark", "app.pop_screen", "Back", ""),
        *SCROLL_KEYS,
    ]

    def __init__(self, session: Session, bindings: Iterable[Binding]) -> None:
        super().__init__(session)
        self._explained = list(bindings)
        self.pager.open(self._page)

    def compose(self) -> ComposeResult:
        yield from (Header(self.session), self.pager, Footer(self.session))

    def _page(self) -> Page:
        keys: dict[str, list[str]] = {}
        for binding in self._explained:
            keys.setdefault(binding.tooltip, []).append(key_name(binding))
        yield BLANK
        yield Paragraph("Keys", BOLD)
        for explanation, names in keys.items():
            yield _entry(" ".join(dict.fromkeys(names)), KEY, explanation)
        yield _entry("mouse", KEY, "Click selects, a double click opens, the wheel scrolls")
        yield BLANK
        yield Paragraph("States", BOLD)
        command = self.session.run.state.command
        meanings = _WATCHED_MEANINGS if self.session.watching else _MEANINGS
        for status, meaning in meanings.items():
            sign, style = STATUS[status]
            yield _entry(f"{sign} {status.label_under(command)}", style, meaning)


def _entry(term: str, style: Style, meaning: str) -> Paragraph:
    return Paragraph(meaning, PLAIN, [span(f"  {term:16}", style)])
