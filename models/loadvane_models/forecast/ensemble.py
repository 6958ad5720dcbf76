"""The cluster ensemble: rows are grouped, and each group has a regressor of its own.

After "A Comprehensive Study on Integrating Clustering with Regression for Short-Term Forecasting of Building
Energy Consumption: Case Study of a Green Building".
"""

import numpy as np
from msgspec import Struct
from scipy.optimize import brentq

from loadvane_models.forecast.clustering import find_centres, nearest
from loadvane_models.forecast.features import Features, Scaler
from loadvane_models.forecast.lessons import Lessons
from loadvane_models.forecast.options import EnsembleOptions
from loadvane_models.forecast.profile import keep_sign
from loadvane_models.forecast.regressors import Fitted, Linear, fit_regressor
from loadvane_models.forecast.windows import Floats

_BOOTSTRAP = 5
_SMALLEST_CLUSTER = 12  # distinct rows
_MOST_ROWS = 8760  # of the default preset, so that more years or finer steps cost no more


class Recipe(Struct, frozen=True):
    """What one meter's ensemble is made from."""

    options: EnsembleOptions
    meter: str
    inputs: tuple[str, ...]
    periods: tuple[str, ...]

    @property
    def published(self) -> bool:
        """The paper forecasts the level from the last step; the default, the change from its history."""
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


def fit_ensemble(
    recipe: Recipe, lessons: Lessons, end: int, clusters: int, seed: int, previous: Ensemble | None = None
) -> Ensemble:
    """Fit on the rows before `end` alone. Given a `previous` of the same recipe, its clusters are kept."""
    options, random = recipe.options, np.random.default_rng(seed)
    readings = lessons.readings[recipe.meter]
    typical = lessons.typical(recipe.meter)
    span = float(np.nanmax(readings[: lessons.trial]) - np.nanmin(readings[: lessons.trial])) or 1.0
    if recipe.published:
        target, weight = (readings - typical) / span, np.isfinite(readings).astype(float)
        previous = None  # the unit of its target moves with the readings
    else:
        target, weight = lessons.changes(recipe.meter)
        weight = _thinned(weight[:end], random)
    rows, table = np.flatnonzero(weight[:end]), recipe.table(lessons.features)
    if len(rows) < _SMALLEST_CLUSTER:  # a meter that has hardly moved
        nothing = [0.0] * table.shape[1]
        return Ensemble(recipe, Scaler.of(table[:end]), [nothing], [Linear(nothing, 0.0)], typical, span)

    scaler = Scaler.of(table[rows], unit_range=recipe.published)
    scaler = previous.scaler.extended_by(scaler) if previous else scaler
    table, target, weight = scaler.apply(table[rows]), target[rows], weight[rows]
    if clusters > 1:
        # A row drawn n times is one row of weight n, which fits the same in a fifth of the time.
        draws = random.multinomial(_BOOTSTRAP * len(rows), weight / weight.sum())
        table, target, weight = table[draws > 0], target[draws > 0], draws[draws > 0].astype(float)
    method = options.clustering
    centres = (
        np.array(previous.centres) if previous else find_centres(method, table, weight, clusters, random)
    )
    sizes = np.bincount(nearest(method, table, centres), minlength=len(centres))
    kept = np.flatnonzero(sizes >= min(_SMALLEST_CLUSTER, sizes.max()))
    labels, regressors = kept[nearest(method, table, centres[kept])], []
    for label in kept:
        own, start = labels == label, previous.regressors[label] if previous else None
        regressors.append(
            fit_regressor(options, table[own], target[own], weight[own], random, start, len(rows))
        )
    return Ensemble(recipe, scaler, centres[kept].tolist(), regressors, typical, span)


def _thinned(weight: Floats, random: np.random.Generator) -> Floats:
    """Leave out light rows at random. Those that stay weigh more, so that the fit leans no other way."""
    if np.count_nonzero(weight) <= _MOST_ROWS:
        return weight
    least = brentq(lambda least: np.minimum(weight / least, 1).sum() - _MOST_ROWS, 1e-300, weight.sum())
    return np.where(weight > least * random.random(len(weight)), np.maximum(weight, least), 0.0)
