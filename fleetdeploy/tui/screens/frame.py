"""What screens and dialogs share: canvases that are repainted together, and keys."""

from collections.abc import Iterable
from typing import ClassVar

from rich.style import Style
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.message import Message
from textual.screen import ModalScreen, Screen
from textual.widget import Widget

from fleetdeploy.model.operator_commands import Command
from fleetdeploy.report.grouping import grouped
from fleetdeploy.tui.headings import header
from fleetdeploy.tui.lines import BLANK, Line, Page, Paragraph, laid_out, span
from fleetdeploy.tui.look import BOLD, KEY, PLAIN
from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.status import WATCHED, Status
from fleetdeploy.tui.widgets.canvas import Canvas, Drawing, Pager
from fleetdeploy.tui.widgets.chrome import Footer, key_name

_FAR = 10**9
_TALL = 32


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
    """A screen with a heading, a body that scrolls, and a footer."""

    DEFAULT_CSS = "Frame { overflow: hidden hidden; }"
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = []

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.pager = Pager()
        """The pager, for the screens that show a page of text."""
        self.top = Drawing(lambda width: [header(session, width), *self.heading(width)])

    def compose(self) -> ComposeResult:
        return [self.top, *self.body(), Footer()]

    def heading(self, width: int) -> Iterable[Line]:
        """Draw the lines between the header and the body."""
        return []

    def body(self) -> Iterable[Widget]:
        """Return the widgets between the heading and the footer."""
        return [self.pager]

    @property
    def tall(self) -> bool:
        """Whether the screen has enough rows for more detail."""
        return self.app.size.height >= _TALL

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


class Confirm(Frame, ModalScreen[None], inherit_bindings=False):
    """A dialog that sends its command on `y`. It closes once the command no longer applies."""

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

    def __init__(self, session: Session, command: Command, question: str, consequence: str) -> None:
        super().__init__(session)
        self.command = command
        self._text = [Paragraph(question, BOLD), BLANK, Paragraph(consequence), BLANK]

    def compose(self) -> ComposeResult:
        yield Vertical(Drawing(lambda width: laid_out(self._text, width - 2)), Footer())

    async def action_answer(self, yes: bool) -> None:
        """Close the dialog, and send its command if the answer is yes and it still applies."""
        if yes and self.session.accepts(self.command):
            self.send(self.command)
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

    def _page(self) -> Page:
        keys = grouped((binding.tooltip, key_name(binding)) for binding in self._explained)
        yield from (BLANK, Paragraph("Keys", BOLD))
        for explanation, names in keys.items():
            yield _entry(" ".join(dict.fromkeys(names)), KEY, explanation)
        yield _entry("mouse", KEY, "Click selects, a double click opens, the wheel scrolls")
        yield from (BLANK, Paragraph("States", BOLD))
        watching, command = self.session.watching, self.session.run.command
        for status in WATCHED if watching else Status:
            meaning = WATCHED[status][1] if watching else status.meaning
            yield _entry(f"{status.sign} {status.label(command)}", status.style, meaning)


def _entry(term: str, style: Style, meaning: str) -> Paragraph:
    return Paragraph(meaning, PLAIN, [span(f"  {term:16}", style)])
