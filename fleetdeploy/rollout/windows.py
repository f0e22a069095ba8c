"""Works out when a cluster takes changes: inside any of its windows, and outside every freeze."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from fleetdeploy.inventory.cron import next_firing
from fleetdeploy.model.errors import Failure
from fleetdeploy.model.fleet import Inventory
from fleetdeploy.model.options import RolloutFlags
from fleetdeploy.model.reasons import Reason
from fleetdeploy.model.rollout import Freeze, Schedule, Window

_HORIZON = timedelta(days=100 * 365)


@dataclass(frozen=True, slots=True)
class Closure:
    """Why a cluster takes no changes now, and until when."""

    why: Failure
    until: datetime | None
    """None when the cluster never opens again."""


@dataclass(frozen=True, slots=True)
class Timetable:
    """An inventory's schedule, with its freezes, and the windows of each of its clusters."""

    schedule: Schedule = field(default_factory=Schedule)
    windows: Mapping[str, tuple[Window, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, inventory: Inventory, flags: RolloutFlags) -> "Timetable":
        """Return the timetable that a rollout keeps to. With --ignore-windows it is empty."""
        windows = {cluster.name: cluster.windows for cluster in inventory.clusters}
        return cls() if flags.ignore_windows else cls(inventory.schedule, windows)

    def closure(self, cluster: str, now: datetime) -> Closure | None:
        """Return why no change may start on the cluster now, or None if one may."""
        windows, schedule = self.windows.get(cluster, ()), self.schedule
        until = next_open(windows, schedule, now)
        if until == now.astimezone(UTC):
            return None
        if until is None:
            opens = "never opens again"
        else:
            zone = windows[0].timezone if windows else schedule.timezone
            opens = f"opens at {until.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M} {zone}"
        if freeze := _freeze_at(schedule, now):
            reason = Reason.FROZEN
            note = f" ({freeze.reason})" if freeze.reason else ""
            message = f"changes are frozen through {freeze.last}{note}; {cluster} {opens}"
        else:
            reason = Reason.WINDOW_CLOSED
            message = f"{cluster} is outside its maintenance windows, and {opens}"
        hint = "Run again once it is open, or pass --ignore-windows in an emergency."
        return Closure(Failure(reason, message, hint), until)


def next_open(windows: Sequence[Window], schedule: Schedule, now: datetime) -> datetime | None:
    """Return the first moment from `now` on at which a change may start, or None for never."""
    moment = now.astimezone(UTC)
    horizon = moment + _HORIZON
    while True:
        moment = min((_opening(window, moment) for window in windows), default=moment)
        freeze = _freeze_at(schedule, moment)
        if freeze is None:
            return moment
        if freeze.last >= horizon.date():
            return None
        next_day = freeze.last + timedelta(days=1)
        moment = datetime.combine(next_day, time(), ZoneInfo(schedule.timezone)).astimezone(UTC)


def _opening(window: Window, moment: datetime) -> datetime:
    """Return when a window next opens, or `moment` itself if it is open.

    A window's duration is elapsed time, not wall-clock time.
    """
    length = timedelta(seconds=min(window.duration, _HORIZON.total_seconds()))
    return max(moment, next_firing(window.cron, window.timezone, moment - length))


def _freeze_at(schedule: Schedule, moment: datetime) -> Freeze | None:
    day = moment.astimezone(ZoneInfo(schedule.timezone)).date()
    return next((freeze for freeze in schedule.freezes if freeze.first <= day <= freeze.last), None)
