"""Scrolls through a page, wrapping only as far as the user has read."""

from collections.abc import Callable, Hashable, Iterator
from itertools import islice

from fleetdeploy.tui.lines import Line, Page, span, spread
from fleetdeploy.tui.look import DIM
from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.widgets.canvas import Canvas

_WIDEST = 160


class Pager(Canvas):
    fills = True

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.open(tuple)

    def open(
        self, page: Callable[[], Page], version: Callable[[], Hashable] = int, *, tail: bool = False
    ) -> None:
        """`page` is called again when `version` changes. With `tail`, the view follows the end."""
        self._page, self._version = page, version
        self._tail = self._follows = tail
        self._top = 0
        self._read_for: Hashable = None
        self._read: list[Line] = []
        self._unread: Iterator[Line] = iter(())

    def move(self, by: int) -> None:
        self._top = max(0, self._top + by)
        self._follows = False
        self.repaint()
        self._follows = self._tail and self._top + self.size.height >= len(self._read)

    def draw(self, width: int) -> list[Line]:
        if not (height := self.size.height):
            return []
        if self._read_for != (read_for := (width, self._version())):
            room = min(width - 4, _WIDEST)
            self._read_for, self._read = read_for, []
            self._unread = (line for paragraph in self._page() for line in paragraph.wrapped(room))
        wanted = None if self._follows else max(0, self._top + height + 1 - len(self._read))
        self._read.extend(islice(self._unread, wanted))
        last_top = max(0, len(self._read) - height)
        self._top = last_top if self._follows else min(self._top, last_top)
        lines = [[span(" "), *line] for line in self._read[self._top : self._top + height]]
        if self._top:
            lines[0] = spread(lines[0], [span("↑ ", DIM)], width)
        if self._top < last_top:
            lines[-1] = spread(lines[-1], [span("↓ ", DIM)], width)
        return lines
