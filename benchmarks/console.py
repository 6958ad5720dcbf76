"""How quickly the console answers for a fleet, and what browsing does to the intake.

    python -m benchmarks.console FOLDER

FOLDER gets a store of 200 sites, each with 3 meters and two years of hourly steps, forecasts and alarms
(1.3 GB). It is made once, by bulk insert. One process then runs the intake and the web server on it, as the
daemon does, but without the pipeline, which would set about relearning the made-up history.
"""

import json
import sys
import time
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event, Thread

import httpx
import numpy as np
from paho.mqtt.client import CallbackAPIVersion, Client

from loadvane import clock
from loadvane.alarms import alarm as alarms
from loadvane.clock import DAY, HOUR
from loadvane.config.loading import parse_settings
from loadvane.config.settings import Settings
from loadvane.ingest.intake import Intake
from loadvane.store.alarms import record_events
from loadvane.store.database import Database, open_database, transaction
from loadvane.store.models import TRAININGS_KEPT, TrainingRecord, record_training
from loadvane.store.points import point_id
from loadvane.store.standings import Standing, write_standings
from loadvane.web.app import build_app
from loadvane.web.server import WebServer
from loadvane_models.detect.conditions import Kind
from loadvane_models.forecast.summary import ModelSummary, Verdict
from tests.servers import Mosquitto, free_port, wait_for

SITES = [f"site{number}" for number in range(200)]
METERS = ("main", "cooling", "heating")
LENGTH, ALARM_EVERY = 730 * DAY, 15 * DAY
REPEATS = 9
RATE, SECONDS, BURST = 1000, 10, 40_000  # messages a second for so long; then so many at once
TWO_YEARS_AGO = clock.iso(clock.now() - LENGTH)
PAGES = {
    "Overview": "/",
    "Meter, a week": "/meter?site=site7&name=main",
    "Meter, two years": f"/meter?site=site7&name=main&first={TWO_YEARS_AGO:.10}",
    "Alarms": "/alarms",
    "Past alarms": "/alarms?past=yes",
    "Alarm": f"/alarms/{alarms.alarm_id('site0', 'main', 0)}",
    "Models": "/models",
    "Health": "/health",
    "API: overview of all meters": "/api/v1/overview",
    "API: series, two years": f"/api/v1/series?site=site7&point=main&start={TWO_YEARS_AGO}",
    "API: 1,000 alarms": "/api/v1/alarms",
}


def fleet(folder: Path, broker: str, port: int) -> Settings:
    def site(name: str) -> dict[str, object]:
        source = {"kind": "power", "unit": "kW", "value": "v", "time": "t"}
        points = {meter: source | {"topic": f"bas/{name}/{meter}"} for meter in METERS}
        return {"timezone": "Europe/London", "points": points}

    table = {"state_dir": folder, "mqtt": {"url": broker}, "http": {"listen": f"127.0.0.1:{port}"}}
    return parse_settings(table | {"sites": {name: site(name) for name in SITES}}, "the benchmark")


def fill(db: Database) -> None:
    end = clock.now() // HOUR * HOUR
    times = np.arange(end - LENGTH, end, HOUR)
    normal = 100 + 50 * np.sin(2 * np.pi * times / DAY)
    load = normal + np.random.default_rng(0).normal(0, 4, len(times))
    db.execute("CREATE TEMP TABLE pattern (time, load, normal)")
    db.executemany(
        "INSERT INTO pattern VALUES (?, ?, ?)", zip(*(c.tolist() for c in (times, load, normal)), strict=True)
    )
    for number, site in enumerate(SITES):
        with transaction(db):
            points = [point_id(db, site, meter) for meter in METERS]
            write_standings(db, site, [Standing(point, "trained", end, end) for point in points])
            for meter, point in zip(METERS, points, strict=True):
                db.execute("INSERT INTO steps SELECT ?, time, load, 1, 0 FROM pattern", (point,))
                db.execute(
                    """INSERT INTO forecasts SELECT ?, time, normal, normal - 7, normal + 7,
                       normal, normal, normal, normal, normal - 9, normal + 9 FROM pattern""",
                    (point,),
                )
                record_events(db, list(alarms_of(site, meter, point, end, is_open=number % 5 == 0)), end)
            verdicts = [Verdict("ga_tcn", str(p), True, "better", 0, end, 8760, 3, 4, 9) for p in points]
            for _ in range(TRAININGS_KEPT):
                record_training(db, site, TrainingRecord(end, "due", ModelSummary(verdicts=verdicts)))


def alarms_of(site: str, meter: str, point: int, end: int, is_open: bool) -> Iterator[alarms.Event]:
    figures = alarms.Figures("kW", 20, 100, 120, amount=480, amount_unit="kWh", cost=96, currency="£")
    for number in range(LENGTH // ALARM_EVERY):
        onset = end - DAY - number * ALARM_EVERY - point % 24 * HOUR
        ended = None if is_open and not number else onset + DAY
        names = {"id": alarms.alarm_id(site, meter, number), "site": site, "meter": meter, "key": str(number)}
        times = {"onset": onset, "raised": onset + HOUR, "cleared": ended, "ended": ended}
        words = {"title": f"{meter}: above normal", "message": "It has run 20 kW above normal. " * 6}
        state = alarms.State.CLEARED if ended else alarms.State.OPEN
        alarm = alarms.Alarm(
            point=point, kind=Kind.SUSTAINED, state=state, figures=figures, **names, **times, **words
        )
        yield alarms.Event(alarms.Transition.RAISED, alarm.raised, alarm)


def serve(folder: Path, broker: str, port: int, pipe: Connection) -> None:
    """Answers on the pipe with each commit so far (its time, and the readings by then), and its CPU time."""
    settings, stop, commits = fleet(folder, broker, port), Event(), [(0.0, 0.0)]
    intake = Intake(settings, lambda: commits.append((time.time(), intake.health().figures["readings"])))
    app = build_app(settings, [intake], lambda: intake.subscribed_since is not None, str)
    for part in (intake, WebServer(settings.http, app)):
        Thread(target=part.run, args=(stop,), daemon=True).start()
    wait_for(lambda: intake.subscribed_since)
    while pipe.recv():
        pipe.send((commits[:], time.process_time()))


def ask(pipe: Connection) -> tuple[list[tuple[float, float]], float]:
    pipe.send(True)
    return pipe.recv()


@contextmanager
def browsing(url: str, pause: float | None) -> Iterator[None]:
    """Load the console's pages in turn, with a pause after each; or none, if there is no pause."""
    stop = Event()

    def browse() -> None:
        with httpx.Client(base_url=url, timeout=60) as web:
            for path in cycle(path for path in PAGES.values() if not path.startswith("/api")):
                if pause is None or stop.wait(pause):
                    return
                web.get(path).raise_for_status()

    thread = Thread(target=browse)
    thread.start()
    yield
    stop.set()
    thread.join()


def delays(client: Client, pipe: Connection, count: int, rate: float) -> tuple[list[float], float]:
    """From each message's publication to its commit, and from the first's to the last's."""

    def commits() -> list[tuple[float, float]]:
        time.sleep(0.2)
        return ask(pipe)[0]

    before, sent, start = commits()[-1][1], [], time.time()
    topics = cycle(f"bas/{site}/{meter}" for site in SITES for meter in METERS)
    for number in range(count):
        if (early := start + number / rate - time.time()) > 0:
            time.sleep(early)
        sent.append(time.time())
        client.publish(next(topics), json.dumps({"t": int(start * 1000) + number // 600, "v": 1.5}), qos=1)
    wait_for(lambda: commits()[-1][1] >= before + count, "every message to be stored", 300)
    times, stored = zip(*commits(), strict=True)
    done = [times[bisect_left(stored, before + number + 1)] for number in range(count)]
    return [b - a for a, b in zip(sent, done, strict=True)], done[-1] - start


def time_pages(url: str, pipe: Connection) -> None:
    print("| Page | Median, ms | Slowest, ms | Mean CPU, ms |\n|---|---:|---:|---:|")
    with httpx.Client(base_url=url, timeout=60) as web:
        for name, path in PAGES.items():
            before = ask(pipe)[1]
            took = [web.get(path).raise_for_status().elapsed.total_seconds() * 1000 for _ in range(REPEATS)]
            cpu = 1000 * (ask(pipe)[1] - before) / REPEATS
            print(f"| {name} | {median(took):.0f} | {max(took):.0f} | {cpu:.0f} |", flush=True)


def time_intake(url: str, broker: Mosquitto, pipe: Connection) -> None:
    client = Client(CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", broker.port)
    client.loop_start()
    print("\n| Browsing | Median delay, ms | 99th percentile, ms | Burst, a second |\n|---|---:|---:|---:|")
    for name, pause in {"None": None, "A page, then a second's pause": 1, "Page after page": 0}.items():
        with browsing(url, pause):
            steady, _ = delays(client, pipe, RATE * SECONDS, RATE)
            _, took = delays(client, pipe, BURST, np.inf)
        middle, tail = 1000 * np.percentile(steady, [50, 99])
        print(f"| {name} | {middle:.0f} | {tail:.0f} | {BURST / took:,.0f} |", flush=True)
    client.loop_stop()


def main(folder: Path) -> None:
    if not (folder / "loadvane.db").exists():
        with open_database(folder, durable=False) as db:
            fill(db)
    port, context = free_port(), get_context("spawn")
    ours, theirs = context.Pipe()
    with TemporaryDirectory() as scratch, Mosquitto(Path(scratch) / "broker") as broker:
        server = context.Process(target=serve, args=(folder, broker.url, port, theirs), daemon=True)
        server.start()
        ask(ours)
        time_pages(f"http://127.0.0.1:{port}", ours)
        time_intake(f"http://127.0.0.1:{port}", broker, ours)
        ours.send(False)
        server.join()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
