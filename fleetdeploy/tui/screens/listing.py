"""The keys of a screen with a table of targets: filter, select and open."""

from typing import ClassVar

from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Static

from fleetdeploy.tui.screens.base import RunScreen
from fleetdeploy.tui.screens.frame import key
from fleetdeploy.tui.screens.target import TargetScreen
from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.state.target import TargetView
from fleetdeploy.tui.widgets.table import Picked, Table


class ListingScreen(RunScreen):
    """A screen with a table of targets that can be filtered."""

    DEFAULT_CSS = """
    ListingScreen #filter { height: 1; display: none; }
    ListingScreen #filter Static { width: 3; padding-left: 1; color: ansi_cyan; text-style: bold; }
    ListingScreen #filter Input { width: 1fr; background: ansi_default; }
    ListingScreen #filter Input > .input--cursor {
        color: ansi_default; background: ansi_default; text-style: reverse;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "open", "Open", "Open the selected target"),
        key("enter", "keep_filter", "Keep", ""),
        key("slash", "filter", "Filter", "Filter by name, state, wave or reason; !word excludes"),
        key("f", "faults", "Faults", "Show only faults, or everything again"),
        key("escape", "back", "Back", "Back; in the list, clear the filters and the selection"),
    ]

    def __init__(self, session: Session, table: Table) -> None:
        super().__init__(session)
        self.table = table
        self.listing = table.listing
        self._input = Input(compact=True, select_on_focus=False)
        self._input.cursor_blink = False
        self.filter_bar = Horizontal(Static("/"), self._input, id="filter")

    @property
    def target(self) -> TargetView | None:
        return self.listing.selected if self.table.display else None

    def show_table(self) -> None:
        """Bring the table into view."""
        raise NotImplementedError

    async def go_back(self) -> None:
        """Leave the present view, when there is no filter to clear."""
        raise NotImplementedError

    @property
    def can_go_back(self) -> bool:
        """Whether `go_back` would do anything."""
        raise NotImplementedError

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self.typing:
            # While the user types, Home and End move the text cursor and not the selection.
            by_one_row = parameters in ((1,), (-1,))
            return action in ("keep_filter", "back", "page") or (action == "move" and by_one_row)
        match action:
            case "keep_filter":
                return False
            case "open" | "inspect" if self.target is None:
                return False
            case "filter" | "faults":
                return self.session.run.plan is not None
            case "back":
                return self._filtered or self.can_go_back
        return super().check_action(action, parameters)

    @property
    def _filtered(self) -> bool:
        return self.table.display and self.listing.filtered

    async def action_open(self) -> None:
        """Open the selected target's overview."""
        await self.action_inspect("Overview")

    async def action_inspect(self, tab: str) -> None:
        """Open the selected target at this tab."""
        target = self.target
        if target:
            self.listing.pick(target)
            await self.app.push_screen(TargetScreen(self.session, target.plan.id, tab))

    async def action_retry(self) -> None:
        if self.target:
            self.listing.pick(self.target)
        await super().action_retry()

    def action_filter(self) -> None:
        """Open the filter's text field."""
        self.show_table()
        self.filter_bar.display = True
        self._input.value = self.listing.query
        self._input.cursor_position = len(self.listing.query)
        self.set_focus(self._input, scroll_visible=False)
        self.repaint()

    def on_input_changed(self) -> None:
        if self.filter_bar.display:
            self.listing.query = self._input.value
            self.repaint()

    def on_descendant_blur(self) -> None:
        if self.filter_bar.display and not self.typing:
            self._close_filter(self._input.value)

    async def action_keep_filter(self) -> None:
        """Close the filter's text field, and keep what was typed."""
        # Wait for the field to process the letters that were typed just before Enter.
        await self._input.wait_for_refresh()
        self._close_filter(self._input.value)

    def action_faults(self) -> None:
        """Switch between all targets and only those with a fault."""
        self.show_table()
        self.listing.faults_only = not self.listing.faults_only
        self.repaint()

    async def action_back(self) -> None:
        """Clear a filter if one is on, and otherwise leave the view."""
        if self.typing or (self._filtered and self.listing.query):
            self._close_filter("")
        elif self._filtered:
            self.action_faults()
        else:
            await self.go_back()

    def on_picked(self, message: Picked) -> None:
        # A double click opens the target that its first click selected, as the rows may have moved.
        if message.opened:
            self.app.simulate_key("enter")
        else:
            self.listing.pick(message.target)
            self.repaint()

    def _close_filter(self, query: str) -> None:
        self.filter_bar.display = False
        self.set_focus(None)
        self.listing.query = query
        self.repaint()
