"""The four regressors. Once fitted they are plain numbers, so that they are stored without pickle."""

import warnings
import zlib
from functools import cached_property, partial
from typing import Any

import numpy as np
import xgboost
from msgspec import Struct
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

from loadvane_models.forecast.options import Activation, EnsembleOptions, Preset, Regressor, SvrKernel
from loadvane_models.forecast.windows import Floats

_SVR_SAMPLE = 2000  # its cost is quadratic
_SVR_ITERATIONS = 50_000
_WARM_SHARE = 5  # a warm start adds a fifth as many trees
# In a short history, one hour of the working days must still be enough for a leaf.
_MOST_LEAVES, _SMALLEST_LEAF = 60, 12

_SETTINGS: dict[Preset, dict[Regressor, dict[str, Any]]] = {
    "default": {
        "lasso": {"alpha": 3e-3},
        "svr": {"kernel": "rbf", "C": 2.0, "gamma": 0.01, "epsilon": 0.05},
        "ann": {"hidden_layer_sizes": 25, "activation": "sigmoid", "alpha": 0.1},
        "xgboost": {
            "trees": 300,
            "eta": 0.05,
            "max_depth": 8,
            "min_child_weight": 25,
            "colsample_bynode": 0.15,
            "max_bin": 64,
            "objective": "reg:absoluteerror",
        },
    },
    "published": {
        "lasso": {"alpha": 1e-5},
        "svr": {"kernel": "rbf", "C": 1.0, "gamma": 0.01, "epsilon": 0.01},
        "ann": {"hidden_layer_sizes": 25, "activation": "sigmoid"},
        "xgboost": {"trees": 140, "eta": 0.3, "max_depth": 7, "objective": "reg:squarederror"},
    },
}
_OVERRIDES: dict[Regressor, dict[str, str]] = {
    "lasso": {"alpha": "lasso_alpha"},
    "svr": {"kernel": "svr_kernel", "C": "svr_c", "gamma": "svr_gamma"},
    "ann": {"hidden_layer_sizes": "ann_units", "activation": "ann_activation"},
    "xgboost": {"trees": "xgboost_trees", "eta": "xgboost_rate", "max_depth": "xgboost_depth"},
}
_ACTIVATIONS = {"tanh": np.tanh, "relu": partial(np.maximum, 0.0), "sigmoid": expit}


class Linear(Struct, frozen=True, tag=True):
    slopes: list[float]
    intercept: float

    def predict(self, table: Floats) -> Floats:
        return np.asarray(table @ self.slopes + self.intercept)


class Kernel(Struct, frozen=True, tag=True):
    vectors: list[list[float]]
    kernel: SvrKernel
    gamma: float
    output: Linear

    def predict(self, table: Floats) -> Floats:
        if not self.vectors:  # every target was within the margin
            return np.full(len(table), self.output.intercept)
        likeness = pairwise_kernels(
            table, self.vectors, self.kernel, filter_params=True, gamma=self.gamma, coef0=0.0
        )
        return self.output.predict(likeness)


class Perceptron(Struct, frozen=True, tag=True):
    weights: list[list[float]]
    biases: list[float]
    activation: Activation
    output: Linear

    def predict(self, table: Floats) -> Floats:
        return self.output.predict(_ACTIVATIONS[self.activation](table @ self.weights + self.biases))


class Trees(Struct, frozen=True, tag=True, dict=True):
    model: bytes  # XGBoost's UBJSON, deflated to about half

    @classmethod
    def fit(
        cls, table: Floats, target: Floats, weight: Floats, settings: dict[str, Any], previous: object = None
    ) -> "Trees":
        """Grow on from `previous` if that is a set of trees with room for more, else start afresh."""
        parameters = settings | {"nthread": 1}
        trees, start = parameters.pop("trees"), None
        if isinstance(previous, Trees) and previous._booster.num_boosted_rounds() < 2.5 * trees:
            trees, start = max(trees // _WARM_SHARE, 1), previous._unpacked()
        data = xgboost.DMatrix(table, target, weight=weight, nthread=1)
        return cls(zlib.compress(xgboost.train(parameters, data, trees, xgb_model=start).save_raw("ubj"), 1))

    def predict(self, table: Floats) -> Floats:
        return np.asarray(self._booster.inplace_predict(table), float)

    @cached_property
    def _booster(self) -> xgboost.Booster:
        return xgboost.Booster({"nthread": 1}, model_file=self._unpacked())

    def _unpacked(self) -> bytearray:
        return bytearray(zlib.decompress(self.model))


Fitted = Linear | Kernel | Perceptron | Trees


def fit_regressor(
    options: EnsembleOptions,
    table: Floats,
    target: Floats,
    weight: Floats,
    random: np.random.Generator,
    previous: Fitted | None,
    known_rows: int,
) -> Fitted:
    """`known_rows` counts those of all clusters."""
    kind = options.regressor
    overrides = {key: getattr(options, name) for key, name in _OVERRIDES[kind].items()}
    settings = _SETTINGS[options.preset][kind] | {key: value for key, value in overrides.items() if value}
    seed = int(random.integers(2**31))
    # The published settings count every row that the bootstrap drew.
    weight = weight if options.preset == "published" else weight / weight.mean()
    if "min_child_weight" in settings:
        leaf = max(known_rows / _MOST_LEAVES, _SMALLEST_LEAF)
        settings["min_child_weight"] = min(settings["min_child_weight"], leaf)
    if kind == "xgboost":
        return Trees.fit(table, target, weight, settings | {"seed": seed}, previous)
    # All are stopped by work done; whether that was enough shows in the validation error.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if kind == "lasso":
            lasso = Lasso(**settings, precompute=True).fit(table, target, weight)
            return Linear(lasso.coef_.tolist(), float(lasso.intercept_))
        if kind == "svr":
            rows = random.permutation(len(table))[:_SVR_SAMPLE]
            svr = SVR(**settings, max_iter=_SVR_ITERATIONS).fit(table[rows], target[rows], weight[rows])
            output = Linear(svr.dual_coef_[0].tolist(), float(svr.intercept_[0]))
            return Kernel(svr.support_vectors_.tolist(), settings["kernel"], settings["gamma"], output)
        activation = settings["activation"]
        settings["activation"] = activation.replace("sigmoid", "logistic")
        ann = MLPRegressor(**settings, solver="lbfgs", max_iter=100, random_state=seed)
        ann.fit(table, target, weight)
    output = Linear(ann.coefs_[1][:, 0].tolist(), float(ann.intercepts_[1][0]))
    return Perceptron(ann.coefs_[0].tolist(), ann.intercepts_[0].tolist(), activation, output)
