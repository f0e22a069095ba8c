"""Draws how far the fleet is: a rollout's progress, or under `status --watch` its versions."""

import math
from collections import Counter
from functools import lru_cache
from itertools import chain, groupby

from rich.style import Style

from fleetdeploy.model.rollout import Result
from fleetdeploy.model.text import counted, duration
from fleetdeploy.report.run_state import WaveState
from fleetdeploy.report.status import NO_VERSION, versions
from fleetdeploy.report.wording import time_between
from fleetdeploy.tui.lines import Line, bar, column, joined, length, span
from fleetdeploy.tui.look import BAD, BOLD, BUSY, CHECK, DIM, GOOD, PLAIN, WAVE
from fleetdeploy.tui.state.run import RunView, estimate, tally
from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.status import Status, Tally

# Longer estimates are rounded more coarsely. Each pair is an upper bound and a step, in seconds.
_STEPS = (20, 1), (300, 5), (math.inf, 60)
_MOST_WAVE_LINES = 5


def progress(session: Session, width: int, *, tall: bool) -> list[Line]:
    """Draw the summary above the map. A `tall` screen gets more detail."""
    run = session.run
    if session.watching:
        most = 5 if tall else 2
        lines = [*_cut(_versions(run, run.version), most), _legend(run, width)]
        lines += _cut(_holders(run), most)
    else:
        lines = [_overall(session, width), _legend(run, width)]
        if run.shows_waves:
            lines += [[], *_wave_table(session, width)] if tall else [_wave_line(session, width)]
        lines += _cut(_checks(run), 4 if tall else 2)
    return [[], *lines, []] if tall else lines


def _cut(lines: list[Line], most: int) -> list[Line]:
    """Keep the first lines, and say on the last of them how many are left out."""
    if len(lines) <= most:
        return lines
    return [*lines[: most - 1], [span(f" (+{len(lines) - most} more)", DIM), *lines[most - 1]]]


def _overall(session: Session, width: int) -> Line:
    work = tally(chain.from_iterable(session.run.work.values()))
    total = work.total()
    if not total:
        return [span(" No target has work to do.", DIM)]
    figures = [
        span(f" {work.done * 100 // total:>3}%", BOLD),
        span(f"  {work.done:>{len(str(total))}}/{total}"),
    ]
    if not session.over:
        figures.append(span(f"  {_time_left(session):>14}", DIM))
    return [span(" "), *_bar(work, width - length(figures) - 2), *figures]


def _time_left(session: Session) -> str:
    run = session.run
    waits_for_window = not run.in_flight and run.deferred
    if run.pace != "running" or run.awaited_wave or waits_for_window:
        return ""
    left = estimate(run, session.now)
    if left is None:
        return "estimating"
    if left.seconds < 1:
        return ""
    # Round the estimate, so that it does not look more exact than it is.
    step = next(step for below, step in _STEPS if left.seconds < below)
    return f"{'over ' if left.at_least else '~'}{duration(left.seconds // step * step)} left"


def _bar(work: Tally, width: int) -> Line:
    parts = [(work.succeeded, GOOD), (work.done - work.succeeded, BAD)]
    return bar(parts, work.total() or 1, width)


def _legend(run: RunView, width: int) -> Line:
    """Count the targets by status, which also explains the map's signs.

    If the line is too long, the least urgent statuses lose their labels first.
    """
    counts = sorted(tally(run.targets.values()).items())
    parts = [
        [status.with_sign(count), span(f" {status.label(run.command)}")] for status, count in counts
    ]
    for part in reversed(parts):
        if length(joined(parts, span("  "))) + 1 >= width:
            part.pop()
    return [span(" "), *joined(parts, span("  "))]


def _wave_line(session: Session, width: int) -> Line:
    parts = []
    for name, wave in session.run.waves.items():
        work = tally(session.run.work[name])
        sign, style, _ = _describe(session, wave, work)
        count = span(f" {work.done}/{work.total()}", DIM)
        parts.append([span(f"{sign} ", style), span(name, _name_style(wave)), count])
    arrow = span("  →  ", DIM)
    # Drop finished waves from the start, until the line fits.
    first, current = 0, _current_wave(session.run)
    while first < current and length(joined(parts[first:], arrow)) > width - 4:
        first += 1
    return [span(" … " if first else " ", DIM), *joined(parts[first:], arrow)]


def _wave_table(session: Session, width: int) -> list[Line]:
    run, waves = session.run, list(session.run.waves.values())
    first = max(0, min(_current_wave(run) - 1, len(waves) - _MOST_WAVE_LINES))
    is_cut = len(waves) > _MOST_WAVE_LINES
    name_width = min(20, max(map(len, run.waves)))
    digits = len(str(max(map(len, run.work.values()))))
    lines = []
    for number, wave in enumerate(waves[first : first + _MOST_WAVE_LINES], first + 1):
        work = tally(run.work[wave.plan.name])
        sign, style, doing = _describe(session, wave, work)
        name = [span(f" {sign} ", style), column(wave.plan.name, name_width, _name_style(wave))]
        count = span(f"  {work.done:>{digits}}/{work.total():<{digits}}  ")
        place = span(f"wave {number} of {len(waves)}  " if is_cut else "", DIM)
        lines.append([*name, span("  "), *_bar(work, width // 4), count, place, span(doing, style)])
    return lines


def _describe(session: Session, wave: WaveState, work: Tally) -> tuple[str, Style, str]:
    """Return a wave's sign, its style, and the words for what it is doing."""
    if not session.over:
        if wave.phase == "approval":
            return *WAVE["approval"], "waits for approval"
        if wave.phase == "soaking":
            return *WAVE["soaking"], f"soaking, {time_between(session.now, wave.soak_until)} left"
        if wave.phase == "checking":
            return *WAVE["checking"], "running its checks"
        if wave.phase == "open" or work[Status.RUNNING] or work[Status.STUCK]:
            return *WAVE["open"], wave.gates(approved=True)
    # A target with no work to do can still fail its health check.
    failed = tally(filter(None, map(session.run.targets.get, wave.plan.targets))).failed
    if failed:
        return "✗", BAD, f"{failed} failed"
    if not work.total():
        return "=", GOOD, "nothing to change"
    if work.done == work.total():
        return "✓", GOOD, ""
    return "·", DIM, wave.gates(approved=wave.phase not in ("ahead", "approval"))


def _current_wave(run: RunView) -> int:
    """Return the position of the first wave that has not finished, or else of the last."""
    unfinished = (at for at, wave in enumerate(run.waves.values()) if wave.phase != "finished")
    return next(unfinished, len(run.waves) - 1)


def _name_style(wave: WaveState) -> Style:
    return PLAIN if wave.phase in ("ahead", "finished") else BOLD


def _checks(run: RunView) -> list[Line]:
    """Show the checks of the latest wave that has begun and has checks, failing checks first."""
    waves = [wave for wave in run.waves.values() if wave.checks and wave.phase != "ahead"]
    checks = waves[-1].checks.values() if waves else ()
    lines = []
    for check in sorted(checks, key=lambda check: check.result in (None, Result.PASS)):
        sign, style = CHECK[check.result]
        name = [span(f" {sign} ", style), span("check ", DIM), span(f"{check.name}  ")]
        lines.append([*name, span(check.summary, style)])
    return lines


# A large fleet takes a while to count, so this is done again only for a new `run.version`.
@lru_cache(maxsize=1)
def _versions(run: RunView, _version: int) -> list[Line]:
    read = [target.plan for target in run.targets.values() if target.outcome or target.holder]
    lines = []
    for release, rows in groupby(versions(read).rows, key=lambda row: row[0]):
        counts = (
            [span(f"{count} {version}", DIM)]
            if version in NO_VERSION
            else [span(f"{count} on ", DIM), span(version)]
            for _, version, count, _ in rows
        )
        lines.append([span(f" {release}  ", BOLD), *joined(counts, span(", ", DIM))])
    return lines


def _holders(run: RunView) -> list[Line]:
    holders = Counter(target.holder for target in run.running if target.holder)
    lines = [
        [span(f" ● {counted(count, 'lock')}: ", BUSY + BOLD), span(holder)]
        for holder, count in sorted(holders.items())
    ]
    return lines or [[span(" No target is locked by a run.", DIM)]]
