"""What an import has to know of the readings that are already there."""

from collections.abc import Iterable

from loadvane.store.database import Database
from loadvane_models.series.grid import Grid

OWED = "owed"  # as an outcome, it keeps the pipeline from applying the action


def steps_with_samples(db: Database, point: int, grid: Grid, start: int, end: int) -> list[int]:
    """The starts of the steps that hold a reading without a span, as every live one is."""
    rows = db.execute(
        """SELECT DISTINCT time - (time - ?) % ? FROM readings
           WHERE point = ? AND time >= ? AND time < ? AND span IS NULL AND value NOT NULL""",
        (grid.offset, grid.step, point, start, end),
    )
    return [start for (start,) in rows]


def note_owed(db: Database, action: bytes, now: int) -> int:
    """Keep an action that is due once an import has written, in case that import never ends."""
    row = db.execute("INSERT INTO actions (time, action, outcome) VALUES (?, ?, ?)", (now, action, OWED))
    return row.lastrowid or 0


def owed_actions(db: Database) -> dict[int, bytes]:
    return dict(db.execute("SELECT id, action FROM actions WHERE outcome = ?", (OWED,)))


def settle_owed(db: Database, ids: Iterable[int]) -> None:
    db.executemany("UPDATE actions SET outcome = 'settled' WHERE id = ?", ((number,) for number in ids))
