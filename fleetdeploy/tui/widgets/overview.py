"""The top of the screen under `status --watch`: the versions in use, and who holds locks."""

from collections import Counter
from collections.abc import Hashable
from itertools import groupby

from fleetdeploy.model.text import counted
from fleetdeploy.report import status
from fleetdeploy.tui.lines import Line, joined, span
from fleetdeploy.tui.look import BOLD, BUSY, DIM
from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.widgets.canvas import Canvas
from fleetdeploy.tui.widgets.progress import TALL, tally


class Overview(Canvas):
    """The versions in use, the count of each status, and the runs that hold locks."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._drawn_for: Hashable = None

    def draw(self, width: int) -> list[Line]:
        run, tall = self.session.run, self.app.size.height >= TALL
        drawn_for = (run.version, width, tall)
        if self._drawn_for == drawn_for:
            return self.lines
        self._drawn_for = drawn_for
        most = 5 if tall else 2
        lines = [*_cut(self._versions(), most), tally(run, width), *_cut(self._holders(), most)]
        return [[], *lines, []] if tall else lines

    def _versions(self) -> list[Line]:
        read = [t.plan for t in self.session.run.targets.values() if t.state.outcome or t.holder]
        lines = []
        for release, rows in groupby(status.versions(read).rows, key=lambda row: row[0]):
            counts = (
                [span(f"{count} on ", DIM), span(version)]
                if version not in status.NO_VERSION
                else [span(f"{count} {version}", DIM)]
                for _, version, count, _ in rows
            )
            lines.append([span(f" {release}  ", BOLD), *joined(counts, span(", ", DIM))])
        return lines

    def _holders(self) -> list[Line]:
        holders = Counter(target.holder for target in self.session.run.in_flight if target.holder)
        if not holders:
            return [[span(" No target is locked by a run.", DIM)]]
        return [
            [span(f" ● {counted(count, 'lock')}: ", BUSY + BOLD), span(holder)]
            for holder, count in sorted(holders.items())
        ]


def _cut(lines: list[Line], most: int) -> list[Line]:
    """Keep the first lines, and say on the last of them how many are left out."""
    if len(lines) > most:
        lines[most - 1].insert(0, span(f" (+{len(lines) - most} more)", DIM))
    return lines[:most]
