"""What both methods are set against: the last value, ARIMA, and loadvane with its default settings."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from math import isnan

import numpy as np
import pandas as pd

from loadvane_models.experiments.results import Score, Scores
from loadvane_models.experiments.split import Split
from loadvane_models.forecast.blend import PROFILE, Blend
from loadvane_models.forecast.options import ForecastOptions
from loadvane_models.forecast.profile import profile_forecasts
from loadvane_models.forecast.windows import Floats, hold, lag
from loadvane_models.training import predict, train

ARIMA_ORDERS = ((0, 1, 0), (1, 1, 1), (2, 1, 2), (3, 0, 2), (5, 1, 1))


@dataclass(frozen=True)
class LastValueRun:
    def run(self, split: Split) -> Scores:
        values = {meter: split.whole.features.track(meter).values for meter in split.layout.meters}
        return {
            meter: split.score(meter, lag(hold(own, len(own)))[split.validation :])
            for meter, own in values.items()
        }


@dataclass(frozen=True)
class ArimaRun:
    """The order that does best on the validation part. Its coefficients come from the training part."""

    meter: str

    def run(self, split: Split) -> Score:
        from statsmodels.tsa.arima.model import ARIMA  # an optional extra

        learned = split.training.readings[self.meter]
        centre, spread = np.nanmean(learned), np.nanstd(learned)
        seen = (split.whole.features.track(self.meter).values - centre) / spread
        scores = []
        for order in ARIMA_ORDERS:
            # An order that does not suit the load shows in its validation error, or fails; the first cannot.
            with warnings.catch_warnings(), suppress(np.linalg.LinAlgError):
                warnings.simplefilter("ignore")
                fitted = ARIMA((learned - centre) / spread, order=order).fit(cov_type="none", low_memory=True)
                forecast = ARIMA(seen, order=order).filter(fitted.params, cov_type="none").fittedvalues
                scores.append(split.score(self.meter, centre + spread * forecast[split.validation :]))
        return min(scores, key=lambda score: score.validation.mae)


@dataclass(frozen=True)
class BlendRun:
    """Its members learn from the training part alone. Their weights follow their errors, as in the daemon."""

    def run(self, split: Split) -> Scores:
        layout, steps, start = split.layout, split.steps, split.validation
        trained = train(
            layout, ForecastOptions(), steps.iloc[:start], split.masked, seed=0, previous=None, reselect=True
        )
        members = {PROFILE: profile_forecasts(layout, steps, start)}
        members |= predict(trained.model, layout, steps, start) if trained.model else {}
        return {meter: split.score(meter, _blended(split, meter, members)) for meter in layout.meters}


def _blended(split: Split, meter: str, members: dict[str, pd.DataFrame]) -> Floats:
    table = pd.DataFrame({name: own[meter] for name, own in members.items() if meter in own})
    moments = split.layout.calendar.moments(pd.DatetimeIndex(table.index))
    readings = split.whole.readings[meter][split.validation :].tolist()
    # After a gap longer than the profile's memory, no member may have a forecast.
    blend, values = Blend(), [split.training.typical(meter)]
    for row, moment, reading in zip(table.to_numpy().tolist(), moments, readings, strict=True):
        guesses = {name: guess for name, guess in zip(table.columns, row, strict=True) if not isnan(guess)}
        guesses = guesses or {PROFILE: values[-1]}
        forecast = blend.combine(guesses, moment)
        values.append(forecast.value)
        if not isnan(reading):
            blend.learn(guesses, forecast, moment, reading)
    return np.array(values[1:])
