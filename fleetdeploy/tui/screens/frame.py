"""What screens and dialogs share: canvases that are repainted together, and keys."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.message import Message
from textual.screen import Screen

from fleetdeploy.model.commands import Command
from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.widgets.canvas import Canvas

_FAR = 10**9


def key(keys: str, action: str, label: str, explanation: str, *, show: bool = True) -> Binding:
    """With priority, keys take effect strictly in order, however fast they are typed."""
    return Binding(keys, action, label, show=show, priority=True, tooltip=explanation)


SCROLL_KEYS: list[BindingType] = [
    key("up,k", "move(-1)", "", "Up", show=False),
    key("down,j", "move(1)", "", "Down", show=False),
    key("pageup", "page(-1)", "", "A page up", show=False),
    key("pagedown", "page(1)", "", "A page down", show=False),
    key("home,g", f"move(-{_FAR})", "", "To the top", show=False),
    key("end,G", f"move({_FAR})", "", "To the bottom", show=False),
]


class Changed(Message):
    """A command went out, so the run is about to look different."""


class Frame(Screen[None], inherit_bindings=False):
    DEFAULT_CSS = "Frame { overflow: hidden hidden; }"
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = []

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session

    @property
    def scrolled(self) -> Canvas:
        """What the arrow keys move."""
        raise NotImplementedError

    def repaint(self) -> None:
        for canvas in self.walk_children(Canvas):
            if canvas.display:
                canvas.repaint()

    def send(self, command: Command) -> None:
        self.session.send(command)
        self.app.post_message(Changed())

    def on_mount(self) -> None:
        self.repaint()

    def on_screen_resume(self) -> None:
        self.repaint()

    def on_resize(self) -> None:
        self.repaint()

    def action_move(self, by: int) -> None:
        self.scrolled.move(by)
        self.repaint()

    def action_page(self, by: int) -> None:
        self.action_move(by * max(1, self.scrolled.size.height - 2))
