"""The four regressors. Once fitted they are plain numbers, so that they are stored without pickle."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import xgboost
from msgspec import Struct
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

from loadvane_models.forecast.options import Preset, Regressor
from loadvane_models.forecast.windows import Floats

_SVR_SAMPLE = 2000  # its cost is quadratic

_SETTINGS: dict[Preset, dict[Regressor, dict[str, Any]]] = {
    "default": {
        "lasso": {"alpha": 3e-3},
        "svr": {"C": 2.0, "gamma": 0.01, "epsilon": 0.05},
        "ann": {"hidden_layer_sizes": (25,), "alpha": 0.1},
        "xgboost": {
            "trees": 150,
            "eta": 0.08,
            "max_depth": 6,
            "min_child_weight": 10,
            "colsample_bynode": 0.4,
            "max_bin": 64,
            "objective": "reg:absoluteerror",
        },
    },
    "published": {
        "lasso": {"alpha": 1e-5},
        "svr": {"C": 1.0, "gamma": 0.01, "epsilon": 0.01},
        "ann": {"hidden_layer_sizes": (25,)},
        "xgboost": {"trees": 140, "eta": 0.3, "max_depth": 7, "objective": "reg:squarederror"},
    },
}


class Linear(Struct, frozen=True, tag=True):
    slopes: list[float]
    intercept: float

    def predict(self, table: Floats) -> Floats:
        return np.asarray(table @ self.slopes + self.intercept)


class Kernel(Struct, frozen=True, tag=True):
    vectors: list[list[float]]
    gamma: float
    output: Linear

    def predict(self, table: Floats) -> Floats:
        vectors = np.reshape(self.vectors, (-1, table.shape[1]))
        return self.output.predict(np.exp(-self.gamma * cdist(table, vectors, "sqeuclidean")))


class Perceptron(Struct, frozen=True, tag=True):
    weights: list[list[float]]
    biases: list[float]
    output: Linear

    def predict(self, table: Floats) -> Floats:
        return self.output.predict(expit(table @ self.weights + self.biases))


class Trees(Struct, frozen=True, tag=True, dict=True):
    model: bytes  # XGBoost's UBJSON

    @classmethod
    def fit(
        cls, table: Floats, target: Floats, weight: Floats, seed: int, trees: int, **rest: Any
    ) -> "Trees":
        data = xgboost.DMatrix(table, target, weight=weight / weight.mean(), nthread=1)
        return cls(bytes(xgboost.train(rest | {"seed": seed, "nthread": 1}, data, trees).save_raw("ubj")))

    def predict(self, table: Floats) -> Floats:
        return np.asarray(self._booster.inplace_predict(table), float)

    @cached_property
    def _booster(self) -> xgboost.Booster:
        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.model))


Fitted = Linear | Kernel | Perceptron | Trees


def fit_regressor(
    kind: Regressor,
    preset: Preset,
    table: Floats,
    target: Floats,
    weight: Floats,
    random: np.random.Generator,
) -> Fitted:
    settings, seed = _SETTINGS[preset][kind], int(random.integers(2**31))
    if kind == "xgboost":
        return Trees.fit(table, target, weight, seed, **settings)
    weight = weight / weight.mean()
    if kind == "svr":
        rows = random.permutation(len(table))[:_SVR_SAMPLE]
        svr = SVR(**settings).fit(table[rows], target[rows], weight[rows])
        output = Linear(svr.dual_coef_[0].tolist(), float(svr.intercept_[0]))
        return Kernel(svr.support_vectors_.tolist(), settings["gamma"], output)
    # Both are stopped by work done; whether that was enough shows in the validation error.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if kind == "lasso":
            lasso = Lasso(**settings, precompute=True).fit(table, target, weight)
            return Linear(lasso.coef_.tolist(), float(lasso.intercept_))
        ann = MLPRegressor(**settings, activation="logistic", solver="lbfgs", max_iter=100, random_state=seed)
        ann.fit(table, target, weight)
    output = Linear(ann.coefs_[1][:, 0].tolist(), float(ann.intercepts_[1][0]))
    return Perceptron(ann.coefs_[0].tolist(), ann.intercepts_[0].tolist(), output)
