"""Stretches of time with a known value, and the steps that they add up to."""

import numpy as np
from numpy.typing import NDArray

from loadvane_models.series.flags import USABLE
from loadvane_models.series.grid import Grid
from loadvane_models.series.rules import Floats, Mask, Method, Times

PIECE = np.dtype([("start", np.int64), ("end", np.int64), ("value", np.float64), ("estimated", np.bool_)])
STEP = np.dtype(
    [("time", np.int64), ("value", np.float64), ("completeness", np.float64), ("estimated", np.bool_)]
)
Pieces = NDArray[np.void]
Steps = NDArray[np.void]

_LEAST_FOR_A_MEAN = 0.25
# A step is estimated if more than this share of its time, or of its amount, is.
_ESTIMATED_TIME = 0.1
_ESTIMATED_AMOUNT = 0.25


def records(dtype: np.dtype[np.void], *columns: object) -> NDArray[np.void]:
    """The first column gives the length; the others may be scalars."""
    table = np.empty(np.shape(np.asarray(columns[0])), dtype)
    for name, column in zip(dtype.names or (), columns, strict=True):
        table[name] = column
    return table


def to_steps(pieces: Pieces, method: Method, grid: Grid, since: int | None) -> Steps:
    """The steps from `since` on that the pieces touch. Summed apart, so a huge one harms no other."""
    starts = pieces["start"] if since is None else np.maximum(pieces["start"], since)
    wanted = (pieces["end"] > starts) & np.isfinite(pieces["value"])
    pieces, starts = pieces[wanted], starts[wanted]
    if not len(pieces):
        return np.empty(0, STEP)
    owner, times, lengths = _cut(starts, pieces["end"], grid)
    values, estimated = pieces["value"][owner], pieces["estimated"][owner]
    step_times, firsts, step = np.unique(times, return_index=True, return_inverse=True)
    covered = np.bincount(step, lengths)
    is_estimated = np.bincount(step, lengths * estimated) > _ESTIMATED_TIME * grid.step

    if method.gives_amounts:
        shares = values * (lengths / (pieces["end"] - pieces["start"])[owner])
        result = np.bincount(step, shares)
        sizes = np.abs(shares)
        is_estimated |= np.bincount(step, sizes * estimated) > _ESTIMATED_AMOUNT * np.bincount(step, sizes)
    elif method is Method.DIRECTION:
        east, north = (np.bincount(step, lengths * part(np.radians(values))) for part in (np.sin, np.cos))
        result = np.degrees(np.arctan2(east, north)).round(9) % 360
    else:
        # Rounding must not make a constant reading seem to vary, or a stuck meter would go unseen.
        lowest, highest = np.minimum.reduceat(values, firsts), np.maximum.reduceat(values, firsts)
        result = np.clip(np.bincount(step, values * (lengths / covered[step])), lowest, highest)
    steps = records(STEP, step_times, result, np.minimum(covered / grid.step, 1), is_estimated)
    return steps if method.gives_amounts else steps[steps["completeness"] >= _LEAST_FOR_A_MEAN]


def are_usable(steps: Steps) -> Mask:
    """Whether each is fit to learn from and to judge."""
    usable: Mask = (steps["completeness"] >= USABLE) & ~steps["estimated"]
    return usable


def whole_values(steps: Steps, are_amounts: bool) -> Floats:
    """What each step would have read, had its missing part been like the rest."""
    values: Floats = steps["value"] / steps["completeness"] if are_amounts else steps["value"]
    return values


def _cut(starts: Times, ends: Times, grid: Grid) -> tuple[Times, Times, Times]:
    """Cut stretches at the steps' boundaries: each part's stretch, step and length, in order of step."""
    first = (starts - grid.offset) // grid.step
    counts = (ends - 1 - grid.offset) // grid.step - first + 1
    owner = np.repeat(np.arange(len(starts)), counts)
    nth = np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]
    times = (first[owner] + nth) * grid.step + grid.offset
    order = np.argsort(times, kind="stable")
    owner, times = owner[order], times[order]
    return owner, times, np.minimum(ends[owner], times + grid.step) - np.maximum(starts[owner], times)
