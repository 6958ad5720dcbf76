"""The baseline that needs no training: the last value, moved as the load usually moves on such a day."""

import numpy as np
import pandas as pd

from loadvane_models.forecast.history import LARGEST_MOVE, History, Track, possible
from loadvane_models.forecast.windows import Floats, first_known, hold, lag, ratio, row_mean, trailing_mean
from loadvane_models.series.layout import Layout

_TRIAL_DAYS = 7
_SHARPNESS = 12  # a guess with 6 % more error gets half the weight
_FADE_HOURS = 8  # how long the present distance from the profile is expected to last
_WIDTH = 2.3  # mean absolute errors that hold 90 % of a Laplace distribution


def profile_forecasts(layout: Layout, steps: pd.DataFrame, start: int) -> pd.DataFrame:
    """One-step forecasts of rows `start` on, each from earlier rows only. A column for each meter."""
    history, first = History.before(layout, steps, start)
    forecasts = {}
    for meter in layout.meters:
        track = history.track(meter)
        forecast = first_known(track.anchor + _expected_change(history, track), _last(history, meter, first))
        forecasts[meter] = keep_sign(history, track, forecast)[first:]
    return pd.DataFrame(forecasts, steps.index[start:])


def profile_outlook(layout: Layout, steps: pd.DataFrame, start: int) -> dict[str, pd.DataFrame]:
    """Forecast, lower and upper of the day from row `start` on, for each meter."""
    history, first = History.before(layout, steps, start)
    fading = np.exp(-np.arange(1, len(history) - first + 1) / (_FADE_HOURS * history.per_hour))
    outlooks = {}
    for meter in layout.meters:
        track, last = history.track(meter), _last(history, meter, first)[first]
        profile = day_profile(track)
        distance = first_known(track.anchor[first : first + 1] - profile[first - 1], 0.0)
        forecast = first_known(profile[first:] + distance * fading, last)
        width = _WIDTH * first_known(day_spread(history, track)[first:], np.abs(forecast) / 4)
        outlooks[meter] = outlook_table(track, forecast, width).set_axis(steps.index[start:])
    return outlooks


def day_profile(track: Track) -> Floats:
    """The level of recent like days, or of any days while there has been none like it."""
    return first_known(track.levels.recent, row_mean(track.levels.all))


def day_spread(history: History, track: Track) -> Floats:
    """How far from its profile the load has been: half at this time of day, half at any time."""
    miss = np.minimum(
        np.abs(track.values - day_profile(track)), LARGEST_MOVE * history.per_hour * track.scale
    )
    at_any_time = lag(trailing_mean(miss, _TRIAL_DAYS * history.per_day), history.per_day)
    at_this_time = row_mean(history.on_earlier_days(miss)[:, : 2 * _TRIAL_DAYS])
    return first_known((at_any_time + at_this_time) / 2, at_any_time, at_this_time)


def outlook_table(track: Track, forecast: Floats, width: Floats) -> pd.DataFrame:
    table = pd.DataFrame({"forecast": forecast, "lower": forecast - width, "upper": forecast + width})
    return table if (track.values < 0).any() else table.clip(lower=0)


def keep_sign(history: History, track: Track, forecast: Floats) -> Floats:
    """Only a meter that has lately been negative is forecast to be."""
    negative = lag(hold(np.where(track.values < 0, 1.0, np.nan), 5 * _TRIAL_DAYS * history.per_day))
    return np.where(np.isnan(negative), np.maximum(forecast, 0.0), forecast)


def _last(history: History, meter: str, reach: int) -> Floats:
    return lag(hold(possible(history.readings(meter)), reach - 1))


def _expected_change(history: History, track: Track) -> Floats:
    """Weigh a few guesses, "no change" among them, by how each did in the last week."""
    usual = first_known(track.changes.usual, 0.0)
    recent = first_known(track.changes.recent, 0.0)
    back = first_known(lag(track.levels.recent - track.values), 0.0)
    guesses = np.column_stack([np.zeros(len(history)), usual / 2, usual, recent + back / 4])
    limit = LARGEST_MOVE * track.scale[:, None]
    guesses = np.clip(guesses, -limit, limit)
    misses = np.minimum(np.abs(track.change[:, None] - guesses), limit)
    errors = lag(np.column_stack([trailing_mean(miss, _TRIAL_DAYS * history.per_day) for miss in misses.T]))
    weights = first_known(ratio(errors.min(axis=1, keepdims=True), errors), 1.0) ** _SHARPNESS
    return row_mean(guesses, weights)
