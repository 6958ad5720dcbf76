"""Turn local times into UTC, across clock changes."""

import re
from typing import Any

import numpy as np
import pandas as pd

from loadvane.clock import DAY, HOUR
from loadvane.files.channel import Ints, Mask
from loadvane.files.names import words

SKIPPED = np.iinfo(np.int64).min  # a time that the clocks jumped over
_OFFSET = re.compile(r"(?:UTC|GMT) ?([-+]) ?(1[0-4]|0?\d)(?::?([0-5]\d))?", re.IGNORECASE)


def zone_in_heading(heading: str) -> str | None:
    """As in "Time (UTC)", or a logger's "Date Time, GMT-05:00"."""
    if offset := _OFFSET.search(heading.replace("\N{MINUS SIGN}", "-")):
        return f"UTC{offset[1]}{int(offset[2]):02}:{offset[3] or '00'}"
    return "UTC" if {"utc", "gmt"} & set(words(heading).split()) else None


def to_utc(wall: Ints, timezone: str, has_use: Mask, *, stamps_end: bool) -> Ints:
    """`wall` is one series' times in the file's own order, which alone tells the repeated hours apart.

    `has_use` says which of them have a reading other than 0, which may only fill a time that does not exist.
    """
    direction = _direction(wall)
    wall = wall[::direction]
    times = _localise(wall, timezone)
    if stamps_end and len(wall) > 1:
        # Some meters stamp an interval's end by the clock that was in force at its start.
        by_start = _localise(wall - 1, timezone)
        by_start[by_start != SKIPPED] += 1
        times = min(times, by_start, key=lambda each: _irregularity(each, has_use[::direction]))
    return times[::direction]


def day_bounds(days: Ints, timezone: str) -> tuple[Ints, Ints]:
    """When each day starts and ends, in UTC. `days` are midnights by the wall clock."""

    def start_of(midnights: Ints) -> Ints:
        index, earlier = pd.DatetimeIndex(midnights.view("datetime64[ms]")), np.ones(len(midnights), bool)
        return np.asarray(index.tz_localize(timezone, ambiguous=earlier, nonexistent="shift_forward").asi8)

    return start_of(days), start_of(days + DAY)


def closing_midnights(wall: Ints) -> Mask:
    """The rows at 00:00 that come last under their date, and so mean 24:00."""
    direction = _direction(wall)
    wall = wall[::direction]
    closing: Mask = wall % DAY == 0
    closing[:1] = False
    at = np.flatnonzero(closing)
    day_end = wall[at] + DAY
    ends_date = (wall[np.minimum(at + 1, len(wall) - 1)] > day_end) | (at == len(wall) - 1)
    closing[at] = ends_date & (wall[at - 1] >= day_end - HOUR) & (wall[at - 1] < day_end)
    return closing[::direction]


def _direction(wall: Ints) -> int:
    return -1 if (wall[1:] < wall[:-1]).sum() > (wall[1:] > wall[:-1]).sum() else 1


def _irregularity(times: Ints, has_use: Mask) -> tuple[int, int, int]:
    skipped = times == SKIPPED
    uneven = np.count_nonzero(np.diff(times[~skipped], 2))
    return int((skipped & has_use).sum()), int(skipped.sum()), int(uneven)


def _localise(wall: Ints, timezone: str) -> Ints:
    def in_utc(local: Ints, ambiguous: Any) -> Ints:
        index = pd.DatetimeIndex(local.view("datetime64[ms]"), copy=False)
        return np.asarray(index.tz_localize(timezone, ambiguous=ambiguous, nonexistent="NaT").asi8)

    times = in_utc(wall, "NaT")
    unsettled = np.flatnonzero(times == SKIPPED)
    for _, night in pd.Series(unsettled).groupby(_nights(wall[unsettled])):
        rows = night.to_numpy()
        first, second = np.sort(
            [in_utc(wall[rows], np.full(len(rows), summer)) for summer in (True, False)], axis=0
        )
        times[rows] = np.where(_second_time_round(wall[rows]), second, first)
    return times


def _nights(wall: Ints) -> Ints:
    """A number for each clock change."""
    ordered = np.sort(wall)
    return np.searchsorted(ordered[1:][np.diff(ordered) > 3 * HOUR], wall, side="right")


def _second_time_round(wall: Ints) -> Mask:
    goes_back = np.diff(wall, prepend=wall[:1]) < 0
    # Either the hour runs twice, or each of its times comes twice in a row.
    rounds = np.cumsum(goes_back) if goes_back.any() else pd.Series(wall).groupby(wall).cumcount().to_numpy()
    return np.asarray(rounds % 2 == 1)
