"""How every meter stands, worst first. `loadvane status` uses this too, so it must not import pandas."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from itertools import groupby

from loadvane.alarms.actions import AlarmAction, pauses_in_force
from loadvane.alarms.alarm import Alarm, State
from loadvane.alarms.urgency import Status, status_of, worst_first
from loadvane.alarms.waste import Waste, waste_of
from loadvane.clock import DAY, HOUR, local, midnight, millis, utc
from loadvane.config.point import Point
from loadvane.config.settings import Settings
from loadvane.config.site import Site
from loadvane.store.alarms import find_alarms, service_changes
from loadvane.store.browsing import judged_steps
from loadvane.store.database import Database
from loadvane.store.latest import last_value
from loadvane.store.points import StoredPoint, points_of
from loadvane.store.standings import Stage, Standing, read_standings
from loadvane_models.detect.conditions import Kind

# With no judged step for this long, nobody can say that a meter is normal. Files come a day or two late.
LATE_IF_LIVE, LATE_IF_FROM_FILES = 6 * HOUR, 3 * DAY


@dataclass(frozen=True)
class Day:
    """The local day of the last step, so far. `normal` is for the same steps, if all of them have one."""

    date: date
    used: float
    normal: float | None
    unit: str


@dataclass(frozen=True)
class MeterView:
    """`time` is the start of the last step that was read; `reading` and `expected` are its rates."""

    site: str
    meter: str
    label: str
    status: Status
    stage: Stage
    unit: str
    alarms: list[str]
    time: datetime | None = None
    reading: float | None = None
    expected: float | None = None
    day: Day | None = None


@dataclass(frozen=True)
class SiteView:
    site: str
    label: str
    timezone: str
    status: Status
    wasted_this_month: Waste
    meters: list[MeterView] = field(default_factory=list)


@dataclass(frozen=True)
class Overview:
    """`sites` has one page of the meters. The other fields count them all."""

    status: Status
    meters_by_status: dict[Status, int]
    open_alarms: int
    lasting_changes: int
    meters_judged_this_month: int
    wasted_this_month: Waste
    sites: list[SiteView]
    has_more: bool


def known_points(db: Database, name: str, site: Site) -> Iterator[tuple[str, Point, StoredPoint | None]]:
    """Those that the settings name, then those that templates have made."""
    stored = {point.name: point for point in points_of(db, name)}
    for point_name in {**site.named_points, **stored}:
        if point := site.point(point_name):
            yield point_name, point, stored.get(point_name)


class Survey:
    """One look at some sites. Every meter gets its status; only those that are shown get their figures."""

    def __init__(self, db: Database, settings: Settings, names: Collection[str], now: int) -> None:
        self._db, self._sites, self._now = db, {name: settings.sites[name] for name in names}, now
        self._standings = read_standings(db)
        self._pauses = [p for p in pauses_in_force(service_changes(db), now) if (p.start or now) <= now]
        self._months = {name: _month_start(now, site.timezone) for name, site in self._sites.items()}
        self._of_the_month: dict[str, list[Alarm]] = defaultdict(list)
        for alarm in find_alarms(db, sites=names, since=min(self._months.values(), default=now)):
            self._of_the_month[alarm.site].append(alarm)
        self.listed = worst_first(a for own in self._of_the_month.values() for a in own if a.ended is None)
        self.ids: dict[tuple[str, str], int] = {}  # by site and meter

    def overview(self, offset: int = 0, limit: int | None = None) -> Overview:
        sites = sorted(map(self._site, self._sites), key=self._urgency)
        # A site without meters still takes a row.
        rows = [(site, row) for site in sites for row in range(len(site.meters) or 1)]
        page = rows[offset:][:limit]
        counts = Counter(meter.status for site in sites for meter in site.meters)
        return Overview(
            status=sites[0].status if sites else Status.WAITING,
            meters_by_status={status: counts[status] for status in Status if counts[status]},
            open_alarms=sum(alarm.state is State.OPEN for alarm in self.listed),
            lasting_changes=sum(alarm.state is State.LASTING for alarm in self.listed),
            meters_judged_this_month=sum(self._was_judged(m) for site in sites for m in site.meters),
            wasted_this_month=self._waste(a for own in self._of_the_month.values() for a in own),
            sites=[
                replace(site, meters=[self.with_figures(site.meters[row]) for _, row in own if site.meters])
                for site, own in groupby(page, key=lambda row: row[0])
            ],
            has_more=offset + len(page) < len(rows),
        )

    def meter(self, name: str, meter: str, point: Point, stored: StoredPoint | None) -> MeterView:
        site, standing = self._sites[name], self._standings.get(stored.id) if stored else None
        listed = (alarm for alarm in self._of_the_month[name] if alarm.ended is None)
        alarms = worst_first(alarm for alarm in listed if _concerns(alarm, site, meter, point))
        stage: Stage = (
            standing.stage if standing else "learning" if stored and stored.has_readings else "waiting"
        )
        statuses = [*map(status_of, alarms), self._quiet_status(stage, standing, point)]
        if self.pauses_of(name, meter):
            statuses = [Status.HELD]
        if stored:
            self.ids[name, meter] = stored.id
        unit, ids = point.measure(site.step).rate_unit, [alarm.id for alarm in alarms]
        return MeterView(name, meter, point.label or meter, _worst(statuses), stage, unit, ids)

    def with_figures(self, meter: MeterView) -> MeterView:
        site = self._sites[meter.site]
        standing = self._standings.get(self.ids.get((meter.site, meter.meter), 0))
        if standing is None or not standing.read_until or (point := site.point(meter.meter)) is None:
            return meter
        measure, day = point.measure(site.step), local(standing.read_until - 1, site.timezone).date()
        steps = judged_steps(self._db, standing.point, midnight(day, site.timezone), standing.read_until)
        readings = [step.reading for step in steps if step.reading is not None]
        if not readings:
            return meter
        steps = [step for step in steps if step.reading is not None]
        normals = [step.expected for step in steps if step.expected is not None]
        normal = measure.amount(sum(normals)) if len(normals) == len(steps) else None
        return replace(
            meter,
            time=utc(steps[-1].time),
            reading=measure.rate(readings[-1]),
            expected=None if steps[-1].expected is None else measure.rate(steps[-1].expected),
            day=Day(day, measure.amount(sum(readings)), normal, measure.amount_unit),
        )

    def pauses_of(self, site: str, meter: str) -> list[AlarmAction]:
        return [pause for pause in self._pauses if pause.site == site and pause.meter in (None, meter)]

    def _site(self, name: str) -> SiteView:
        site, alarms = self._sites[name], self._of_the_month[name]
        points = known_points(self._db, name, site)
        meters = [self.meter(name, *each) for each in points if each[1].is_meter]
        meters.sort(key=lambda meter: meter.status.rank)
        # A sensor's or a sub-meter's alarm shows on its site, as it has no row of its own.
        statuses = [*(m.status for m in meters), *(status_of(a) for a in alarms if a.ended is None)]
        return SiteView(
            name, site.label or name, site.timezone, _worst(statuses), self._waste(alarms), meters
        )

    def _urgency(self, site: SiteView) -> tuple[float, ...]:
        listed = (alarm for alarm in self._of_the_month[site.site] if alarm.ended is None)
        severity = max((a.severity.rank for a in listed if status_of(a) is site.status), default=0)
        return site.status.rank, -severity, -sum(site.wasted_this_month.costs.values())

    def _quiet_status(self, stage: Stage, standing: Standing | None, point: Point) -> Status:
        patience = LATE_IF_LIVE if point.topic else LATE_IF_FROM_FILES
        patience = max(patience, millis(point.silent_after or timedelta()))
        if standing and standing.read_until and self._now - standing.read_until > patience:
            last = last_value(self._db, standing.point)
            return Status.BEHIND if last and self._now - last[0] <= patience else Status.LATE
        return {"waiting": Status.WAITING, "learning": Status.LEARNING}.get(stage, Status.NORMAL)

    def _was_judged(self, meter: MeterView) -> bool:
        if meter.stage in ("waiting", "learning"):
            return False
        return self._standings[self.ids[meter.site, meter.meter]].read_until > self._months[meter.site]

    def _waste(self, alarms: Iterable[Alarm]) -> Waste:
        return waste_of(alarms, self._share_of_this_month)

    def _share_of_this_month(self, alarm: Alarm) -> float:
        """An alarm that began earlier counts by the share of its time that came after."""
        start, standing = self._months[alarm.site], self._standings.get(alarm.point or 0)
        if alarm.onset >= start:
            return 1.0
        end = min(filter(None, [alarm.ended, standing and standing.judged_until]), default=alarm.raised)
        return (end - start) / (end - alarm.onset) if end > start else 0.0


def _month_start(now: int, timezone: str) -> int:
    return midnight(local(now, timezone).date().replace(day=1), timezone)


def _concerns(alarm: Alarm, site: Site, meter: str, point: Point) -> bool:
    if alarm.kind is not Kind.GATEWAY:
        return meter in (alarm.meter, alarm.part)
    # Where some points are live, the gateway is theirs, and those that come from files are not affected.
    return bool(point.topic) or point.is_virtual or not any(other.topic for other in site.points.values())


def _worst(statuses: Sequence[Status]) -> Status:
    return min(statuses, key=lambda status: status.rank, default=Status.WAITING)
