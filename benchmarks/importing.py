"""`loadvane import` of a CSV, beside a script that reads it with pandas and writes it to SQLite.

The script is told the file's layout, checks nothing, and makes no index. `import` also rolls up the steps.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.rows import Row, print_rows, within_limit

ZONE = "Europe/Berlin"
POINTS = 20
KINDS = (("power", "kW"), ("counter", "kWh"), ("energy", "kWh"), ("sensor", "°C"))
LOCAL_TIME = "%d.%m.%Y %H:%M:%S"
SCRIPT = """
import sqlite3, pandas as pd
{read}
table["time"] = table["time"].dt.as_unit("ms").astype("int64")
table.to_sql("readings", sqlite3.connect("plain.db"), index=False, chunksize=100_000)
"""
READ_WIDE = 'table = pd.read_csv("history.csv", parse_dates=["time"]).melt("time", var_name="point")'
READ_LOCAL = f"""table = pd.read_csv("history.csv", sep=";", decimal=",")
table["time"] = pd.to_datetime(table["time"], format="{LOCAL_TIME}").dt.tz_localize("{ZONE}")"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def write_files(folder: Path, readings: int, is_local: bool) -> None:
    """A local file has a row for each reading, times on the site's clock, and decimal commas."""
    length, rng = readings // POINTS, np.random.default_rng(0)
    index = pd.date_range(end="2026-01-01", periods=length, freq="1min", tz="UTC")
    if is_local:
        times = index.tz_convert(ZONE).strftime(LOCAL_TIME)
    else:
        times = pd.Index(np.datetime_as_string(index.tz_localize(None).to_numpy(), "s", "UTC"))
    settings, columns = f'state_dir = "state"\n[sites.hq]\ntimezone = "{ZONE}"\n', {}
    for number in range(POINTS):
        kind, unit = KINDS[number % len(KINDS)]
        values = rng.uniform(20, 60, length)
        columns[f"point_{number}"] = (values.cumsum() / 60 if kind == "counter" else values).round(2)
        settings += f'[sites.hq.points.point_{number}]\nkind = "{kind}"\nunit = "{unit}"\n'
    (folder / "loadvane.toml").write_text(settings, encoding="utf-8")
    table = pd.DataFrame(columns, index=times.rename("time"))
    if is_local:
        table.melt(var_name="point", ignore_index=False).to_csv(folder / "history.csv", sep=";", decimal=",")
    else:
        table.to_csv(folder / "history.csv")


def cost_of(arguments: list[str], folder: Path) -> Cost:
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    complaints = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(complaints)
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def compare(readings: int, *, is_local: bool) -> tuple[Row, Cost]:
    # A child's peak memory starts from its parent's, so each task gets a fresh process.
    with (
        TemporaryDirectory() as name,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh,
    ):
        folder, script = Path(name), SCRIPT.format(read=READ_LOCAL if is_local else READ_WIDE)
        fresh.submit(write_files, folder, readings, is_local).result()
        command = ["-m", "loadvane.cli", "import", "history.csv", "-c", "loadvane.toml"]
        ours, plain = (fresh.submit(cost_of, each, folder).result() for each in (command, ["-c", script]))
    job = f"Import of {readings:,} readings, {'long, in local time' if is_local else 'wide'}"
    measured, against = (f"{cost.cpu_seconds:.1f} CPU-s, {cost.megabytes:,.0f} MB" for cost in (ours, plain))
    return Row(job, measured, f"pandas into SQLite: {against}", ours.cpu_seconds / plain.cpu_seconds), ours


def rows() -> Iterator[Row]:
    yield compare(200_000, is_local=True)[0]
    row, cost = compare(10_000_000, is_local=False)
    yield row
    yield within_limit("The same, by the clock", cost.seconds, 60, "s")
    yield within_limit("The same, peak memory", cost.megabytes, 1000, "MB")


if __name__ == "__main__":
    print_rows(rows())
