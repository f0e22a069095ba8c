"""The targets that a table shows, in order, and which of them is selected."""

from collections.abc import Callable, Hashable

from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.state.target import TargetView

Order = tuple[float, ...]
"""The key by which a table sorts its rows."""


class Listing:
    """The filtered and sorted rows of a table. The first by `order` is selected by default."""

    def __init__(self, session: Session, order: Callable[[TargetView], Order]) -> None:
        self.query = ""
        self.faults_only = False
        self.picked: str | None = None
        """The id of the target that the user has selected, if any."""
        self._session = session
        self._order = order
        self._rows: list[TargetView] = []
        self._most_urgent: TargetView | None = None
        self._listed_for: Hashable = None

    @property
    def filtered(self) -> bool:
        """Whether a filter is on."""
        return bool(self.query or self.faults_only)

    @property
    def rows(self) -> list[TargetView]:
        """The targets that pass the filters, in order."""
        run = self._session.run
        inputs = (run, run.version, self.query, self.faults_only)
        if self._listed_for != inputs:
            self._listed_for = inputs
            rows = list(run.targets.values())
            if self.faults_only:
                rows = [row for row in rows if row.status.fault]
            for word in self.query.lower().split():
                if not word.startswith("!"):
                    rows = [row for row in rows if word in row.search_text]
                elif word != "!":
                    rows = [row for row in rows if word[1:] not in row.search_text]
            ranked = sorted(rows, key=self._order)
            self._most_urgent = ranked[0] if ranked else None
            # Keep a namespace's releases together, at the position of its most urgent release.
            places = {p: n for n, p in enumerate(dict.fromkeys(row.plan.place for row in ranked))}
            self._rows = sorted(rows, key=lambda row: places[row.plan.place])
        return self._rows

    @property
    def index(self) -> int:
        """The position of the selected row."""
        rows = self.rows
        picked = self._session.run.targets.get(self.picked) if self.picked else None
        for target in (picked, self._most_urgent):
            if target in rows:
                return rows.index(target)
        return 0

    @property
    def selected(self) -> TargetView | None:
        """The target of the selected row, if there are any rows."""
        return self.rows[self.index] if self.rows else None

    def pick(self, target: TargetView) -> None:
        """Select a target, and clear the filters if they hide it."""
        if target not in self.rows:
            self.query, self.faults_only = "", False
        self.picked = target.plan.id

    def move(self, by: int) -> None:
        """Move the selection by some rows."""
        rows = self.rows
        if rows:
            self.picked = rows[max(0, min(len(rows) - 1, self.index + by))].plan.id
