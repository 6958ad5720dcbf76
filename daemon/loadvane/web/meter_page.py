"""What the pages of one meter and of one alarm show."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

import pandas as pd

from loadvane.alarms.alarm import Alarm, State
from loadvane.alarms.urgency import worst_first
from loadvane.clock import DAY, local, midnight
from loadvane.report import console_charts
from loadvane.report.charts import Figure
from loadvane.report.findings import LEAD_IN, Finding
from loadvane.report.record import Record
from loadvane.store.alarms import find_alarms
from loadvane.store.database import Database
from loadvane.store.spool import stored_range
from loadvane.store.steps import step_frame
from loadvane.web.overview import known_points
from loadvane.web.series import Subject, is_in_days, outlook_after, record_of

USUAL_DAYS = 7
LENGTHS = {"Day": 1, "Week": 7, "Month": 31, "Quarter": 92, "Year": 366}
HEAT_MAP_DAYS = range(56, 367)  # fewer would show little pattern, and more would not fit


class Days(NamedTuple):
    """Local dates, both included."""

    first: date
    last: date

    @property
    def length(self) -> int:
        return (self.last - self.first).days + 1

    def ending(self, length: int) -> "Days":
        return Days(self.last - timedelta(length - 1), self.last)

    def moved(self, direction: int) -> "Days":
        shift = timedelta(direction * self.length)
        return Days(self.first + shift, self.last + shift)

    def span(self, timezone: str) -> tuple[int, int]:
        return midnight(self.first, timezone), midnight(self.last + timedelta(1), timezone)


class Share(NamedTuple):
    name: str
    label: str
    mean: float | None  # a rate, in the unit of the whole
    share: float | None


@dataclass(frozen=True)
class MeterPage:
    days: Days
    stored: Days | None  # None if it has no steps at all
    chart: Figure | None
    in_days: bool
    has_outlook: bool
    heat_map: Figure | None
    heat_days: Days
    shares: list[Share]
    parts_chart: Figure | None
    listed: list[Alarm]
    ended: list[Alarm]  # those within the days, newest first


def meter_page(db: Database, subject: Subject, first: date | None, last: date | None, now: int) -> MeterPage:
    site, stored = subject.site, subject.stored
    extent = stored_range(db, "steps", stored.id)
    whole = Days(*(local(time, site.timezone).date() for time in extent)) if extent else None
    last = last or (whole.last if whole else local(now, site.timezone).date())
    days = Days(*sorted((first or last - timedelta(USUAL_DAYS - 1), last)))
    start, end = days.span(site.timezone)
    read_until = extent[1] + site.grid.step if extent else now
    alarms = find_alarms(db, sites=[stored.site], meter=stored.name, since=start)
    within = [a for a in alarms if a.onset < end and a.state is not State.DISMISSED]
    # An alarm that is still open is shaded up to now, not to the end of the day.
    until = min(end, max(read_until, now)) if start < read_until else end
    record = record_of(db, subject, start, until, within)
    in_days, has_steps = is_in_days(record), record.table.filter(["reading", "estimate"]).count().any()
    outlook = outlook_after(db, subject, read_until) if start < read_until <= end and not in_days else []
    chart = None
    if has_steps and in_days:
        chart = console_charts.days_chart(record, start, until)
    elif has_steps:
        chart = console_charts.meter_chart(record, start, until, outlook)
    heat_days = days.ending(min(max(days.length, HEAT_MAP_DAYS[0]), HEAT_MAP_DAYS[-1]))
    if whole and heat_days.first < whole.first <= days.last:
        heat_days = Days(min(whole.first, days.ending(USUAL_DAYS).first), days.last)
    shares, parts = _parts(db, subject, record, start, until) if has_steps else ([], {})
    return MeterPage(
        days=days,
        stored=whole,
        chart=chart,
        in_days=in_days,
        has_outlook=bool(outlook),
        heat_map=_heat_map(db, subject, *heat_days.span(site.timezone)),
        heat_days=heat_days,
        shares=shares,
        parts_chart=console_charts.parts_chart(record, parts, start, until) if parts else None,
        listed=worst_first(alarm for alarm in alarms if alarm.ended is None),
        ended=[alarm for alarm in reversed(alarms) if alarm.ended is not None and alarm.onset < end],
    )


def alarm_chart(db: Database, subject: Subject, alarm: Alarm, now: int) -> Figure | None:
    if (extent := stored_range(db, "steps", subject.stored.id)) is None:
        return None
    # Silence is seen by the gap that it leaves; anything else, only as far as there are readings.
    latest = now if alarm.kind.is_meter_fault else max(extent[1] + subject.site.grid.step, alarm.raised)
    start = alarm.onset - LEAD_IN
    end = min((alarm.cleared or latest) + 2 * LEAD_IN, max(latest, alarm.onset + DAY))
    record = record_of(db, subject, start, end, [alarm])
    if is_in_days(record):
        return console_charts.days_chart(record, start, end)
    return Finding(alarm, record, subject.site.timezone, min(end, latest)).chart()


def days_around(alarm: Alarm, timezone: str, now: int) -> Days:
    start, end = alarm.onset - LEAD_IN, min((alarm.ended or now) + DAY, alarm.onset + 366 * DAY, now)
    return Days(local(start, timezone).date(), local(end, timezone).date())


def _heat_map(db: Database, subject: Subject, start: int, end: int) -> Figure | None:
    site, point, stored = subject.site, subject.point, subject.stored
    table = step_frame(db, [stored.id], site.grid, site.grid.ceil(start), end).set_axis(["reading"], axis=1)
    record = Record(stored.name, point, site, table * point.measure(site.step).rate(1.0), ())
    return console_charts.heat_map(record, start, end)


def _parts(
    db: Database, subject: Subject, whole: Record, start: int, end: int
) -> tuple[list[Share], dict[str, "pd.Series[float]"]]:
    """Largest first. Each share is of what the meter read over the same steps."""
    found = []
    for name, point, stored in known_points(db, subject.stored.site, subject.site):
        if stored and point.part_of == whole.name:
            part = record_of(db, Subject(subject.site, point, stored), start, end)
            factor = whole.measure.rate(part.measure.factor_to(whole.measure)) / part.measure.rate(1.0)
            rates = part.on_scale["reading"] * factor
            both = pd.DataFrame({"part": rates, "whole": whole.on_scale["reading"]}).dropna().sum()
            share = both["part"] / both["whole"] if both["whole"] > 0 else None
            found.append((Share(name, part.label, rates.mean() if rates.count() else None, share), rates))
    found.sort(key=lambda pair: -abs(pair[0].mean or 0))
    return [share for share, _ in found], {share.label: rates for share, rates in found if rates.count()}
