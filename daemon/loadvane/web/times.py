"""Between the store's milliseconds, the API's times and a site's calendar."""

from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

from loadvane.clock import SECOND, millis


def utc(moment: int) -> datetime:
    return datetime.fromtimestamp(moment // SECOND, UTC)


def midnight(day: date, timezone: str) -> int:
    return millis(datetime.combine(day, time(), ZoneInfo(timezone)))
