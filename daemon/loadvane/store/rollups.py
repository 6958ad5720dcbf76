"""How far each point's readings have been rolled up, and where to go on from."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from loadvane.clock import DAY
from loadvane.store.database import Database
from loadvane.store.records import decoding
from loadvane.store.steps import EARLIEST, regrid_final_steps
from loadvane_models.series.grid import Grid
from loadvane_models.series.rollup import Checkpoint
from loadvane_models.series.rules import Finding

_RUN_UP = 50  # readings, from which a point's usual interval and rate are learned
_NEWEST_CHECKPOINTS = 3
_CHECKPOINT_SPACING = 7 * DAY


class Rolled(NamedTuple):
    first: int  # the start of its first step
    closed_until: int
    interval: int | None  # the usual one between its readings
    offline_since: int | None  # the time of its last reading, if that is a gap marker


class Progress(NamedTuple):
    recipe: str = ""
    stale_from: int | None = None
    clock: int | None = None
    rolled: Rolled | None = None


def progress_of(db: Database, site: str) -> dict[int, Progress]:
    rows = db.execute(
        f"""SELECT point, recipe, stale_from, clock, {", ".join(Rolled._fields)}
            FROM rollups JOIN points ON id = point WHERE site = ?""",
        (site,),
    )
    return {
        point: Progress(recipe, stale_from, clock, None if rolled[0] is None else Rolled(*rolled))
        for point, recipe, stale_from, clock, *rolled in rows
    }


def take_changes(db: Database, points: Iterable[int]) -> None:
    """Move the marks that ingest left to where only the roll-up writes, so that none is lost in between."""
    for point in points:
        (changed_from,) = db.execute("SELECT changed_from FROM points WHERE id = ?", (point,)).fetchone()
        if changed_from is not None:
            mark_stale(db, point, changed_from)
            db.execute("UPDATE points SET changed_from = NULL WHERE id = ?", (point,))


def mark_stale(db: Database, point: int, since: int) -> None:
    db.execute(
        """INSERT INTO rollups (point, stale_from) VALUES (?1, ?2)
           ON CONFLICT DO UPDATE SET stale_from = min(?2, coalesce(stale_from, ?2))""",
        (point, since),
    )
    db.execute("DELETE FROM checkpoints WHERE point = ? AND rests_on >= ?", (point, since))


def start_over(db: Database, point: int, recipe: str, grid: Grid, are_amounts: bool) -> None:
    mark_stale(db, point, EARLIEST)
    (old_step,) = db.execute("SELECT step FROM rollups WHERE point = ?", (point,)).fetchone()
    if old_step not in (None, grid.step):
        regrid_final_steps(db, point, old_step, grid, are_amounts)
    db.execute(
        "UPDATE rollups SET recipe = ?, step = ?, are_amounts = ?, first = NULL WHERE point = ?",
        (recipe, grid.step, are_amounts, point),
    )


def mark_rolled(db: Database, point: int, rolled: Rolled | None, clock: int | None) -> None:
    db.execute(
        """UPDATE rollups SET stale_from = NULL, clock = ?, first = ?, closed_until = ?, interval = ?,
                              offline_since = ?
           WHERE point = ?""",
        (clock, *(rolled or [None] * len(Rolled._fields)), point),
    )


def first_time(db: Database, point: int) -> int:
    """That of the point's first reading or step, whichever is earlier."""
    row = db.execute(
        """SELECT min(time) FROM (SELECT min(time) AS time FROM readings WHERE point = ?1
                                  UNION SELECT min(time) FROM steps WHERE point = ?1)""",
        (point,),
    )
    return int(row.fetchone()[0])


def run_up_to(db: Database, point: int, time: int) -> int:
    """The time to read from, for the steps from `time` on to come out as they would from all the readings."""
    row = db.execute(
        "SELECT time FROM readings WHERE point = ? AND time < ? ORDER BY time DESC LIMIT 1 OFFSET ?",
        (point, time, _RUN_UP - 1),
    ).fetchone()
    return int(row[0]) if row else EARLIEST


def latest_checkpoint(db: Database, point: int) -> Checkpoint | None:
    row = db.execute(
        "SELECT checkpoint FROM checkpoints WHERE point = ? ORDER BY rests_on DESC LIMIT 1", (point,)
    ).fetchone()
    return decode_checkpoint(row[0]) if row else None


def decode_checkpoint(stored: bytes) -> Checkpoint:
    with decoding("checkpoint"):
        return msgspec.msgpack.decode(stored, type=Checkpoint)


def add_checkpoint(db: Database, point: int, checkpoint: Checkpoint) -> None:
    """Keeps the newest few, for readings that are a little late, and one a week for corrections."""
    db.execute(
        "INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)",
        (point, checkpoint.rests_on, msgspec.msgpack.encode(checkpoint)),
    )
    db.execute(
        """DELETE FROM checkpoints WHERE point = ?1 AND rests_on NOT IN (
               SELECT min(rests_on) FROM checkpoints WHERE point = ?1 GROUP BY rests_on / ?2
               UNION SELECT * FROM
               (SELECT rests_on FROM checkpoints WHERE point = ?1 ORDER BY rests_on DESC LIMIT ?3))""",
        (point, _CHECKPOINT_SPACING, _NEWEST_CHECKPOINTS),
    )


def add_findings(db: Database, point: int, findings: Iterable[Finding]) -> list[Finding]:
    """Give back those that are news."""
    add = "INSERT OR IGNORE INTO findings VALUES (?, ?, ?)"
    return [found for found in findings if db.execute(add, (point, found.time, found.oddity.value)).rowcount]
