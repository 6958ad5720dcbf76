"""APScheduler wakes the pipeline after each step, and for its housekeeping."""

from datetime import UTC, datetime
from threading import Event

from apscheduler.schedulers.background import BackgroundScheduler

from loadvane.clock import SECOND
from loadvane.config.settings import Settings
from loadvane.health import Health
from loadvane.pipeline.live import Pipeline
from loadvane_models.series.grid import Grid

AFTER_STEP = 2 * SECOND


class Timetable:
    name = "timetable"

    def __init__(self, settings: Settings, pipeline: Pipeline) -> None:
        # After a pause, however long, each job runs once: the cursors know what is left to do.
        defaults = {"misfire_grace_time": None, "coalesce": True}
        self._scheduler = BackgroundScheduler(timezone=UTC, job_defaults=defaults)
        self._scheduler.add_job(pipeline.on_minute, "cron", second=30)
        sites: dict[Grid, list[str]] = {}
        for name, site in settings.sites.items():
            sites.setdefault(site.grid, []).append(name)
        for grid, names in sites.items():
            origin = datetime.fromtimestamp((grid.offset + AFTER_STEP) / SECOND, UTC)
            seconds = grid.step // SECOND
            self._scheduler.add_job(pipeline.on_step, "interval", [names], seconds=seconds, start_date=origin)

    def run(self, stop: Event) -> None:
        self._scheduler.start()
        stop.wait()
        self._scheduler.shutdown()

    def health(self) -> Health:
        return Health()
