"""Run every part on its own thread, until a signal or a failure stops them all."""

import signal
import time
from collections.abc import Sequence
from functools import partial
from threading import Event, Thread

import structlog

from loadvane.config.settings import Settings
from loadvane.errors import LoadvaneError
from loadvane.health import Part
from loadvane.ingest.intake import Intake
from loadvane.notify.home_assistant import Announcer
from loadvane.notify.senders import build_senders
from loadvane.pipeline.live import Pipeline
from loadvane.pipeline.lock import exclusive
from loadvane.pipeline.requests import submit
from loadvane.service.timetable import Timetable
from loadvane.store.database import open_database
from loadvane.web.app import build_app
from loadvane.web.server import WebServer

STOP_SECONDS = 15
# The command line holds the lock for a moment when no daemon runs.
LOCK_PATIENCE_SECONDS = 3

log = structlog.get_logger()


class PartFailedError(LoadvaneError):
    """A thread died. The whole process ends, so that it never looks alive while it is not."""


def run_daemon(settings: Settings) -> None:
    stop = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    with exclusive(settings.state_dir, LOCK_PATIENCE_SECONDS), open_database(settings.state_dir):
        parts = _build_parts(settings)
        log.info("started", sites=len(settings.sites), http=settings.http.listen)
        supervise(parts, stop)
    log.info("stopped")


def supervise(parts: Sequence[Part], stop: Event) -> None:
    failed = []

    def run(part: Part) -> None:
        try:
            part.run(stop)
        except Exception:
            log.exception("a part failed", part=part.name)
            failed.append(part.name)
        else:
            failed.extend([] if stop.is_set() else [part.name])
        finally:
            stop.set()

    threads = [Thread(target=run, args=(part,), name=part.name, daemon=True) for part in parts]
    for thread in threads:
        thread.start()
    # Not `stop.wait()`: a signal's handler would deadlock if it interrupted this thread inside the event.
    while not stop.is_set():
        time.sleep(0.2)
    deadline = time.monotonic() + STOP_SECONDS
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    if failed:
        raise PartFailedError(f"Stopped, because this failed: {', '.join(failed)}. The log above says why.")


def _build_parts(settings: Settings) -> list[Part]:
    ask = partial(submit, settings)
    publisher, senders = build_senders(settings, ask)
    pipeline = Pipeline(settings, publisher.retain, lambda: intake.subscribed_since)
    intake: Intake = Intake(settings, pipeline.on_readings)
    parts: list[Part] = [intake, pipeline, Timetable(settings, pipeline), *senders]
    if settings.home_assistant:
        parts.append(Announcer(settings, settings.home_assistant))
    # These are imported only if they are used, to keep the resident process small.
    if settings.influxdb:
        from loadvane.influx.forwarder import Forwarder

        parts.append(Forwarder(settings))
    if any(site.weather for site in settings.sites.values()):
        from loadvane.weather.fetcher import WeatherFetcher

        parts.append(WeatherFetcher(settings, pipeline.on_readings))
    if settings.influxdb:
        from loadvane.service.health_writer import HealthWriter

        parts.append(HealthWriter(settings, settings.influxdb, parts))
    app = build_app(settings, parts, lambda: intake.subscribed_since is not None, ask)
    return [*parts, WebServer(settings.http, app)]
