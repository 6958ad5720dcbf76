"""The daemon's pipeline thread: it takes each site forward in turn, as readings and the clock allow."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Event
from typing import Any

from loadvane import clock
from loadvane.clock import HOUR, MINUTE, iso
from loadvane.config.settings import Settings
from loadvane.health import Health
from loadvane.pipeline.actions import Mute, Rebuild
from loadvane.pipeline.forecasting import Task
from loadvane.pipeline.readiness import Readiness
from loadvane.pipeline.requests import apply_waiting
from loadvane.pipeline.runner import SiteRunner
from loadvane.pipeline.standing import meter_forecast, meter_state
from loadvane.pipeline.vigil import keep_vigil
from loadvane.store.database import Database, open_database, transaction
from loadvane.store.forecasts import replace_outlook
from loadvane.store.points import points_of, sites_with_new_readings
from loadvane.worker.pool import Workers

Retain = Callable[[Sequence[str], dict[str, Any]], None]

ACTIONS_EVERY_SECONDS = 0.25
READINGS_EVERY_SECONDS = 1.0
# Rolling up a large import holds the loop for minutes on a small computer.
STALLED_SECONDS = 600
HELD_UP_SECONDS = 300
AHEAD = 2 * HOUR  # more than a step can close early


@dataclass
class _Site:
    runner: SiteRunner
    readiness: Readiness
    task: Task[None] | None = None
    awaited: Future[Any] | None = None
    is_due: bool = True
    is_held: bool = False  # by an input that lags
    outlook_of: tuple[int, str | None] | None = None  # the step and the model that it was last made for


class Pipeline:
    name = "pipeline"

    def __init__(
        self, settings: Settings, retain: Retain, subscribed_since: Callable[[], int | None]
    ) -> None:
        self._settings, self._retain, self._subscribed_since = settings, retain, subscribed_since
        self._sites: dict[str, _Site] = {}
        self._listening_since, self._jumps = clock.now(), clock.JumpWatch()
        self._last_vigil = time.monotonic()
        self._woken, self._has_readings, self._vigil_is_due = Event(), Event(), Event()
        self._due: SimpleQueue[str] = SimpleQueue()

    def on_readings(self) -> None:
        self._has_readings.set()

    def on_step(self, sites: Sequence[str]) -> None:
        for site in sites:
            self._due.put(site)
        self._woken.set()

    def on_minute(self) -> None:
        self._vigil_is_due.set()
        self.on_step(list(self._settings.sites))

    def health(self) -> Health:
        runners = [site.runner for site in list(self._sites.values())]
        failures = [text for runner in runners for text in list(runner.forecasting.failures.values())]
        if (frontier := max((runner.state.frontier for runner in runners), default=0)) > clock.now() + AHEAD:
            failures.append(
                f"Steps have been judged up to {iso(frontier)}, so none will be until then. If the "
                "clock is now right, stop loadvane and run `loadvane forget-future`."
            )
        # The timetable wakes the vigil, so this also notices if that has stopped.
        if is_stalled := time.monotonic() - self._last_vigil > STALLED_SECONDS:
            failures.append(f"The pipeline has done nothing for {STALLED_SECONDS // 60} minutes.")
        figures = {"meters": sum(len(runner.state.meters) for runner in runners)}
        return Health(" ".join(failures) or None, figures, is_stalled)

    def run(self, stop: Event) -> None:
        workers = Workers.spawned()
        try:
            with open_database(self._settings.state_dir) as db:
                for name, site in self._settings.sites.items():
                    runner = SiteRunner(db, self._settings, name, workers)
                    self._sites[name] = _Site(runner, Readiness(site.grid.step))
                self._loop(db, stop)
        finally:
            workers.shutdown()

    def _loop(self, db: Database, stop: Event) -> None:
        looked_at = time.monotonic()
        while not stop.is_set():
            self._woken.clear()
            self._apply_actions(db)
            while not self._due.empty():
                self._sites[self._due.get()].is_due = True
            if time.monotonic() - looked_at >= READINGS_EVERY_SECONDS:
                looked_at = time.monotonic()
                self._look_for_backlogs(db)
            if self._vigil_is_due.is_set():
                self._vigil_is_due.clear()
                # What could not be heard is no meter's silence.
                if self._subscribed_since() is None or time.monotonic() - self._last_vigil > HELD_UP_SECONDS:
                    self._listening_since = clock.now()
                self._last_vigil = time.monotonic()
                for site in self._sites.values():
                    self._keep_vigil(site)
            if not any([self._resume(site) for site in self._sites.values() if not stop.is_set()]):  # noqa: C419
                self._woken.wait(ACTIONS_EVERY_SECONDS)

    def _apply_actions(self, db: Database) -> None:
        for action in apply_waiting(db, self._settings, lambda name: self._sites[name].runner):
            site = self._sites[action.site]
            site.is_due = True
            if isinstance(action, Mute | Rebuild):
                site.task = site.awaited = None  # it was working from the history as it used to be
            self._publish(site.runner)

    def _look_for_backlogs(self, db: Database) -> None:
        """A site that is up to date has nothing to do until its step ends, however many readings come."""
        with_news = set()
        if self._has_readings.is_set():
            self._has_readings.clear()
            with_news = sites_with_new_readings(db)
        for name, site in self._sites.items():
            is_behind = site.runner.state.frontier < site.runner.roster.site.grid.floor(clock.now())
            site.is_due |= site.is_held or (name in with_news and (is_behind or site.task is not None))

    def _keep_vigil(self, site: _Site) -> None:
        if site.task is None:
            site.runner.roll_up(self._settled_time())
        if keep_vigil(site.runner, self._heard_from(), clock.now()):
            self._publish(site.runner)

    def _resume(self, site: _Site) -> bool:
        """Do a short piece of the site's work, and say whether there was any."""
        if site.task is None and site.is_due:
            site.task, site.is_due = self._cycle(site), False
        if site.task is None or (site.awaited is not None and not site.awaited.done()):
            return False
        try:
            site.awaited = next(site.task)
        except StopIteration:
            site.task = site.awaited = None
        if site.awaited is not None:
            site.awaited.add_done_callback(lambda _: self._woken.set())
        return True

    def _cycle(self, site: _Site) -> Task[None]:
        runner = site.runner
        closed = runner.roll_up(self._settled_time())
        heard_at = {str(p.id): p.heard_at for p in points_of(runner.db, runner.name) if p.heard_at}
        ready = site.readiness.ready_until(runner.roster.layout.meters, closed, heard_at, clock.now())
        site.is_held = any(end < closed[key] for key, end in ready.items())
        before = _cursors(runner)
        yield from runner.catch_up(ready)
        made_for = runner.state.frontier, runner.state.schedule.model
        if site.outlook_of != made_for:
            yield from self._renew_outlook(runner)
        if site.outlook_of != made_for or before != _cursors(runner):
            site.outlook_of = made_for
            self._publish(runner)

    def _renew_outlook(self, runner: SiteRunner) -> Task[None]:
        if not runner.state.meters:
            return
        yield from runner.forecasting.turn()
        outlooks = yield from runner.forecasting.outlook(runner.roster, runner.model(), runner.state.frontier)
        with transaction(runner.db):
            for key, rows in outlooks.items():
                replace_outlook(runner.db, int(key), rows)

    def _settled_time(self) -> int | None:
        """Up to when saying nothing means no change: not while the broker may hold a backlog for us."""
        since, settled = self._subscribed_since(), clock.now() - MINUTE
        return settled if since is not None and max(since, self._heard_from()) <= settled else None

    def _heard_from(self) -> int:
        """Since when a reading would have been heard. Time that the clock jumps over does not count."""
        if self._jumps.take():
            self._listening_since = clock.now()
        return self._listening_since

    def _publish(self, runner: SiteRunner) -> None:
        for key in runner.roster.layout.meters:
            levels = runner.name, runner.roster.names[key]
            self._retain((*levels, "state"), meter_state(runner.db, runner.roster, runner.state, key))
            if forecast := meter_forecast(runner.db, runner.roster, runner.state, key):
                self._retain((*levels, "forecast"), forecast)


def _cursors(runner: SiteRunner) -> Mapping[str, int]:
    return {key: meter.cursor for key, meter in runner.state.meters.items()}
