"""Works out when a cron expression fires in a given time zone.

When the clocks change, a time of day still fires once. A skipped time fires at the end of the gap,
and a repeated time fires on its first occurrence.
"""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)


def check(expression: str) -> None:
    """Raise ValueError, with the cause, unless the expression is valid and ever fires."""
    next_firing(expression, "UTC", _ANY_TIME)


def next_firing(expression: str, timezone: str, after: datetime) -> datetime:
    """Return the first firing that is strictly later than `after`.

    The result is in UTC, since Python compares and subtracts local times by the wall clock.
    """
    fields = _MACROS.get(expression.strip().lower(), expression).split()
    if len(fields) != 5:
        raise ValueError(
            "a cron expression has five fields (minute, hour, day of month, month, day of week), "
            f"and {expression!r} has {len(fields)}"
        )
    try:
        firings = CronSim(" ".join(fields), after.astimezone(ZoneInfo(timezone)))
    except CronSimError as error:
        raise ValueError(f"{str(error).lower()} in the cron expression {expression!r}") from None
    for local in firings:
        # Asked during a repeated hour, cronsim offers times from its first pass again.
        if (firing := local.astimezone(UTC)) > after:
            return firing
    raise ValueError(f"the cron expression {expression!r} names a day that never comes")
