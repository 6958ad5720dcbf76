"""Measure every job, or those named, and print one table. It ends with 1 if a target is missed.

Run it from the repository's root, on an otherwise idle Linux machine: python -m benchmarks [NAME ...]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.rows import print_rows, rows_of

NAMES = ("ingest", "cycle", "one_forecast", "scaling", "fleet", "commands", "console", "importing")

if __name__ == "__main__":
    names = sys.argv[1:] or NAMES
    if unknown := set(names) - set(NAMES):
        sys.exit(f"There is no benchmark {', '.join(sorted(unknown))}. Choose from {', '.join(NAMES)}.")
    # A process for each, or one's imports would count in the next one's memory.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        rows = print_rows(row for name in names for row in fresh.submit(rows_of, name).result())
    sys.exit(any(row.missed for row in rows))
