"""How long the everyday commands take by the clock, from the start of the process to its end."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.made_up_store import SIZES, make_store
from benchmarks.rows import Row, print_rows, within_limit

LIMIT_SECONDS = 0.5
REPEATS = 5


def seconds_of(arguments: list[str], bytecode: Path) -> float:
    """The median. A first run compiles the modules, as installing does."""
    command = [Path(sys.executable).with_name("loadvane"), *arguments]
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(bytecode)}
    took = []
    for _ in range(1 + REPEATS):
        began = time.perf_counter()
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
        took.append(time.perf_counter() - began)
    return median(took[1:])


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as bytecode:
        yield within_limit("`--help`", seconds_of(["--help"], Path(bytecode)), LIMIT_SECONDS, "s")
        for size, site_count in SIZES.items():
            with TemporaryDirectory() as folder:
                config = make_store(Path(folder), site_count)
                for command in ("status", "alarms"):
                    seconds = seconds_of([command, "--config", str(config)], Path(bytecode))
                    yield within_limit(f"`{command}`, {size}", seconds, LIMIT_SECONDS, "s")


if __name__ == "__main__":
    print_rows(rows())
