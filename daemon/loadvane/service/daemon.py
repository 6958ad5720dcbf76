"""Keep the parts running: through a reload, a full disk, a damaged database and a wrong clock."""

import gc
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import structlog
from fastapi import FastAPI

from loadvane.clock import JumpWatch
from loadvane.config.loading import load_settings
from loadvane.config.settings import Settings
from loadvane.errors import SettingsError
from loadvane.health import Part
from loadvane.ingest.intake import Intake
from loadvane.logs import configure_logs
from loadvane.notify.senders import deliver_pending, forget_former_routes
from loadvane.pipeline.lock import exclusive
from loadvane.pipeline.requests import submit
from loadvane.service import systemd
from loadvane.service.clock_check import ClockCheck
from loadvane.service.concerns import Concern, Crash, Damage
from loadvane.service.crew import Crew, PartFailedError
from loadvane.service.health_alarms import HealthAlarms, Situation, record_crash
from loadvane.service.housekeeper import Housekeeper
from loadvane.service.recovery import mend, replace_lost_states
from loadvane.service.wiring import build_parts
from loadvane.store.database import open_database
from loadvane.store.faults import StorageFault, Trouble, storage_fault
from loadvane.store.intake import last_presence
from loadvane.web.app import build_app
from loadvane.web.server import WebServer

# The command line holds the lock for a moment when no daemon runs.
LOCK_PATIENCE_SECONDS = 3
TURN_SECONDS = 0.2
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1.0, 60.0

log = structlog.get_logger()


def run_daemon(config: Path) -> None:
    # Python lets garbage grow to a share of all that it tracks, most of which is the imported modules.
    gc.freeze()
    daemon = Daemon(config)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: daemon.ask_to_stop())
    signal.signal(signal.SIGHUP, lambda *_: daemon.ask_to_reload())
    daemon.run()


class Daemon:
    """The console and the health alarms always run. The rest is halted while it cannot work safely."""

    def __init__(self, config: Path) -> None:
        self._config, self._settings = config, load_settings(config)
        configure_logs(self._settings.log.level, self._settings.log.style)
        # Plain flags: a signal's handler would deadlock if it interrupted this thread inside an Event.
        self._is_stopping = self._is_reloading = False
        self._fault: StorageFault | None = None
        self._pause, self._retry_at = 0.0, 0.0
        self._clock_check, self._jumps = ClockCheck(), JumpWatch()
        self._clock, self._unwritable = Concern("clock"), Concern("disk")
        self._refusal, self._damage = Concern("settings"), Damage(self._settings.state_dir)
        self._crash = Crash()
        self._housekeeper = Housekeeper(self._settings)
        # The intake has a crew of its own, so that a reload does not break its connection.
        self._intake: Intake | None = None
        self._always, self._listening, self._working = Crew(), Crew(), Crew()
        self._shown: list[Part] = []

    def ask_to_stop(self) -> None:
        self._is_stopping = True

    def ask_to_reload(self) -> None:
        self._is_reloading = True

    def run(self) -> None:
        with exclusive(self._settings.state_dir, LOCK_PATIENCE_SECONDS):
            self._web = WebServer(self._settings.http, self._app(self._settings, self._concerns()))
            try:
                self._resume()
                alarms = HealthAlarms(self._situation, self._note_fault)
                self._always = Crew([self._web, alarms, systemd.Watchdog(self._is_progressing)])
                systemd.notify("READY=1")
                log.info("started", sites=len(self._settings.sites), http=self._settings.http.listen)
                while not self._is_stopping:
                    time.sleep(TURN_SECONDS)
                    self._turn()
            except PartFailedError as error:
                self._stop_all()
                with suppress(Exception):  # the same bug may be in the way, and must not hide the first
                    record_crash(self._settings, f"{error} Please report this, with the log.")
                    deliver_pending(self._settings)
                raise
            finally:
                systemd.notify("STOPPING=1")
                self._stop_all()
        log.info("stopped")

    def _turn(self) -> None:
        for name, error in [*self._always.failures, *self._listening.failures, *self._working.failures]:
            if self._always.failures or not (fault := storage_fault(error)):
                log.error("a part failed", part=name, exc_info=error)
                raise PartFailedError(f"It stopped because this part failed: {name}.")
            self._note_fault(fault)
        if self._intake and self._fault:
            log.error("the database cannot be used", reason=self._fault.reason)
            self._halt()
        if self._is_reloading:
            self._is_reloading = False
            self._reload()
        if (jump := self._jumps.take()) and self._intake:
            # Made afresh, the timetable and the pipeline hold no times from before the jump.
            log.warning("the clock jumped", seconds=jump // 1000)
            self._attempt(lambda: self._halt() if self._doubts_clock() else self._start(self._settings))
        if self._intake is None and time.monotonic() >= self._retry_at:
            self._resume()

    def _resume(self) -> None:
        def mend_and_start() -> None:
            if self._fault and self._fault.trouble is Trouble.UNWRITABLE:
                self._housekeeper.recover()
            elif self._fault:
                mend(self._settings, self._fault.trouble)
            replace_lost_states(self._settings)
            self._fault = self._unwritable.problem = None
            if not self._doubts_clock():
                self._start(self._settings)

        self._attempt(mend_and_start)
        if self._fault and self._fault.trouble is Trouble.UNWRITABLE:
            self._unwritable.problem = (
                f"Nothing can be written in {self._settings.state_dir}: {self._fault.reason}. Free some "
                "space, or check the disk. Meanwhile readings wait at the broker, as far as it keeps them."
            )
        self._retry_at = time.monotonic() + (self._pause if self._fault else FIRST_PAUSE_SECONDS)

    def _reload(self) -> None:
        systemd.notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            settings, old = load_settings(self._config), self._settings
            if (settings.state_dir, settings.http.listen) != (old.state_dir, old.http.listen):
                raise SettingsError("A change of state_dir or http.listen needs a restart.")
            if self._intake:
                self._attempt(partial(self._start, settings))
            if self._settings is old:
                raise SettingsError("The new ones cannot be tried while it is halted. Reload again later.")
        except SettingsError as error:
            log.error("the old settings stay in force", reason=str(error))
            self._refusal.problem = f"It goes on with the old ones. {' '.join(str(error).split())}"
        else:
            configure_logs(settings.log.level, settings.log.style)
            log.info("reloaded", sites=len(settings.sites))
            self._refusal.problem = None
        systemd.notify("READY=1", systemd.status(self._refusal.problem or ""))

    def _start(self, settings: Settings) -> None:
        """All that can refuse the settings comes before anything is stopped."""
        fresh = Intake(settings, lambda: None)
        intake = self._intake or fresh
        pipeline, parts = build_parts(settings, intake, lambda: intake.subscribed_since, self._is_watching)
        housekeeper = self._housekeeper if settings is self._settings else Housekeeper(settings)
        shown = [intake, *parts, housekeeper, self._refusal, self._damage, self._crash]
        self._crash.recall(settings.state_dir)
        app = self._app(settings, shown)
        self._stop(self._working)
        intake.adopt(settings, pipeline.on_readings)
        self._settings, self._housekeeper, self._web.app = settings, housekeeper, app
        forget_former_routes(settings)
        self._working, self._shown = Crew([*parts, housekeeper]), shown
        if intake is fresh:
            self._intake, self._listening = intake, Crew([intake])

    def _halt(self) -> None:
        self._intake, self._shown = None, self._concerns()
        self._web.app = self._app(self._settings, self._shown)
        self._stop(self._listening)
        self._stop(self._working)
        self._listening, self._working = Crew(), Crew()
        self._retry_at = time.monotonic() + self._pause

    def _attempt(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            if (fault := storage_fault(error)) is None:
                raise
            self._note_fault(fault)

    def _note_fault(self, fault: StorageFault) -> None:
        """A fault that keeps coming back is tried less and less often."""
        if self._fault is None or self._intake is None:
            is_repeat = time.monotonic() - self._retry_at < 10 * LONGEST_PAUSE_SECONDS
            self._pause = min(max(2 * self._pause * is_repeat, FIRST_PAUSE_SECONDS), LONGEST_PAUSE_SECONDS)
        if self._fault is None or fault.trouble is Trouble.DAMAGED or self._intake is None:
            self._fault = fault

    def _doubts_clock(self) -> bool:
        with open_database(self._settings.state_dir) as db:
            doubt = self._clock_check.doubt(last_presence(db))
        if doubt and not self._clock.problem:
            log.warning("waiting for the clock", reason=doubt)
        self._clock.problem = doubt
        return doubt is not None

    def _concerns(self) -> list[Part]:
        return [self._clock, self._unwritable]

    def _app(self, settings: Settings, parts: list[Part]) -> FastAPI:
        return build_app(settings, parts, self._is_subscribed, partial(submit, settings))

    def _situation(self) -> Situation:
        parts = self._shown or self._concerns()
        return Situation(self._settings, {part.name: part.health() for part in parts}, bool(self._intake))

    def _is_subscribed(self) -> bool:
        return (intake := self._intake) is not None and intake.subscribed_since is not None

    def _is_progressing(self) -> bool:
        """Also while halted, or without a broker: starting again would mend neither."""
        return not any(part.health().is_stalled for part in (*self._listening.parts, *self._working.parts))

    def _is_watching(self) -> bool:
        return self._is_subscribed() and self._is_progressing()

    def _stop(self, crew: Crew) -> None:
        if stuck := crew.stop():
            raise PartFailedError(f"It stopped because this part hung: {', '.join(stuck)}.")

    def _stop_all(self) -> None:
        crews = self._always, self._listening, self._working
        self._always = self._listening = self._working = Crew()
        for crew in crews:
            crew.stop()
