"""What the points said, once multiplied and in the point's unit."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from loadvane.store.database import Database
from loadvane.store.spool import mark_unsent

Row = tuple[int, int, float | None, int | None, int]  # point, time, value, span, flags
READING = np.dtype([("time", np.int64), ("value", np.float64), ("span", np.int64), ("flags", np.int64)])


def add_readings(db: Database, rows: Sequence[Row], heard_at: int | None = None) -> int:
    """Store readings, and count those that were news. `heard_at` is given for live ones."""
    changed = db.executemany(
        """INSERT INTO readings VALUES (?, ?, ?, ?, ?)
           ON CONFLICT DO UPDATE SET value = excluded.value, span = excluded.span, flags = excluded.flags
           WHERE value IS NOT excluded.value""",
        rows,
    ).rowcount
    if changed:
        times: dict[int, list[int]] = {}
        for row in rows:
            times.setdefault(row[0], []).append(row[1])
        mark_changed(db, [(point, min(own), max(own)) for point, own in times.items()], heard_at)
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


def last_value_time(db: Database, point: int) -> int | None:
    """The time of the latest reading that is not a gap."""
    row = db.execute(
        "SELECT time FROM readings WHERE point = ? AND value NOT NULL ORDER BY time DESC LIMIT 1", (point,)
    ).fetchone()
    return None if row is None else int(row[0])
