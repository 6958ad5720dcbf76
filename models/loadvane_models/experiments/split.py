"""A site's steps, divided in time order. What a model may not learn from is cut off before it is fitted."""

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from loadvane_models.experiments.results import Part, Score
from loadvane_models.forecast.features import NEARLY_A_YEAR, Features
from loadvane_models.forecast.history import History
from loadvane_models.forecast.lessons import Lessons
from loadvane_models.forecast.options import MIN_TRAINING
from loadvane_models.forecast.windows import Floats
from loadvane_models.metrics import errors, nmae
from loadvane_models.series.layout import Layout
from loadvane_models.training.masks import learnable

MOST_LOADS = 6
LEAST_JUDGED = timedelta(days=1)  # in each of the validation and the test part
_SHARES = (7, 2, 1)


@dataclass(frozen=True)
class Split:
    """The training part ends at row `validation`, and the validation part at row `test`."""

    layout: Layout
    steps: pd.DataFrame
    masked: pd.DataFrame  # the steps under alarm, by meter
    validation: int
    test: int

    @cached_property
    def training(self) -> Lessons:
        return self._before(self.validation)

    @cached_property
    def choosing(self) -> Lessons:
        """With the validation part too, for stopping early and for choosing."""
        return self._before(self.test)

    @cached_property
    def whole(self) -> Lessons:
        """For forecasting and scoring, never for fitting."""
        return self._before(len(self.steps))

    @property
    def periods(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(period.name for period in self.layout.calendar.periods))

    def parts(self) -> list[Part]:
        edges, times = (0, self.validation, self.test, len(self.steps)), self.steps.index
        return [
            Part(name, times[start], times[end - 1], end - start)
            for name, start, end in zip(("training", "validation", "test"), edges, edges[1:], strict=False)
        ]

    def score(self, meter: str, forecast: Floats) -> Score:
        """Of forecasts of every row from `validation` on."""
        cut = [self.test - self.validation]
        readings = self.whole.readings[meter][self.validation :]
        validation, test = zip(np.split(readings, cut), np.split(forecast, cut), strict=True)
        shares = (nmae(*part) if np.nan_to_num(part[0]).any() else np.nan for part in (validation, test))
        return Score(errors(*validation), errors(*test), *shares)

    def unseen(self, meter: str) -> float:
        learned, tested = self.training.readings[meter], self.whole.readings[meter][self.test :]
        outside = (tested < np.nanmin(learned)) | (tested > np.nanmax(learned))
        return float(outside.sum() / np.isfinite(tested).sum())

    def _before(self, end: int) -> Lessons:
        features = Features(self.layout, self.steps.iloc[:end])
        features.seasons_known = self.validation * self.layout.step >= NEARLY_A_YEAR
        readings = {meter: learnable(features, meter, self.masked) for meter in self.layout.meters}
        return Lessons(features, readings, self.validation, end)


def split_in_time(
    layout: Layout, steps: pd.DataFrame, masked: pd.DataFrame, test: int | None = None
) -> Split | None:
    """70 : 20 : 10, or 7 : 2 before the row `test`. None if no meter has enough readings in each part.

    The loads are the first MOST_LOADS meters that have. The other meters become inputs.
    """
    if len(steps) < MIN_TRAINING // layout.step:
        return None
    history = History(layout, steps)
    readings = {meter: learnable(history, meter, masked) for meter in layout.meters}
    usable = np.flatnonzero(np.isfinite(list(readings.values())).any(axis=0))
    earlier = len(usable) * sum(_SHARES[:2]) // sum(_SHARES) if test is None else int((usable < test).sum())
    if earlier >= len(usable):
        return None
    validation, test = int(usable[earlier * _SHARES[0] // sum(_SHARES[:2])]), int(usable[earlier])

    def has_enough(values: Floats) -> bool:
        learned, *judged = (part[np.isfinite(part)] for part in np.split(values, [validation, test]))
        is_long = len(learned) >= MIN_TRAINING // layout.step
        return is_long and bool(np.ptp(learned)) and min(map(len, judged)) >= LEAST_JUDGED // layout.step

    loads = tuple(meter for meter in layout.meters if has_enough(readings[meter]))[:MOST_LOADS]
    others = tuple(meter for meter in layout.meters if meter not in loads)
    layout = replace(layout, meters=loads, inputs=others + layout.inputs)
    return Split(layout, steps, masked, validation, test) if loads else None
