"""Which readings a model may learn from."""

import numpy as np
import pandas as pd

from loadvane_models.forecast.history import History, outsized
from loadvane_models.forecast.windows import Flags, Floats

_FROZEN_HOURS = 18  # longer than a night at base load


def learnable(history: History, meter: str, under_alarm: pd.DataFrame) -> Floats:
    """The meter's readings, with NaN for those under alarm, frozen or absurd."""
    values = history.track(meter).values
    alarmed = under_alarm.reindex(index=history.times, columns=[meter], fill_value=False).to_numpy(bool)[:, 0]
    frozen = _frozen(values, _FROZEN_HOURS * history.per_hour)
    return np.where(alarmed | frozen | outsized(values), np.nan, values)


def _frozen(values: Floats, steps: int) -> Flags:
    """Zero is exempt: that is a plant that is switched off."""
    run = np.cumsum(np.diff(values, prepend=np.nan) != 0)
    return np.asarray((np.bincount(run)[run] >= steps) & (values != 0))
