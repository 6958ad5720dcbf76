"""What the roll-up is told about a point, and what it has to say about its readings."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loadvane_models.series.grid import Grid

Times = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Readings = NDArray[np.void]  # time, value (NaN starts a gap), span (0 if unknown) and flags; oldest first


class Method(StrEnum):
    MEAN = "mean"
    SENSOR = "sensor"  # a mean of something that changes slowly
    DIRECTION = "direction"  # a sensor in degrees
    SUM = "sum"
    COUNTER = "counter"

    @property
    def gives_amounts(self) -> bool:
        return self in (Method.SUM, Method.COUNTER)


@dataclass(frozen=True)
class Rules:
    method: Method
    grid: Grid
    on_change: bool = False
    wraps_at: float | None = None  # in the unit of the readings
    counts_down: bool = False  # a counter with a negative multiplier


class Oddity(StrEnum):
    ZERO_BLIP = "counter read zero for a moment"
    WILD_VALUE = "counter gave a wild value"
    STEP_BACK = "counter stepped back"
    RESET = "counter was reset"
    REPLACED = "counter jumped to another count"
    RETURNED = "counter returned to its earlier count"
    CATCH_UP = "counter caught up"
    RUNS_BACKWARDS = "counter runs backwards, so it is read as a net meter"


class Finding(NamedTuple):
    time: int
    oddity: Oddity
    before: float
    value: float
