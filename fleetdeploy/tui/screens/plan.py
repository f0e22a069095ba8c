"""The screen that shows the progress of planning, and then the plan."""

from typing import ClassVar

from textual.binding import BindingType
from textual.widget import Widget

from fleetdeploy.model.operator_commands import Start
from fleetdeploy.model.plan import Plan
from fleetdeploy.tui import headings, pages
from fleetdeploy.tui.lines import Line
from fleetdeploy.tui.screens.frame import TAB_KEYS, key
from fleetdeploy.tui.screens.listing import ListingScreen
from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.widgets.canvas import Canvas
from fleetdeploy.tui.widgets.chrome import Tabs
from fleetdeploy.tui.widgets.table import PlanTable


class PlanScreen(ListingScreen):
    """The progress of planning, and then the plan in tabs."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("y", "start", "Start", "Start the rollout"),
        *TAB_KEYS,
        key("d", "diff", "Diff", "The changes, each shown once for all its targets"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session, PlanTable(session))
        self._tabs = Tabs(self._show)
        self._summary: list[Line] = []
        self.pager.open(lambda: pages.failures(session.run), version=lambda: session.over)
        self.table.display = False

    @property
    def scrolled(self) -> Canvas:
        return self.table if self.table.display else self.pager

    def heading(self, width: int) -> list[Line]:
        session = self.session
        is_planning = not (self._summary or session.over)
        summary = headings.planning(session, width) if is_planning else self._summary
        return [[], *summary, *headings.banner(session), *headings.latest_notice(session.run), []]

    def body(self) -> list[Widget]:
        return [self._tabs, self.table, self.pager, self.filter_bar]

    def repaint(self) -> None:
        plan = self.session.run.plan
        if plan and not self._tabs.names:
            self._summary = list(headings.plan_summary(self.session.run, plan))
            self._choose_tabs(plan)
        super().repaint()

    def _choose_tabs(self, plan: Plan) -> None:
        """Choose the tabs, and open the one that should be read before the plan is confirmed."""
        blocked = plan.conflicts or plan.has_blocked
        warned = plan.warnings or any(target.warnings or target.drift for target in plan.targets)
        first = "Problems" if blocked else "Warnings"
        problems = [first] if blocked or warned else []
        waves = ["Waves"] if len(plan.waves) > 1 else []
        self._tabs.names = [*problems, "Targets", "Changes", *waves]
        undoing = self.session.run.command in ("rollback", "uninstall")
        self._show(first if blocked or (warned and undoing) else "Targets")

    def _show(self, tab: str) -> None:
        plan = self.session.run.plan
        self._tabs.current = tab
        self.table.display, self.pager.display = tab == "Targets", tab != "Targets"
        if plan:
            page = {"Changes": pages.changes, "Waves": pages.waves}.get(tab, pages.problems)
            self.pager.open(lambda: page(plan), "No object changes.")
        self.repaint()

    def show_table(self) -> None:
        self._show("Targets")

    @property
    def can_go_back(self) -> bool:
        return self is not self.app.screen_stack[0] or self._tabs.current in ("Changes", "Waves")

    async def go_back(self) -> None:
        if self is self.app.screen_stack[0]:
            self.show_table()
        else:
            await self.app.pop_screen()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # A key that was typed before the plan was drawn must not confirm the plan.
        takes_keys = bool(self._tabs.names) and not self.typing
        if action == "start":
            return takes_keys and self.session.accepts(Start())
        if action in ("tab", "diff", "filter", "faults"):
            return takes_keys
        return super().check_action(action, parameters)

    def action_start(self) -> None:
        """Start the rollout."""
        self.send(Start())

    def action_tab(self, by: int) -> None:
        """Go to a later tab, or an earlier one if `by` is negative."""
        self._tabs.step(by)

    def action_diff(self) -> None:
        """Show the tab with the diffs."""
        self._show("Changes")
