"""What a meter's own past says about its next change. Each column is in the meter's unit."""

import numpy as np

from loadvane_models.forecast.history import LARGEST_MOVE, PROFILE_DAYS, History, Precedents, Track
from loadvane_models.forecast.windows import (
    Floats,
    first_known,
    lag,
    ratio,
    row_mean,
    trailing_mean,
    trailing_quantile,
)

_DAYS_AGO = np.arange(1, PROFILE_DAYS + 1)
_FADING = 0.85  # the weight of each like day, beside that of the one after it


def own_past(history: History, track: Track) -> Floats:
    base_load = lag(trailing_quantile(track.values, 7 * history.per_day, 0.1))
    return np.column_stack(
        [
            *_latest_moves(history, track),
            *_like_days(history, track),
            *_distances(history, track, base_load),
            *_analogues(history, track),
            *_adapted_to_today(history, track, base_load),
        ]
    )


def _latest_moves(history: History, track: Track) -> list[Floats]:
    hour, changes = history.per_hour, track.changes
    surprise = track.change - changes.usual
    return [
        *(lag(track.change, steps) for steps in range(1, 7)),
        *(track.anchor - lag(track.values, steps) for steps in (3, 4, 6 * hour, 12 * hour)),
        *(lag(surprise, steps) for steps in (1, 2)),
        lag(track.change - changes.weekday),
        lag(trailing_mean(np.abs(surprise), 6 * hour)),
        # Whether the last day's ramps were steeper than usual.
        lag(trailing_mean(surprise * np.sign(changes.usual), history.per_day)),
    ]


def _like_days(history: History, track: Track) -> list[Floats]:
    changes, following = track.changes, np.append(track.change[1:], np.nan)
    return [
        changes.usual,
        changes.recent,
        changes.weekday,
        changes.latest,
        lag(changes.usual),
        row_mean(changes.like, _FADING**changes.rank),
        first_known(row_mean(changes.like[:, 6::7], 0.7 ** (_DAYS_AGO[6::7] / 7)), changes.usual),
        *changes.all[:, [0, 1, 6]].T,
        row_mean(changes.all[:, :7]),
        row_mean(np.abs(changes.like - changes.usual[:, None])),
        # Yesterday's changes just before and after this time, by the wall clock.
        *(history.on_earlier_days(near)[:, 0] for near in (lag(track.change), following)),
    ]


def _distances(history: History, track: Track, base_load: Floats) -> list[Floats]:
    """How far the load is from where it usually is."""
    day, levels, last = history.per_day, track.levels, track.anchor
    distance = track.values - levels.recent
    return [
        levels.recent - last,
        levels.weekday - last,
        lag(distance),
        lag(track.values - levels.latest),
        lag(track.values - levels.weekday),
        lag(distance - trailing_mean(distance, 4 * history.per_hour)),
        lag(distance - trailing_mean(distance, day)),
        last - lag(trailing_mean(track.values, day)),
        last - lag(trailing_quantile(track.values, day, 0.1)),
        last - base_load,
        last - lag(trailing_quantile(track.values, 7 * day, 0.9)),
    ]


def _analogues(history: History, track: Track) -> list[Floats]:
    """What came next on the earlier days that went most like today so far, whatever the calendar says."""

    def apart(earlier: Precedents, today: Floats) -> Floats:
        return first_known(ratio(np.abs(earlier.all - today[:, None]), track.scale[:, None]), LARGEST_MOVE)

    def likeness(gaps: Floats, hours_ago: tuple[int, ...]) -> Floats:
        distance = sum(lag(gaps, 1 + hours * history.per_hour) for hours in hours_ago) / len(hours_ago)
        return np.asarray((distance + 0.5 * ~history.same_working + 0.02 * _DAYS_AGO + 0.28) ** -3)

    levels, changes = track.levels, track.changes
    in_level = apart(levels, track.values)
    just_now = likeness(in_level, (0, 0, 1, 3))
    return [
        row_mean(levels.all, just_now) - track.anchor,
        row_mean(changes.all, just_now),
        row_mean(changes.all, likeness(in_level, (0, 1, 2, 4, 7, 11, 17))),
        row_mean(changes.all, likeness(apart(changes, track.change), (0, 0, 1, 2))),
    ]


def _adapted_to_today(history: History, track: Track, base_load: Floats) -> list[Floats]:
    """The change of like days, corrected in ways that trees would need many splits to find."""
    changes, levels, scale = track.changes, track.levels, track.scale
    weights = 0.95**changes.rank
    usual = row_mean(changes.like, weights)

    def regressed_on(before: Floats, caution: float, steepest: float) -> Floats:
        """A line through the like days' changes, against a quantity known before each."""
        earlier = np.where(np.isnan(changes.like), np.nan, history.on_earlier_days(before))
        centre = row_mean(earlier, weights)
        offsets = earlier - centre[:, None]
        covariance = row_mean(offsets * (changes.like - usual[:, None]), weights)
        slope = ratio(covariance, row_mean(offsets**2, weights) + caution * scale**2)
        return np.asarray(usual + np.clip(slope, -1, steepest) * (before - centre))

    # A building that is half as busy as usual has half the ramps.
    usual_level = lag(row_mean(levels.like, _FADING**levels.rank))
    busy = ratio(track.anchor - base_load + scale, np.maximum(usual_level - base_load + scale, scale / 2))
    return [
        np.clip(busy, 0, 2) * row_mean(changes.like, _FADING**changes.rank),
        regressed_on(lag(track.values), caution=0.1, steepest=0.3),
        regressed_on(lag(track.change), caution=0.2, steepest=1),
    ]
