"""One series of readings from a file or another database, before it is matched to a point."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from loadvane.config.point import PointKind

Ints = NDArray[np.int64]
Smalls = NDArray[np.int32]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Channel:
    name: str
    times: Ints  # ascending, and without repeats
    values: Floats
    unit: str = ""  # empty if the source does not say
    kind: PointKind | None = None  # only if the user has said
    stamps_end: bool | None = None  # whether a time is the end of its interval, if that is known
    aliases: tuple[str, ...] = ()  # what else the source calls it: its column, its site, its meter's id
    origin: str = ""  # the series that it was made of, if the user gave it another name
    stored: tuple[Ints, Ints] | None = None  # the spans and flags of readings that loadvane exported
