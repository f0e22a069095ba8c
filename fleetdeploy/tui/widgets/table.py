"""The table of targets, for the plan and for the rollout."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from rich.segment import Segment
from textual import events
from textual.message import Message

from fleetdeploy.model.outcome import foregone
from fleetdeploy.model.plan import Action, TargetPlan
from fleetdeploy.model.text import counted, listed
from fleetdeploy.report import wording
from fleetdeploy.report.grouping import cause_words
from fleetdeploy.report.wording import time_between
from fleetdeploy.tui import shortening
from fleetdeploy.tui.lines import Line, column, fit, rule, span, spread
from fleetdeploy.tui.look import ACTION, BAD, BOLD, DIM, DRIFT, KEY, PLAIN, REVERSE, WARN, WARNING
from fleetdeploy.tui.shortening import target_name
from fleetdeploy.tui.state.listing import Listing, Order
from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.state.target import TargetView
from fleetdeploy.tui.status import Status
from fleetdeploy.tui.widgets.canvas import Canvas

_WIDE = 100


class Picked(Message):
    """The mouse chose a target, and with a double click opened it."""

    def __init__(self, target: TargetView, *, opened: bool) -> None:
        super().__init__()
        self.target = target
        self.opened = opened


class Column(NamedTuple):
    """A column's title and width, and how to make its cells."""

    title: str
    width: int
    cell: Callable[[TargetView], Segment]


class Table(Canvas):
    """A table of targets, which draws only the rows in view."""

    fills = True
    titled = False

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.listing = Listing(session, self.order)
        self._top = 0
        self._shown: list[TargetView] = []
        self._widths: dict[str, int] = {}

    def order(self, target: TargetView) -> Order:
        """Return the key by which rows are sorted."""
        raise NotImplementedError

    def columns(self, width: int) -> list[Column]:
        """Return the columns. The last takes the room that is left."""
        raise NotImplementedError

    def fitted_column(self, title: str, text: Callable[[TargetView], str], most: int) -> Column:
        """Make a column as wide as its longest entry, up to `most`. The width is measured once."""
        if title not in self._widths:
            texts = map(text, self.session.run.targets.values())
            self._widths[title] = max(map(len, [title, *texts]))
        style = PLAIN if title in ("TARGET", "RELEASE") else DIM
        return Column(title, min(most, self._widths[title]), lambda row: span(text(row), style))

    def name_columns(self, most: int) -> list[Column]:
        """Return the columns that name a target: its id, or a stack's namespace and release."""
        if not self.session.run.is_stack:
            whole = self.fitted_column("TARGET", lambda row: row.plan.id, most)
            return [whole._replace(cell=lambda row: span(target_name(row.plan.id, whole.width)))]
        namespaces = self.fitted_column("TENANT", lambda row: row.plan.place, most)

        def namespace(row: TargetView) -> Segment:
            first = next(other for other in self._shown if other.plan.place == row.plan.place)
            named = row is first or row.status.fault
            return span(target_name(row.plan.place, namespaces.width) if named else "")

        releases = self.fitted_column(
            "RELEASE", lambda row: row.plan.name_of(row.plan.id), most // 2
        )
        return [namespaces._replace(cell=namespace), releases]

    def wave_column(self, width: int) -> list[Column]:
        """Return the column of waves, or nothing if there is only one wave."""
        several = len(self.session.run.waves) > 1
        return [self.fitted_column("WAVE", lambda row: row.wave, width // 8)] if several else []

    def move(self, by: int) -> None:
        self.listing.move(by)

    def draw(self, width: int) -> list[Line]:
        if not self.size.height or not self.session.run.plan:
            return []
        rows, index = self.listing.rows, self.listing.index
        *columns, last = self.columns(width)
        titles = "".join(f"{c.title:{c.width}}  " for c in columns) + last.title
        lines = [self._title(width)] if self.titled or self.listing.filtered else []
        place = [] if lines else [span(f"{index + 1} of {len(rows)} ", DIM)]
        lines.append(spread([span(f" {titles}", DIM + BOLD)], place, width))
        room = max(1, self.size.height - len(lines))
        # Scroll as little as will keep the selected row in view, and the table full.
        self._top = max(0, index - room + 1, min(self._top, index, len(rows) - room))
        self._shown = rows[self._top : self._top + room]
        for row in self._shown:
            line = [span(" ")]
            for spec in columns:
                text, style, _ = spec.cell(row)
                line += [column(text, spec.width, style or PLAIN), span("  ")]
            line = fit([*line, last.cell(row)], width - 1)
            if row is rows[index]:
                line = [span("".join(part.text for part in line) + " ", REVERSE + BOLD)]
            lines.append(line)
        if not rows:
            lines.append([span(f" {self._why_empty()}", DIM)])
        return lines

    def _why_empty(self) -> str:
        if self.listing.query:
            return "No target matches."
        return "No faults." if self.listing.faults_only else "No targets."

    def _title(self, width: int) -> Line:
        listing = self.listing
        title = [span("Targets", BOLD)]
        if listing.faults_only:
            title.append(span("  faults only", WARN + BOLD))
        if listing.query:
            title.append(span(f"  /{listing.query}", KEY))
        place = f"{min(listing.index + 1, len(listing.rows))} of {len(listing.rows)}"
        hidden = len(self.session.run.targets) - len(listing.rows)
        return rule(title, f"{place}, {hidden} hidden" if hidden else place, width)

    def on_click(self, event: events.Click) -> None:
        row = event.y - (len(self.lines) - len(self._shown))
        if 0 <= row < len(self._shown):
            self.post_message(Picked(self._shown[row], opened=event.chain > 1))

    def wheel(self, by: int) -> None:
        self._top += by
        self.move(by)
        target = self.listing.selected
        if target:
            self.post_message(Picked(target, opened=False))


class PlanTable(Table):
    """The table of what the plan does to each target, with blockers first."""

    def order(self, target: TargetView) -> Order:
        plan = target.plan
        if plan.blocked:
            return (0,)
        if plan.warnings or plan.hold or plan.drift:
            return (1,)
        return (3,) if plan.action is Action.NONE else (2,)

    def columns(self, width: int) -> list[Column]:
        common = self.session.run.common_warnings
        columns = [
            Column("ACTION", 11, lambda row: _action(row.plan)),
            *self.name_columns(width // 3),
            self.fitted_column("VERSION", lambda row: wording.versions(row.plan), width // 5),
        ]
        return [
            *columns,
            *self.wave_column(width),
            Column("WHY", 0, lambda row: _why(row.plan, common)),
        ]


def _action(plan: TargetPlan) -> Segment:
    ending = foregone(plan)
    if ending:
        return Status.of(ending.state).with_sign(ending.state)
    sign, style = ACTION[plan.action]
    return span(f"{sign} {wording.verb(plan)}", style)


def _why(plan: TargetPlan, common: set[str]) -> Segment:
    if plan.blocked:
        return span(f"{plan.blocked.reason}: {plan.blocked.message}", BAD)
    if plan.hold:
        return span(plan.why)
    if plan.drift and plan.action is Action.NONE:
        return span(f"{DRIFT.sign} {listed(plan.drift, 1)}", WARN)
    own = [warning for warning in plan.warnings if warning not in common]
    if len(own) > 1:
        return span(f"{WARNING.sign} {counted(len(own), 'warning')}: {own[0]}", WARN)
    return span(f"{WARNING.sign} {own[0]}", WARN) if own else span(wording.why_and_when(plan), DIM)


class RolloutTable(Table):
    """The table of how each target stands, with failures first."""

    titled = True

    def order(self, target: TargetView) -> Order:
        """Sort by status, and then by start time, or by wave for targets that have not started."""
        if target.started:
            return target.status, 0, target.started.timestamp()
        return target.status, 1, target.wave_index

    def columns(self, width: int) -> list[Column]:
        state = Column("STATE", 13, lambda row: row.status.with_sign(row.label))
        columns = [state, *self.name_columns(width // 3)]
        if self.session.watching:
            longest = max((len(_installed(row).text) for row in self.listing.rows), default=0)
            columns.append(Column("VERSION", min(max(longest, 7), width // 8), _installed))
        # On a narrow screen the cause needs the room, and the detail pane has the time.
        if width >= _WIDE:
            columns += [*self.wave_column(width), Column("  TIME", 6, self._time)]
        room = width - 2 - sum(spec.width + 2 for spec in columns)
        return [*columns, Column("DETAIL", 0, lambda row: self._detail(row, room))]

    def _time(self, target: TargetView) -> Segment:
        return span(target.time_taken(self.session.now).rjust(6), DIM if target.ended else PLAIN)

    def _detail(self, target: TargetView, room: int) -> Segment:
        if target.status is Status.DEFERRED and target.opens:
            return span(f"opens in {time_between(self.session.now, target.opens)}; {target.reason}")
        if target.status.fault:
            return span(self._cause(target, room), WARN if target.status is Status.STUCK else BAD)
        if target.status is Status.RUNNING:
            # Drop the object's name to make room. Keeping only the end, as for a failure, could
            # make `0 of 2 replicas available` read as good news.
            if target.cause and len(target.reason) > room:
                return span(target.reason.removeprefix(f"{target.cause.object}: "))
            return span(target.reason)
        return span(target.reason, DIM)

    def _cause(self, target: TargetView, room: int) -> str:
        """Fit a failure into `room`, so that it reads differently from the others on screen."""
        cause = target.cause
        if cause is None or len(target.reason) <= room:
            return target.reason
        others = (
            _cause_words(row.cause.what, row.plan.id)
            for row in self._shown
            if row.cause and row.cause.reason is cause.reason
        )
        difference = shortening.first_difference(_cause_words(cause.what, target.plan.id), others)
        code = f"{cause.reason}: "
        return code + shortening.message(cause.what, room - len(code), difference)


# Each row is compared with every other, several times a second.
_cause_words = lru_cache(maxsize=256)(cause_words)


def _installed(target: TargetView) -> Segment:
    return span(target.plan.installed_version or "", DIM)
