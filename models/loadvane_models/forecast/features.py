"""What the trained models are told about a row. All of it is known before that row's step begins."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import pandas as pd
from msgspec import Struct

from loadvane_models.forecast.history import LARGEST_MOVE, History, outsized
from loadvane_models.forecast.own_past import own_past
from loadvane_models.forecast.profile import keep_sign
from loadvane_models.forecast.windows import Floats, first_known, hold, lag, ratio, row_mean
from loadvane_models.series.calendar import MINUTES_PER_DAY
from loadvane_models.series.layout import Layout

_HOLD_HOURS = 3  # an input silent for longer counts as unknown
_DAYS_PER_YEAR = 365.25
NEARLY_A_YEAR = timedelta(days=330)


class Scaler(Struct, frozen=True):
    """Centres and scales columns as they were in training. An unknown value becomes the typical one."""

    centre: list[float]
    spread: list[float]

    @classmethod
    def of(cls, table: Floats, *, unit_range: bool = False) -> "Scaler":
        """To a standard deviation of 1, or to a range of 1 as in the cluster ensemble paper."""
        columns = np.array([np.where(outsized(column), np.nan, column) for column in table.T])
        centre = first_known(row_mean(columns), 0.0)
        if unit_range:
            spread = np.fmax.reduce(columns, axis=1) - np.fmin.reduce(columns, axis=1)
        else:
            spread = np.sqrt(row_mean((columns - centre[:, None]) ** 2))
        # A column that never varied in training taught the model nothing, so it stays switched off.
        return cls(centre.tolist(), np.where(spread > 1e-9 * np.abs(centre), spread, np.inf).tolist())

    def extended_by(self, newer: "Scaler") -> "Scaler":
        """The same, but for columns that now vary far more than they did, which take the newer scale."""
        spread = np.array(self.spread)
        outgrown = np.isinf(spread) | (np.isfinite(newer.spread) & (newer.spread > 4 * spread))
        centre = np.where(outgrown, newer.centre, self.centre)
        return Scaler(centre.tolist(), np.where(outgrown, newer.spread, spread).tolist())

    def apply(self, table: Floats) -> Floats:
        return np.clip(first_known((table - self.centre) / self.spread, 0.0), -6, 6)


class Features(History):
    """Tables with a row for each step."""

    def __init__(self, layout: Layout, steps: pd.DataFrame) -> None:
        super().__init__(layout, steps)
        self.seasons_known = True  # false in a training on less than a year, where the date would be a trend
        self._loads: dict[str, Floats] = {}
        self._inputs: dict[str, Floats] = {}

    def load(self, meter: str) -> Floats:
        """A meter's own past, mostly in units of its usual change."""
        if meter not in self._loads:
            track = self.track(meter)
            moves = _in_units(own_past(self, track), track.scale)
            self._loads[meter] = np.column_stack([moves, track.anchor])
            track.shed()
        return self._loads[meter]

    def reading(self, column: str) -> Floats:
        """The previous step's value; for a direction, its sine and cosine."""
        value = lag(hold(self.track(column).values, _HOLD_HOURS * self.per_hour))
        angle = np.radians(value)
        if column in self.layout.angles:
            return np.column_stack([np.sin(angle), np.cos(angle)])
        return value[:, None]

    def input(self, column: str) -> Floats:
        """Three columns: an input's last value, its last change, and its usual next one."""
        if column in self.layout.angles:
            return np.column_stack([self.reading(column), np.full(len(self), np.nan)])
        if column not in self._inputs:
            track = self.track(column)
            moves = np.column_stack([lag(track.change), track.changes.recent])
            self._inputs[column] = np.column_stack([self.reading(column), _in_units(moves, track.scale)])
            track.shed()
        return self._inputs[column]

    def dates(self, periods: Sequence[str], *, one_hot: bool) -> Floats:
        """The calendar of the step to be forecast. Trees take hour and weekday as plain numbers."""
        minute, weekday = self.calendar["minute"].to_numpy(), self.calendar["weekday"].to_numpy()
        working = self.calendar["working"].to_numpy(float)
        # Holidays are too rare to be learned from nothing, so each starts out as the week's last day off.
        days_off = set(range(7)) - set(self.layout.calendar.working_days)
        free = (self.calendar["holiday"] | self.calendar["closed"]).to_numpy()
        weekday = np.where(free, max(days_off), weekday) if days_off else weekday
        names = self.calendar["period"].to_numpy()
        kinds = [working, self.calendar["holiday"].to_numpy(), self.on_earlier_days(working)[:, 0]]
        season = 2 * np.pi * self.calendar["day"].to_numpy() / _DAYS_PER_YEAR
        season = season if self.seasons_known else season * np.nan
        kinds += [np.sin(season).round(5), np.cos(season).round(5)]
        kinds += [names == period for period in periods]
        if not one_hot:
            return np.column_stack([minute, weekday, *kinds])
        turn = 2 * np.pi * minute / MINUTES_PER_DAY
        clock = [np.eye(24)[minute // 60], minute % 60, np.sin(turn), np.cos(turn)]
        return np.column_stack([*clock, np.eye(7)[weekday], *kinds])

    def scaled_change(self, meter: str, readings: Floats) -> Floats:
        """What the models learn to predict."""
        track = self.track(meter)
        return _in_units((readings - track.anchor)[:, None], track.scale)[:, 0]

    def level(self, meter: str, scaled_change: Floats, typical: float) -> Floats:
        """Turn the last rows' predictions into the meter's unit. `typical` bridges the longest gaps."""
        track, rows = self.track(meter), slice(len(self) - len(scaled_change), None)
        forecast = first_known(track.anchor, typical)
        forecast[rows] += scaled_change * track.scale[rows]
        return keep_sign(self, track, forecast)[rows]


def _in_units(table: Floats, scale: Floats) -> Floats:
    # Rounded, so that the last bit of a sum can never decide a tree's split.
    return np.clip(ratio(table, scale[:, None]), -LARGEST_MOVE, LARGEST_MOVE).round(5)
