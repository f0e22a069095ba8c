"""Draws how far the rollout is: overall, by status and by wave."""

import math
from collections import Counter
from datetime import datetime

from rich.style import Style

from fleetdeploy.model.rollout import Result
from fleetdeploy.model.text import duration
from fleetdeploy.report.run_state import CheckState
from fleetdeploy.tui.lines import Line, bar, column, joined, length, span
from fleetdeploy.tui.look import BAD, BOLD, BUSY, CHECK, DIM, GOOD, PLAIN, STATUS, WAITING, Look
from fleetdeploy.tui.state.run import RunView, WaveView, count_by_status, estimate, failed_in
from fleetdeploy.tui.state.target import Status
from fleetdeploy.tui.widgets.canvas import Canvas

TALL = 32
"""A screen with at least this many rows shows more detail."""

# Longer estimates are rounded more coarsely. Each pair is an upper bound and a step, in seconds.
_STEPS = (20, 1), (300, 5), (math.inf, 60)
_MOST_WAVE_LINES = 5
_MOST_CHECK_LINES = 4


def _check_lines(run: RunView, most: int) -> list[Line]:
    """Show the checks of the latest wave that has begun and has checks, failing checks first."""
    waves = [wave for wave in run.state.waves.values() if wave.checks and wave.phase != "ahead"]
    checks = sorted(waves[-1].checks.values(), key=_is_calm) if waves else []
    lines = [_line(check) for check in checks[:most]]
    if checks[most:]:
        lines[-1].insert(3, span(f"(+{len(checks) - most} more)  ", DIM))
    return lines


def _is_calm(check: CheckState) -> bool:
    worst = check.worst
    return worst is None or worst[1].result is Result.PASS


def _line(check: CheckState) -> Line:
    worst = check.worst
    sign, style = CHECK[worst[1].result] if worst else Look("·", DIM)
    name = [span(f" {sign} ", style), span("check ", DIM), span(f"{check.name}  ")]
    return [*name, span(check.summary, style)]


class Progress(Canvas):
    """The progress bar, the count of each status, and the waves with their checks."""

    def draw(self, width: int) -> list[Line]:
        run = self.session.run
        tall = self.app.size.height >= TALL
        lines = [self._overall(width), tally(run, width)]
        waves = list(run.waves.values())
        if run.shows_waves:
            lines += (
                [[], *self._wave_table(waves, width)] if tall else [self._wave_line(waves, width)]
            )
        lines += _check_lines(run, _MOST_CHECK_LINES if tall else 2)
        return [[], *lines, []] if tall else lines

    def _overall(self, width: int) -> Line:
        work = count_by_status(self.session.run.work)
        done, total = _done(work), work.total()
        if not total:
            return [span(" No target has work to do.", DIM)]
        figures = [
            span(f" {done * 100 // total:>3}%", BOLD),
            span(f"  {done:>{len(str(total))}}/{total}"),
        ]
        if not self.session.over:
            figures.append(span(f"  {self._time_left():>14}", DIM))
        return [span(" "), *_bar(work, width - length(figures) - 2), *figures]

    def _time_left(self) -> str:
        run = self.session.run
        waits_for_window = not run.in_flight and run.deferred
        if run.state.pace.pace != "running" or run.awaited_wave or waits_for_window:
            return ""
        left = estimate(run, self.session.now)
        if left is None:
            return "estimating"
        if left.seconds < 1:
            return ""
        # A figure that changed every second would claim more than is known.
        step = next(step for below, step in _STEPS if left.seconds < below)
        return f"{'over ' if left.at_least else '~'}{duration(left.seconds // step * step)} left"

    def _wave_line(self, waves: list[WaveView], width: int) -> Line:
        parts = []
        for wave in waves:
            work = count_by_status(wave.work)
            (sign, style), _ = self._describe(wave, work)
            part = [span(f"{sign} ", style), span(wave.plan.name, _name_style(wave))]
            parts.append([*part, span(f" {_done(work)}/{work.total()}", DIM)])
        arrow = span("  →  ", DIM)
        first = 0
        while first < _current(waves) and length(joined(parts[first:], arrow)) > width - 4:
            first += 1
        return [span(" … " if first else " ", DIM), *joined(parts[first:], arrow)]

    def _wave_table(self, waves: list[WaveView], width: int) -> list[Line]:
        first = max(0, min(_current(waves) - 1, len(waves) - _MOST_WAVE_LINES))
        name_width = min(20, max(len(wave.plan.name) for wave in waves))
        digits = len(str(max(len(wave.work) for wave in waves)))
        lines = []
        for number, wave in enumerate(waves[first : first + _MOST_WAVE_LINES], first + 1):
            work = count_by_status(wave.work)
            (sign, style), doing = self._describe(wave, work)
            place = f"wave {number} of {len(waves)}  " if len(waves) > _MOST_WAVE_LINES else ""
            lines.append(
                [
                    span(f" {sign} ", style),
                    column(wave.plan.name, name_width, _name_style(wave)),
                    span("  "),
                    *_bar(work, width // 4),
                    span(f"  {_done(work):>{digits}}/{work.total():<{digits}}  "),
                    span(place, DIM),
                    span(doing, style),
                ]
            )
        return lines

    def _describe(self, wave: WaveView, work: Counter[Status]) -> tuple[Look, str]:
        phase = wave.state.phase
        if not self.session.over:
            if phase == "approval":
                return Look("◆", WAITING), "waits for approval"
            if phase == "soaking":
                left = countdown(wave.state.soak_until, self.session.now)
                return Look("◔", WAITING), f"soaking, {left} left"
            if phase == "checking":
                return Look("●", BUSY), "running its checks"
            if phase == "open" or work[Status.RUNNING] or work[Status.STUCK]:
                return Look("●", BUSY), wave.gates(approved=True)
        failures = failed_in(count_by_status(wave.targets))
        if failures:
            return Look("✗", BAD), f"{failures} failed"
        if not work.total():
            return STATUS[Status.UNCHANGED], "nothing to change"
        if _done(work) == work.total():
            return STATUS[Status.DEPLOYED], ""
        return STATUS[Status.QUEUED], wave.gates(approved=phase not in ("ahead", "approval"))


def countdown(until: datetime | None, now: datetime) -> str:
    """Write the time that is left until a moment."""
    return duration(((until or now) - now).total_seconds())


def _current(waves: list[WaveView]) -> int:
    return next(
        (n for n, wave in enumerate(waves) if wave.state.phase != "finished"), len(waves) - 1
    )


def _name_style(wave: WaveView) -> Style:
    return PLAIN if wave.state.phase in ("ahead", "finished") else BOLD


def _split(counts: Counter[Status]) -> tuple[int, int]:
    """Count the targets that have ended well, and those that have ended badly."""
    good = sum(n for status, n in counts.items() if status.succeeded)
    return good, failed_in(counts) + counts[Status.BLOCKED]


def _done(counts: Counter[Status]) -> int:
    return sum(_split(counts))


def _bar(counts: Counter[Status], width: int) -> Line:
    good, bad = _split(counts)
    return bar([(good, GOOD), (bad, BAD)], counts.total() or 1, width)


def tally(run: RunView, width: int) -> Line:
    """Count the targets by status, which also serves as the map's legend.

    If the line is too long, the least urgent statuses lose their labels first.
    """
    counts = run.counts
    present = [status for status in Status if counts[status]]
    for worded in range(len(present), -1, -1):
        parts = [
            [
                span(f"{STATUS[status].sign} {counts[status]}", STATUS[status].style),
                span(f" {status.label_under(run.state.command)}" if index < worded else ""),
            ]
            for index, status in enumerate(present)
        ]
        line = [span(" "), *joined(parts, span("  "))]
        if length(line) < width:
            break
    return line
