"""One point's steps, forecasts and alarms over a period, in the form that charts and tables want."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from loadvane.alarms.alarm import Alarm
from loadvane.config.point import Point
from loadvane.config.site import Site
from loadvane.store.database import Database
from loadvane.store.forecasts import forecasts_between
from loadvane.store.points import StoredPoint
from loadvane.store.steps import step_frame, steps_between
from loadvane.units import Measure

_ABSURD_RATIO = 1e5  # to the median: beyond any real load, however low its standby
_FENCE = 4  # times the size of the usual range, which leaves room for a real fault


@dataclass(frozen=True)
class Record:
    name: str
    point: Point
    site: Site
    # A row for every step, in `unit`: `reading`, `estimate`, and the columns of the forecasts.
    table: pd.DataFrame
    alarms: Sequence[Alarm]

    @property
    def label(self) -> str:
        return self.point.label or self.name

    @property
    def measure(self) -> Measure:
        return self.point.measure(self.site.step)

    @property
    def unit(self) -> str:
        return self.measure.rate_unit

    @cached_property
    def scale(self) -> tuple[float, float]:
        """The bounds beyond which a value would flatten a chart, or swamp an average."""
        readings = self.table["reading"].dropna().to_numpy()
        # Zeros are left out, or a heating meter's winter would be off its summer's scale.
        readings = readings[readings != 0]
        if not len(readings):
            return -np.inf, np.inf
        sizes = np.abs(readings)
        low, high = np.quantile(readings[sizes <= _ABSURD_RATIO * np.median(sizes)], [0.05, 0.95])
        # A burst pipe is far above the usual range, and real.
        for alarm in self.alarms:
            during = self.table["reading"][self.during(alarm.onset, alarm.cleared)].dropna()
            if len(during) and not alarm.kind.is_meter_fault and during.median() < _ABSURD_RATIO * high:
                high = max(high, during.median())
        margin = _FENCE * max(high - low, abs(low), abs(high))
        # A meter that never exports may come to, but not by more than it imports.
        return float(-high if low > 0 else low - margin), float(high + margin)

    @cached_property
    def on_scale(self) -> pd.DataFrame:
        return self.table.where(self.table.ge(self.scale[0]) & self.table.le(self.scale[1]))

    @cached_property
    def faulty(self) -> "pd.Series[bool]":
        """The steps with a reading that is off the scale, or under an alarm about the meter itself."""
        faulty = self.on_scale["reading"].isna()
        for alarm in self.alarms:
            if alarm.kind.is_meter_fault and alarm.part in (None, self.name) and alarm.meter:
                faulty |= self.during(alarm.onset, alarm.ended)
        return faulty & self.table["reading"].notna()

    def during(self, start: int, end: int | None = None) -> "pd.Series[bool]":
        times = pd.Series(self.table.index.to_numpy("datetime64[ms]").astype("int64"), self.table.index)
        return times >= start if end is None else times.between(start, end, inclusive="left")


def load_record(
    db: Database, site: Site, stored: StoredPoint, point: Point, start: int, end: int, alarms: Sequence[Alarm]
) -> Record:
    """`alarms` are the site's; the record keeps those that concern the point."""
    start = site.grid.floor(start)
    readings = step_frame(db, [stored.id], site.grid, start, end).iloc[:, 0]
    steps = steps_between(db, stored.id, start, end)
    table = forecasts_between(db, stored.id, start, end).reindex(readings.index)
    table = table.assign(reading=readings, estimate=steps["value"][steps["estimated"].astype(bool)])
    own = [alarm for alarm in alarms if stored.name in (alarm.meter, alarm.part)]
    # As rates, which is how the alarms put it.
    return Record(stored.name, point, site, table * point.measure(site.step).rate(1.0), own)
