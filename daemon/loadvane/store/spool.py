"""What InfluxDB has not got yet."""

from collections.abc import Iterable
from typing import Literal

from loadvane.store.database import Database

Measurement = Literal["telemetry", "steps", "forecasts"]


def mark_unsent(db: Database, measurement: Measurement, ranges: Iterable[tuple[int, int, int]]) -> None:
    """Each range is a point, and the first and last time that changed."""
    db.executemany(
        """INSERT INTO spool (measurement, point, first, last) VALUES (?, ?, ?, ?)
           ON CONFLICT (measurement, point) WHERE NOT claimed
           DO UPDATE SET first = min(first, excluded.first), last = max(last, excluded.last)""",
        ((measurement, *span) for span in ranges),
    )
