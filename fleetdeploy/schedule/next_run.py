"""Decides when `schedule` starts a run. It reads no clock, as all times are passed in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from fleetdeploy.inventory.cron import next_firing
from fleetdeploy.model import events as ev
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.rollout import Schedule
from fleetdeploy.rollout.windows import Timetable, next_open

# If the clock is set back by less than this, firings are not repeated. After a larger jump, the
# stored time is taken to be wrong and is reset.
_WRONG_CLOCK = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Memory:
    """What a schedule must remember across restarts."""

    cron: str | None
    timezone: str
    settled: datetime
    """Every firing up to this time has had its run."""
    waiting: frozenset[str] = frozenset()
    """The clusters where the last run deferred targets, because of a window or a freeze."""


@dataclass(frozen=True, slots=True)
class Firing:
    """A time at which a run starts: for the cron, or to continue deferred targets."""

    at: datetime
    """When the run is due. This is in the past if the firing was missed."""
    kind: Literal["cron", "continuation"]


def align(memory: Memory | None, schedule: Schedule, now: datetime) -> Memory:
    """Return the memory to use with a schedule. A new or changed cron counts from `now`."""
    fresh = Memory(schedule.cron, schedule.timezone, now)
    if memory is None:
        return fresh
    same = (memory.cron, memory.timezone) == (schedule.cron, schedule.timezone)
    if same and memory.settled - now < _WRONG_CLOCK:
        return memory
    return replace(fresh, waiting=memory.waiting)


def upcoming(memory: Memory, timetable: Timetable, now: datetime) -> Firing | None:
    """Return the next firing, or None without a cron. A missed firing lies before `now`."""
    schedule = timetable.schedule
    if schedule.cron is None:
        return None
    firing = Firing(next_firing(schedule.cron, schedule.timezone, memory.settled), "cron")
    for windows in {timetable.windows[c] for c in memory.waiting if c in timetable.windows}:
        opens = next_open(windows, schedule, now)
        if opens and opens < firing.at:
            firing = Firing(opens, "continuation")
    return firing


def after_run(memory: Memory, started: datetime, waiting: frozenset[str]) -> Memory:
    """Record a run, which settles every firing before its start, however many were missed."""
    return replace(memory, settled=max(memory.settled, started), waiting=waiting)


def closed_clusters(events: Iterable[ev.Event]) -> frozenset[str]:
    """Return the clusters where a run's targets were left waiting for a window or a freeze."""
    cluster_of: dict[str, str] = {}
    reasons: dict[str, Reason | None] = {}
    for event in events:
        match event:
            case ev.Planned(plan):
                cluster_of = {target.id: target.cluster for target in plan.targets}
            case ev.TargetFinished(outcome):
                reasons[outcome.target] = outcome.failure.reason if outcome.failure else None
    closed = (Reason.WINDOW_CLOSED, Reason.FROZEN)
    return frozenset(cluster_of[target] for target, why in reasons.items() if why in closed)


def times(cron: str, timezone: str, after: datetime) -> Iterator[datetime]:
    """Yield the firings of a cron, without end."""
    while True:
        after = next_firing(cron, timezone, after)
        yield after
