"""Changes to history that an operator asks for."""

from loadvane.store.database import Database
from loadvane.store.readings import mark_changed
from loadvane.store.spool import mark_unsent, stored_range
from loadvane.store.steps import LATEST

_DERIVED = ("outlooks", "spool", "refused", "steps", "rollups", "checkpoints", "findings", "pruned")


def rename_point(db: Database, point: int, name: str) -> None:
    """InfluxDB knows a point by its name, so it gets the whole history again."""
    db.execute("UPDATE points SET name = ? WHERE id = ?", (name, point))
    for measurement in ("telemetry", "steps", "forecasts"):
        if extent := stored_range(db, measurement, point):
            mark_unsent(db, measurement, [(point, *extent)])


def merge_points(db: Database, kept: int, merged: int) -> None:
    """Give one point all that another has, and forget the other. Its readings win where both have one."""
    extent = stored_range(db, "telemetry", merged)
    db.execute("UPDATE OR REPLACE readings SET point = ? WHERE point = ?", (kept, merged))
    db.execute("UPDATE OR IGNORE forecasts SET point = ? WHERE point = ?", (kept, merged))
    db.execute("UPDATE alarms SET point = ? WHERE point = ?", (kept, merged))
    db.execute(
        """UPDATE points SET (heard_at, complete_until) =
           (SELECT max(heard_at), max(complete_until) FROM points WHERE id IN (?1, ?2)) WHERE id = ?1""",
        (kept, merged),
    )
    for table in ("forecasts", *_DERIVED):
        db.execute(f"DELETE FROM {table} WHERE point = ?", (merged,))
    db.execute("DELETE FROM points WHERE id = ?", (merged,))
    if extent:
        mark_changed(db, [(kept, *extent)])


def scale_readings(db: Database, point: int, start: int, end: int, factor: float) -> int:
    changed = db.execute(
        "UPDATE readings SET value = value * ? WHERE point = ? AND time >= ? AND time < ? AND value NOT NULL",
        (factor, point, start, end),
    ).rowcount
    mark_changed(db, [(point, start, end)])
    return changed


def remove_readings(db: Database, point: int, start: int, end: int) -> int:
    removed = db.execute(
        "DELETE FROM readings WHERE point = ? AND time >= ? AND time < ?", (point, start, end)
    ).rowcount
    mark_changed(db, [(point, start, end)])
    return removed


def remove_future(db: Database, now: int) -> int:
    """Forget all that is dated after `now`, and count the readings."""
    removed = 0
    for (point,) in db.execute("SELECT id FROM points").fetchall():
        removed += remove_readings(db, point, now, LATEST)
        for table in ("forecasts", "outlooks"):
            db.execute(f"DELETE FROM {table} WHERE point = ? AND time > ?", (point, now))
    db.execute(
        "UPDATE points SET heard_at = min(heard_at, ?1), complete_until = min(complete_until, ?1)", (now,)
    )
    db.execute("UPDATE rollups SET first = NULL, clock = NULL WHERE closed_until > ?", (now,))
    db.execute("UPDATE presence SET time = min(time, ?)", (now,))
    db.execute("UPDATE spool SET last = min(last, ?) WHERE measurement != 'alarms'", (now,))
    return removed


def counts_around(db: Database, point: int, time: int) -> list[tuple[int, float]]:
    """A counter's last count before `time` and its first from then on, each with its time, if they exist."""
    counts = "SELECT time, value FROM readings WHERE point = ? AND span IS NULL AND value NOT NULL"
    sides = ("time < ? ORDER BY time DESC", "time >= ? ORDER BY time")
    return [row for side in sides for row in db.execute(f"{counts} AND {side} LIMIT 1", (point, time))]


def set_flags(db: Database, point: int, time: int, flags: int) -> None:
    db.execute("UPDATE readings SET flags = flags | ? WHERE point = ? AND time = ?", (flags, point, time))
    mark_changed(db, [(point, time, time)])
