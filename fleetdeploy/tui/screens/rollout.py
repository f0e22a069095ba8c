"""The screens that show how far the rollout is, what is stuck, and why."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from fleetdeploy.tui import pages
from fleetdeploy.tui.lines import Line, rule, span
from fleetdeploy.tui.look import BOLD
from fleetdeploy.tui.screens.base import RunScreen
from fleetdeploy.tui.screens.frame import key
from fleetdeploy.tui.screens.listing import ListingScreen
from fleetdeploy.tui.screens.plan import PlanScreen
from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.state.target import TargetView
from fleetdeploy.tui.widgets.canvas import Canvas
from fleetdeploy.tui.widgets.chrome import Footer, Header
from fleetdeploy.tui.widgets.fleet_map import FleetMap
from fleetdeploy.tui.widgets.notes import Banner, DetailPane
from fleetdeploy.tui.widgets.overview import Overview
from fleetdeploy.tui.widgets.progress import Progress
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
        self._above = (Header(session), _summary(session), Banner(session), self._map)

    @property
    def scrolled(self) -> Canvas:
        return self._map if self._map.fills else self.table

    @property
    def target(self) -> TargetView | None:
        return self.listing.selected

    def compose(self) -> ComposeResult:
        session = self.session
        details = DetailPane(session, self.listing, self._spare_rows)
        yield from (*self._above, self.table, details, self.filter_bar, Footer(session))

    def _spare_rows(self) -> int:
        """Count the rows that are left when the table shows every target that it lists."""
        if self._map.fills:
            return 0
        above = sum(len(canvas.lines) for canvas in self._above)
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
        map_was_full = self._map.fills
        self._map.fills = self.table.display
        self.table.display = map_was_full
        self.repaint()

    async def action_why(self) -> None:
        """Show the failures, grouped by cause."""
        await self.app.push_screen(FailuresScreen(self.session))

    async def action_plan(self) -> None:
        """Show the plan again."""
        await self.app.push_screen(PlanScreen(self.session))


def _summary(session: Session) -> Canvas:
    return Overview(session) if session.watching else Progress(session)


class _Heading(Canvas):
    def draw(self, width: int) -> list[Line]:
        return [rule([span("Why", BOLD)], "grouped by cause", width)]


class FailuresScreen(RunScreen):
    """The screen that explains each cause of failure once."""

    BINDINGS: ClassVar[list[BindingType]] = [key("escape,w", "back", "Back", "Back to the list")]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.pager.open(
            lambda: pages.or_else(pages.failures(session.run), "Nothing is wrong."),
            lambda: (session.run, session.run.version),
        )

    def compose(self) -> ComposeResult:
        session = self.session
        yield from (Header(session), _summary(session), Banner(session, with_notice=False))
        yield from (_Heading(session), self.pager, Footer(session))
