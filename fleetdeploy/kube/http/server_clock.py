"""The time at an API server, as the `Date` headers of its answers tell it."""

from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

import anyio


class ServerClock:
    def __init__(self) -> None:
        self._date = ""
        self._last: tuple[datetime, float] | None = None

    def now(self) -> datetime:
        """The server's time, up to a second behind. Ours, until it has answered once."""
        if self._last is None:
            return datetime.now(UTC)
        then, seen = self._last
        return then + timedelta(seconds=anyio.current_time() - seen)

    def set(self, date: str) -> None:
        if date != self._date and (moment := _moment(date)):
            self._date, self._last = date, (moment, anyio.current_time())

    def retry_after(self, header: str | None) -> float | None:
        if not header:
            return None
        if header.isdecimal():
            return float(header)
        moment = _moment(header)
        return max(0, (moment - self.now()).total_seconds()) if moment else None


def _moment(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
