"""Time `loadvane import` on a large CSV, wide or long, and measure its peak memory."""

import argparse
import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

ZONE = "Europe/Berlin"
KINDS = (("power", "kW"), ("counter", "kWh"), ("energy", "kWh"), ("sensor", "°C"))


def write_files(folder: Path, options: argparse.Namespace) -> None:
    rows, rng = options.readings // options.points, np.random.default_rng(0)
    interval = "1min" if rows < 2_000_000 else "10s"
    index = pd.date_range(end="2026-01-01", periods=rows, freq=interval, tz="UTC")
    if options.local:
        times = index.tz_convert(ZONE).tz_localize(None).strftime("%d.%m.%Y %H:%M:%S")
    else:
        times = pd.Index(np.datetime_as_string(index.tz_localize(None).to_numpy(), "s", "UTC"))
    settings, columns = f'state_dir = "state"\n[sites.hq]\ntimezone = "{ZONE}"\n', {}
    for number in range(options.points):
        kind, unit = KINDS[number % len(KINDS)]
        values = rng.uniform(20, 60, rows)
        columns[f"point_{number}"] = (values.cumsum() / 60 if kind == "counter" else values).round(2)
        settings += f'[sites.hq.points.point_{number}]\nkind = "{kind}"\nunit = "{unit}"\n'
    (folder / "loadvane.toml").write_text(settings, encoding="utf-8")
    table = pd.DataFrame(columns, index=times.rename("time"))
    if options.shape == "long":
        table = table.melt(var_name="point", ignore_index=False)
    table.to_csv(folder / "history.csv", **({"sep": ";", "decimal": ","} if options.local else {}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--readings", type=int, default=10_000_000)
    parser.add_argument("--points", type=int, default=20)
    parser.add_argument("--shape", choices=("wide", "long"), default="wide")
    parser.add_argument("--local", action="store_true", help="local times, semicolons and decimal commas")
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, because a child's peak memory starts from its parent's.
        writer = multiprocessing.Process(target=write_files, args=(folder, options))
        writer.start()
        writer.join()
        command = [sys.executable, "-m", "loadvane.cli", "import", "history.csv", "-c", "loadvane.toml"]
        began = time.monotonic()
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("The import failed.")
        print(
            f"{options.readings:,} readings, {options.shape}: {time.monotonic() - began:.1f} s, "
            f"{usage.ru_utime + usage.ru_stime:.1f} CPU-s, {usage.ru_maxrss / 1024:.0f} MB at most"
        )


if __name__ == "__main__":
    main()
