"""Draws a cell for each target, by cluster. A cell for several targets shows the worst."""

from collections.abc import Hashable
from itertools import groupby
from operator import attrgetter

from textual import events

from fleetdeploy.model.text import counted
from fleetdeploy.report.grouping import grouped
from fleetdeploy.tui.lines import Line, column, length, rule, span
from fleetdeploy.tui.look import BOLD, PLAIN, REVERSE
from fleetdeploy.tui.state.listing import Listing
from fleetdeploy.tui.state.map_layout import Block, MapLayout, lay_out
from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.state.target import TargetView
from fleetdeploy.tui.widgets.canvas import Canvas
from fleetdeploy.tui.widgets.table import Picked

_STATUS = attrgetter("status")


class FleetMap(Canvas):
    """The map of the fleet. With `fills`, it has a cell for every target, and scrolls."""

    def __init__(self, session: Session, listing: Listing) -> None:
        super().__init__()
        self.session = session
        self._listing = listing
        self._clusters: dict[str, list[TargetView]] = {}
        self._layout_for: Hashable = None
        self._map = MapLayout([], 0, 1, 1)
        self._drawn_for: Hashable = None
        self._top = 0

    def move(self, by: int) -> None:
        if self.fills:
            self._top = max(0, min(self._top + by, len(self._map.rows) - self.size.height + 1))

    def draw(self, width: int) -> list[Line]:
        run, selected = self.session.run, self._listing.selected
        if not run.targets:
            return []
        room = max(1, self.size.height - 1 if self.fills else self.app.size.height // 4 - 2)
        most_rows = None if self.fills else room
        layout_for = (run, width, most_rows)
        if self._layout_for != layout_for:
            self._layout_for, self._top = layout_for, 0
            self._clusters = grouped((t.plan.cluster, t) for t in run.targets.values())
            self._map = lay_out(self._clusters, width - 2, most_rows)
        drawn_for = (layout_for, run.version, selected, self._top, room)
        if self._drawn_for == drawn_for:
            return self.lines
        self._drawn_for = drawn_for

        note = counted(len(self._clusters), "cluster")
        if self._map.per_cell > 1:
            note += f", a cell is the worst of {self._map.per_cell} targets"
        shown = self._map.rows[self._top : self._top + room]
        if len(shown) < len(self._map.rows):
            note += f", lines {self._top + 1}-{self._top + len(shown)} of {len(self._map.rows)}"
        lines = [rule([span("Fleet", BOLD)], note, width)]
        for blocks in shown:
            line: Line = []
            x = -1
            for block in blocks:
                drawn = self._block(block, selected)
                line += [span(" " * (block.x - x)), *drawn]
                x = block.x + length(drawn)
            lines.append(line)
        return lines

    def _block(self, block: Block, selected: TargetView | None) -> Line:
        name_width, padding = self._map.name_width, " " * (self._map.cell_width - 1)
        line = [column(block.name, name_width - 1, PLAIN), span(" ")] if name_width else []
        cells = ((min(map(_STATUS, cell)), selected in cell) for cell in block.cells)
        for (status, chosen), alike in groupby(cells):
            if chosen:
                line += [span(status.sign, status.style + REVERSE), span(padding)]
            else:
                line.append(span((status.sign + padding) * len(list(alike)), status.style))
        return line

    def on_click(self, event: events.Click) -> None:
        # The first line is the title, and the first column is a margin.
        if event.y and (cell := self._map.cell_at(event.x - 1, self._top + event.y - 1)):
            self.post_message(Picked(min(cell, key=_STATUS), opened=event.chain > 1))
