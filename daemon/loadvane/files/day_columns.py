"""Unfold a table that has a column for each day, and a row for each time of day."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from loadvane.files.batch import HEAD_ROWS, Batch
from loadvane.files.clocks import CLOCK_CELL, MIDNIGHT
from loadvane.files.dates import readings_of
from loadvane.files.options import FileError

_FEWEST_TIMES = 12


def with_days_in_rows(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Each reading gets a row, and keeps the number of its line. Other tables pass unchanged."""
    head = next(batches, None)
    if head is None:
        return
    unfolded = _unfolded(head) if len(head.lines) else None
    if unfolded is None:
        yield head
        yield from batches
        return
    if any(len(batch.lines) for batch in batches):
        raise FileError(
            f"it has a column for each day, and over {HEAD_ROWS:,} rows, the limit for that shape."
        )
    for part in (slice(HEAD_ROWS), slice(HEAD_ROWS, None)):
        yield unfolded._replace(
            lines=unfolded.lines[part], columns=[cells[part] for cells in unfolded.columns]
        )


def _unfolded(head: Batch) -> Batch | None:
    clocks: list[str] = head.columns[0].to_pylist()
    rows = [at for at, cell in enumerate(clocks) if CLOCK_CELL.fullmatch(cell)]
    if len(rows) < _FEWEST_TIMES or rows[0] == 0:
        return None
    header = rows[0] - 1
    headings = (re.sub(MIDNIGHT, "", cells[header].as_py()) for cells in head.columns)
    days = {at: heading for at, heading in enumerate(headings) if at and readings_of(heading)}
    if not days:
        return None
    times = [clocks[at] for at in rows]
    if times[-1] in ("0:00", "00:00", "00:00:00"):  # the midnight that closes the day
        times[-1] = "24:00"
    columns = [
        pa.array(["date", *(day for day in days.values() for _ in rows)]),
        pa.array([clocks[header] or "time", *times * len(days)]),
        pa.concat_arrays([pa.array(["value"]), *(head.columns[at].take(rows) for at in days)]),
    ]
    lines = np.r_[head.lines[header], np.tile(head.lines[rows], len(days))]
    return head._replace(lines=lines, columns=columns)
