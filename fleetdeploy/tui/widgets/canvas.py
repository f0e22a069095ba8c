"""The base of every widget: it sends the terminal only the lines that changed."""

from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from fleetdeploy.tui.lines import Line, fit
from fleetdeploy.tui.state.session import Session

_WHEEL_LINES = 3


class Canvas(Widget):
    """As tall as what it draws, unless `fills` gives it the room that the others leave."""

    DEFAULT_CSS = "Canvas { width: 1fr; height: 0; }"
    fills = False

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.lines: list[Line] = []
        self._strips: list[Strip] = []
        self._drawn_width = 0
        self._height: int | str = 0

    def draw(self, width: int) -> list[Line]:
        raise NotImplementedError

    def move(self, by: int) -> None:
        """Scroll by some lines, if there is more than fits."""

    def on_mouse_scroll_down(self) -> None:
        self.wheel(_WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self.wheel(-_WHEEL_LINES)

    def wheel(self, by: int) -> None:
        self.move(by)
        self.repaint()

    def on_resize(self) -> None:
        self.repaint()

    def repaint(self) -> None:
        width = self.size.width or self.app.size.width
        before = self.lines if width == self._drawn_width else []
        self.lines, self._drawn_width = self.draw(width), width
        strips = self._strips
        self._strips = []
        for y, line in enumerate(self.lines):
            if y < len(before) and line == before[y]:
                self._strips.append(strips[y])
            else:
                self._strips.append(Strip(fit(line, width), width))
                self.refresh(Region(0, y, width, 1))
        if (gone := len(strips) - len(self.lines)) > 0:
            self.refresh(Region(0, len(self.lines), width, gone))
        height = "1fr" if self.fills else len(self.lines)
        if height != self._height:
            self.styles.height = self._height = height

    def render_line(self, y: int) -> Strip:
        return self._strips[y] if y < len(self._strips) else Strip.blank(self.size.width)

    def render_lines(self, crop: Region) -> list[Strip]:
        """There is no border or padding to add, so Textual's styling pass is left out."""
        strips = [
            self.render_line(y).crop_extend(crop.x, crop.right, None) for y in crop.line_range
        ]
        for line_filter in self.get_line_filters():
            strips = [strip.apply_filter(line_filter, self.styles.background) for strip in strips]
        return strips
