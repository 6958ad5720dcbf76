"""The times that payloads state."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from loadvane.clock import MINUTE, iso, millis
from loadvane.ingest.paths import ABSENT, Place, Scopes
from loadvane.ingest.refusal import Reason, RefusalError, quoted
from loadvane.ingest.topics import Names

MAX_AHEAD = 10 * MINUTE
# A device that has not yet found the time starts from 1970, 1980 or 2000.
EARLIEST = millis(datetime(2001, 1, 1, tzinfo=UTC))
_LATEST = millis(datetime(9999, 1, 1, tzinfo=UTC))
_MAX_TEXT = 100


@dataclass(frozen=True, slots=True)
class Clock:
    """Where a payload states its time, and how."""

    path: str | None  # as the settings have it; a format with a fixed layout has none, and may state no time
    place: Place
    pattern: str | None
    zone: str

    def read(self, scopes: Scopes, names: Names, now: int, previous: int) -> int | None:
        stated = self.place.look(scopes, names)
        if stated is ABSENT:
            raise RefusalError(Reason.BAD_TIME, f'there is nothing at "{self.path}"')
        if stated is None and self.path is None:
            return None
        return read_time(stated, self.pattern, self.zone, now, previous)


# Points that read their time alike get one and the same clock, by which that is told at no cost.
shared_clock = lru_cache(maxsize=1024)(Clock)


def read_time(stated: object, pattern: str | None, zone: str, now: int, previous: int) -> int:
    """`previous` is the point's last stated time, which tells the two halves of a repeated hour apart."""
    if not isinstance(stated, (int, float, str)) or (isinstance(stated, str) and len(stated) > _MAX_TEXT):
        raise RefusalError(Reason.BAD_TIME, quoted(stated))
    time, again = _meanings(stated, pattern, zone)
    if time != again and again <= now + MAX_AHEAD and (time <= previous <= again or now - again < MAX_AHEAD):
        time = again
    if time > now + MAX_AHEAD:
        raise RefusalError(Reason.FUTURE, f"{quoted(stated)} is {iso(time)}, and it is now {iso(now)}")
    return time


@lru_cache(maxsize=256)  # the values in one message mostly share their time
def _meanings(stated: float | str, pattern: str | None, zone: str) -> tuple[int, int]:
    """The same moment twice, except for a local time in the hour when the clocks go back."""
    try:
        if pattern is None and (not isinstance(stated, str) or stated.replace(".", "", 1).isdecimal()):
            first = second = _from_epoch(stated)
        else:
            first, second = _from_text(str(stated).strip(), pattern, zone)
    except (ValueError, OverflowError):
        wanted = f'does not fit "{pattern}"' if pattern else "is not ISO 8601 or epoch time; set time_format"
        raise RefusalError(Reason.BAD_TIME, f"{quoted(stated)} {wanted}") from None
    if first < EARLIEST:
        raise RefusalError(Reason.UNSET_CLOCK, f"{quoted(stated)} is before 2001")
    return min(first, _LATEST), min(second, _LATEST)


def _from_epoch(count: float | str) -> int:
    """Seconds, milliseconds, microseconds or nanoseconds: only one of them gives a likely year."""
    if isinstance(count, str):
        count = int(count) if count.isdecimal() else float(count)
    if count < 1e11:
        return round(count * 1000)
    return int(count // (1 if count < 1e14 else 1000 if count < 1e17 else 1_000_000))


def _from_text(text: str, pattern: str | None, zone: str) -> tuple[int, int]:
    abbreviation = None
    if pattern and pattern.endswith(" %Z"):  # strptime would drop the zone without a word
        text, _, abbreviation = text.rpartition(" ")
        pattern = pattern.removesuffix(" %Z")
    moment = datetime.strptime(text, pattern) if pattern else datetime.fromisoformat(text)  # noqa: DTZ007
    if moment.tzinfo is not None:
        return (time := millis(moment)), time
    if abbreviation in ("UTC", "GMT", "Z"):
        zone, abbreviation = "UTC", None
    local = [moment.replace(tzinfo=ZoneInfo(zone), fold=fold) for fold in (0, 1)]
    times = [millis(each) for each in local if abbreviation in (None, each.tzname())]
    if not times:
        raise RefusalError(Reason.BAD_TIME, f"{quoted(abbreviation)} is not the time kept in {zone} then")
    return times[0], max(times)
