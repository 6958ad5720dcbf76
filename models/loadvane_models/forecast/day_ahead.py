"""The 24-hour outlook: one set of trees corrects the profile for every horizon at once."""

import numpy as np
import pandas as pd
from msgspec import Struct

from loadvane_models.forecast.features import Features
from loadvane_models.forecast.lessons import Lessons
from loadvane_models.forecast.profile import day_profile, day_spread, outlook_table
from loadvane_models.forecast.regressors import Trees
from loadvane_models.forecast.windows import Floats, Rows, first_known, lag, ratio, row_mean, trailing_mean

_PAIRS = 16000  # of a step and a horizon, to learn from
_WITHOUT_WEATHER = 0.25  # the share of them that teach it to do without
_COVERAGE = 0.9
_TREES = {
    "trees": 100,
    "eta": 0.12,
    "max_depth": 6,
    "min_child_weight": 30,
    "colsample_bynode": 0.4,
    "max_bin": 48,
    "objective": "reg:absoluteerror",
}


class _Questions:
    """For each pair of a target row and the first unknown row, `origin`: what was known about the target."""

    def __init__(
        self, features: Features, meter: str, periods: tuple[str, ...], target: Rows, origin: Rows
    ) -> None:
        track, hour, day = features.track(meter), features.per_hour, features.per_day
        levels, profile = track.levels, day_profile(track)
        self.base = first_known(profile[target], track.anchor[origin])
        self.spread = first_known(day_spread(features, track)[target], 3 * track.scale[origin])
        rivals = [levels.latest, levels.weekday, levels.usual, row_mean(levels.like, 0.7**levels.rank)]
        columns = [rival[target] - self.base for rival in (*rivals, levels.all[:, 0], levels.all[:, 6])]
        columns += [
            track.anchor[origin] - self.base,
            lag(trailing_mean(track.values, day))[origin] - self.base,
        ]
        for reference in (profile, levels.latest, levels.weekday):
            distance = track.values - reference
            columns += [lag(trailing_mean(distance, steps))[origin] for steps in (1, 4 * hour, day)]
        columns.append(features.on_earlier_days(track.values - profile)[target, 0])
        self.table = np.column_stack(
            [
                np.clip(ratio(np.column_stack(columns), self.spread[:, None]), -50, 50),
                (target - origin) / hour,
                features.calendar["minute"].to_numpy()[origin],
                features.dates(periods, one_hot=False)[target],
                _weather(features, target, origin),
            ]
        )
        track.shed()


def _weather(features: Features, target: Rows, origin: Rows) -> Floats:
    """Four columns, NaN where there is no forecast: trees keep that apart from any temperature."""
    if features.layout.temperature is None:
        return np.full((len(target), 4), np.nan)
    track = features.track(features.layout.temperature)
    warmer = track.values - day_profile(track)
    since_now = warmer[target] - lag(trailing_mean(warmer, 3 * features.per_hour))[origin]
    since_like_day = (track.values - track.levels.latest)[target]
    return np.column_stack([track.values[target], warmer[target], since_now, since_like_day])


class DayAhead(Struct, frozen=True):
    meter: str
    periods: tuple[str, ...]
    trees: Trees
    reach: list[float]  # half the interval at each hour ahead, in spreads
    typical: float

    def outlook(self, features: Features, start: int) -> pd.DataFrame:
        target = np.arange(start, len(features))
        forecast, spread = self._answer(features, target, np.full(len(target), start))
        reach = np.interp((target - start) / features.per_hour, range(len(self.reach)), self.reach)
        return outlook_table(features.track(self.meter), forecast, reach * spread)

    def predict(self, features: Features, start: int) -> dict[str, Floats]:
        """Rows `start` on, each as forecast from up to a day before: a sample on which to judge the model."""
        target = np.arange(start, len(features))
        ahead = np.random.default_rng(0).integers(features.per_day, size=len(target))
        return {self.meter: self._answer(features, target, np.maximum(target - ahead, 0))[0]}

    def _answer(self, features: Features, target: Rows, origin: Rows) -> tuple[Floats, Floats]:
        questions = _Questions(features, self.meter, self.periods, target, origin)
        base = first_known(questions.base, self.typical)
        return base + questions.spread * self.trees.predict(questions.table), questions.spread


def fit_day_ahead(meter: str, periods: tuple[str, ...], lessons: Lessons, seed: int) -> DayAhead:
    features, readings, random = lessons.features, lessons.readings[meter], np.random.default_rng(seed)

    def draw(start: int, end: int) -> tuple[_Questions, Floats, Rows]:
        rows = lessons.known(meter, start, end)
        odds = lessons.recency()[rows]
        target = random.choice(rows, min(_PAIRS, 8 * len(rows)), p=odds / odds.sum())
        ahead = np.minimum(random.integers(features.per_day, size=len(target)), target)
        questions = _Questions(features, meter, periods, target, target - ahead)
        questions.table[random.random(len(target)) < _WITHOUT_WEATHER, -4:] = np.nan
        return questions, ratio(readings[target] - questions.base, questions.spread), ahead

    questions, answers, _ = draw(0, lessons.trial)
    weight = np.where(np.isnan(answers), 0.0, questions.spread) + 1e-12
    trees = Trees.fit(
        questions.table, np.nan_to_num(answers), weight / weight.mean(), _TREES | {"seed": seed}
    )

    unseen = len(lessons.known(meter, lessons.trial, len(features))) > 0
    questions, answers, ahead = draw(lessons.trial if unseen else 0, len(features))
    misses = np.nan_to_num(np.abs(answers - trees.predict(questions.table)))
    hours = ahead // features.per_hour
    near = (np.abs(hours - hour) <= 1 + hour // 3 for hour in range(24))
    reach = [float(np.quantile(misses[rows] if rows.any() else misses, _COVERAGE)) for rows in near]
    return DayAhead(meter, periods, trees, reach, lessons.typical(meter))
