"""Each point's steps: its mean, or the amount that it gained, in its own unit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from loadvane.clock import HOUR
from loadvane.store.database import Database
from loadvane.store.spool import mark_unsent
from loadvane_models.series.grid import Grid
from loadvane_models.series.pieces import STEP, Steps, are_usable, whole_values

EARLIEST, LATEST = -(2**62), 2**62


def step_rows(db: Database, point: int, start: int, end: int) -> Steps:
    rows = db.execute(
        """SELECT time, value, completeness, estimated FROM steps
           WHERE point = ? AND time >= ? AND time < ? ORDER BY time""",
        (point, start, end),
    )
    return np.fromiter(rows, STEP)


def steps_between(db: Database, point: int, start: int, end: int) -> pd.DataFrame:
    """`value`, `completeness` and `estimated`, by UTC time. A gap has no row."""
    steps = step_rows(db, point, start, end)
    index = pd.DatetimeIndex(steps["time"].astype("datetime64[ms]"), tz="UTC", name="time")
    return pd.DataFrame({name: steps[name] for name in ("value", "completeness", "estimated")}, index=index)


def step_frame(db: Database, points: Sequence[int], grid: Grid, start: int, end: int) -> pd.DataFrame:
    """The steps that are fit to learn from and to judge, with a column for each point's id.

    The rest are NaN. An amount with a small part missing is scaled up, so that it does not look like a dip.
    """
    index = grid.index(start, end)
    table = np.full((len(index), len(points)), np.nan)
    amounts = {point for (point,) in db.execute("SELECT point FROM rollups WHERE are_amounts")}
    for column, point in enumerate(points):
        steps = step_rows(db, point, start, end)
        steps = steps[are_usable(steps)]
        table[(steps["time"] - start) // grid.step, column] = whole_values(steps, point in amounts)
    return pd.DataFrame(table, index=index, columns=[str(point) for point in points])


def pruned_range(db: Database, point: int) -> range:
    """Where the point's readings have been dropped. The steps that it has there are final."""
    row = db.execute("SELECT first, until FROM pruned WHERE point = ?", (point,)).fetchone()
    return range(row[0] - HOUR + 1, row[1]) if row else range(0)


def regrid_final_steps(db: Database, point: int, old_step: int, grid: Grid, are_amounts: bool) -> None:
    """With no readings to go back to, shorter steps are added up, and longer ones split as estimates."""
    if not (final := pruned_range(db, point)):
        return
    # Whole hours, which every step divides.
    start, end = (grid.offset + -((grid.offset - t) // HOUR) * HOUR for t in (final.start, final.stop))
    old, count = step_rows(db, point, start, end), max(old_step // grid.step, 1)
    table = pd.DataFrame(np.repeat(old, count))
    table["time"] += (
        np.tile(np.arange(count), len(old)) * grid.step - (table["time"] - grid.offset) % grid.step
    )
    table["value"] *= 1 / count if are_amounts else table["completeness"]
    sums = table.groupby("time").sum()
    values = sums["value"] if are_amounts else sums["value"] / sums["completeness"]
    completeness = sums["completeness"] * min(old_step / grid.step, 1)
    rows = zip(sums.index, values, completeness, (sums["estimated"] > 0) | (count > 1), strict=True)
    db.execute("DELETE FROM steps WHERE point = ? AND time >= ? AND time < ?", (point, start, end))
    db.executemany("INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?, ?)", ((point, *row) for row in rows))
    db.execute("UPDATE pruned SET until = ? WHERE point = ?", (end, point))
    mark_unsent(db, "steps", [(point, start, end)])


def replace_steps(db: Database, point: int, start: int, end: int, steps: Steps) -> int | None:
    """Make these the only steps from `start` up to `end`, and give the time of the first that changed."""
    stored, final = step_rows(db, point, start, end), pruned_range(db, point)
    is_final = (final.start <= stored["time"]) & (stored["time"] < final.stop)
    steps = steps[np.isfinite(steps["value"]) & ~np.isin(steps["time"], stored["time"][is_final])]
    old = {row[0]: row for row in stored[~is_final].tolist()}
    changed = [row for row in steps.tolist() if old.pop(row[0], None) != row]
    db.executemany("DELETE FROM steps WHERE point = ? AND time = ?", ((point, time) for time in old))
    db.executemany("INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?, ?)", ((point, *row) for row in changed))
    times: list[int] = [*old, *(row[0] for row in changed)]
    if times:
        mark_unsent(db, "steps", [(point, min(times), max(times))])
    return min(times, default=None)
