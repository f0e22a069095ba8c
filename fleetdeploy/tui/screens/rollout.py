"""The screens that show how far the rollout is, what is stuck, and why."""

from itertools import islice
from typing import ClassVar

from textual.binding import BindingType
from textual.widget import Widget

from fleetdeploy.report import wording
from fleetdeploy.tui import pages
from fleetdeploy.tui.headings import banner, latest_notice
from fleetdeploy.tui.lines import Line, laid_out, length, rule, span
from fleetdeploy.tui.look import BOLD, DIM
from fleetdeploy.tui.progress import progress
from fleetdeploy.tui.screens.base import RunScreen
from fleetdeploy.tui.screens.frame import key
from fleetdeploy.tui.screens.listing import ListingScreen
from fleetdeploy.tui.screens.plan import PlanScreen
from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.state.target import TargetView
from fleetdeploy.tui.widgets.canvas import Canvas, Drawing
from fleetdeploy.tui.widgets.fleet_map import FleetMap
from fleetdeploy.tui.widgets.table import RolloutTable

_TABLE_HEADINGS = 2


class RolloutScreen(ListingScreen):
    """The main screen: progress, the map, the table and the selected target's details."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("w", "why", "Why", "Why: all failures grouped by cause, and the run's notices"),
        key("l", "inspect('Logs')", "Logs", "The selected target's logs"),
        key("d", "inspect('Diff')", "Diff", "The selected target's diff"),
        key("m", "map", "Map", "The whole map, with a cell for every target"),
        key("v", "plan", "Plan", "View the plan"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session, RolloutTable(session))
        self._map = FleetMap(session, self.listing)

    @property
    def scrolled(self) -> Canvas:
        return self._map if self._map.fills else self.table

    @property
    def target(self) -> TargetView | None:
        return self.listing.selected

    def heading(self, width: int) -> list[Line]:
        summary = progress(self.session, width, tall=self.tall)
        return [*summary, *banner(self.session), *latest_notice(self.session.run)]

    def body(self) -> list[Widget]:
        return [self._map, self.table, Drawing(self.detail_pane), self.filter_bar]

    def detail_pane(self, width: int) -> list[Line]:
        """Draw the selected target's cause and next step, and as much more as there is room for."""
        room = max(6 if self.tall else 2, self._spare_rows() - 1)
        target = self.target
        if target is None:
            return [rule([], "", width), *[[]] * room]
        lines = list(islice(laid_out(pages.details(target), width - 2), room + 1))
        next_is_text = len(lines) > room and length(lines[room]) > 1
        if next_is_text:
            lines[room - 1].append(span(" …", DIM))
        what = target.cause.reason if target.cause else wording.versions(target.plan)
        note = ", ".join(filter(None, (what, target.time_taken(self.session.now))))
        title = rule([target.status.with_sign(), span(target.plan.id, BOLD)], note, width)
        return [title, *lines[:room], *[[]] * (room - len(lines))]

    def _spare_rows(self) -> int:
        """Count the rows that are left when the table shows every target that it lists."""
        if self._map.fills:
            return 0
        above = len(self.top.lines) + len(self._map.lines)
        table = _TABLE_HEADINGS + max(1, len(self.listing.rows))
        below = 2 if self.filter_bar.display else 1
        return self.app.size.height - above - table - below

    def show_table(self) -> None:
        self._map.fills, self.table.display = False, True

    @property
    def can_go_back(self) -> bool:
        return self._map.fills or self.listing.picked is not None

    async def go_back(self) -> None:
        if self._map.fills:
            self.show_table()
        else:
            self.listing.picked = None
        self.repaint()

    def action_map(self) -> None:
        """Switch between the table and the full map."""
        self._map.fills = not self._map.fills
        self.table.display = not self._map.fills
        self.repaint()

    async def action_why(self) -> None:
        """Show the failures, grouped by cause."""
        await self.app.push_screen(FailuresScreen(self.session))

    async def action_plan(self) -> None:
        """Show the plan again."""
        await self.app.push_screen(PlanScreen(self.session))


class FailuresScreen(RunScreen):
    """The screen that explains each cause of failure once."""

    BINDINGS: ClassVar[list[BindingType]] = [key("escape,w", "back", "Back", "Back to the list")]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.pager.open(
            lambda: pages.failures(session.run),
            "Nothing is wrong.",
            version=lambda: (session.run, session.run.version),
        )

    def heading(self, width: int) -> list[Line]:
        title = rule([span("Why", BOLD)], "grouped by cause", width)
        return [*progress(self.session, width, tall=self.tall), *banner(self.session), title]
