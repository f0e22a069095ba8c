"""The screen of one target, with a tab for each kind of evidence."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from fleetdeploy.model.text import duration
from fleetdeploy.report import wording
from fleetdeploy.tui.lines import Line, joined, span, spread
from fleetdeploy.tui.look import BOLD, DIM, STATUS
from fleetdeploy.tui.pages import TABS, WATCH_TABS, or_else
from fleetdeploy.tui.screens.base import RunScreen
from fleetdeploy.tui.screens.frame import TAB_KEYS, key
from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.state.target import TargetView
from fleetdeploy.tui.widgets.canvas import Canvas
from fleetdeploy.tui.widgets.chrome import Footer, Header, Tabs


class _Title(Canvas):
    def __init__(self, session: Session, target: str) -> None:
        super().__init__(session)
        self._target = target

    def draw(self, width: int) -> list[Line]:
        target = self.session.run.targets[self._target]
        sign, style = STATUS[target.status]
        seconds = target.state.elapsed(self.session.now)
        state = [span(f"{sign} {target.label} ", style)]
        state += [] if seconds is None else [span(f" {duration(seconds)} ")]
        revision = target.state.outcome.revision if target.state.outcome else target.plan.revision
        action = "" if self.session.watching else target.state.action
        facts = [
            f"{action} {wording.versions(target.plan)}".strip(),
            f"release {target.plan.release}",
            f"revision {revision}" if revision else "",
            f"wave {target.wave}" if len(self.session.run.waves) > 1 else "",
        ]
        return [
            [],
            spread([span(f" {target.plan.id}", BOLD)], state, width),
            [span(" "), *joined(([span(fact, DIM)] for fact in facts if fact), span(" · ", DIM))],
            [],
        ]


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
        self._tabs = Tabs(session, self.action_show)
        self._tabs.names = list(self._pages)
        self._open(tab)

    @property
    def target(self) -> TargetView:
        return self.session.run.targets[self._target]

    def compose(self) -> ComposeResult:
        yield from (Header(self.session), _Title(self.session, self._target))
        yield from (self._tabs, self.pager, Footer(self.session))

    def action_show(self, tab: str) -> None:
        """Open this tab."""
        self._open(tab)
        self.repaint()

    def action_tab(self, by: int) -> None:
        """Go to a later tab, or an earlier one if `by` is negative."""
        self._tabs.step(by)

    def _open(self, tab: str) -> None:
        self._tabs.current = tab
        page, nothing = self._pages[tab]
        self.pager.open(
            lambda: or_else(page(self.target), nothing),
            lambda: (self.target, self.target.version),
            tail=tab in ("Logs", "Events", "Helm"),
        )
