"""The widgets that offer choices: the tabs, and the keys in the footer."""

from collections.abc import Callable, Sequence

from textual import events
from textual.binding import Binding
from textual.keys import format_key

from fleetdeploy.tui.lines import Line, length, span
from fleetdeploy.tui.look import DIM, KEY
from fleetdeploy.tui.widgets.canvas import Canvas

_FIRST = ("start", "approve", "resume", "retry", "play", "back", "pause", "open")
_LAST = ("help", "leave")


def key_name(binding: Binding) -> str:
    """Name a key as people know it."""
    return "enter" if binding.key == "enter" else format_key(binding.key)


class Tabs(Canvas):
    """A row of tabs, which can be clicked."""

    def __init__(self, on_choice: Callable[[str], None], names: Sequence[str] = ()) -> None:
        super().__init__()
        self.current = ""
        self.names = names
        self._on_choice = on_choice

    def draw(self, width: int) -> list[Line]:
        if not self.names:
            return []
        labels, underline = [span(" ")], [span("─", DIM)]
        for name in self.names:
            stroke, style = ("━", KEY) if name == self.current else ("─", DIM)
            labels.append(span(f" {name} ", style))
            underline.append(span(stroke * (len(name) + 2), style))
        return [labels, [*underline, span("─" * (width - length(underline)), DIM)]]

    def step(self, by: int) -> None:
        """Choose a later tab, or an earlier one if `by` is negative."""
        self._on_choice(self.names[(self.names.index(self.current) + by) % len(self.names)])

    def on_click(self, event: events.Click) -> None:
        edge = 1
        for name in self.names:
            edge += len(name) + 2
            if event.x < edge:
                self._on_choice(name)
                return


class Footer(Canvas):
    """The keys that work now, as many as fit. Each can be clicked."""

    _shown: Sequence[Binding] = ()

    def draw(self, width: int) -> list[Line]:
        offered: dict[str, Binding] = {}
        for active in self.screen.active_bindings.values():
            offered.setdefault(active.binding.action, active.binding)
        self._shown = sorted((binding for binding in offered.values() if binding.show), key=_rank)
        while length(_labels(self._shown)) > width:
            dispensable = [binding for binding in self._shown if binding.action not in _LAST]
            self._shown.remove((dispensable or self._shown)[-1])
        return [_labels(self._shown)]

    def on_click(self, event: events.Click) -> None:
        for count, binding in enumerate(self._shown, 1):
            if event.x < length(_labels(self._shown[:count])):
                self.app.simulate_key(binding.key)
                return


def _rank(binding: Binding) -> int:
    """Order the keys: those that answer a question of the run first, and help and quit last."""
    order = (*_FIRST, "any other", *_LAST)
    return order.index(binding.action if binding.action in order else "any other")


def _labels(bindings: Sequence[Binding]) -> Line:
    line = []
    for binding in bindings:
        line += [span(f" {key_name(binding)}", KEY), span(f" {binding.description}"), span(" ")]
    return line
