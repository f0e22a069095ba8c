"""Works out where each target's cell goes on the fleet map.

If the map is too small, it first narrows the cells, then lets one cell stand for several targets,
and at last leaves out the clusters' names.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from math import ceil
from typing import NamedTuple

from fleetdeploy.tui.state.target import TargetView

Cell = Sequence[TargetView]
Clusters = Mapping[str, Sequence[TargetView]]

LONGEST_NAME = 18
_GAP = 2
_MOST_FOR_WIDE_CELLS = 500


class Block(NamedTuple):
    """A row of adjacent cells that starts at column `x`, after an optional cluster name."""

    x: int
    name: str
    cells: Sequence[Cell]


class MapLayout(NamedTuple):
    """The rows of the map, and the scale at which they are drawn."""

    rows: list[list[Block]]
    name_width: int
    """The width of the clusters' names, with the space after them. 0 if names are left out."""
    cell_width: int
    per_cell: int
    """How many targets a cell stands for."""

    def cell_at(self, x: int, y: int) -> Cell | None:
        """Return the targets of the cell at a position, if there is one."""
        for block in self.rows[y] if 0 <= y < len(self.rows) else ():
            index = (x - block.x - self.name_width) // self.cell_width
            if 0 <= index < len(block.cells):
                return block.cells[index]
        return None


def lay_out(clusters: Clusters, width: int, height: int | None) -> MapLayout:
    """Lay out the map. Without a height, every target has a cell and every cluster its name."""
    sizes = [len(targets) for targets in clusters.values()]
    name_width = min(LONGEST_NAME, max(map(len, clusters))) + 1
    for per_cell in _scales():
        may_be_wide = per_cell == 1 and sum(sizes) <= _MOST_FOR_WIDE_CELLS
        for cell_width in (2, 1) if may_be_wide else (1,):
            widest = ceil(max(sizes) / per_cell) * cell_width
            columns = max(1, (width + _GAP) // (name_width + widest + _GAP))
            per_row = max(1, (width - name_width) // cell_width)
            if height is None:
                fits = widest <= per_row * cell_width or cell_width == 1
            elif columns == 1:
                fits = sum(ceil(size / per_cell / per_row) for size in sizes) <= height
            else:
                needed = ceil(len(sizes) / height)
                fits, columns = needed <= columns, needed
            if fits:
                layout = MapLayout([], name_width, cell_width, per_cell)
                return _named(clusters, layout, columns, per_row)
        if per_cell >= max(sizes):
            break
    return _unnamed(clusters, max(1, width), height or 1)


def _scales() -> Iterator[int]:
    """Yield the numbers of targets that a cell can stand for: 1, 2, 3, 5, 10, 20 and so on."""
    return (step * 10**power for power in count() for step in (1, 2, 3, 5))


def _chunks(targets: Sequence[TargetView], size: int) -> list[Cell]:
    return [targets[start : start + size] for start in range(0, len(targets), size)]


def _named(clusters: Clusters, layout: MapLayout, columns: int, per_row: int) -> MapLayout:
    """Fill an empty layout with the clusters side by side, each after its name."""
    rows, name_width, cell_width, per_cell = layout
    cells_of = {name: _chunks(targets, per_cell) for name, targets in clusters.items()}
    stride = name_width + max(map(len, cells_of.values())) * cell_width + _GAP
    for index, (name, cells) in enumerate(cells_of.items()):
        place = index % columns
        if place:
            rows[-1].append(Block(place * stride, name, cells))
        else:
            for start in range(0, len(cells), per_row):
                rows.append([Block(0, "" if start else name, cells[start : start + per_row])])
    return layout


def _unnamed(clusters: Clusters, width: int, height: int) -> MapLayout:
    """Lay out cells with no names, and with a space between clusters if there is room."""
    groups = list(clusters.values())
    # A cluster needs at least a cell and a space. If even that is too much, all are run together.
    if len(groups) > (width + 1) // 2 * height:
        groups = [[target for group in groups for target in group]]
    for per_cell in _scales():
        rows: list[list[Block]] = [[]]
        x = 0
        for group in groups:
            cells = _chunks(group, per_cell)
            for start in range(0, len(cells), width):
                piece = cells[start : start + width]
                if x + len(piece) > width:
                    rows.append([])
                    x = 0
                rows[-1].append(Block(x, "", piece))
                x += len(piece) + 1
        if len(rows) <= height:
            break
    return MapLayout(rows, 0, 1, per_cell)
