"""Lines that say in words what is going on: with the run, the plan, and the selected target."""

from collections.abc import Callable, Iterator
from itertools import islice

from fleetdeploy.model.outcome import ExitCode
from fleetdeploy.model.plan import Action, Plan
from fleetdeploy.model.text import counted, duration
from fleetdeploy.report import wording
from fleetdeploy.tui import pages
from fleetdeploy.tui.lines import Line, bar, joined, rule, span
from fleetdeploy.tui.look import BAD, BOLD, BUSY, DIM, STATUS, WAITING, WARN
from fleetdeploy.tui.state.listing import Listing
from fleetdeploy.tui.state.session import Session
from fleetdeploy.tui.state.target import TargetView
from fleetdeploy.tui.widgets.canvas import Canvas
from fleetdeploy.tui.widgets.chrome import ending_style
from fleetdeploy.tui.widgets.progress import TALL, countdown

_ENDINGS = {
    ExitCode.OK: "every target succeeded",
    ExitCode.FAILED: "not every target succeeded",
    ExitCode.BLOCKED: "the plan is refused, and nothing was written",
    ExitCode.DEFERRED: "targets wait for a window or an approval",
    ExitCode.INTERRUPTED: "interrupted",
    ExitCode.TERMINATED: "terminated",
}


class Banner(Canvas):
    """What the run as a whole is waiting for, or how it ended."""

    def __init__(self, session: Session, *, with_notice: bool = True) -> None:
        super().__init__(session)
        self._with_notice = with_notice

    def draw(self, width: int) -> list[Line]:
        lines = [[span(" "), *line] for line in self._lines()]
        notices = self.session.run.notices
        if notices and self._with_notice:
            warning = notices[-1].level == "warning"
            more = f"(+{len(notices) - 1}) " if len(notices) > 1 else ""
            text = f" {'▲' if warning else 'i'} {more}{notices[-1].message}"
            lines.append([span(text, WARN if warning else DIM)])
        return lines

    def _lines(self) -> Iterator[Line]:
        session, run = self.session, self.session.run
        end = run.state.finished
        if end:
            text = f"Finished: {_ENDINGS.get(end.exit_code, 'see below')}"
            yield [
                span(text, ending_style(end.exit_code) + BOLD),
                span(f"  exit {end.exit_code:d}", DIM),
            ]
        elif session.over:
            yield [span("The events end here, before the run did.", BAD + BOLD)]
        elif session.aborting:
            yield [span("Aborting: all work is being stopped.", BAD + BOLD)]
        elif session.stop_sent:
            text = f"Stopping: {counted(len(run.in_flight), 'target')} still to finish."
            yield [span(text, WARN + BOLD), span("  ctrl+c aborts", DIM)]
        elif run.state.pace.pace == "stopping":
            yield [span(f"No further target starts: {run.state.pace.why}", WARN + BOLD)]
        else:
            yield from self._waits()

    def _waits(self) -> Iterator[Line]:
        run, now = self.session.run, self.session.now
        if run.state.pace.pace == "paused":
            yield [
                span(f"Paused: {run.state.pace.why or 'no further target starts'}.", WARN + BOLD)
            ]
        for wave in run.waves.values():
            if wave.state.phase == "approval":
                yield [span(f"◆ Wave {wave.plan.name} waits for approval.", WAITING + BOLD)]
            elif wave.state.phase == "soaking":
                left = countdown(wave.state.soak_until, now)
                yield [span(f"◔ Wave {wave.plan.name} is soaking: {left} left.", WAITING + BOLD)]
            elif wave.state.phase == "checking":
                yield [span(f"● Wave {wave.plan.name} is running its checks.", BUSY + BOLD)]
        deferred = run.deferred
        opens = [target.opens for target in deferred if target.opens]
        if opens:
            text = f"◔ A window opens in {countdown(min(opens), now)}"
            yield [span(f"{text}; {counted(len(deferred), 'target')} deferred.", WAITING + BOLD)]


class PlanSummary(Canvas):
    """The progress of planning, and then the plan's counts, waves and first warning."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._summary: list[Line] = []

    def draw(self, width: int) -> list[Line]:
        run = self.session.run
        if run.state.plan:
            self._summary = self._summary or [[], *self._summarise(run.state.plan)]
            return self._summary
        if self.session.over:
            return [[]]
        stage = run.state.planning
        lines = [
            [],
            [span(" ● ", BUSY), span(stage.stage if stage else "Reading the inventory", BOLD)],
        ]
        if stage and stage.total:
            done = bar([(min(stage.done, stage.total), BUSY)], stage.total, min(60, width - 18))
            lines.append([span("   "), *done, span(f"  {stage.done}/{stage.total}")])
        when = "watching" if self.session.watching else "planning"
        return [*lines, [], [span(f"   Nothing is written while {when}.", DIM)]]

    def _summarise(self, plan: Plan) -> Iterator[Line]:
        removes = any(target.action is Action.UNINSTALL for target in plan.targets)
        counts = span(f" {wording.action_counts(plan)}", BAD + BOLD if removes else BOLD)
        yield [counts, span(f"  on {wording.cluster_count(plan)}", DIM)]
        if self.session.run.shows_waves:
            parts = [
                [
                    span(f"{wave.plan.name} {len(wave.plan.targets)}"),
                    span(f" ({wave.gates()})" if wave.gates() else "", DIM),
                ]
                for wave in self.session.run.waves.values()
            ]
            yield [span(" "), *joined(parts, span(" → ", DIM))]
        if plan.conflicts:
            yield [span(f" ⊘ {counted(len(plan.conflicts), 'conflict')}", BAD + BOLD)]
        of_targets = (warning for target in plan.targets for warning in target.warnings)
        warnings = list(dict.fromkeys([*of_targets, *plan.warnings]))
        if warnings:
            total = counted(len(warnings), "warning")
            yield [span(f" ▲ {total}: ", WARN + BOLD), span(warnings[0], WARN)]


class DetailPane(Canvas):
    """The selected target's cause and next step, and as much more as there is room for."""

    def __init__(self, session: Session, listing: Listing, spare_rows: Callable[[], int]) -> None:
        """`spare_rows` says how many rows of the screen nothing else needs."""
        super().__init__(session)
        self._listing = listing
        self._spare_rows = spare_rows

    def draw(self, width: int) -> list[Line]:
        least = 6 if self.app.size.height >= TALL else 2
        room = max(least, self._spare_rows() - 1)
        target = self._listing.selected
        if target is None:
            return [rule([], "", width), *[[]] * room]
        wrapped = (line for text in pages.details(target) for line in text.wrapped(width - 2))
        lines = list(islice(wrapped, room + 1))
        if len(lines) > room and lines[room] != [span("")]:
            lines[room - 1].append(span(" …", DIM))
        del lines[room:]
        sign, style = STATUS[target.status]
        title = [span(f"{sign} ", style), span(target.plan.id, BOLD)]
        heading = rule(title, self._note(target), width)
        return [heading, *([span(" "), *line] for line in lines), *[[]] * (room - len(lines))]

    def _note(self, target: TargetView) -> str:
        what = target.cause.reason if target.cause else wording.versions(target.plan)
        seconds = target.state.elapsed(self.session.now)
        return ", ".join(filter(None, (what, "" if seconds is None else duration(seconds))))
