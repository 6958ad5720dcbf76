"""A site's steps as the forecasters see them: absurd values blanked, and each step beside its like days.

The spans below nest, and together with the network's context they stay within LOOKBACK.
"""

from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from loadvane_models.forecast.options import LOOKBACK
from loadvane_models.forecast.windows import (
    Flags,
    Floats,
    Rows,
    first_known,
    hold,
    lag,
    row_mean,
    row_median,
    trailing_mean,
    trailing_quantile,
)
from loadvane_models.series.calendar import MINUTES_PER_DAY
from loadvane_models.series.layout import Layout

PROFILE_DAYS = 35
_SCREEN_DAYS = 5
_SCALE_DAYS = 14
_RECENT_LIKE_DAYS = 5
_ABSURD_FACTOR = 8
_WILD_DAY = 4
LARGEST_MOVE = 25.0  # in units of `Track.scale`
IMPOSSIBLE = 1e15  # more than any meter reads in any unit


def outsized(values: Floats) -> Flags:
    """With hindsight, for training: the values far beyond nearly all others, runs of them included."""
    size = np.abs(values)
    in_use = size[size > 0]
    return size > _ABSURD_FACTOR * (np.quantile(in_use, 0.97) if len(in_use) else np.inf)


def possible(values: Floats) -> Floats:
    return np.where(np.abs(values) < IMPOSSIBLE, values, np.nan)


def plausible(values: Floats, steps_per_day: int) -> Floats:
    """Blank each reading far beyond those of the last days, unless the one before it was much the same."""
    values = possible(values)
    size = np.abs(values)
    usual = lag(trailing_quantile(size, _SCREEN_DAYS * steps_per_day, 0.97, "higher"))
    confirmed = np.abs(values - lag(values)) < size / 2
    return np.where((usual > 0) & (size > _ABSURD_FACTOR * usual) & ~confirmed, np.nan, values)


class History:
    """The columns of a table of steps, each prepared when it is first asked for."""

    def __init__(self, layout: Layout, steps: pd.DataFrame) -> None:
        self.layout = layout
        self.steps = steps
        self.times = pd.DatetimeIndex(steps.index)
        self.calendar = layout.calendar.describe(self.times)
        self.per_day = layout.steps_per_day
        self.per_hour = max(self.per_day // 24, 1)
        self._tracks: dict[str, Track] = {}

    @classmethod
    def before(cls, layout: Layout, steps: pd.DataFrame, start: int) -> tuple[Self, int]:
        """Just the history that rows `start` on may read, and where `start` falls in it."""
        reach = LOOKBACK // layout.step
        times = pd.date_range(end=steps.index[-1], periods=reach + len(steps) - start, freq=layout.step)
        return cls(layout, steps.reindex(times)), reach

    def __len__(self) -> int:
        return len(self.steps)

    def readings(self, column: str) -> Floats:
        """All NaN for a point that the site no longer has."""
        if column not in self.steps:
            return np.full(len(self), np.nan)
        return self.steps[column].to_numpy(float, na_value=np.nan)

    def track(self, column: str) -> "Track":
        if column not in self._tracks:
            self._tracks[column] = Track(self, plausible(self.readings(column), self.per_day))
        return self._tracks[column]

    @cached_property
    def milliseconds(self) -> Rows:
        return self.times.to_numpy("datetime64[ms]").astype(np.int64)

    @cached_property
    def earlier(self) -> Rows:
        """For each row, the rows at the same wall-clock time 1 to PROFILE_DAYS days before; -1 for none."""
        day = self.calendar["day"].to_numpy()
        day = day - day.min() + PROFILE_DAYS
        slot = self.calendar["minute"].to_numpy() * self.per_day // MINUTES_PER_DAY
        row_at = np.full((day.max() + 1, self.per_day), -1)
        np.maximum.at(row_at, (day, slot), np.arange(len(self)))
        return np.asarray(row_at[day[:, None] - np.arange(1, PROFILE_DAYS + 1), slot[:, None]])

    def on_earlier_days(self, values: Floats) -> Floats:
        return np.append(values, np.nan)[self.earlier]

    @cached_property
    def same_working(self) -> Flags:
        return self._same("working")

    @cached_property
    def same_period(self) -> Flags:
        return self._same("period")

    def _same(self, field: str) -> Flags:
        codes = pd.factorize(self.calendar[field])[0].astype(np.int16)
        return np.asarray(codes[self.earlier] == codes[:, None])


class Precedents:
    """What a quantity was at each row's time of day on earlier days, newest first."""

    def __init__(self, history: History, values: Floats) -> None:
        self.all = history.on_earlier_days(values)
        like = history.same_working & ~np.isnan(self.all)
        # A named period has its own profile from its second day on, and borrows one until then.
        in_period = like & history.same_period
        self._like = np.where(in_period.any(axis=1, keepdims=True), in_period, like)
        self.like = np.where(self._like, self.all, np.nan)

    @cached_property
    def rank(self) -> Rows:
        """1 for the latest like day, 2 for the one before it, and so on."""
        return np.cumsum(self._like, axis=1)

    @cached_property
    def usual(self) -> Floats:
        return row_median(self.like)

    @cached_property
    def recent(self) -> Floats:
        return row_median(np.where(self.rank <= _RECENT_LIKE_DAYS, self.like, np.nan))

    @cached_property
    def latest(self) -> Floats:
        return np.take_along_axis(self.like, self._like.argmax(axis=1)[:, None], axis=1)[:, 0]

    @cached_property
    def weekday(self) -> Floats:
        return first_known(row_median(self.like[:, 6::7]), self.usual)


class Track:
    """One column. `values` and `change` hold each row's own reading; the rest is known before the row."""

    def __init__(self, history: History, values: Floats) -> None:
        self._history = history
        self.values = values
        self.change = values - lag(values)

    def shed(self) -> None:
        """Free the precedents, which take a hundred times the memory of the column."""
        for name in ("levels", "changes"):
            vars(self).pop(name, None)

    @cached_property
    def levels(self) -> Precedents:
        return Precedents(self._history, self.values)

    @cached_property
    def changes(self) -> Precedents:
        return Precedents(self._history, self.change)

    @cached_property
    def anchor(self) -> Floats:
        """The last value. Within a gap it follows the profile, for a day at the distance last seen."""
        per_day, profile = self._history.per_day, self.levels.recent
        followed = profile + first_known(hold(self.values - profile, per_day), 0.0)
        return lag(first_known(self.values, followed, hold(self.values, PROFILE_DAYS * per_day)))

    @cached_property
    def scale(self) -> Floats:
        """The mean size of a step's change lately: the unit in which the models think.

        No day counts for more than a few ordinary ones, so a meter that ran wild is soon itself again.
        """
        per_day = self._history.per_day
        daily = trailing_mean(np.abs(self.change), per_day)
        days = np.column_stack([lag(daily, 1 + ago * per_day) for ago in range(_SCALE_DAYS)])
        ordinary = first_known(row_median(np.where(days > 0, days, np.nan)), 0.0)
        return first_known(row_mean(np.minimum(days, _WILD_DAY * ordinary[:, None])), 0.0)
