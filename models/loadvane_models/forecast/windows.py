"""Array helpers whose result for a row depends on a fixed window alone, never on where the array begins."""

from typing import Literal

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]


def lag(values: Floats, steps: int = 1) -> Floats:
    padding = np.full((steps, *values.shape[1:]), np.nan, values.dtype)
    return np.concatenate([padding, values])[: len(values)]


def first_known(*choices: Floats | float) -> Floats:
    """In each place, the first of the choices that is not NaN."""
    known = np.asarray(choices[0])
    for choice in choices[1:]:
        known = np.where(np.isnan(known), choice, known)
    return known


def hold(values: Floats, steps: int) -> Floats:
    """Carry each value on through at most `steps` of a gap."""
    rows = np.arange(len(values))
    seen = np.maximum.accumulate(np.where(np.isnan(values), 0, rows))
    return np.where(rows - seen <= steps, values[seen], np.nan)


def ratio(above: Floats, below: Floats) -> Floats:
    """NaN wherever `below` is not positive."""
    return above / np.where(below > 0, below, np.nan)


def trailing_mean(values: Floats, steps: int) -> Floats:
    """The mean of the known values among each row and the `steps - 1` before it."""
    known = ~np.isnan(values)

    # Each window is summed afresh: a running sum would carry rounding from rows long gone.
    def sums(terms: Floats) -> Floats:
        return np.asarray(
            sliding_window_view(np.concatenate([np.zeros(steps - 1), terms]), steps).sum(axis=1)
        )

    return ratio(sums(np.where(known, values, 0.0)), sums(known.astype(float)))


def trailing_quantile(
    values: Floats, steps: int, share: float, side: Literal["lower", "higher"] = "lower"
) -> Floats:
    return pd.Series(values).rolling(steps, min_periods=1).quantile(share, interpolation=side).to_numpy()


def row_median(table: Floats) -> Floats:
    """The median of each row's known values; several times faster than `np.nanmedian`."""
    ordered, rows = np.sort(table, axis=1), np.arange(len(table))
    count = np.count_nonzero(~np.isnan(table), axis=1)
    return np.asarray((ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2)


def row_mean(table: Floats, weights: Floats | float = 1.0) -> Floats:
    """The weighted mean of each row's known values."""
    terms = table * weights
    known = ~np.isnan(terms)
    return ratio(np.where(known, terms, 0.0).sum(axis=1), np.where(known, weights, 0.0).sum(axis=1))
