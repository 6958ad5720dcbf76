"""Times and durations, which are whole milliseconds everywhere; times count from the epoch, in UTC."""

import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def now() -> int:
    return time.time_ns() // 1_000_000


def millis(value: datetime | timedelta) -> int:
    return round(SECOND * (value.timestamp() if isinstance(value, datetime) else value.total_seconds()))


def local(moment: int, timezone: str) -> datetime:
    return datetime.fromtimestamp(moment / SECOND, ZoneInfo(timezone))


def iso(moment: int) -> str:
    """ISO 8601 in UTC, to the second."""
    return datetime.fromtimestamp(moment // SECOND, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
