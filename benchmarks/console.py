"""How quickly the console answers, and what browsing does to the intake.

One process runs the intake and the web server, as the daemon does, but not the pipeline, which would set
about relearning the made-up history.
"""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event, Thread

import httpx
from paho.mqtt.client import CallbackAPIVersion, Client

from benchmarks.made_up_store import LENGTH, SIZES, make_store
from benchmarks.rows import Row, print_rows, within_limit
from loadvane import clock
from loadvane.alarms import alarm as alarms
from loadvane.config.loading import load_settings
from loadvane.config.settings import Settings
from loadvane.ingest.intake import Intake
from loadvane.logs import configure_logs
from loadvane.web.app import build_app
from loadvane.web.server import WebServer
from tests.servers import Mosquitto, wait_for

LIMIT_MS = 300
REPEATS = 9
BURST = 60_000
TWO_YEARS_AGO = clock.iso(clock.now() - LENGTH)
PAGES = {
    "Overview": "/",
    "Meter, a week": "/meter?site=site0&name=main",
    "Meter, two years": f"/meter?site=site0&name=main&first={TWO_YEARS_AGO:.10}",
    "Alarms": "/alarms",
    "Past alarms": "/alarms?past=yes",
    "Alarm": f"/alarms/{alarms.alarm_id('site0', 'main', 0)}",
    "Models": "/models",
    "Health": "/health",
    "API: overview of all meters": "/api/v1/overview",
    "API: series, two years": f"/api/v1/series?site=site0&point=main&start={TWO_YEARS_AGO}",
    "API: 1,000 alarms": "/api/v1/alarms",
}


def serve(config: Path, pipe: Connection) -> None:
    """Answers on the pipe with the number of readings that it has stored."""
    configure_logs("warning")
    settings, stop = load_settings(config), Event()
    intake = Intake(settings, lambda: None)
    app = build_app(settings, [intake], lambda: intake.subscribed_since is not None, str)
    for part in (intake, WebServer(settings.http, app)):
        Thread(target=part.run, args=(stop,), daemon=True).start()
    wait_for(lambda: intake.subscribed_since)
    while pipe.recv():
        pipe.send(intake.health().figures["readings"])


def stored(pipe: Connection) -> float:
    pipe.send(True)
    return pipe.recv()


@contextmanager
def serving(config: Path) -> Iterator[Connection]:
    context = get_context("spawn")
    ours, theirs = context.Pipe()
    server = context.Process(target=serve, args=(config, theirs), daemon=True)
    server.start()
    theirs.close()  # so that asking a server that has died fails, and does not hang
    stored(ours)
    yield ours
    ours.send(False)
    server.join()


@contextmanager
def browsing(web: httpx.Client) -> Iterator[None]:
    """Load the console's pages in turn, without a pause."""
    stop = Event()

    def browse() -> None:
        paths = cycle(path for path in PAGES.values() if not path.startswith("/api"))
        while not stop.is_set():
            web.get(next(paths)).raise_for_status()

    with ThreadPoolExecutor(1) as browser:
        visit = browser.submit(browse)
        try:
            yield
        finally:
            stop.set()
        visit.result()


def burst_rate(settings: Settings, pipe: Connection) -> float:
    """Messages a second, from the first one's publication until the last is stored."""
    topics = [point.topic for site in settings.sites.values() for point in site.points.values()]
    client = Client(CallbackAPIVersion.VERSION2)
    client.connect(*settings.mqtt.address[:2])
    client.loop_start()
    wanted, now, began = stored(pipe) + BURST, clock.now(), time.perf_counter()
    for number in range(BURST):
        turn, topic = divmod(number, len(topics))
        client.publish(topics[topic], json.dumps({"t": now + turn, "v": 1.5}), qos=1)
    wait_for(lambda: stored(pipe) >= wanted, "every message to be stored", 120)
    took = time.perf_counter() - began
    client.disconnect()
    client.loop_stop()
    return BURST / took


def page_rows(web: httpx.Client, size: str) -> Iterator[Row]:
    def milliseconds(path: str) -> float:
        return 1000 * median(web.get(path).raise_for_status().elapsed.total_seconds() for _ in range(REPEATS))

    took = {name: milliseconds(path) for name, path in PAGES.items()}
    slowest = max(took, key=took.__getitem__)
    yield within_limit(f"Console, {size}: the overview", took["Overview"], LIMIT_MS, "ms")
    yield within_limit(
        f"Console, {size}: the slowest of {len(took)} ({slowest})", took[slowest], LIMIT_MS, "ms"
    )


def intake_row(web: httpx.Client, size: str, settings: Settings, pipe: Connection) -> Row:
    alone = burst_rate(settings, pipe)
    with browsing(web):
        beside = burst_rate(settings, pipe)
    job = f"Intake while page after page is loaded, {size}"
    return Row(job, f"{beside:,.0f} messages a second", f"with no browsing: {alone:,.0f}", beside / alone)


def rows() -> Iterator[Row]:
    for size, site_count in SIZES.items():
        with TemporaryDirectory() as folder, Mosquitto(Path(folder) / "broker") as broker:
            config = make_store(Path(folder), site_count, broker.url)
            settings = load_settings(config)
            with (
                serving(config) as pipe,
                httpx.Client(base_url=f"http://{settings.http.listen}", timeout=60) as web,
            ):
                yield from page_rows(web, size)
                if site_count > 1:
                    yield intake_row(web, size, settings, pipe)


if __name__ == "__main__":
    print_rows(rows())
