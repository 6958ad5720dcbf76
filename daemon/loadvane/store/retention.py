"""Drop what is old. Each call makes its own short transactions."""

from enum import Enum, auto

from loadvane.clock import DAY
from loadvane.store.database import Database, transaction
from loadvane.store.history import OWED
from loadvane.store.rollups import decode_checkpoint, latest_checkpoint, run_up_to
from loadvane.store.spool import stored_range
from loadvane.store.steps import EARLIEST

ACTIONS_KEPT = 1000
# Two winters and two summers: older history would teach the expectation nothing more.
LONGEST_RELEARNING = 800 * DAY
_AT_ONCE = 20_000


class Old(Enum):
    """What may be dropped, in the order in which it goes."""

    SENT_READINGS = auto()  # InfluxDB has them
    READINGS = auto()
    FORECASTS = auto()
    STEPS = auto()  # and the alarms that ended by then


# Counted back from the point's own newest, so that neither a wrong clock nor an old import loses everything.
ALWAYS_KEPT = {
    Old.SENT_READINGS: 2 * DAY,
    Old.READINGS: 2 * DAY,
    Old.FORECASTS: 90 * DAY,
    Old.STEPS: LONGEST_RELEARNING,
}


def bytes_used(db: Database) -> int:
    return _pages(db, "page_count") - bytes_free(db)


def bytes_free(db: Database) -> int:
    """Within the file, which never shrinks."""
    return _pages(db, "freelist_count")


def droppable(db: Database, what: Old, kept: int = 0) -> dict[int, range]:
    """The times that may go, for each point that has any. At least its newest `kept` milliseconds stay."""
    found = {}
    for (point,) in db.execute("SELECT id FROM points").fetchall():
        if times := _droppable(db, what, point, max(kept, ALWAYS_KEPT[what])):
            found[point] = times
    return found


def points_being_rolled_up(db: Database) -> list[tuple[str, str]]:
    """The site and name of each whose old readings are needed for now, as after an import."""
    return db.execute(
        """SELECT site, name FROM points LEFT JOIN rollups ON rollups.point = id
           WHERE min(coalesce(changed_from, stale_from), coalesce(stale_from, changed_from))
                 < (SELECT max(time) FROM readings WHERE readings.point = id) - ?""",
        (ALWAYS_KEPT[Old.READINGS],),
    ).fetchall()


def drop(db: Database, what: Old, point: int, until: int) -> int:
    """Drop a bounded share of the point's oldest rows before `until`, and count them."""
    with transaction(db):
        # Looked at again, as an import or a change of settings may have come between.
        until = min(until, _droppable(db, what, point, ALWAYS_KEPT[what]).stop)
        if what is Old.FORECASTS:
            return _delete(db, "forecasts", point, until)
        if what is Old.STEPS:
            _drop_alarms(db, point, until)
            return _delete(db, "steps", point, until)
        return _drop_readings(db, point, until)


def drop_finished_actions(db: Database) -> None:
    with transaction(db):
        db.execute(
            "DELETE FROM actions WHERE outcome != ? AND id <= (SELECT max(id) FROM actions) - ?",
            (OWED, ACTIONS_KEPT),
        )


def _droppable(db: Database, what: Old, point: int, kept: int) -> range:
    nothing = range(EARLIEST, EARLIEST)
    are_readings = what in (Old.SENT_READINGS, Old.READINGS)
    extent = stored_range(
        db, "telemetry" if are_readings else "steps" if what is Old.STEPS else "forecasts", point
    )
    if extent is None:
        return nothing
    first, until = extent[0], extent[1] - kept
    if not are_readings:
        return range(first, until)
    if (checkpoint := latest_checkpoint(db, point)) is None:
        return nothing
    needed = ["SELECT changed_from AS time FROM points WHERE id = ?1"]
    needed += ["SELECT stale_from FROM rollups WHERE point = ?1"]
    if what is Old.SENT_READINGS:
        unsent = "SELECT first FROM {} WHERE measurement = 'telemetry' AND point = ?1"
        needed += [unsent.format("spool"), unsent.format("refused")]
    (needed_from,) = db.execute(f"SELECT min(time) FROM ({' UNION '.join(needed)})", (point,)).fetchone()
    until = min(until, min(checkpoint.readings_from, checkpoint.steps_from) - DAY)
    until = until if needed_from is None else min(until, needed_from)
    return range(first, until) if run_up_to(db, point, until) > first else nothing


def _drop_readings(db: Database, point: int, until: int) -> int:
    extent, cut = stored_range(db, "telemetry", point), run_up_to(db, point, until)
    if extent is None or not (dropped := _delete(db, "readings", point, cut)):
        return 0
    db.execute(
        """INSERT INTO pruned VALUES (?1, ?2, ?3)
           ON CONFLICT DO UPDATE SET first = min(first, ?2), until = max(until, ?3)""",
        (point, extent[0], until),
    )
    db.execute("DELETE FROM findings WHERE point = ? AND time < ?", (point, cut))
    stored = db.execute("SELECT rests_on, checkpoint FROM checkpoints WHERE point = ?", (point,)).fetchall()
    for rests_on, checkpoint in stored:
        if decode_checkpoint(checkpoint).readings_from < cut:
            db.execute("DELETE FROM checkpoints WHERE point = ? AND rests_on = ?", (point, rests_on))
    return dropped


def _drop_alarms(db: Database, point: int, until: int) -> None:
    """Its own, and those of its site as a whole."""
    old = """SELECT id FROM alarms WHERE ended < ?2 AND site = (SELECT site FROM points WHERE id = ?1)
             AND coalesce(point, ?1) = ?1"""
    db.execute(f"DELETE FROM alarm_events WHERE alarm IN ({old})", (point, until))
    db.execute(f"DELETE FROM alarms WHERE id IN ({old})", (point, until))


def _delete(db: Database, table: str, point: int, until: int) -> int:
    return db.execute(
        f"""DELETE FROM {table} WHERE point = ?1 AND time < min(?2, coalesce(
                (SELECT time FROM {table} WHERE point = ?1 ORDER BY time LIMIT 1 OFFSET ?3), ?2))""",
        (point, until, _AT_ONCE),
    ).rowcount


def _pages(db: Database, which: str) -> int:
    return int(db.execute(f"SELECT {which} * page_size FROM pragma_{which}, pragma_page_size").fetchone()[0])
