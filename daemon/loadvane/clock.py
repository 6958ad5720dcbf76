"""Times and durations, which are whole milliseconds everywhere; times count from the epoch, in UTC."""

import time
from datetime import UTC, date, datetime, timedelta
from functools import cache
from pathlib import Path
from zoneinfo import ZoneInfo

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def now() -> int:
    return time.time_ns() // 1_000_000


class JumpWatch:
    """Notices that the clock has been set, or that the computer has slept."""

    def __init__(self) -> None:
        self._offset = _offset()

    def take(self) -> int:
        """How far it has jumped since the last look. Under a minute counts as not at all."""
        before, self._offset = self._offset, _offset()
        return self._offset - before if abs(self._offset - before) >= MINUTE else 0


def _offset() -> int:
    return now() - time.monotonic_ns() // 1_000_000


@cache
def boot_id() -> str:
    """Different each time that the computer starts. Empty where the system does not say."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii").strip()
    except OSError:
        return ""


def millis(value: datetime | timedelta) -> int:
    return round(SECOND * (value.timestamp() if isinstance(value, datetime) else value.total_seconds()))


def local(moment: int, timezone: str) -> datetime:
    return datetime.fromtimestamp(moment / SECOND, ZoneInfo(timezone))


def on_site_clock(moment: datetime, timezone: str) -> int:
    """A time without an offset is taken to be the site's."""
    return millis(moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(timezone)))


def midnight(day: date, timezone: str) -> int:
    return on_site_clock(datetime.combine(day, datetime.min.time()), timezone)


def utc(moment: int) -> datetime:
    """To the second."""
    return datetime.fromtimestamp(moment // SECOND, UTC)


def iso(moment: int) -> str:
    """ISO 8601 in UTC, to the second."""
    return utc(moment).strftime("%Y-%m-%dT%H:%M:%SZ")
