"""The steps that models may learn from, and their division in time order."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from loadvane_models.forecast.features import Features
from loadvane_models.forecast.windows import Floats

_LONG_HALF_LIFE_DAYS = 500
_SHORT_HALF_LIFE_DAYS = 30


@dataclass(frozen=True)
class Lessons:
    """Choices are fitted before `validation` and judged up to `trial`; the rest is for the final contest."""

    features: Features
    readings: dict[str, Floats]  # by meter; NaN where nothing may be learned
    validation: int
    trial: int

    def known(self, meter: str, start: int, end: int) -> np.ndarray:
        """The rows in that range with a reading to learn from or be judged on."""
        return start + np.flatnonzero(~np.isnan(self.readings[meter][start:end]))

    def span(self, meters: Sequence[str], end: int) -> tuple[int, int, int]:
        """From when until when (ms) these meters have readings before `end`, and in how many steps."""
        rows = np.unique(np.concatenate([self.known(meter, 0, end) for meter in meters]))
        first, last = self.features.milliseconds[rows[[0, -1]]].tolist()
        return first, last + self.features.layout.step // timedelta(milliseconds=1), len(rows)

    def typical(self, meter: str) -> float:
        return float(np.nanmedian(self.readings[meter][: self.trial]))

    def recency(self) -> Floats:
        """Last year's season still counts, and the last weeks count double."""
        age = np.maximum(self.trial - np.arange(len(self.features)), 0) / self.features.per_day
        return np.asarray(0.5 ** (age / _LONG_HALF_LIFE_DAYS) + 0.5 ** (age / _SHORT_HALF_LIFE_DAYS))

    def changes(self, meter: str) -> tuple[Floats, Floats]:
        """Each row's scaled change, and a weight that turns its error back into the meter's unit."""
        change = self.features.scaled_change(meter, self.readings[meter])
        weight = np.where(np.isnan(change), 0.0, self.features.track(meter).scale)
        usual = np.median(weight[weight > 0]) if weight.any() else 1.0
        return np.nan_to_num(change), np.minimum(weight / usual, 3.0) * self.recency()
