"""The cluster ensemble: rows are grouped, and each group has a regressor of its own.

After "A Comprehensive Study on Integrating Clustering with Regression for Short-Term Forecasting of Building
Energy Consumption: Case Study of a Green Building".
"""

import numpy as np
from msgspec import Struct

from loadvane_models.forecast.clustering import find_centres, nearest
from loadvane_models.forecast.features import Features, Scaler
from loadvane_models.forecast.lessons import Lessons
from loadvane_models.forecast.options import EnsembleOptions
from loadvane_models.forecast.profile import keep_sign
from loadvane_models.forecast.regressors import Fitted, Linear, fit_regressor
from loadvane_models.forecast.windows import Floats

_BOOTSTRAP = 5
_SMALLEST_CLUSTER = 12  # distinct rows


class Recipe(Struct, frozen=True):
    """What one meter's ensemble is made from."""

    options: EnsembleOptions
    meter: str
    inputs: tuple[str, ...]
    periods: tuple[str, ...]

    @property
    def published(self) -> bool:
        """The paper forecasts the level from the last step; the default, the change from lags and profiles."""
        return self.options.preset == "published"

    def table(self, features: Features) -> Floats:
        dates = features.dates(self.periods, one_hot=self.options.regressor != "xgboost")
        if self.published:
            month = features.calendar["day"].to_numpy().astype("datetime64[D]").astype("datetime64[M]")
            return np.column_stack([dates, month.astype(int) % 12, *map(features.reading, self.inputs)])
        return np.column_stack([dates, features.load(self.meter), *map(features.input, self.inputs)])


class Ensemble(Struct, frozen=True):
    recipe: Recipe
    scaler: Scaler
    centres: list[list[float]]
    regressors: list[Fitted]
    typical: float
    span: float  # of the readings: the unit of the published preset's target

    def predict(self, features: Features, start: int) -> dict[str, Floats]:
        """The meter's forecasts of rows `start` on."""
        recipe, meter = self.recipe, self.recipe.meter
        table = self.scaler.apply(recipe.table(features)[start:])
        labels = nearest(recipe.options.clustering, table, np.array(self.centres))
        target = np.empty(len(table))
        for label in np.unique(labels):
            target[labels == label] = self.regressors[label].predict(table[labels == label])
        if not recipe.published:
            return {meter: features.level(meter, target, self.typical)}
        level = np.concatenate([np.zeros(start), self.typical + self.span * target])
        return {meter: keep_sign(features, features.track(meter), level)[start:]}


def fit_ensemble(recipe: Recipe, lessons: Lessons, end: int, clusters: int, seed: int) -> Ensemble:
    """Fit on the rows before `end` alone."""
    options, random = recipe.options, np.random.default_rng(seed)
    readings, typical = lessons.readings[recipe.meter], lessons.typical(recipe.meter)
    span = float(np.nanmax(readings[: lessons.trial]) - np.nanmin(readings[: lessons.trial])) or 1.0
    if recipe.published:
        target, weight = (readings - typical) / span, np.isfinite(readings).astype(float)
    else:
        target, weight = lessons.changes(recipe.meter)
    rows, table = np.flatnonzero(weight[:end]), recipe.table(lessons.features)
    if len(rows) < _SMALLEST_CLUSTER:
        nothing = [0.0] * table.shape[1]
        return Ensemble(
            recipe, Scaler.standard(table[:end]), [nothing], [Linear(nothing, 0.0)], typical, span
        )

    scaler = (Scaler.unit_range if recipe.published else Scaler.standard)(table[rows])
    table, target, weight = scaler.apply(table[rows]), target[rows], weight[rows]
    drawn = np.arange(len(rows))
    if clusters > 1:
        drawn = random.choice(len(rows), _BOOTSTRAP * len(rows), p=weight / weight.sum())
        # A row drawn n times is one row of weight n, which fits the same in a fifth of the time.
        weight = np.bincount(drawn, minlength=len(rows)).astype(float)
    centres = find_centres(options.clustering, table[drawn], clusters, random)
    table, target, weight = table[weight > 0], target[weight > 0], weight[weight > 0]
    sizes = np.bincount(nearest(options.clustering, table, centres), minlength=len(centres))
    centres = centres[sizes >= min(_SMALLEST_CLUSTER, sizes.max())]
    labels = nearest(options.clustering, table, centres)
    regressors = [
        fit_regressor(options.regressor, options.preset, table[own], target[own], weight[own], random)
        for own in (labels == label for label in range(len(centres)))
    ]
    return Ensemble(recipe, scaler, centres.tolist(), regressors, typical, span)
