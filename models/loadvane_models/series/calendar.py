"""A site's local time, working week, holidays and named periods."""

from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

# The settings import this module, so what is slow to load is imported where it is used.
if TYPE_CHECKING:
    import pandas as pd

MINUTES_PER_DAY = 1440
_EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class Period:
    """Local dates, both included, on which a building keeps other habits: term, vacation, shutdown."""

    name: str
    first: date
    last: date
    closed: bool = False


class Moment(NamedTuple):
    """Where a step's start falls in the site's calendar."""

    day: int  # local days since 1970-01-01
    minute: int  # of the local day, by the wall clock
    weekday: int  # Monday is 0
    working: bool  # in the working week, and neither a holiday nor closed
    holiday: bool
    closed: bool
    period: str  # empty outside all named periods


@dataclass(frozen=True)
class Calendar:
    timezone: str = "UTC"
    country: str | None = None
    region: str | None = None
    working_days: tuple[int, ...] = (0, 1, 2, 3, 4)
    periods: tuple[Period, ...] = ()

    def describe(self, times: "pd.DatetimeIndex") -> "pd.DataFrame":
        """A row for each time, with the fields of `Moment` as its columns."""
        import numpy as np
        import pandas as pd

        wall_clock = times.tz_convert(self.timezone).tz_localize(None).to_numpy()
        day, minute = np.divmod(wall_clock.astype("datetime64[m]").astype(np.int64), MINUTES_PER_DAY)
        weekday = (day + _EPOCH.weekday()) % 7
        years = np.unique(wall_clock.astype("datetime64[Y]").astype(np.int64)) + _EPOCH.year
        holiday = np.isin(day, [d for year in years for d in _holidays(self.country, self.region, int(year))])
        closed = np.zeros(len(times), bool)
        names = np.full(len(times), "", object)
        # Longest first, so that a shutdown within a vacation keeps its own name.
        for period in sorted(self.periods, key=lambda period: period.first - period.last):
            inside = (day >= (period.first - _EPOCH).days) & (day <= (period.last - _EPOCH).days)
            names[inside] = period.name
            closed |= inside & period.closed
        working = np.isin(weekday, self.working_days) & ~holiday & ~closed
        columns = (day, minute, weekday, working, holiday, closed, names)
        return pd.DataFrame(dict(zip(Moment._fields, columns, strict=True)), index=times)

    def moments(self, times: "pd.DatetimeIndex") -> list[Moment]:
        table = self.describe(times)
        return list(map(Moment, *(table[field].tolist() for field in Moment._fields)))


@cache
def _holidays(country: str | None, region: str | None, year: int) -> tuple[int, ...]:
    if country is None:
        return ()
    import holidays

    return tuple((day - _EPOCH).days for day in holidays.country_holidays(country, region, years=year))
