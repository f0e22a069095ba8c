"""The base of every widget, which redraws only the lines that changed, and a pager."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import islice

from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from fleetdeploy.tui.lines import Line, Page, fit, laid_out, span, spread
from fleetdeploy.tui.look import DIM

_WHEEL_LINES = 3
_WIDEST = 160


class Canvas(Widget):
    """A widget that draws lines. It is as tall as they are, unless it `fills` the room left."""

    DEFAULT_CSS = "Canvas { width: 1fr; height: 0; }"
    fills = False

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[Line] = []
        self._strips: list[Strip] = []
        self._drawn_width = 0
        self._height: int | str = 0

    def draw(self, width: int) -> list[Line]:
        """Return the lines to show."""
        raise NotImplementedError

    def move(self, by: int) -> None:
        """Scroll by some lines, if there is more than fits."""

    def on_mouse_scroll_down(self) -> None:
        self.wheel(_WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self.wheel(-_WHEEL_LINES)

    def wheel(self, by: int) -> None:
        """Scroll for a turn of the mouse wheel."""
        self.move(by)
        self.repaint()

    def on_resize(self) -> None:
        self.repaint()

    def repaint(self) -> None:
        """Draw again, and refresh only the lines that have changed."""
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
        gone = len(strips) - len(self.lines)
        if gone > 0:
            self.refresh(Region(0, len(self.lines), width, gone))
        height = "1fr" if self.fills else len(self.lines)
        if height != self._height:
            self.styles.height = self._height = height

    def render_line(self, y: int) -> Strip:
        return self._strips[y] if y < len(self._strips) else Strip.blank(self.size.width)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Return the visible lines without Textual's styling pass, which adds nothing."""
        strips = [
            self.render_line(y).crop_extend(crop.x, crop.right, None) for y in crop.line_range
        ]
        for line_filter in self.get_line_filters():
            strips = [strip.apply_filter(line_filter, self.styles.background) for strip in strips]
        return strips


class Drawing(Canvas):
    """A canvas that shows the lines of a function, which is given the width."""

    def __init__(self, draw: Callable[[int], Iterable[Line]]) -> None:
        super().__init__()
        self._draw = draw

    def draw(self, width: int) -> list[Line]:
        return list(self._draw(width))


class Pager(Canvas):
    """A canvas that scrolls through a page, and wraps only as much of it as has been seen."""

    fills = True

    def __init__(self) -> None:
        super().__init__()
        self.open(lambda: ())

    def open(
        self,
        page: Callable[[], Page],
        if_empty: str = "",
        *,
        version: Callable[[], Hashable] = lambda: None,
        tail: bool = False,
    ) -> None:
        """Show a page, or the text `if_empty` if it has no lines.

        The page is made again when `version` changes. With `tail`, the pager follows its end.
        """
        self._page, self._if_empty, self._version = page, if_empty, version
        self._tail = self._follows_end = tail
        self._top = 0
        self._read_for: Hashable = None
        self._read: list[Line] = []
        self._unread: Iterator[Line] = iter(())

    def move(self, by: int) -> None:
        self._top = max(0, self._top + by)
        self._follows_end = False
        self.repaint()
        self._follows_end = self._tail and self._top + self.size.height >= len(self._read)

    def draw(self, width: int) -> list[Line]:
        height = self.size.height
        if not height:
            return []
        read_for = (width, self._version())
        if self._read_for != read_for:
            self._read_for, self._read = read_for, []
            self._unread = laid_out(self._page(), min(width - 4, _WIDEST))
        wanted = None if self._follows_end else max(0, self._top + height + 1 - len(self._read))
        self._read.extend(islice(self._unread, wanted))
        last_top = max(0, len(self._read) - height)
        self._top = last_top if self._follows_end else min(self._top, last_top)
        lines = self._read[self._top : self._top + height]
        if self._top:
            lines[0] = spread(lines[0], [span("↑ ", DIM)], width)
        if self._top < last_top:
            lines[-1] = spread(lines[-1], [span("↓ ", DIM)], width)
        return lines or [[span(" "), span(self._if_empty, DIM)]]
