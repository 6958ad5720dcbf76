"""What the points said, once multiplied and in the point's unit."""

from collections.abc import Iterable
from itertools import chain, groupby
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from loadvane.store.database import Database
from loadvane.store.spool import mark_unsent

Row = tuple[int, int, float | None, int | None, int]  # point, time, value, span (or 0), flags
READING = np.dtype([("time", np.int64), ("value", np.float64), ("span", np.int64), ("flags", np.int64)])
_ROWS_A_STATEMENT = 100  # which takes half the time of a statement for each


def add_readings(db: Database, rows: Iterable[Row], heard_at: int | None = None) -> int:
    """Store readings, and count those that were news. `heard_at` is given for live ones."""
    # Each page is then visited once. The sort is stable, so of two with one time the later still wins.
    rows = sorted(rows, key=itemgetter(0))
    changed = 0
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        some = rows[start : start + _ROWS_A_STATEMENT]
        changed += db.execute(
            f"""INSERT INTO readings VALUES {", ".join(["(?, ?, ?, nullif(?, 0), ?)"] * len(some))}
                ON CONFLICT DO UPDATE SET value = excluded.value, span = excluded.span, flags = excluded.flags
                WHERE value IS NOT excluded.value""",
            list(chain.from_iterable(some)),
        ).rowcount
    if changed:
        ranges = []
        for point, own in groupby(rows, itemgetter(0)):
            times = list(map(itemgetter(1), own))
            ranges.append((point, min(times), max(times)))
        mark_changed(db, ranges, heard_at)
    return changed


def mark_changed(db: Database, ranges: Iterable[tuple[int, int, int]], heard_at: int | None = None) -> None:
    """Have the steps and InfluxDB follow. Each range is a point, and its first and last changed time."""
    ranges = list(ranges)
    db.executemany(
        """UPDATE points SET changed_from = min(?2, coalesce(changed_from, ?2)),
                             heard_at = coalesce(?3, heard_at)
           WHERE id = ?1""",
        ((point, first, heard_at) for point, first, _ in ranges),
    )
    mark_unsent(db, "telemetry", ranges)


def readings_between(db: Database, point: int, start: int, end: int, limit: int = -1) -> NDArray[np.void]:
    """Those from `start` up to `end`, oldest first. A gap's value is NaN, and an unknown span is 0."""
    rows = db.execute(
        """SELECT time, value, coalesce(span, 0), flags FROM readings
           WHERE point = ? AND time >= ? AND time < ? ORDER BY time LIMIT ?""",
        (point, start, end, limit),
    )
    return np.fromiter(rows, READING)


def values_between(db: Database, point: int, start: int, end: int, limit: int) -> list[tuple[int, float]]:
    """The same as times and values, with no gaps. SQLite reads 1e999 as infinity."""
    return db.execute(
        """SELECT time, value FROM readings
           WHERE point = ? AND time >= ? AND time < ? AND abs(value) < 1e999 ORDER BY time LIMIT ?""",
        (point, start, end, limit),
    ).fetchall()
