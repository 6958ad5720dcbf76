"""Dates as people write them, and the order of day and month."""

import re
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from loadvane.files.channel import Ints, Smalls
from loadvane.files.options import DateOrder, FileError

NO_DAY = -1
_FIRST_DAY = 7305  # 1990; a clock that was never set says 1970
_STRAY_DAYS = 180
_EPOCH = date(1970, 1, 1)
_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)
# How each month begins in English, German, French, Spanish, Italian, Portuguese, Dutch and Scandinavian.
_MONTHS = re.compile(
    "(j[aä]n|ene|gen)|(feb|f[eé]v)|(m[aä]r(?!r)|mrz|mrt|maa)|(a[pvb]r)|(ma[yijg]|mei)|(jun|juin|giu)"
    "|(jul|juil|lug)|(aug|ao[uû]|ago)|(se[pt])|(o[ckt]t|out)|(nov)|(d[eé][czs]|dic)"
)
_PART = r"(\d{1,4}|[^\W\d_]{3,10})(?:st|nd|rd|th|er)?"
_BETWEEN = r"(?:\.? de |[-/., ]+)"
_WEEKDAY = (
    r"(?:(?:mo|tu|we|th|fr|sa|su(?!b|mm)|di|mi|do|so|lu|ma|me|je|ve|ju|vi|gi|wo|vr|z)[^\W\d_]*[., ]+)??"
)
_THREE_PARTS = re.compile(rf"{_WEEKDAY}{_PART}{_BETWEEN}{_PART}{_BETWEEN}{_PART}\.?")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")


@lru_cache(maxsize=2**14)
def readings_of(text: str) -> dict[DateOrder, int]:
    """The day since 1970 that `text` means, in each order in which it is a date."""
    match = _THREE_PARTS.fullmatch(text.lower()) or _COMPACT.fullmatch(text)
    if match is None:
        return {}
    days: dict[DateOrder, int] = {}
    for order in _ORDERS:
        with suppress(ValueError):
            days[order] = _day(**dict(zip(order, match.groups(), strict=True)))
    if days and (len(match[1]) == 4 or not "".join(match.groups()).isdigit()):
        # With the year first or the month named, it is the same date whatever the file's other dates are.
        return dict.fromkeys(_ORDERS, next(iter(days.values()))) | days
    return days


def _day(d: str, m: str, y: str) -> int:
    if len(y) not in (2, 4) or len(d) > 2 or (m.isdigit() and len(m) > 2):
        raise ValueError(y)
    year = int(y) if len(y) == 4 else 1990 + (int(y) - 90) % 100
    named = _MONTHS.match(m)
    return (date(year, (named.lastindex or 0) if named else int(m), int(d)) - _EPOCH).days


def resolve_days(texts: list[str], given: DateOrder | None, codes: Smalls, lines: Smalls) -> tuple[Ints, str]:
    """The day of each of a file's distinct dates, and the order if there was a choice."""
    readings = [readings_of(text) for text in texts]
    days = {order: np.array([each.get(order, NO_DAY) for each in readings], np.int64) for order in _ORDERS}
    if all(np.array_equal(days["dmy"], other) for other in days.values()):
        return days["dmy"], ""
    order = given or _year_first(days) or _day_or_month_first(days)
    if order is None:
        code = int(np.argmax(days["dmy"] != days["mdy"]))
        raise FileError(
            f'line {lines[np.argmax(codes == code)]}: "{texts[code]}" may have the day or the month first, '
            "and the other dates do not settle it. Give --date-order dmy or --date-order mdy."
        )
    return days[order], order


def objections_to(days: Ints, today: int) -> NDArray[np.str_]:
    """Why each day cannot be right; empty for most. One mistyped year would stretch the history by years."""
    known = np.unique(days[days != NO_DAY])
    is_far = np.r_[True, np.diff(known) > _STRAY_DAYS, True]
    strays = known[is_far[:-1] & is_far[1:]] if len(known) > 7 * is_far.sum() else []
    return np.select(
        [days == NO_DAY, days < _FIRST_DAY, days > today + 1, np.isin(days, strays)],
        [
            "no date in the order of the others",
            "before 1990",
            "in the future",
            "far from all the other dates",
        ],
        "",
    )


def _year_first(days: dict[DateOrder, Ints]) -> DateOrder | None:
    """With two-digit years, the wrong order scatters days that follow each other over the years."""

    def neighbours(order: DateOrder) -> int:
        return int((np.diff(np.unique(days[order])) == 1).sum())

    return "ymd" if neighbours("ymd") > max(neighbours("dmy"), neighbours("mdy")) else None


def _day_or_month_first(days: dict[DateOrder, Ints]) -> DateOrder | None:
    day_first, month_first = days["dmy"] != NO_DAY, days["mdy"] != NO_DAY
    only_day, only_month = (day_first & ~month_first).any(), (month_first & ~day_first).any()
    if only_day != only_month:
        return "dmy" if only_day else "mdy"
    return "dmy" if np.array_equal(days["dmy"], days["mdy"]) else None
