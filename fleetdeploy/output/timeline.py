"""Tells a rollout as it happens, with a line for each change of state and a regular heartbeat."""

from collections import OrderedDict
from collections.abc import Hashable
from datetime import datetime, timedelta

from fleetdeploy.health.waits import PROGRESS, USUAL_AT_FIRST
from fleetdeploy.model import events as ev
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.outcome import Outcome, State
from fleetdeploy.model.plan import Action
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.rollout import CheckPlan, Result
from fleetdeploy.model.text import counted, duration, listed, shortened
from fleetdeploy.output.layout import Lines
from fleetdeploy.report.grouping import group_by_cause, group_remarks
from fleetdeploy.report.run_state import RunState, TargetState
from fleetdeploy.report.wording import state_words, time_between

_ACTION_WORDS = {
    Action.INSTALL: "installing",
    Action.UPGRADE: "upgrading",
    Action.REPAIR: "repairing",
    Action.UPDATE: "updating",
    Action.TEST: "testing",
    Action.ROLLBACK: "rolling back",
    Action.UNINSTALL: "uninstalling",
}
_PACES = {
    "running": "resumed",
    "paused": "paused: no further target starts",
    "stopping": "stopping: no further target starts",
    "aborting": "aborting",
}
# These states get no line, which would bury the real changes. The summary counts them.
_UNTOLD_STATES = {State.UNCHANGED, State.SKIPPED, State.DEFERRED, State.BLOCKED, State.HELD}
_TOLD_STEPS = {ev.Activity.RECOVERING, ev.Activity.TESTING, ev.Activity.UNDOING}
_MOST_WAITS = 5
_LONGEST_CAUSE = 300
# An ordinary wait gets a line only when it has lasted this long.
_BRIEF = timedelta(seconds=5)


class Timeline:
    """Turns events into timed lines. It must get each event after `run` has taken it in."""

    def __init__(self, run: RunState) -> None:
        self._run = run
        self._width = 0
        self._doing: dict[str, Failure] = {}
        """Each target's latest step or wait."""
        self._told: dict[str, set[Hashable]] = {}
        """What has been said of each target or cluster, so that it is not repeated."""
        self._results: dict[tuple[str, str, str], Result] = {}
        """The last result that was told, by wave, check and variant."""
        self._due: OrderedDict[str, datetime] = OrderedDict()
        """When each ordinary wait will have lasted long enough to get a line."""

    def lines(self, event: ev.Event) -> Lines:
        """Return the line for an event, if it gets one."""
        text = self._text(event)
        return [f"{self._clock(event.at)}  {text}"] if text else []

    def overdue(self, now: datetime) -> Lines:
        """Return a line for each ordinary wait that is no longer brief."""
        lines = []
        while self._due and next(iter(self._due.values())) <= now:
            target, due = self._due.popitem(last=False)
            text = self._tell_wait(target)
            if text:
                lines.append(f"{self._clock(due)}  {text}")
        return lines

    def heartbeat(self, now: datetime) -> Lines:
        """Say what the run is waiting for, the longest wait first."""
        run, clock = self._run, self._clock(now)
        if run.plan is None:
            return [f"{clock}  still planning{_stage(run.planning)}"]
        if run.awaited_wave:
            # Print nothing while the approval prompt waits for its answer.
            return []
        parts = [f"{run.done} of {run.to_do} done"]
        if run.in_flight:
            parts.append(f"{len(run.in_flight)} in flight")
        details = self._waits(now)
        queued = []
        for name, wave in run.waves.items():
            if wave.phase == "soaking" and wave.soak_until:
                parts.append(f"wave {name} soaks until {self._clock(wave.soak_until).strip()}")
            if wave.phase in ("soaking", "checking"):
                details += [f"check {c.name}: {c.summary}" for c in wave.checks.values()]
            if wave.phase == "open":
                queued += [(target, run.targets[target].why_queued) for target in wave.plan.targets]
        if run.pace != "running":
            parts.append(run.pace)
        reasons = group_remarks((target, text) for target, text in queued if text)
        details += [f"{listed(ids, 3)}: {text}" for text, ids in reasons[:_MOST_WAITS]]
        margin = " " * (len(clock) + 4)
        return [f"{clock}  still running: {', '.join(parts)}", *(margin + text for text in details)]

    def _waits(self, now: datetime) -> Lines:
        """Say what the targets in flight are doing, once for each cause."""
        started = self._run.in_flight
        groups = group_by_cause(
            (target, self._doing[target].reason, target, self._doing[target].message)
            for target in started
        )
        groups.sort(key=lambda ids: started[ids[0]])
        lines = []
        for ids in groups[:_MOST_WAITS]:
            waited = time_between(started[ids[0]], now)
            lines.append(f"{listed(ids, 3)} ({waited}): {_cause(self._doing[ids[0]])}")
        rest = sum(map(len, groups[_MOST_WAITS:]))
        return [*lines, f"and {rest} more"] if rest else lines

    def _clock(self, at: datetime) -> str:
        since = self._run.started.at if self._run.started else at
        minutes, seconds = divmod(max(0, int((at - since).total_seconds())), 60)
        return f"{minutes:3}:{seconds:02}"

    def _text(self, event: ev.Event) -> str | None:
        run = self._run
        match event:
            case ev.Planned():
                self._width = max(map(len, run.targets), default=0)
            case ev.PaceChanged(pace, why):
                return f"{_PACES[pace]} ({why})" if why else _PACES[pace]
            case ev.ApprovalRequested(name):
                return f"wave {name} waits for approval"
            case ev.WaveOpened(name) if name in run.waves and len(run.waves) > 1:
                place = f"{list(run.waves).index(name) + 1} of {len(run.waves)}"
                size = counted(len(run.waves[name].plan.targets), "target")
                return f"wave {name} ({place}): {size}"
            case ev.WaveSoaking(name, until):
                return f"wave {name} soaks for {time_between(event.at, until)}"
            case ev.WaveChecking(name):
                self._results.clear()
                return f"wave {name} runs its checks"
            case ev.CheckFinished():
                return self._check(event)
        return self._of_target(event)

    def _check(self, event: ev.CheckFinished) -> str | None:
        """Report a change in a check's result. A per-target check passes in one line for all."""
        check, result = self._run.waves[event.wave].checks[event.check], event.reading.result
        key = (event.wave, event.check, event.target)
        if self._results.get(key) is result:
            return None
        self._results[key] = result
        if result is not Result.PASS:
            where = f"{event.target}: " if check.per_target else ""
            return f"check {check.name}  {result.upper()}  {where}{event.reading.message}"
        if all(self._is_settled(event.wave, plan) for plan in check.plans):
            return f"check {check.name}  pass  {check.summary}"
        return None

    def _is_settled(self, wave: str, check: CheckPlan) -> bool:
        """Tell whether a variant of a check has passed, or has no target to run for."""
        result = self._results.get((wave, check.name, check.variant))
        if result:
            return result is Result.PASS
        targets = self._run.targets
        return not any(_needs_checks(targets[name]) for name in check.targets if name in targets)

    def _of_target(self, event: ev.Event) -> str | None:
        match event:
            case ev.TargetStarted(target, action):
                self._told.pop(target, None)
                self._set_doing(target, _ACTION_WORDS.get(action, "checking health"))
                return self._row(target, _ACTION_WORDS[action]) if action in _ACTION_WORDS else None
            case ev.TargetStepped(target, step, detail):
                self._set_doing(target, f"{step}: {detail}" if detail else step)
                if step in _TOLD_STEPS and self._is_news(target, (step, detail)):
                    return self._row(target, step, detail)
            case ev.TargetWaiting(target, Failure() as waiting_for):
                return self._wait(target, waiting_for, event.at)
            case ev.TargetWaiting(target):
                self._set_doing(target, "nothing holds it up")
            case ev.TargetDeferred(target, why, until):
                cluster = self._run.targets[target].plan.cluster
                if self._is_news(cluster, (why.reason, until)):
                    wait = f" (in {time_between(event.at, until)})" if until else ""
                    return self._row(f"{cluster}/*", "deferred", why.message + wait)
            case ev.TargetFinished(outcome):
                self._due.pop(outcome.target, None)
                return None if outcome.state in _UNTOLD_STATES else self._finish(outcome)
        return None

    def _wait(self, target: str, waiting_for: Failure, at: datetime) -> str | None:
        if target not in self._run.in_flight:
            return None
        self._doing[target] = waiting_for
        if waiting_for.reason in PROGRESS or waiting_for.reason in USUAL_AT_FIRST:
            self._due.setdefault(target, at + _BRIEF)
            return None
        return self._tell_wait(target)

    def _tell_wait(self, target: str) -> str | None:
        waiting_for = self._doing[target]
        # Report a wait again only if its reason or its object differs. Pod names and the counts in
        # a message change all the time, so they are ignored.
        subject = waiting_for.object
        if waiting_for.reason is Reason.PROGRESSING or (subject and subject.kind == "Pod"):
            subject = None
        if self._is_news(target, (waiting_for.reason, subject)):
            return self._row(target, "waiting", _cause(waiting_for))
        return None

    def _finish(self, outcome: Outcome) -> str:
        run, target = self._run, self._run.targets[outcome.target]
        details = [f"revision {outcome.revision}"] if outcome.revision else []
        if target.plan.chart_version and outcome.action is Action.ROLLBACK:
            details.append(f"chart {target.plan.chart_version}")
        if target.seconds is not None:
            details.append(duration(target.seconds))
        detail = _cause(outcome.failure) if outcome.failure else ", ".join(details)
        progress = f"[{run.done}/{run.to_do}] " if target.plan.has_work else ""
        state = state_words(outcome.state, run.command)
        state = state.upper() if outcome.state.failed else state
        return self._row(outcome.target, state, progress + detail)

    def _set_doing(self, target: str, doing: str) -> None:
        self._due.pop(target, None)
        self._doing[target] = Failure(Reason.PROGRESSING, doing)

    def _is_news(self, subject: str, key: Hashable) -> bool:
        """Tell whether `key` has not been said of `subject` yet, and note that now it has."""
        told = self._told.setdefault(subject, set())
        news = key not in told
        told.add(key)
        return news

    def _row(self, target: str, state: str, detail: str = "") -> str:
        return f"{target:{self._width}}  {state:12}  {detail}"


def _needs_checks(target: TargetState) -> bool:
    """Tell whether a target is healthy, and did not pass its checks in an earlier run."""
    return target.succeeded and (target.plan.has_work or "checks" in target.plan.awaits)


def _stage(planning: ev.PlanProgress | None) -> str:
    if planning is None:
        return ""
    count = f", {planning.done} of {planning.total}" if planning.total else ""
    return f": {planning.stage}{count}"


def _cause(failure: Failure) -> str:
    """Give a failure in brief, as the summary has the whole message."""
    message = shortened(failure.message, _LONGEST_CAUSE)
    if failure.reason is Reason.PROGRESSING or failure.reason in message:
        return message
    return f"{message} ({failure.reason})"
