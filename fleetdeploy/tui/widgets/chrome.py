"""What surrounds every screen: the header, the tabs and the footer."""

from collections.abc import Callable

from rich.style import Style
from textual import events
from textual.binding import Binding

from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.model.text import duration
from fleetdeploy.tui.lines import Line, length, span, spread
from fleetdeploy.tui.look import BAD, BOLD, BUSY, DIM, GOOD, KEY, REVERSE, WAITING, WARN
from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.widgets.canvas import Canvas

_KEY_NAMES = {
    "escape": "esc",
    "question_mark": "?",
    "slash": "/",
    "plus": "+",
    "minus": "-",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "pageup": "pgup",
    "pagedown": "pgdn",
}
_FIRST = ("start", "approve", "resume", "retry", "play", "back", "pause", "open")
_LAST = ("help", "leave")


def key_name(binding: Binding) -> str:
    """Name a key as people know it."""
    return _KEY_NAMES.get(binding.key, binding.key)


def ending_style(code: ExitCode) -> Style:
    """Choose the colour for an exit code."""
    return {ExitCode.OK: GOOD, ExitCode.DEFERRED: WAITING}.get(code, BAD)


class Header(Canvas):
    """The top line: the command, the inventory, and the phase of the run."""

    def draw(self, width: int) -> list[Line]:
        session, run = self.session, self.session.run
        left = [span(" fleetdeploy ", KEY), span(run.state.command)]
        if run.state.plan:
            left += [span(f"  {run.state.plan.name}", BOLD), span(f"  {run.state.plan.chart}")]
        elif run.state.started:
            left.append(span(f"  {run.state.started.inventory}"))
        right = []
        replay = session.replay
        if replay:
            resting = "" if replay.at_end else " paused"
            motion = f" ▸ {replay.speed}x" if replay.playing else resting
            right.append(span(f"replay{motion}  ", WAITING + BOLD))
        since = run.state.rolling_since
        if since and not session.watching:
            right.append(span(f"{duration((session.now - since).total_seconds())}  "))
        phase, style = _phase(session)
        right += [span(f" {phase} ", style + BOLD + REVERSE), span(" ")]
        run_id = "" if session.watching else run.state.id or ""
        if length(left + right) + len(run_id) + 3 <= width:
            left.append(span(f"  {run_id}", DIM))
        return [spread(left, right, width)]


def _phase(session: Session) -> tuple[str, Style]:
    run = session.run
    if run.state.finished:
        refused = run.state.finished.exit_code is ExitCode.BLOCKED
        return "Refused" if refused else "Finished", ending_style(run.state.finished.exit_code)
    if session.over:
        return "Cut short", BAD
    if session.aborting:
        return "Aborting", BAD
    if session.stop_sent or run.state.pace.pace == "stopping":
        return "Stopping", WARN
    if session.watching:
        return "Watching", BUSY
    if not session.rolling:
        return "Plan" if run.state.plan else "Planning", BUSY
    if run.state.pace.pace == "paused":
        return "Paused", WARN
    return ("Approval", WAITING) if run.awaited_wave else ("Running", BUSY)


class Gap(Canvas):
    """An empty line."""

    def draw(self, width: int) -> list[Line]:
        return [[]]


class Tabs(Canvas):
    """A row of tabs, which can be clicked."""

    def __init__(self, session: Session, chosen: Callable[[str], None]) -> None:
        super().__init__(session)
        self.current = ""
        self.names: list[str] = []
        self._chosen = chosen

    def draw(self, width: int) -> list[Line]:
        if not self.names:
            return []
        labels, underline = [span(" ")], [span("─", DIM)]
        for name in self.names:
            current = name == self.current
            labels.append(span(f" {name} ", KEY if current else DIM))
            underline.append(
                span(("━" if current else "─") * (len(name) + 2), KEY if current else DIM)
            )
        return [labels, [*underline, span("─" * (width - length(underline)), DIM)]]

    def step(self, by: int) -> None:
        """Choose a later tab, or an earlier one if `by` is negative."""
        if self.names:
            self._chosen(self.names[(self.names.index(self.current) + by) % len(self.names)])

    def on_click(self, event: events.Click) -> None:
        edge = 1
        for name in self.names:
            edge += len(name) + 2
            if event.x < edge:
                self._chosen(name)
                return


class Footer(Canvas):
    """The keys that work now, as many as fit. Each can be clicked."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._edges: list[tuple[int, str]] = []

    def draw(self, width: int) -> list[Line]:
        offered: dict[str, Binding] = {}
        for active in self.screen.active_bindings.values():
            offered.setdefault(active.binding.action, active.binding)
        shown = sorted((binding for binding in offered.values() if binding.show), key=_rank)
        while sum(length(_label(binding)) for binding in shown) > width:
            dispensable = [binding for binding in shown if binding.action not in _LAST] or shown
            shown.remove(dispensable[-1])
        line: Line = []
        self._edges = []
        for binding in shown:
            line += _label(binding)
            self._edges.append((length(line), binding.key))
        return [line]

    def on_click(self, event: events.Click) -> None:
        key = next((key for edge, key in self._edges if event.x < edge), None)
        if key:
            self.app.simulate_key(key)


def _rank(binding: Binding) -> int:
    """Order the keys: those that answer a question of the run first, and help and quit last."""
    order = (*_FIRST, "", *_LAST)
    return order.index(binding.action if binding.action in order else "")


def _label(binding: Binding) -> Line:
    return [span(f" {key_name(binding)}", KEY), span(f" {binding.description}"), span(" ")]
