"""Hours, or parts of hours, that are numbered through the day.

Some sources number them by the clock, so that spring skips a number and autumn repeats one. Others count
from midnight, up to 23 in spring and 25 in autumn. Only the days on which the clocks change tell which.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from loadvane.clock import DAY, HOUR
from loadvane.files.channel import Ints, Mask
from loadvane.files.wall_clock import SKIPPED, day_bounds, to_utc


class Timed(NamedTuple):
    times: Ints  # in UTC, or SKIPPED
    are_ends: bool  # whether the numbers show that each is timed at the end of its interval


def time_numbered(days: Ints, clocks: Ints, has_use: Mask, timezone: str, *, stamps_end: bool) -> Timed:
    """In the file's order: each cell's date, its number as a time of day, and whether it is not 0."""
    numbers = np.unique(clocks)
    length = min(int(np.diff(numbers).min(initial=HOUR)), HOUR)
    first = 0 if numbers[:1].tolist() == [0] else length
    starts = clocks - first
    is_extra = starts >= DAY
    midnights, ends = day_bounds(days, timezone)
    is_short, is_long = ends - midnights == DAY - HOUR, ends - midnights == DAY + HOUR

    # Numbers that start from 0 have a 24 on the long day, without being ends.
    are_ends = bool((clocks[~(is_extra & is_long)] == DAY).any())
    times = np.full(len(days), SKIPPED)
    by_clock = ~is_extra | ((clocks == DAY) & ~is_long)
    wall = (days + clocks)[by_clock]
    times[by_clock] = to_utc(wall, timezone, has_use[by_clock], stamps_end=stamps_end or are_ends)

    skips_a_number = False
    for day in np.unique(days[is_short]):
        own = days == day
        runs_to_the_end = (own & has_use & (starts >= DAY - HOUR)).any()
        would_lose_one = (own & has_use & (times == SKIPPED)).any()
        skips_a_number |= bool(runs_to_the_end and not would_lose_one)
        if would_lose_one and not runs_to_the_end:
            times[own] = np.where(starts < DAY - HOUR, midnights + clocks, SKIPPED)[own]
            are_ends |= first > 0
    for day in np.unique(days[is_long & is_extra & has_use]):
        own = days == day
        elapsed = starts[own]
        if skips_a_number or _is_out_of_turn(elapsed):  # then the extra hour is the one that comes twice
            change = _clocks_go_back_after(int(midnights[own][0]), timezone)
            elapsed = np.where(elapsed >= DAY, elapsed - DAY + change, elapsed + HOUR * (elapsed >= change))
        times[own] = midnights[own] + elapsed + first
    return Timed(times, are_ends)


def _is_out_of_turn(starts: Ints) -> bool:
    """Whether the extra hour stands among the night's, as in 1, 2, 25, 3."""
    at = np.flatnonzero(starts >= DAY)
    return bool(at[0] > 0 and at[-1] < len(starts) - 1 and starts[[at[0] - 1, at[-1] + 1]].max() < 6 * HOUR)


def _clocks_go_back_after(midnight: int, timezone: str) -> int:
    hours = pd.to_datetime(midnight + HOUR * np.arange(26), unit="ms", utc=True)
    return HOUR * int(np.argmax(hours.tz_convert(timezone).tz_localize(None).duplicated()))
