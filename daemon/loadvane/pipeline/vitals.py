"""What monitoring wants to know of a site. It is read from the store, so a pipeline that hangs shows too."""

from typing import NamedTuple

from loadvane.alarms.alarm import Alarm, State
from loadvane.clock import SECOND
from loadvane.config.alarms import Severity
from loadvane.config.point import Point
from loadvane.config.settings import Settings
from loadvane.config.site import Site
from loadvane.store.alarms import find_alarms
from loadvane.store.database import Database
from loadvane.store.points import points_of
from loadvane.store.spool import stored_range
from loadvane.store.standings import Stage, Standing, read_standings


class MeterVitals(NamedTuple):
    name: str
    point: Point
    stage: Stage
    lag_seconds: float


class SiteVitals(NamedTuple):
    name: str
    meters: list[MeterVitals]
    alarms: list[Alarm]  # those that are open, and the lasting changes

    @property
    def lag_seconds(self) -> float:
        return max((meter.lag_seconds for meter in self.meters), default=0.0)

    @property
    def open_alarms(self) -> dict[Severity, int]:
        severities = [alarm.severity for alarm in self.alarms if alarm.state is State.OPEN]
        return {severity: severities.count(severity) for severity in Severity}

    @property
    def lasting_changes(self) -> int:
        return sum(alarm.state is State.LASTING for alarm in self.alarms)


def read_vitals(db: Database, settings: Settings) -> list[SiteVitals]:
    standings, vitals = read_standings(db), {name: SiteVitals(name, [], []) for name in settings.sites}
    for alarm in find_alarms(db, sites=vitals, listed=True):
        vitals[alarm.site].alarms.append(alarm)
    for name, site in settings.sites.items():
        for stored in points_of(db, name):
            if (point := site.point(stored.name)) and point.is_meter:
                standing = standings.get(stored.id)
                lag = _lag(site, stored_range(db, "telemetry", stored.id), standing) / SECOND
                stage = standing.stage if standing else "learning" if stored.has_readings else "waiting"
                vitals[name].meters.append(MeterVitals(stored.name, point, stage, lag))
    return list(vitals.values())


def _lag(site: Site, readings: tuple[int, int] | None, standing: Standing | None) -> int:
    """The whole steps that have been read and not judged. A dead meter has none: it has its own alarm."""
    if readings is None:
        return 0
    first, last = map(site.grid.floor, readings)
    return max(last - (standing.judged_until if standing else first), 0)
