"""A small fleet's backtest with default settings, on all cores against one, by the clock."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from loky import cpu_count

from benchmarks.rows import Row, print_rows
from loadvane.simulate.office import simulate_office
from loadvane_models.series.calendar import Calendar

SITES, DAYS = 6, 70
TIMEZONE, COUNTRY = "Europe/London", "GB"


def write_fleet(folder: Path) -> None:
    folder.mkdir()
    times = pd.date_range("2025-01-06", periods=24 * DAYS, freq="h", tz="UTC")
    for seed in range(SITES):
        office = simulate_office(times, Calendar(TIMEZONE, COUNTRY), seed)
        columns = {"main_kw": office["main"], "outdoor_temp_c": office["outdoor_temp"]}
        pd.DataFrame(columns).to_csv(folder / f"office-{seed}.csv")


def backtest(readings: Path, out: Path, *options: str) -> tuple[float, list[bytes]]:
    """Its seconds, and its tables."""
    place = "--timezone", TIMEZONE, "--country", COUNTRY
    command = [sys.executable, "-m", "loadvane.cli", "backtest", readings, *place, "--out", out, *options]
    began = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began, [path.read_bytes() for path in sorted(out.rglob("*.csv"))]


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_fleet(folder / "readings")
        on_all, tables = backtest(folder / "readings", folder / "all")
        on_one, tables_on_one = backtest(folder / "readings", folder / "one", "--jobs", "1")
    if tables != tables_on_one:
        raise RuntimeError("the results depend on the number of cores")
    yield Row(
        f"Backtest of {SITES} buildings of {DAYS} days each, worker start included",
        f"{on_all:.1f} s on {min(cpu_count(), SITES)} cores",
        f"itself on one core: {on_one:.1f} s",
        on_one / on_all,
    )


if __name__ == "__main__":
    print_rows(rows())
