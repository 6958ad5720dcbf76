"""How the time of `loadvane backtest` grows with the years and the meters in its file.

Run it from the repository's root: python -m benchmarks.scaling

The settings are the defaults. The four backtests share the cores, so their CPU time is what counts.
"""

import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.rows import Row, Target, print_rows
from loadvane.simulate.office import simulate_office
from loadvane_models.series.calendar import Calendar
from tests.running import COMMAND

LOADS = ("main", "cooling", "heating")
SHORT_DAYS = 120


class Size(NamedTuple):
    days: int
    meters: int


def write_readings(path, size):
    times = pd.date_range(end="2026-11-01", periods=size.days * 24, freq="h", tz="UTC")
    offices = [simulate_office(times, Calendar("Europe/London", "GB"), 70 + n) for n in range(size.meters)]
    loads = {f"{LOADS[n % 3]}_{n}_kw": office[LOADS[n % 3]] for n, office in enumerate(offices)}
    pd.DataFrame(loads | {"outdoor_temp_c": offices[0]["outdoor_temp"]}).to_csv(path)


def cost_of(size):
    """CPU-seconds, and the peak of memory in MB."""
    with tempfile.TemporaryDirectory() as folder:
        write_readings(Path(folder, "readings.csv"), size)
        command = [*COMMAND, "backtest", "readings.csv", "--timezone", "Europe/London", "--country", "GB"]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        complaints = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, complaints
        forecasts = pd.read_csv(Path(folder, "loadvane-report", "forecasts.csv"), usecols=["meter"])
        assert forecasts["meter"].nunique() == size.meters
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def rows():
    comparisons = [
        ("10 years", Size(3650, 1), "1 year", Size(365, 1)),
        ("30 meters", Size(SHORT_DAYS, 30), "3 meters", Size(SHORT_DAYS, 3)),
    ]
    sizes = [size for _, large, _, small in comparisons for size in (large, small)]
    with ThreadPoolExecutor(2) as pool:
        costs = dict(zip(sizes, pool.map(cost_of, sizes), strict=True))
    for name, large, small_name, small in comparisons:
        measured, against = ("{:.0f} CPU-s, {:,.0f} MB".format(*costs[size]) for size in (large, small))
        ratio = costs[large][0] / costs[small][0]
        yield Row(f"Backtest of {name}", measured, f"{small_name}: {against}", ratio, Target(at_most=12))


if __name__ == "__main__":
    print_rows(rows())
