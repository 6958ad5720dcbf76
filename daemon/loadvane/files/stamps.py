"""Split time stamps into a date, whose order is settled later, and a time of day."""

import re
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadvane.clock import DAY, HOUR, MINUTE, SECOND, millis
from loadvane.files.channel import Mask, Smalls
from loadvane.files.dates import readings_of
from loadvane.files.texts import Codes, Texts, mask, translate

# A stamp is cut at its first colon, because either half repeats far more often than the whole does.
_DATE_AND_HOUR = re.compile(r"(.*?\d\.?)(?:T|[ ,_-]+|,? (?:at|um|om|à) )(\d{1,2})")
_REST = (
    r"^(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?[\s\pZ]*(?P<half>(?:[AaPp]\.?[Mm]\.?)?)\s*"
    r"(?P<zone>.*)$"
)
_OFFSET = re.compile(r"(?:Z|UTC|GMT)?(?: ?([-+])(\d\d?):?([0-5]\d)?)?(?:[ \[(]+[A-Za-z].*)?")
_REST_OF_A_RANGE = re.compile("([-\N{EN DASH}]|to) ")  # as in "00:00 - 00:15"
_RESPELLINGS = (
    (r"^((?:19|20)\d{6})[T _]?(\d\d)(\d\d)(\d\d)?(Z?)$", r"\1 \2:\3:0\4\5"),
    (r":0(\d\d)?(Z?)$", r":\1\2"),
    (r":(Z?)$", r"\1"),
    (r"^([^:]+ \d{1,2})[.h](\d\d)$", r"\1:\2"),
    (r"^([^:]+ \d{1,2})\.(\d\d)\.(\d\d)$", r"\1:\2:\3"),
    (r"^([^:]+ \d{1,2}) ?([AaPp][Mm])$", r"\1:00 \2"),
    (r"^([^:]+)$", r"\1 0:00"),
)
_COMMON_ZONES = (
    *(f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles")),
    *(f"Europe/{city}" for city in ("London", "Berlin", "Helsinki")),
    "Australia/Sydney",
)
_LOCAL, _UNKNOWN = -2 * DAY, -3 * DAY  # in place of an offset
_EXCEL_EPOCH = 25569


class Stamps(NamedTuple):
    dates: Smalls  # each a position in the reader's `dates`
    clocks: Smalls  # since that date's midnight; in UTC where the stamp has a zone
    zoned: Mask
    readable: Mask


class StampReader:
    def __init__(self, timezone: str = "UTC", *, numbers: bool = False, last_hour: int = 24) -> None:
        """`timezone` explains abbreviations such as CST. `numbers` allows epoch times and Excel's days."""
        self.dates = Codes()
        self.has_hour_24 = False
        self._timezone, self._numbers, self._last_hour = timezone, numbers, last_hour
        self._date_and_hour = cache(self._split_date_and_hour)

    def read(self, cells: Texts) -> Stamps:
        if not len(cells):
            return Stamps(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, bool), np.zeros(0, bool))
        encoded = cells.dictionary_encode()
        halves = pc.split_pattern(self._with_colons(encoded.dictionary), ":", max_splits=1)
        dates, hours = translate(pc.list_element(halves, 0), self._date_and_hour, np.int32).T
        rests = pc.list_element(halves, 1).dictionary_encode()
        within, half, offset = (part[np.asarray(rests.indices)] for part in self._rests(rests.dictionary))
        readable = (hours >= 0) & (offset != _UNKNOWN) & (hours * HOUR + within <= self._last_hour * HOUR)
        hours = np.where((half < 0) | (hours > 12), hours, hours % 12 + half)
        self.has_hour_24 |= bool((hours[readable] == 24).any())
        zoned = offset > _LOCAL
        clocks = (hours * HOUR + within - offset * zoned).astype(np.int32)
        rows = np.asarray(encoded.indices)
        return Stamps(dates[rows], clocks[rows], zoned[rows], readable[rows])

    def _with_colons(self, cells: Texts) -> Texts:
        lacking = pc.invert(pc.match_substring(cells, ":"))
        odd = cells.filter(lacking)
        odd = from_numbers(odd) if self._numbers else odd
        plain = pc.invert(pc.match_substring(odd, ":"))
        respelled = pc.replace_substring_regex(odd.filter(plain), "^$", "?")
        for pattern, replacement in _RESPELLINGS:
            respelled = pc.replace_substring_regex(respelled, pattern, replacement)
        return pc.replace_with_mask(cells, lacking, pc.replace_with_mask(odd, plain, respelled))

    def _split_date_and_hour(self, text: str) -> tuple[int, int]:
        match = _DATE_AND_HOUR.fullmatch(text) if len(text) < 60 else None
        if match and readings_of(match[1]) and int(match[2]) <= self._last_hour:
            return self.dates[match[1]], int(match[2])
        return 0, -1

    def _rests(self, rests: Texts) -> tuple[Smalls, Smalls, Smalls]:
        """The time within the hour, the hours that AM or PM adds (or -1), and the offset."""
        parts = pc.extract_regex(rests, _REST)
        minutes, seconds = (
            np.asarray(
                pc.utf8_lpad(pc.replace_substring(parts.field(name), ",", "."), 1, "0").cast("float64")
            )
            for name in ("minute", "second")
        )
        half = translate(
            parts.field("half"), lambda text: {"a": 0, "p": 12}.get(text[:1].lower(), -1), np.int32
        )
        offset = translate(parts.field("zone"), self._offset, np.int32)
        offset[~mask(parts.is_valid())] = _UNKNOWN
        return np.rint(minutes * MINUTE + seconds * SECOND).astype(np.int32), half, offset

    def _offset(self, zone: str) -> int:
        if zone in ("", "Uhr", "uur", "h", "hrs") or _REST_OF_A_RANGE.match(zone):
            return _LOCAL
        if (match := _OFFSET.fullmatch(zone)) and int(match[2] or 0) <= 14:
            return (int(match[2] or 0) * HOUR + int(match[3] or 0) * MINUTE) * (-1 if match[1] == "-" else 1)
        return _abbreviations(self._timezone).get(zone.strip("()"), _UNKNOWN)


@cache
def _abbreviations(timezone: str) -> dict[str, int]:
    zones = (*_COMMON_ZONES, timezone)
    moments = (datetime(2024, month, 15, tzinfo=ZoneInfo(zone)) for zone in zones for month in (1, 7))
    return {moment.tzname() or "": millis(moment.utcoffset() or timedelta()) for moment in moments}


def from_numbers(cells: Texts) -> Texts:
    """Spell out epoch times, in any unit, and Excel's count of days. Their ranges do not overlap."""
    is_number = pc.match_substring_regex(cells, r"^\d+([.,]\d+)?([eE]\+?\d\d?)?$")
    numbers = np.asarray(pc.replace_substring(pc.if_else(is_number, cells, "0"), ",", ".").cast("float64"))
    is_days = (numbers > 32_000) & (numbers < 73_000)
    times = np.where(is_days, np.rint((numbers - _EXCEL_EPOCH) * (DAY / SECOND)) * SECOND, 0)
    for per_second in (1, 1e3, 1e6, 1e9):
        fits = (numbers > 6e8 * per_second) & (numbers < 4e9 * per_second)
        times[fits] = np.rint(numbers[fits] * (SECOND / per_second))
    spelled = pa.array(times.astype("datetime64[ms]")).cast("string")
    return pc.if_else(
        times > 0, pc.binary_join_element_wise(spelled, pc.if_else(is_days, "", "Z"), ""), cells
    )
