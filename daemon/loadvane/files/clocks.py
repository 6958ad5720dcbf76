"""Times of day that stand apart from their date: in a column of their own, or in the headings."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from enum import Enum, auto

from loadvane.clock import DAY, HOUR, MINUTE, SECOND
from loadvane.files.channel import Ints
from loadvane.files.names import words

# Spreadsheets and databases give a bare date this time, and a bare time such a date.
MIDNIGHT = r"[ T]0?0:00(:00(\.0+)?)?$"
_NO_DATE = re.compile(r"^\S*(1899|1900)\S*[ T]")
CLOCK_CELL = re.compile(r"(\S*(1899|1900)\S*[ T])?\d{1,2}(:\d\d.*|h\d\d)")
HOUR_HEADING = re.compile(
    r"(hour|hr|he|time|uhrzeit|zeit|stunde|heure|hora|ora|tijd|uur|tid|klo)"
    r"( ending| beginning| end| start| of day| \d+)?"
)
PERIOD_HEADING = re.compile(r"(settlement |trading |hh )?(period|interval|sp|hh)( id| no| number)?")
_CLOCK = re.compile(r"(\d{1,2}):(\d\d)(?::00)? ?([ap]m)?( ?[-\N{EN DASH}].*)?", re.IGNORECASE)
_NUMBERED = re.compile(
    r"(|h[ehr]?|hour( ending)?|[pqtv]|[ls]p|per(iod)?|int(erval)?|slot|kwh?|val(ue)?|read(ing)?) ?(\d{1,3})"
)
_RESPELLINGS = (
    (_NO_DATE, ""),
    (re.compile(r"^(\d{1,2}) ?[hABX*]?$"), r"\1:00"),  # 2A and 2B, 2X or 2* is the hour that comes twice
    (re.compile(r"^(\d{1,2})[.h](\d\d)$"), r"\1:\2"),
    (re.compile(r"^(\d{1,2})\.(\d\d)\.(\d\d)$"), r"\1:\2:\3"),
    (re.compile("^(\\d{1,2}:\\d\\d) ?[-\N{EN DASH}].*"), r"\1"),
)
_DECIMAL = re.compile(r"\d{1,2}(\.\d+)?([eE]-\d\d?)?")
_PERIODS_A_DAY = (24, 48, 96, 288)


class Style(Enum):
    CLOCK = auto()  # 14:30, 14.30 or 14h30
    NUMBERED = auto()  # hour 14, or a column's number: by the clock, or counted since midnight
    HHMM = auto()  # 1430, and 30 for half past midnight
    HHMMSS = auto()
    HOURS = auto()  # 14.5
    SHARE_OF_DAY = auto()  # 0.604167, as a spreadsheet keeps it
    PERIOD = auto()  # 30, the thirtieth since midnight


def style_of(cells: list[str]) -> Style:
    cells = list(map(_without_point, cells))
    digits = max((len(cell) for cell in cells if cell.isdecimal()), default=0)
    if digits > 2:
        return Style.HHMM if digits <= 4 else Style.HHMMSS
    if digits and not any(re.search(r"\d[:.,h]\d", cell) for cell in cells):
        return Style.NUMBERED
    numbers = [cell for cell in (cell.replace(",", ".") for cell in cells) if _DECIMAL.fullmatch(cell)]
    decimals = {cell.partition(".")[2] for cell in numbers}
    if max(map(len, decimals), default=0) > 2 and max(map(float, numbers)) <= 1:
        return Style.SHARE_OF_DAY
    return Style.HOURS if decimals & {"5", "75"} or decimals == {"00", "50"} else Style.CLOCK


def spelled(cell: str, style: Style) -> str:
    """With colons; or "?", which is no time, if the cell is empty, as in a row with a day's total."""
    cell = _without_point(cell)
    is_whole = cell.isdecimal() and len(cell) <= 6
    if style is Style.PERIOD:
        return _as_clock(_period_mark(int(cell))) if is_whole and 0 < int(cell) <= 300 else f"?{cell}"
    if style in (Style.HHMM, Style.HHMMSS) and is_whole:
        return ":".join(re.findall("..?", cell.zfill(4 if style is Style.HHMM else 6)))
    if style in (Style.HOURS, Style.SHARE_OF_DAY) and _DECIMAL.fullmatch(number := cell.replace(",", ".")):
        return _as_clock(float(number) * (HOUR if style is Style.HOURS else DAY))
    for pattern, replacement in _RESPELLINGS:
        cell = pattern.sub(replacement, cell)
    return cell or "?"


def counts_periods(heading: str, cells: list[str]) -> bool:
    numbers = set(filter(str.isdecimal, map(_without_point, cells)))
    return bool(PERIOD_HEADING.fullmatch(words(heading))) and len(numbers) > 1


def period_numbers(stamps: Ints) -> Ints:
    return stamps % DAY // MINUTE + 1


def period_length(numbers: Collection[int]) -> int | None:
    """If these number a day's periods from 1. A day on which the clocks change has an hour more."""
    if min(numbers, default=0) != 1 or 2 * len(numbers) < max(numbers):
        return None
    return next((DAY // count for count in _PERIODS_A_DAY if abs(max(numbers) - count) <= count // 24), None)


def find_slots(headings: Mapping[int, str]) -> tuple[dict[int, int], Style]:
    """With a row per day: each column's time of day, and whether it is written out or numbered."""
    slots = {at: _time_of_day(match) for at, name in headings.items() if (match := _CLOCK.search(name))}
    if len(slots) >= 12:
        *_, before, last = slots
        if slots[last] == 0 and slots[before] > DAY / 2:  # the midnight that closes the day
            slots[last] = DAY
        return slots, Style.CLOCK
    by_prefix: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for at, name in headings.items():
        if match := _NUMBERED.fullmatch(words(name)):
            by_prefix[match[1]][at] = int(match.groups()[-1])
    numbers = max(by_prefix.values(), key=len, default={})
    count = len(numbers)
    if count in _PERIODS_A_DAY and max(numbers.values()) == count - 1:  # they start from 0
        length: int | None = DAY // count
    else:
        length = period_length(numbers.values())
    if length is None:
        return {}, Style.CLOCK
    return {at: number * length for at, number in numbers.items()}, Style.NUMBERED


def _without_point(cell: str) -> str:
    """A column of whole numbers is often saved as 14.0."""
    return cell.removesuffix(".0") if cell.count(".") == 1 and ":" not in cell else cell


def _period_mark(number: int) -> int:
    """A minute stands for each period until the zone is known, so that a long day stays within its date."""
    return (number - 1) * MINUTE


def _as_clock(since_midnight: float) -> str:
    minutes, seconds = divmod(round(since_midnight / SECOND), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _time_of_day(clock: re.Match[str]) -> int:
    hour = int(clock[1]) % 12 + 12 * (clock[3].lower() == "pm") if clock[3] else int(clock[1])
    return hour * HOUR + int(clock[2]) * MINUTE
