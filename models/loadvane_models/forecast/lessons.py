"""The steps that models may learn from, and their division in time order."""

from dataclasses import dataclass

import numpy as np

from loadvane_models.forecast.features import Features
from loadvane_models.forecast.windows import Floats

_HALF_LIFE_DAYS = 120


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

    def typical(self, meter: str) -> float:
        return float(np.nanmedian(self.readings[meter][: self.trial]))

    def recency(self) -> Floats:
        age = np.maximum(self.trial - np.arange(len(self.features)), 0) / self.features.per_day
        return np.asarray(0.5 ** (age / _HALF_LIFE_DAYS))

    def changes(self, meter: str) -> tuple[Floats, Floats]:
        """Each row's scaled change, and a weight that turns its error back into the meter's unit."""
        change = self.features.scaled_change(meter, self.readings[meter])
        weight = np.where(np.isnan(change), 0.0, self.features.track(meter).scale)
        usual = np.median(weight[weight > 0]) if weight.any() else 1.0
        return np.nan_to_num(change), np.minimum(weight / usual, 3.0) * self.recency()
