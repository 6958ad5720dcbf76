"""The boundaries of a site's steps. Times are milliseconds since the epoch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Grid:
    step: int
    offset: int = 0  # so that hours start on the local hour in zones such as India's

    def floor(self, time: int) -> int:
        return time - (time - self.offset) % self.step

    def ceil(self, time: int) -> int:
        return self.floor(time + self.step - 1)

    def index(self, start: int, end: int) -> "pd.DatetimeIndex":
        """The starts of the steps from `start` up to, but not including, `end`."""
        import numpy as np  # not above, because the settings import this module
        import pandas as pd

        return pd.DatetimeIndex(np.arange(start, end, self.step).astype("datetime64[ms]"), tz="UTC")
