"""The daemon's hourly cycle over 200 sites, and the daemon of one site at rest.

Run it from the repository's root: python -m benchmarks.cycle
"""

import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.estate import METERS, copy_to_other_sites, office_hours, site_settings, train_first_site
from benchmarks.rows import Row, print_rows, within_limit
from benchmarks.soak import proc, send
from loadvane.clock import iso, millis
from loadvane.config.loading import load_settings
from loadvane.store.database import open_database
from loadvane.store.spool import waiting_ranges
from loadvane.worker.pool import IDLE_SECONDS
from tests.running import Building, Daemon
from tests.servers import InfluxDB, Mosquitto

SITES, RESTING_SECONDS, SECONDS_BETWEEN_MESSAGES = 200, 120, 10


def await_forecasts(daemon, building, sites, hour):
    """Until each meter's forecast of that hour is published, by all three members and with its outlook."""
    for site in sites:
        for meter in METERS:
            topic = f"{site}/{meter}/forecast"
            daemon.wait_for(lambda t=topic: building.latest(t).get("time") == iso(millis(hour)), topic, 900)
            forecast = building.latest(topic)
            assert (len(forecast["members"]), len(forecast["outlook"])) == (3, 24), forecast


def memory(process):
    """The most that has been resident, in MB."""
    return proc(process, "status", "VmHWM") * 1024 / 1e6


def workers_of(daemon):
    return [child for child in psutil.Process(daemon.process.pid).children() if child.nice() > 0]


def settle(daemon, building, sites, hour):
    """Until the history is in InfluxDB and the workers have exited, as they do between cycles."""
    await_forecasts(daemon, building, sites, hour)
    with open_database(daemon.config.parent / "state") as db:
        daemon.wait_for(lambda: not waiting_ranges(db), "InfluxDB to have the history", 900)
    daemon.wait_for(lambda: not workers_of(daemon), "the workers to exit", 3 * IDLE_SECONDS)


def cycle(daemon, building, sites, readings):
    settle(daemon, building, sites, readings.index[-2])
    began = time.monotonic()
    for site in sites:
        send(building, site, readings.index[-1], readings.iloc[-1].to_dict())
    await_forecasts(daemon, building, sites, readings.index[-1])
    job = f"One hourly cycle of {len(sites)} sites"
    yield within_limit(job, time.monotonic() - began, 60, "s")
    resident, worker = memory(daemon.process), sum(map(memory, workers_of(daemon)))
    yield within_limit(f"{job}: the daemon's peak memory", resident, 400, "MB")
    yield Row(f"{job}: its worker's peak memory", f"{worker:.0f} MB", "the daemon's", worker / resident)


def rest(daemon, building, sites, readings):
    settle(daemon, building, sites, readings.index[-1])
    process = psutil.Process(daemon.process.pid)
    process.cpu_percent()
    for _ in range(RESTING_SECONDS // SECONDS_BETWEEN_MESSAGES):
        send(building, sites[0], pd.Timestamp.now("UTC"), readings.iloc[-1].to_dict())
        time.sleep(SECONDS_BETWEEN_MESSAGES)
    yield within_limit("Idle daemon, one site", process.cpu_percent(), 1, "% of a core")
    yield within_limit("Idle daemon, one site: peak memory", memory(process), 200, "MB")


def measure(folder, job, sites, history, readings):
    with (
        Mosquitto(folder / "broker") as broker,
        InfluxDB(folder / "influxdb") as influxdb,
        Building(broker) as building,
    ):
        text = f'influxdb = {{ url = "{influxdb.url}", database = "estate" }}\n' + site_settings(sites)
        with Daemon(folder, broker, text) as daemon:
            settings = load_settings(daemon.config)
            copy_to_other_sites(settings, history, *train_first_site(settings, history))
            yield from job(daemon.start(), building, sites, readings)


def rows():
    for job, count, hours_withheld in ((cycle, SITES, 1), (rest, 1, 0)):
        readings = office_hours(pd.Timestamp.now("UTC").floor("h"), days=365)
        history = readings[: len(readings) - hours_withheld]
        with tempfile.TemporaryDirectory() as folder:
            yield from measure(Path(folder), job, [f"site{n}" for n in range(count)], history, readings)


if __name__ == "__main__":
    print_rows(rows())
