"""One site's forecast with the models loaded, beside Chronos-2 on the same meters.

Run it from the repository's root: python -m benchmarks.one_forecast

Each runs in a process of its own, on one thread. `make bench` gives Chronos-2 an environment of its own.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.estate import METERS, office_hours
from benchmarks.rows import Row, Target, print_rows
from loadvane.worker.pool import WORKER_ENVIRONMENT
from loadvane_models.forecast.options import ForecastOptions
from loadvane_models.series.calendar import Calendar
from loadvane_models.series.layout import Layout
from loadvane_models.training import train

CHRONOS_PYTHON = Path(".venv/chronos/bin/python")
LAYOUT = Layout(
    METERS, ("outdoor_temp",), calendar=Calendar("Europe/London", "GB"), temperature="outdoor_temp"
)
HOURS = 24


def cost_of(python, forecaster, folder):
    script = Path(__file__).with_name("forecasters.py")
    done = subprocess.run(
        [python, script, forecaster, folder, str(HOURS)],
        env=os.environ | WORKER_ENVIRONMENT,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def rows():
    readings = office_hours(pd.Timestamp("2026-10-15", tz="UTC"), days=365)
    past, unmasked = readings[:-HOURS], pd.DataFrame()
    model = train(LAYOUT, ForecastOptions(), past, unmasked, seed=0, previous=None, reselect=True).model
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model").write_bytes(model)
        working = LAYOUT.calendar.describe(readings.index)["working"].to_numpy(float)
        readings.assign(working=working).to_csv(Path(folder, "readings.csv"))
        ours, peer = cost_of(sys.executable, "loadvane", folder), cost_of(CHRONOS_PYTHON, "chronos", folder)
    for what, unit, factor in (("CPU", "ms", 10), ("peak memory", "MB", 2)):
        yield Row(
            f"One site's forecast: {what}",
            f"{ours[unit]:,.0f} {unit}",
            f"Chronos-2: {peer[unit]:,.0f} {unit}",
            peer[unit] / ours[unit],
            Target(at_least=factor),
        )


if __name__ == "__main__":
    print_rows(rows())
