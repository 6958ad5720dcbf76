"""APScheduler wakes the pipeline after each step, and for its housekeeping."""

from datetime import UTC, datetime, timedelta
from threading import Event

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.interval import IntervalTrigger

from loadvane.clock import MINUTE, SECOND
from loadvane.config.settings import Settings
from loadvane.health import Health
from loadvane.pipeline.live import Pipeline
from loadvane_models.series.grid import Grid

AFTER_STEP = 2 * SECOND


class _Every(IntervalTrigger):  # type: ignore[misc]
    """APScheduler lists every missed run before it coalesces them: millions, if the clock jumps years."""

    def __init__(self, period: int, offset: int) -> None:
        origin = datetime.fromtimestamp(offset / SECOND, UTC)
        super().__init__(seconds=period // SECOND, start_date=origin, timezone=UTC)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        following: datetime = super().get_next_fire_time(None, now + timedelta(microseconds=1))
        return following


class Timetable:
    name = "timetable"

    def __init__(self, settings: Settings, pipeline: Pipeline) -> None:
        # After a pause, however long, each job runs once: the cursors know what is left to do.
        defaults = {"misfire_grace_time": None, "coalesce": True}
        self._scheduler = BackgroundScheduler(timezone=UTC, job_defaults=defaults)
        self._scheduler.add_job(pipeline.on_minute, _Every(MINUTE, 30 * SECOND))
        sites: dict[Grid, list[str]] = {}
        for name, site in settings.sites.items():
            sites.setdefault(site.grid, []).append(name)
        for grid, names in sites.items():
            self._scheduler.add_job(pipeline.on_step, _Every(grid.step, grid.offset + AFTER_STEP), [names])

    def run(self, stop: Event) -> None:
        self._scheduler.start()
        stop.wait()
        self._scheduler.shutdown()

    def health(self) -> Health:
        return Health()
