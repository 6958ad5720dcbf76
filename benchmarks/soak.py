"""Replay a year of ten sites through one daemon, and watch its memory, threads and open files.

Run it from the repository's root, on Linux: python -m benchmarks.soak

Each site has a meter, a sub-meter and a thermometer, read every 15 minutes, and a fault every few weeks. The
models are tiny, and run in the workers, which are not measured. InfluxDB, a webhook and the console
are in use.
"""

import json
import tempfile
from pathlib import Path

import pandas as pd

from loadvane.simulate.office import leave_lights_on, simulate_office
from loadvane.store.database import open_database
from loadvane_models.series.calendar import Calendar
from tests.running import Building, Daemon
from tests.servers import InfluxDB, Mosquitto
from tests.stand_in import stand_in

SITES, FORTNIGHTS = 10, 26
SITE = """
[sites.{name}]
timezone = "Europe/London"
country = "GB"
models = {{ retrain_every = "90d", ga_tcn.epochs = 1, ensemble = {{ regressor = "lasso", clusters = 1 }} }}
points.main = {{ {source}, value = "main", kind = "power", unit = "kW" }}
points.lighting = {{ {source}, value = "lighting", kind = "power", unit = "kW", part_of = "main" }}
points.outdoor_temp = {{ {source}, value = "outdoor_temp", kind = "sensor", unit = "°C" }}
"""


def year_of(seed, times):
    readings = simulate_office(times, Calendar("Europe/London", "GB"), seed)
    for start in pd.date_range(times[0] + pd.Timedelta(days=40 + seed), times[-1], freq="37D"):
        readings = leave_lights_on(readings, start, start + pd.Timedelta(days=2))
    return readings[["main", "lighting", "outdoor_temp"]]


def proc(process, file, key):
    lines = Path(f"/proc/{process.pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{key}:"))


def send(building, site, when, values):
    building.client.publish(f"bas/{site}", json.dumps({"ts": when.isoformat()} | values), qos=1)


def settings_of(sites, influxdb, more=""):
    tables = (SITE.format(name=name, source=f'topic = "bas/{name}", time = "ts"') for name in sites)
    return f'influxdb = {{ url = "{influxdb.url}", database = "building" }}\n{more}\n{"".join(tables)}'


def wait_until_judged(daemon, building, sites, moment):
    until = moment.floor("h").strftime("%Y-%m-%dT%H:%M:%SZ")
    for site in sites:
        topic = f"{site}/main/forecast"
        heard = building.heard.setdefault(f"loadvane/{topic}", [])
        daemon.wait_for(lambda own=heard: own and json.loads(own[-1])["time"] >= until, topic, 1800)


def replay(daemon, building, years):
    print("week  MB resident  threads  open files")
    for fortnight in range(FORTNIGHTS):
        for site, year in years.items():
            part = year.iloc[len(year) * fortnight // FORTNIGHTS : len(year) * (fortnight + 1) // FORTNIGHTS]
            for when, values in zip(part.index, part.to_dict("records"), strict=True):
                send(building, site, when, values)
        wait_until_judged(daemon, building, years, part.index[-1])
        for page in ("/", "/metrics", "/api/v1/alarms"):
            daemon.get(page).raise_for_status()
        files = len(list(Path(f"/proc/{daemon.process.pid}/fd").iterdir()))
        resident, threads = (
            proc(daemon.process, "status", "VmRSS") * 1024 / 1e6,
            proc(daemon.process, "status", "Threads"),
        )
        print(f"{2 * fortnight + 2:4}  {resident:11.1f}  {threads:7}  {files:10}", flush=True)
    print(f"peak: {proc(daemon.process, 'status', 'VmHWM') * 1024 / 1e6:.1f} MB")


def weigh(state_dir):
    with open_database(state_dir) as db:
        for table in ("readings", "steps", "forecasts", "alarm_events", "checkpoints", "states", "trainings"):
            (size,) = db.execute("SELECT sum(pgsize) FROM dbstat WHERE name = ?", (table,)).fetchone()
            (rows,) = db.execute(f"SELECT count(*) FROM {table}").fetchone()
            print(f"{table}: {rows:,} rows, {size / 1e6:.2f} MB, {size / rows:.1f} bytes each")
    print(f"state folder: {sum(path.stat().st_size for path in state_dir.rglob('*')) / 1e6:.1f} MB")


def run(folder):
    times = pd.date_range(end=pd.Timestamp.now("UTC").floor("15min"), periods=365 * 96, freq="15min")
    years = {f"site{number}": year_of(number, times) for number in range(SITES)}
    with (
        Mosquitto(folder / "broker") as broker,
        InfluxDB(folder / "influxdb") as influxdb,
        stand_in(lambda _: (200, b"")) as webhook,
        Building(broker) as building,
    ):
        route = f'notify.routes.all = {{ via = "webhook", url = "{webhook.url}" }}'
        with Daemon(folder, broker, settings_of(years, influxdb, route)) as daemon:
            daemon.start()
            replay(daemon, building, years)
            weigh(folder / "state")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch))
