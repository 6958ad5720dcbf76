"""Count what the daemon writes to the disk in a day, from a few minutes of real time and one step's end.

Run it from the repository's root, on Linux: python -m benchmarks.wear

The sites are the soak's, with ten days of history and InfluxDB. It gives two figures from /proc. `wchar` is
what was given to files. `write_bytes` is what that made dirty, where a small change counts as a whole folio.
"""

import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.soak import SITES, proc, send, settings_of, wait_until_judged, year_of
from tests.running import Building, Daemon
from tests.servers import InfluxDB, Mosquitto

RATES = (10, 60, 600)  # messages a minute, each of three readings
SECONDS, SETTLING_SECONDS = 120, 15
HOUR = pd.Timedelta(hours=1)


def written(daemon):
    return pd.Series({key: proc(daemon.process, "io", key) for key in ("wchar", "write_bytes")})


def show(label, daily):
    print(f"{label}, in MB a day:", *(f"{key} {size / 1e6:,.0f}" for key, size in daily.items()), flush=True)


def catch_up(daemon, building, histories, start, end):
    """Gives the bytes that were written for it."""
    before = written(daemon)
    for site, history in histories.items():
        part = history[(history.index > start) & (history.index <= end)]
        for when, values in zip(part.index, part.to_dict("records"), strict=True):
            send(building, site, when, values)
    wait_until_judged(daemon, building, histories, end)
    time.sleep(SETTLING_SECONDS)
    return written(daemon) - before


def trickle(daemon, building, histories, rate, seconds):
    """Evenly spaced, which is the worst case. Gives the bytes a day."""
    before, began, sites = written(daemon), time.monotonic(), list(histories)
    for number in range(rate * seconds // 60):
        site = sites[number % SITES]
        values = histories[site].iloc[-1 - number // SITES % 4].to_dict()
        send(building, site, pd.Timestamp.now("UTC"), values)
        time.sleep(max(began + (number + 1) * 60 / rate - time.monotonic(), 0))
    return (written(daemon) - before) / (time.monotonic() - began) * 86400


def run(folder):
    # A step's end is counted by itself, so none may fall among the minutes.
    needed = pd.Timedelta(seconds=(len(RATES) + 2) * SECONDS)
    if (left := (now := pd.Timestamp.now("UTC")).ceil("h") - now) < needed:
        time.sleep(left.total_seconds())
    times = pd.date_range(end=pd.Timestamp.now("UTC").floor("15min"), periods=10 * 96, freq="15min")
    histories, hour = (
        {f"site{number}": year_of(number, times) for number in range(SITES)},
        times[-1].floor("h"),
    )
    with (
        Mosquitto(folder / "broker") as broker,
        InfluxDB(folder / "influxdb") as influxdb,
        Building(broker) as building,
        Daemon(folder, broker, settings_of(histories, influxdb)) as daemon,
    ):
        daemon.start()
        catch_up(daemon, building, histories, times[0], hour - HOUR)
        steps = 24 * catch_up(daemon, building, histories, hour - HOUR, hour)
        show("the ends of steps alone", steps)
        trickle(daemon, building, histories, 120, 30)  # the first few are committed at once
        for rate in RATES:
            daily = steps + trickle(daemon, building, histories, rate, SECONDS)
            show(f"{rate} messages a minute", daily)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch))
