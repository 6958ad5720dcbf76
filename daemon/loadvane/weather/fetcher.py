"""Keep each site's weather up to date: its history, the present hour, and the forecast."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from math import inf
from threading import Event

import structlog

from loadvane import clock
from loadvane.clock import DAY, HOUR, MINUTE
from loadvane.config.settings import Settings
from loadvane.config.weather import WEATHER_POINTS, WEATHER_TEMPERATURE, Weather
from loadvane.errors import SettingsError
from loadvane.health import Health
from loadvane.store.database import Database, open_database, transaction
from loadvane.store.points import mark_complete, point_id
from loadvane.store.readings import add_readings, readings_between
from loadvane.store.steps import pruned_range
from loadvane.store.weather import first_reading_time, replace_temperature_forecast
from loadvane.weather.open_meteo import Hourly, WeatherError, fetch_archive, fetch_forecast

POLL_SECONDS = 30
RECENT = 14 * DAY  # comes from the forecast service, because the archive is several days behind
LONGEST_HISTORY = 5 * 365 * DAY
ARCHIVE_REQUEST = 365 * DAY

log = structlog.get_logger()


@dataclass
class _Task:
    """One kind of request for one site. It is due when what it is for has changed since it last succeeded."""

    site: str
    weather: Weather
    is_history: bool
    done_for: object = None
    problem: str | None = None
    failed_at: float = -inf
    pause: int = 0


class WeatherFetcher:
    name = "weather"

    def __init__(self, settings: Settings, on_readings: Callable[[], None]) -> None:
        self._settings = settings
        self._on_readings = on_readings
        self._tasks = [
            _Task(name, site.weather, is_history)
            for is_history in (False, True)
            for name, site in settings.sites.items()
            if site.weather
        ]

    def health(self) -> Health:
        problems = [f"No weather for {task.site}: {task.problem}" for task in self._tasks if task.problem]
        return Health(problems[0] if problems else None, {"failing_requests": len(problems)})

    def run(self, stop: Event) -> None:
        with open_database(self._settings.state_dir) as db:
            while not stop.is_set():
                self.fetch_due(db, clock.now(), stop)
                stop.wait(POLL_SECONDS)

    def fetch_due(self, db: Database, now: int, stop: Event) -> None:
        hour = now // HOUR * HOUR
        for task in self._tasks:
            first = first_reading_time(db, task.site) or hour
            start = max(first // HOUR * HOUR, hour // DAY * DAY - LONGEST_HISTORY)
            occasion = start, now // (DAY if task.is_history else HOUR)
            # A clock that is set back ends the pause, or it could last for years.
            if stop.is_set() or occasion == task.done_for or 0 <= now - task.failed_at < task.pause:
                continue
            try:
                if task.is_history:
                    self._fetch_history(db, task, range(start, hour - RECENT, HOUR), stop)
                else:
                    self._fetch_recent(db, task, range(max(start, hour - RECENT), hour + 1, HOUR))
            except (WeatherError, SettingsError) as error:
                if task.problem is None:
                    log.warning("No weather; forecasts go on without it", site=task.site, reason=str(error))
                task.problem, task.failed_at = str(error), now
                task.pause = min(max(2 * task.pause, MINUTE), HOUR)
            else:
                task.done_for, task.problem, task.pause = occasion, None, 0

    def _fetch_recent(self, db: Database, task: _Task, hours: range) -> None:
        missing = self._missing(db, task.site, hours)
        oldest = min((hour for own in missing.values() for hour in own), default=hours.stop)
        hourly = fetch_forecast(task.weather, past_days=hours.stop // DAY - oldest // DAY)
        if hourly[WEATHER_TEMPERATURE]:
            with transaction(db):
                replace_temperature_forecast(db, task.site, hourly[WEATHER_TEMPERATURE])
        self._store(db, task.site, hourly, missing)

    def _fetch_history(self, db: Database, task: _Task, hours: range, stop: Event) -> None:
        missing = self._missing(db, task.site, hours)
        wanted = sorted(set().union(*missing.values()), reverse=True)
        for _, year in groupby(wanted, lambda hour: (wanted[0] - hour) // ARCHIVE_REQUEST):
            if stop.is_set():
                return
            own = list(year)
            self._store(db, task.site, fetch_archive(task.weather, own[-1], own[0]), missing)

    def _missing(self, db: Database, site: str, hours: range) -> dict[str, set[int]]:
        """Only these are ever stored: the service revises its past, but alarms were judged by what we had."""
        missing = {}
        for name in WEATHER_POINTS:
            if name not in self._settings.sites[site].points:  # the user's own point of that name wins
                point = point_id(db, site, name)
                stored, dropped = (
                    readings_between(db, point, hours.start, hours.stop),
                    pruned_range(db, point),
                )
                missing[name] = {hour for hour in hours if hour not in dropped}.difference(
                    stored["time"].tolist()
                )
        return missing

    def _store(self, db: Database, site: str, hourly: Hourly, missing: dict[str, set[int]]) -> None:
        for name, wanted in missing.items():
            if hours := sorted(wanted.intersection(hourly[name])):
                with transaction(db):
                    point = point_id(db, site, name)
                    # A value holds for its whole hour, so its step is ready before the meters' are.
                    add_readings(db, [(point, hour, hourly[name][hour], HOUR, 0) for hour in hours])
                    mark_complete(db, point, hours[-1] + HOUR)
                self._on_readings()
