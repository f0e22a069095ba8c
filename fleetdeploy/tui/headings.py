"""Draws the lines at the top of a screen, which say what the run or a target is doing."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from rich.style import Style

from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.model.plan import Action, Plan
from fleetdeploy.model.text import counted
from fleetdeploy.report import wording
from fleetdeploy.report.wording import time_between
from fleetdeploy.tui.lines import Line, bar, joined, length, span, spread
from fleetdeploy.tui.look import (
    BAD,
    BOLD,
    BUSY,
    DIM,
    GOOD,
    KEY,
    REVERSE,
    WAITING,
    WARN,
    WARNING,
    WAVE,
)
from fleetdeploy.tui.state.run import RunView
from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.state.target import TargetView

_ENDINGS = {
    ExitCode.OK: ("every target succeeded", GOOD),
    ExitCode.FAILED: ("not every target succeeded", BAD),
    ExitCode.BLOCKED: ("the plan is refused, and nothing was written", BAD),
    ExitCode.DEFERRED: ("targets wait for a window or an approval", WAITING),
    ExitCode.INTERRUPTED: ("interrupted", BAD),
    ExitCode.TERMINATED: ("terminated", BAD),
}


class _Phase(NamedTuple):
    name: str
    style: Style
    ending: str = ""
    """How the run has ended or is ending. It is empty while the run goes on."""
    aside: str = ""


def _phase(session: Session) -> _Phase:
    run = session.run
    if run.finished:
        code = run.finished.exit_code
        how, style = _ENDINGS.get(code, ("see below", BAD))
        name = "Refused" if code is ExitCode.BLOCKED else "Finished"
        return _Phase(name, style, f"Finished: {how}", f"exit {code:d}")
    if session.over:
        return _Phase("Cut short", BAD, "The events end here, before the run did.")
    if session.abort_sent or run.pace == "aborting":
        return _Phase("Aborting", BAD, "Aborting: all work is being stopped.")
    if session.stop_sent:
        left = counted(len(run.in_flight), "target")
        return _Phase("Stopping", WARN, f"Stopping: {left} still to finish.", "ctrl+c aborts")
    if run.pace == "stopping":
        return _Phase("Stopping", WARN, f"No further target starts: {run.pace_why}")
    if session.watching:
        return _Phase("Watching", BUSY)
    if not session.rolling:
        return _Phase("Plan" if run.plan else "Planning", BUSY)
    if run.pace == "paused":
        return _Phase("Paused", WARN)
    return _Phase("Approval", WAITING) if run.awaited_wave else _Phase("Running", BUSY)


def header(session: Session, width: int) -> Line:
    """Draw the top line: the command, the inventory, and the phase of the run."""
    run, replay, phase = session.run, session.replay, _phase(session)
    left = [span(" fleetdeploy ", KEY), span(run.command)]
    if run.plan:
        left += [span(f"  {run.plan.name}", BOLD), span(f"  {run.plan.chart}")]
    elif run.started:
        left.append(span(f"  {run.started.inventory}"))
    right = []
    if replay:
        when_stopped = "" if replay.at_end else " paused"
        motion = f" ▸ {replay.speed}x" if replay.playing else when_stopped
        right.append(span(f"replay{motion}  ", WAITING + BOLD))
    if run.rolling_since and not session.watching:
        right.append(span(f"{time_between(run.rolling_since, session.now)}  "))
    right += [span(f" {phase.name} ", phase.style + BOLD + REVERSE), span(" ")]
    run_id = "" if session.watching else run.id or ""
    if length(left + right) + len(run_id) + 3 <= width:
        left.append(span(f"  {run_id}", DIM))
    return spread(left, right, width)


def banner(session: Session) -> list[Line]:
    """Say how the run has ended or is ending, or else what it is waiting for."""
    phase = _phase(session)
    if phase.ending:
        aside = [span(f"  {phase.aside}", DIM)] if phase.aside else []
        return [[span(" "), span(phase.ending, phase.style + BOLD), *aside]]
    waits = _waits(session.run, session.now)
    return [[span(" "), span(text, style + BOLD)] for text, style in waits]


def _waits(run: RunView, now: datetime) -> Iterator[tuple[str, Style]]:
    if run.pace == "paused":
        yield f"Paused: {run.pace_why or 'no further target starts'}.", WARN
    for name, wave in run.waves.items():
        doing = {
            "approval": "waits for approval",
            "soaking": f"is soaking: {time_between(now, wave.soak_until)} left",
            "checking": "is running its checks",
        }
        if wave.phase in doing:
            sign, style = WAVE[wave.phase]
            yield f"{sign} Wave {name} {doing[wave.phase]}.", style
    deferred = run.deferred
    opens = min((target.opens for target in deferred if target.opens), default=None)
    if opens:
        count = counted(len(deferred), "target")
        yield f"◔ A window opens in {time_between(now, opens)}; {count} deferred.", WAITING


def latest_notice(run: RunView) -> Iterator[Line]:
    """Show the run's latest notice, and count the earlier ones."""
    if run.notices:
        sign, style = (WARNING.sign, WARN) if run.notices[-1].level == "warning" else ("i", DIM)
        more = f"(+{len(run.notices) - 1}) " if len(run.notices) > 1 else ""
        yield [span(f" {sign} {more}{run.notices[-1].message}", style)]


def planning(session: Session, width: int) -> Iterator[Line]:
    """Show how far planning has got."""
    stage = session.run.planning
    yield [span(" ● ", BUSY), span(stage.stage if stage else "Reading the inventory", BOLD)]
    if stage and stage.total:
        done = bar([(min(stage.done, stage.total), BUSY)], stage.total, min(60, width - 18))
        yield [span("   "), *done, span(f"  {stage.done}/{stage.total}")]
    yield []
    when = "watching" if session.watching else "planning"
    yield [span(f"   Nothing is written while {when}.", DIM)]


def plan_summary(run: RunView, plan: Plan) -> Iterator[Line]:
    """Show the plan's counts, its waves and its first warning."""
    removes = any(target.action is Action.UNINSTALL for target in plan.targets)
    counts = span(f" {wording.action_counts(plan)}", BAD + BOLD if removes else BOLD)
    yield [counts, span(f"  on {wording.cluster_count(plan)}", DIM)]
    if run.shows_waves:
        parts = []
        for name, wave in run.waves.items():
            gates = f" ({wave.gates()})" if wave.gates() else ""
            parts.append([span(f"{name} {len(wave.plan.targets)}"), span(gates, DIM)])
        yield [span(" "), *joined(parts, span(" → ", DIM))]
    if plan.conflicts:
        yield [span(f" ⊘ {counted(len(plan.conflicts), 'conflict')}", BAD + BOLD)]
    of_targets = (warning for target in plan.targets for warning in target.warnings)
    warnings = list(dict.fromkeys([*of_targets, *plan.warnings]))
    if warnings:
        total = counted(len(warnings), "warning")
        yield [span(f" {WARNING.sign} {total}: ", WARNING.style), span(warnings[0], WARN)]


def target_title(session: Session, target: TargetView, width: int) -> Iterator[Line]:
    """Show a target's name and status, and below them its action, release and wave."""
    time = [span(f" {target.time_taken(session.now)} ")] if target.started else []
    status = [target.status.with_sign(f"{target.label} "), *time]
    yield spread([span(f" {target.plan.id}", BOLD)], status, width)
    revision = (target.outcome or target.plan).revision
    action = "" if session.watching else target.action
    facts = [
        f"{action} {wording.versions(target.plan)}".strip(),
        f"release {target.plan.release}",
        f"revision {revision}" if revision else "",
        f"wave {target.wave}" if len(session.run.waves) > 1 else "",
    ]
    yield [span(" "), *joined(([span(fact, DIM)] for fact in facts if fact), span(" · ", DIM))]
