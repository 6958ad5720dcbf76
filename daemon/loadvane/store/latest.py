"""A point's latest reading. It needs no NumPy, so that `status` starts quickly."""

from loadvane.store.database import Database


def last_reading(db: Database, point: int, until: int) -> tuple[int, float | None, int] | None:
    """Its time, value and flags. It may be a gap."""
    query = "SELECT time, value, flags FROM readings WHERE point = ? AND time <= ? ORDER BY time DESC LIMIT 1"
    row: tuple[int, float | None, int] | None = db.execute(query, (point, until)).fetchone()
    return row


def last_value(db: Database, point: int) -> tuple[int, float] | None:
    """The time and the value of the latest reading that is not a gap."""
    query = "SELECT time, value FROM readings WHERE point = ? AND value NOT NULL ORDER BY time DESC LIMIT 1"
    row: tuple[int, float] | None = db.execute(query, (point,)).fetchone()
    return row


def last_value_time(db: Database, point: int) -> int | None:
    return last[0] if (last := last_value(db, point)) else None
