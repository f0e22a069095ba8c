"""The targets that a table shows, in order, and which of them is selected."""

from collections.abc import Callable, Hashable

from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.state.target import TargetView


class Listing:
    """Until the user picks a target, the selection rests on the first row, where trouble goes."""

    def __init__(self, session: Session, order: Callable[[TargetView], float]) -> None:
        self.query = ""
        self.faults_only = False
        self.picked: str | None = None
        self._session = session
        self._order = order
        self._rows: list[TargetView] = []
        self._listed_for: Hashable = None

    @property
    def rows(self) -> list[TargetView]:
        run = self._session.run
        if self._listed_for != (now := (run, run.version, self.query, self.faults_only)):
            self._listed_for = now
            rows = list(run.targets.values())
            if self.faults_only:
                rows = [row for row in rows if row.status.fault]
            for word in self.query.lower().split():
                if text := word.removeprefix("!"):
                    rows = [row for row in rows if (text in row.words) == (text == word)]
            self._rows = sorted(rows, key=self._order)
        return self._rows

    @property
    def index(self) -> int:
        target = self._session.run.targets.get(self.picked or "")
        return self.rows.index(target) if target and target in self.rows else 0

    @property
    def selected(self) -> TargetView | None:
        return self.rows[self.index] if self.rows else None

    def pick(self, target: TargetView) -> None:
        if target not in self.rows:
            self.query, self.faults_only = "", False
        self.picked = target.plan.id

    def move(self, by: int) -> None:
        if rows := self.rows:
            self.picked = rows[max(0, min(len(rows) - 1, self.index + by))].plan.id
