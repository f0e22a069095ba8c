"""The screen of one target, with a tab for each kind of evidence."""

from typing import ClassVar

from textual.binding import BindingType
from textual.widget import Widget

from fleetdeploy.tui.headings import target_title
from fleetdeploy.tui.lines import Line
from fleetdeploy.tui.pages import TABS, WATCH_TABS
from fleetdeploy.tui.screens.base import RunScreen
from fleetdeploy.tui.screens.frame import TAB_KEYS, key
from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.state.target import TargetView
from fleetdeploy.tui.widgets.chrome import Tabs


class TargetScreen(RunScreen):
    """The screen of one target."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape", "back", "Back", "Back to the list"),
        *TAB_KEYS,
        key("l", "show('Logs')", "Logs", "The ends of its containers' logs"),
        key("d", "show('Diff')", "Diff", "What the plan changes here"),
    ]

    def __init__(self, session: Session, target: str, tab: str) -> None:
        super().__init__(session)
        self._target = target
        self._pages = WATCH_TABS if session.watching else TABS
        self._tabs = Tabs(self.action_show, list(self._pages))
        self._open(tab)

    @property
    def target(self) -> TargetView:
        return self.session.run.targets[self._target]

    def heading(self, width: int) -> list[Line]:
        return [[], *target_title(self.session, self.target, width), []]

    def body(self) -> list[Widget]:
        return [self._tabs, self.pager]

    def action_show(self, tab: str) -> None:
        """Open this tab."""
        self._open(tab)
        self.repaint()

    def action_tab(self, by: int) -> None:
        """Go to a later tab, or an earlier one if `by` is negative."""
        self._tabs.step(by)

    def _open(self, tab: str) -> None:
        self._tabs.current = tab
        page, if_empty = self._pages[tab]
        self.pager.open(
            lambda: page(self.target),
            if_empty,
            version=lambda: (self.target, self.target.version),
            tail=tab in ("Logs", "Events", "Helm"),
        )
