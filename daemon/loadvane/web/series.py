"""A point's history over any range: every step of a short one, and the days of a long one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import ceil, isfinite

import pandas as pd

from loadvane.alarms.alarm import Alarm
from loadvane.clock import DAY, local, midnight, utc
from loadvane.config.point import Point
from loadvane.config.site import Site
from loadvane.report.record import Record, load_record
from loadvane.store.browsing import Stretch, stretches
from loadvane.store.database import Database
from loadvane.store.forecasts import Outlook, outlook_of
from loadvane.store.points import StoredPoint

LONGEST_IN_STEPS = 46 * DAY
MOST_STRETCHES = 750


@dataclass(frozen=True)
class Subject:
    """A point, with its settings."""

    site: Site
    point: Point
    stored: StoredPoint


@dataclass(frozen=True)
class OutlookStep:
    time: datetime
    forecast: float
    lower: float
    upper: float
    has_weather: bool


@dataclass(frozen=True)
class Series:
    """Each of `columns` has a rate in `unit`, or null, for each of `times`.

    Up to 46 days come step by step, as reading, estimate, expected, expected_lower, expected_upper, blend,
    lower, upper and each model's forecast. Longer ranges come in whole local days, as reading (the mean),
    lowest, highest and expected, with `steps`: how many were read.
    """

    site: str
    point: str
    unit: str
    in_days: bool
    times: list[datetime]
    columns: dict[str, list[float | None]]
    outlook: list[OutlookStep]


def record_of(db: Database, subject: Subject, start: int, end: int, alarms: Sequence[Alarm] = ()) -> Record:
    site, point, stored = subject.site, subject.point, subject.stored
    if end - start <= LONGEST_IN_STEPS:
        return load_record(db, site, stored, point, start, end, alarms)
    first, last = (local(time, site.timezone).date() for time in (start, end - 1))
    days = (last - first).days + 1
    width = ceil(days / MOST_STRETCHES)
    edges = [midnight(first + timedelta(day), site.timezone) for day in (*range(0, days, width), days)]
    table = pd.DataFrame(stretches(db, stored.id, edges), columns=list(Stretch._fields), dtype=float)
    table.index = pd.to_datetime(table.pop("time").astype("int64"), unit="ms", utc=True)
    rates = table.drop(columns="steps") * point.measure(site.step).rate(1.0)
    own = [alarm for alarm in alarms if stored.name in (alarm.meter, alarm.part)]
    return Record(stored.name, point, site, rates.assign(steps=table["steps"]), own)


def is_in_days(record: Record) -> bool:
    return "highest" in record.table


def outlook_after(db: Database, subject: Subject, start: int) -> list[Outlook]:
    """As rates."""
    rate = subject.point.measure(subject.site.step).rate
    rows = (row for row in outlook_of(db, subject.stored.id) if row.time >= start)
    return [r._replace(forecast=rate(r.forecast), lower=rate(r.lower), upper=rate(r.upper)) for r in rows]


def series_of(db: Database, subject: Subject, start: int, end: int) -> Series:
    record = record_of(db, subject, start, end)
    return Series(
        site=subject.stored.site,
        point=record.name,
        unit=record.unit,
        in_days=is_in_days(record),
        times=list(pd.DatetimeIndex(record.table.index).to_pydatetime()),
        columns={
            str(name): [value if isfinite(value) else None for value in column.tolist()]
            for name, column in record.table.items()
        },
        outlook=[OutlookStep(utc(row.time), *row[1:]) for row in outlook_after(db, subject, 0)],
    )
