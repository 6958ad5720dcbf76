"""Refuse history whose scale contradicts the live readings, such as watts for kilowatts."""

import numpy as np
import pandas as pd

from loadvane.clock import DAY, HOUR
from loadvane.config.point import Point, PointKind
from loadvane.history.conversion import HistoryError, Readings
from loadvane.store.database import Database
from loadvane.store.readings import readings_between
from loadvane.store.spool import stored_range

_COMPARED = 14 * DAY
_SHARED_HOURS = 3
_SAME_HOURS_RATIO = 1.5
_OTHER_HOURS_RATIO = 8  # beyond the file's whole range, because seasons differ
_SENSOR_SLACK = 5  # near zero, a ratio of temperatures means nothing


def check_scale(db: Database, point_id: int, point: Point, name: str, readings: Readings) -> None:
    stored = stored_range(db, "telemetry", point_id)
    if stored is None:
        return
    # The stored fortnight nearest the file's end, and the latest, which is live for certain.
    nearest = min(max(int(readings.times[-1]), stored[0] + _COMPARED), stored[1])
    found = (readings_between(db, point_id, end - _COMPARED, end + 1) for end in {nearest, stored[1]})
    rows = np.unique(np.concatenate(list(found)))
    rows = rows[(rows["span"] == 0) & ~np.isnan(rows["value"])]
    live = _hourly(Readings(rows["time"], rows["value"], rows["span"], rows["flags"]), point.kind)
    ratio = _contradiction(_hourly(readings, point.kind), live, point.kind)
    if ratio is not None:
        size = f"{ratio:,.4g} times" if ratio > 1 else f"1/{1 / ratio:,.4g} of"
        raise HistoryError(
            f'Nothing was imported: the history of "{name}" is about {size} its live readings. Check the '
            "unit (--unit) and the multiplier (--multiply, --no-multiply). "
            "If both are right, give --any-scale."
        )


def _hourly(readings: Readings, kind: PointKind) -> "pd.Series[float]":
    """The size of the rate in each hour in which it was not nil."""
    times, values = readings.times, readings.values
    if kind in (PointKind.COUNTER, PointKind.ENERGY):
        if readings.spans.any():
            times, values, lengths, _ = readings.where(readings.spans > 0)
        else:
            values = np.diff(values) if kind is PointKind.COUNTER else values[:-1]
            times, lengths = times[:-1], np.diff(times)
        sums = pd.DataFrame({"amount": values, "hours": lengths / HOUR}).groupby(times // HOUR).sum()
        rates = (sums["amount"] / sums["hours"]).abs()
    else:
        rates = pd.Series(values).groupby(times // HOUR).mean().abs()
    return rates[rates > 0]


def _contradiction(history: "pd.Series[float]", live: "pd.Series[float]", kind: PointKind) -> float | None:
    if history.empty or live.empty:
        return None
    ratios = (history / live).dropna()
    if len(ratios) >= _SHARED_HOURS:
        ratio = float(ratios.median())
        close = kind is PointKind.SENSOR and (history - live).abs().median() < _SENSOR_SLACK
        return None if close or 1 / _SAME_HOURS_RATIO < ratio < _SAME_HOURS_RATIO else ratio
    low, high = history.quantile([0.05, 0.95])
    apart = live.quantile(0.9) < low / _OTHER_HOURS_RATIO or live.median() > high * _OTHER_HOURS_RATIO
    return float(history.median() / live.median()) if apart and kind is not PointKind.SENSOR else None
