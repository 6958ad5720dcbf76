"""How the daemon itself is doing, and what it has heard."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

from loadvane.clock import utc
from loadvane.config.point import Point
from loadvane.config.settings import Settings
from loadvane.health import Part
from loadvane.store.alarms import find_alarms
from loadvane.store.database import Database
from loadvane.store.latest import last_value
from loadvane.store.points import StoredPoint
from loadvane.store.problems import recent_problems
from loadvane.store.spool import waiting_ranges
from loadvane.web.overview import known_points
from loadvane_models.detect.conditions import Kind

PROBLEMS_SHOWN = 50
PointStatus = Literal["silent", "waiting", "read"]  # worst first


@dataclass(frozen=True)
class Healthz:
    """Problems and figures go by the name of the part: mqtt, pipeline, influxdb, and so on."""

    status: Literal["ok", "degraded", "not subscribed"]
    problems: dict[str, str]
    figures: dict[str, dict[str, float]]


@dataclass(frozen=True)
class PointHealth:
    """The last reading is as it was stored: a counter's is its count."""

    site: str
    point: str
    label: str
    status: PointStatus
    time: datetime | None
    value: float | None
    unit: str


@dataclass(frozen=True)
class DataProblem:
    """Rejected messages and doubtful readings, added up by topic or point and by reason."""

    subject: str
    reason: str
    times: int
    last: datetime
    detail: str


@dataclass(frozen=True)
class HealthView:
    """`points` is one page of them, the silent first. `ranges_waiting` is null without InfluxDB."""

    daemon: Healthz
    ranges_waiting: int | None
    points: list[PointHealth]
    point_count: int
    problems: list[DataProblem]


@dataclass(frozen=True)
class Vitals:
    parts: Sequence[Part]
    is_subscribed: Callable[[], bool]

    def count_messages(self) -> float:
        return sum(part.health().figures.get("messages", 0) for part in self.parts if part.name == "mqtt")

    def healthz(self) -> Healthz:
        healths = {part.name: part.health() for part in self.parts}
        problems = {name: health.problem for name, health in healths.items() if health.problem}
        return Healthz(
            "not subscribed" if not self.is_subscribed() else "degraded" if problems else "ok",
            problems,
            {name: dict(health.figures) for name, health in healths.items() if health.figures},
        )


def health_view(
    db: Database, settings: Settings, vitals: Vitals, sites: Collection[str], offset: int, limit: int
) -> HealthView:
    listed = find_alarms(db, listed=True)
    silent = {(a.site, a.meter) for a in listed if a.kind in (Kind.SILENT, Kind.GATEWAY)}
    rows: list[tuple[PointStatus, str, str, Point, StoredPoint | None]] = []
    for site in sites:
        for name, point, stored in known_points(db, site, settings.sites[site]):
            if (site, name) in silent or (point.topic and (site, "") in silent):
                rows.append(("silent", site, name, point, stored))
            elif not point.is_virtual:
                rows.append(
                    ("read" if stored and stored.has_readings else "waiting", site, name, point, stored)
                )
    rows.sort(key=lambda row: get_args(PointStatus).index(row[0]))

    points = []
    for status, site, name, point, stored in rows[offset : offset + limit]:
        last = last_value(db, stored.id) if stored else None
        time, value = (utc(last[0]), last[1]) if last else (None, None)
        if status == "read" and not last:  # all that it has sent are gaps
            status = "waiting"
        points.append(PointHealth(site, name, point.label or name, status, time, value, point.unit))
    problems = [
        DataProblem(p.subject, p.reason, p.times, utc(p.last), p.detail)
        for p in recent_problems(db, PROBLEMS_SHOWN)
    ]
    waiting = waiting_ranges(db) if settings.influxdb else None
    return HealthView(vitals.healthz(), waiting, points, len(rows), problems)
