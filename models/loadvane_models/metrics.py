"""Measures of forecast error, over the steps that have a reading."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Errors(NamedTuple):
    mae: float
    mape: float  # per cent, over the readings that are not zero; NaN if all are
    rmse: float


def mae(actual: ArrayLike, forecast: ArrayLike) -> float:
    return errors(actual, forecast).mae


def nmae(actual: ArrayLike, forecast: ArrayLike) -> float:
    """MAE over the mean size of the readings; the plain MAE where they are all zero."""
    return mae(actual, forecast) / (float(np.nanmean(np.abs(actual))) or 1.0)


def errors(actual: ArrayLike, forecast: ArrayLike) -> Errors:
    readings = np.asarray(actual, float)
    known = ~np.isnan(readings)
    size, miss = np.abs(readings[known]), np.abs(np.asarray(forecast, float) - readings)[known]
    mape = 100 * np.mean(miss[size > 0] / size[size > 0]) if size.any() else np.nan
    return Errors(float(miss.mean()), float(mape), float(np.sqrt(np.mean(miss**2))))


def improvement_index(base: Errors, new: Errors) -> float:
    """The cluster ensemble paper's PI: how many times smaller the errors became, on average."""
    return float(np.mean(np.divide(base, new)))
