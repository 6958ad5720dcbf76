"""Replace a damaged database with all that can still be read of it."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from loadvane.store.backup import set_aside
from loadvane.store.database import Database, open_database, transaction
from loadvane.store.faults import Trouble, storage_fault
from loadvane.store.folder import DATABASE, SUBFOLDERS

DAMAGED = "damaged"  # how the name of whatever is kept of it starts
_SINGLE_ROWS = ("installation", "spooled_events")  # which a new database already has
_BY_POINT_AND_TIME = ("readings", "steps", "forecasts")


def damaged_copies(state_dir: Path) -> list[Path]:
    return sorted(state_dir.glob(f"{DAMAGED}-*"))


def salvage(state_dir: Path) -> list[str]:
    """For the holder of the lock. Keeps the damaged file, and names the tables that were not read whole."""
    staged = state_dir / "salvage"
    shutil.rmtree(staged, ignore_errors=True)
    try:
        with closing(sqlite3.connect(state_dir / DATABASE)) as old, open_database(staged) as new:
            with transaction(new):
                damaged = _copy_all(old, new)
            new.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        kept = set_aside(state_dir, DAMAGED) or staged
        for path in (staged / DATABASE, *(kept / name for name in SUBFOLDERS)):
            with suppress(FileNotFoundError):
                path.rename(state_dir / path.name)
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    return damaged


def _copy_all(old: Database, new: Database) -> list[str]:
    tables = [name for (name,) in new.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
    # The counters come first, so that no id is ever given out twice.
    order = dict.fromkeys(["sqlite_sequence", "installation", "points", *tables])
    damaged = []
    for table in order:
        if not _copy(old, new, table):
            damaged.append(table)
            if table == "points":  # all the rest goes by their ids, and would be taken for other points'
                new.execute("DELETE FROM points")
                return [name for name in order if name in damaged or name not in _SINGLE_ROWS]
    if {"sqlite_sequence", "alarm_events"}.intersection(damaged):  # a receiver may be past the last event
        new.execute("DELETE FROM deliveries")
        new.execute("UPDATE spooled_events SET last = 0")
    if {"steps", "checkpoints"}.intersection(damaged):
        new.execute("UPDATE rollups SET recipe = ''")  # has the steps made again
    return damaged


def _copy(old: Database, new: Database, table: str) -> bool:
    """Read from both ends up to the damage, a point at a time where the table is large."""
    columns = new.execute("SELECT name, pk FROM pragma_table_info(?)", (table,)).fetchall()
    keys = [name for name, rank in sorted(columns, key=lambda column: column[1]) if rank] or ["rowid"]
    parts = ["1"]
    if table in _BY_POINT_AND_TIME:
        parts = [f"point = {point}" for (point,) in new.execute("SELECT id FROM points")]
    is_whole = True

    def readable_rows() -> Iterator[Any]:
        nonlocal is_whole
        for part in parts:
            for direction in ("ASC", "DESC"):
                order = ", ".join(f"{key} {direction}" for key in keys)
                try:
                    yield from old.execute(f"SELECT * FROM {table} WHERE {part} ORDER BY {order}")
                    break
                except sqlite3.DatabaseError as error:
                    if (fault := storage_fault(error)) and fault.trouble is Trouble.UNWRITABLE:
                        raise
                    is_whole = False

    rows = readable_rows()
    if table in _SINGLE_ROWS:
        new.executemany(f"UPDATE {table} SET {columns[0][0]} = ?", rows)
    else:
        new.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(columns))})", rows)
    return is_whole
