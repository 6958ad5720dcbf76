"""One site's forecast with the models loaded, beside Chronos-2 on the same meters.

Run it from the repository's root: make bench ONLY=one_forecast

Our time is the daemon's and its worker's together. The memory is that of the process that holds the models.
"""

from loadvane.service.memory import economise

economise()  # as in the daemon, and so before the other imports

# ruff: noqa: E402
import json
import os
import subprocess
import tempfile
from pathlib import Path
from time import process_time

import pandas as pd
import psutil

from benchmarks.cycle import memory
from benchmarks.estate import METERS, office_hours
from benchmarks.rows import Row, Target
from loadvane.worker import jobs
from loadvane.worker.pool import WORKER_ENVIRONMENT, Workers
from loadvane_models.forecast.options import LOOKBACK, ForecastOptions
from loadvane_models.forecast.profile import profile_forecasts
from loadvane_models.series.calendar import Calendar
from loadvane_models.series.layout import Layout

CHRONOS = (".venv/chronos/bin/python", Path(__file__).with_name("chronos_peer.py"))
LAYOUT = Layout(
    METERS, ("outdoor_temp",), calendar=Calendar("Europe/London", "GB"), temperature="outdoor_temp"
)
HOURS = 24


def forecast(workers, model, readings, row):
    reach = LOOKBACK // LAYOUT.step
    steps = readings.iloc[row - reach : row + 1]
    members = workers.forecasting.submit(jobs.predict, model, LAYOUT, steps, reach).result()
    members["profile"] = profile_forecasts(LAYOUT, steps, reach)
    assert pd.concat(members).count().tolist() == [3] * len(METERS)


def our_cost(workers, readings):
    lessons = LAYOUT, ForecastOptions(), readings[:-HOURS], pd.DataFrame()
    model, _ = workers.training.submit(jobs.train, *lessons, 0, None, True).result()
    forecast(workers, model, readings, len(readings) - HOURS - 1)
    worker = psutil.Process(workers.forecasting.submit(os.getpid).result())
    began = process_time() + sum(worker.cpu_times()[:2])
    for row in range(len(readings) - HOURS, len(readings)):
        forecast(workers, model, readings, row)
    seconds = process_time() + sum(worker.cpu_times()[:2]) - began
    return {"ms": 1000 * seconds / HOURS, "MB": memory(worker)}


def chronos_cost(readings):
    working = LAYOUT.calendar.describe(readings.index)["working"].to_numpy(float)
    with tempfile.NamedTemporaryFile() as file:
        readings.assign(working=working).to_csv(file.name)
        command, environment = [*CHRONOS, file.name, str(HOURS), *METERS], os.environ | WORKER_ENVIRONMENT
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def rows():
    readings = office_hours(pd.Timestamp("2026-10-15", tz="UTC"), days=365)
    workers = Workers.spawned()
    try:
        ours = our_cost(workers, readings)
    finally:
        workers.shutdown()
    peer = chronos_cost(readings)
    for what, unit, factor in (("CPU", "ms", 10), ("peak memory", "MB", 2)):
        measured, against = f"{ours[unit]:,.0f} {unit}", f"Chronos-2: {peer[unit]:,.0f} {unit}"
        ratio = peer[unit] / ours[unit]
        yield Row(f"One site's forecast: {what}", measured, against, ratio, Target(at_least=factor))
