"""The values that are searched. Their names are those of the options, and of the settings file."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from loadvane_models.forecast.options import Regressor

Choice = dict[str, Any]
Axes = Mapping[str, Sequence[Any]]

ATTENTION_SIZES = (5, 10, 15, 20, 25, 30)

# The patent names a grid search but not its values. These run from the default network to the published.
TCN_AXES: Axes = {
    "filters": (16, 24, 32, 64, 128),
    "kernel": (2, 3),
    "dilations": ((1, 3), (1, 2, 4), (1, 2, 4, 8), (1, 2, 4, 8, 16, 32)),
    "dropout": (0.0, 0.1),
}

REGRESSOR_AXES: dict[Regressor, Axes] = {
    "lasso": {"lasso_alpha": [10.0**power for power in range(-5, 3)]},
    "svr": {
        "svr_kernel": ("linear", "poly", "rbf"),
        "svr_c": [10.0**power for power in range(-5, 6)],
        "svr_gamma": [10.0**power for power in range(-5, 2)],
    },
    "ann": {"ann_units": range(10, 41, 5), "ann_activation": ("tanh", "relu", "sigmoid")},
    "xgboost": {
        "xgboost_trees": range(100, 201, 20),
        "xgboost_rate": [step / 20 for step in range(1, 7)],
        "xgboost_depth": range(3, 11),
    },
}


def grid(axes: Axes) -> list[Choice]:
    """Every combination, but a linear kernel has no gamma."""
    choices = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    for choice in choices:
        if choice.get("svr_kernel") == "linear":
            choice.pop("svr_gamma", None)
    return list({repr(choice): choice for choice in choices}.values())
