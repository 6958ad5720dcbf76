"""What InfluxDB has not got yet. The spool holds ranges and no data, so an outage does not make it grow."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import starmap
from typing import Literal

import msgspec

from loadvane.store.database import Database, transaction

Measurement = Literal["telemetry", "steps", "forecasts", "alarms"]
# Room for live readings beside a few backlogs. Past it, a point's open range grows and the spool does not.
MAX_CLAIMS = 4
_TABLES: dict[Measurement, str] = {"telemetry": "readings", "steps": "steps", "forecasts": "forecasts"}
_NEW_EVENTS = """SELECT last + 1, (SELECT max(sequence) FROM alarm_events) AS latest
                 FROM spooled_events WHERE latest > last"""


class Unsent(msgspec.Struct, frozen=True, gc=False):
    """A claimed range. That of `alarms` counts events instead of time, and belongs to no point."""

    id: int
    measurement: Measurement
    point: int
    first: int
    last: int
    site: str
    name: str


def mark_unsent(db: Database, measurement: Measurement, ranges: Iterable[tuple[int, int, int]]) -> None:
    """Each range is a point, and the first and last time that changed."""
    db.executemany(
        """INSERT INTO spool (measurement, point, first, last) VALUES (?, ?, ?, ?)
           ON CONFLICT (measurement, point) WHERE NOT claimed
           DO UPDATE SET first = min(first, excluded.first), last = max(last, excluded.last)""",
        ((measurement, *span) for span in ranges),
    )


@contextmanager
def readings_unspooled(db: Database) -> Iterator[None]:
    """Readings that this connection stores meanwhile are not forwarded."""
    db.execute(
        """CREATE TEMP TRIGGER unspooled BEFORE INSERT ON spool WHEN new.measurement = 'telemetry'
           BEGIN SELECT raise(IGNORE); END"""
    )
    try:
        yield
    finally:
        db.execute("DROP TRIGGER unspooled")


def claim(db: Database) -> int:
    """Close and count the open ranges, so that whatever changes while they are being sent is sent again."""
    if not any(db.execute(new).fetchone() for new in (_NEW_EVENTS, "SELECT 1 FROM spool WHERE NOT claimed")):
        return 0
    with transaction(db):
        for first, last in db.execute(_NEW_EVENTS).fetchall():
            mark_unsent(db, "alarms", [(0, first, last)])
            db.execute("UPDATE spooled_events SET last = ?", (last,))
        return db.execute(
            """UPDATE spool SET claimed = 1 WHERE NOT claimed AND (measurement, point) NOT IN
               (SELECT measurement, point FROM spool WHERE claimed GROUP BY 1, 2 HAVING count(*) >= ?)""",
            (MAX_CLAIMS,),
        ).rowcount


def claimed_ranges(db: Database, limit: int) -> list[Unsent]:
    """The shortest first, by order of magnitude, which puts live readings ahead of any backlog."""
    rows = db.execute(
        """SELECT spool.id, measurement, point, first, last, coalesce(site, ''), coalesce(name, '')
           FROM spool LEFT JOIN points ON points.id = point
           WHERE claimed ORDER BY length(last - first), spool.id LIMIT ?""",
        (limit,),
    )
    return list(starmap(Unsent, rows))


def mark_sent(db: Database, progress: Sequence[tuple[Unsent, int]]) -> None:
    """Each pair is a range, and where what is left of it starts."""
    # One that is not claimed has taken over the id of a range that a correction removed meanwhile.
    whole = msgspec.json.encode([unsent.id for unsent, rest in progress if rest > unsent.last]).decode()
    db.execute("DELETE FROM spool WHERE claimed AND id IN (SELECT value FROM json_each(?))", (whole,))
    db.executemany(
        "UPDATE spool SET first = ? WHERE claimed AND id = ?",
        [(rest, unsent.id) for unsent, rest in progress if rest <= unsent.last],
    )


def waiting_ranges(db: Database) -> int:
    return int(db.execute("SELECT count(*) FROM spool").fetchone()[0])


def set_aside(db: Database, refused: Iterable[tuple[Measurement, int, int]]) -> None:
    """Each is a measurement, a point and a time."""
    db.executemany(
        """INSERT INTO refused VALUES (?1, ?2, ?3, ?3)
           ON CONFLICT DO UPDATE SET first = min(first, ?3), last = max(last, ?3)""",
        refused,
    )


def requeue_refused(db: Database) -> int:
    """Put what was set aside back in the spool, and count the ranges."""
    ranges = db.execute("SELECT measurement, point, first, last FROM refused").fetchall()
    for measurement, point, first, last in ranges:
        mark_unsent(db, measurement, [(point, first, last)])
    db.execute("DELETE FROM refused")
    return len(ranges)


def requeue_everything(db: Database) -> int:
    """Put all that is stored back in the spool, and count the ranges."""
    for (point,) in db.execute("SELECT id FROM points").fetchall():
        for measurement in _TABLES:
            if span := stored_range(db, measurement, point):
                mark_unsent(db, measurement, [(point, *span)])
    db.execute("UPDATE spooled_events SET last = 0")
    db.execute("DELETE FROM refused")
    return waiting_ranges(db)


def stored_range(db: Database, measurement: Measurement, point: int) -> tuple[int, int] | None:
    """The point's first and last time, if it has any."""
    rows = f"FROM {_TABLES[measurement]} WHERE point = ?1"
    # Apart, each is one look at the index; together they would be a scan.
    first, last = db.execute(
        f"SELECT (SELECT min(time) {rows}), (SELECT max(time) {rows})", (point,)
    ).fetchone()
    return None if first is None else (first, last)
