"""Look for damage before it is stumbled on, and remove the records that cannot be decoded."""

import sqlite3
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from threading import Event, Thread

from loadvane.alarms import alarm
from loadvane.alarms.actions import AlarmAction
from loadvane.store.database import Database, open_database, transaction
from loadvane.store.folder import keep_private, private_folder
from loadvane.store.records import GarbledError, decode
from loadvane.store.rollups import decode_checkpoint
from loadvane.store.salvage import DAMAGED
from loadvane.store.states import unpack_state
from loadvane_models.forecast.summary import ModelSummary

Decoder = Callable[[bytes], object]

# By table: the column, and how to decode it.
_RECORDS: dict[str, tuple[str, Decoder]] = {
    "alarms": ("alarm", partial(decode, form=alarm.Alarm)),
    "alarm_events": ("event", partial(decode, form=alarm.Event)),
    "service_changes": ("action", partial(decode, form=AlarmAction)),
    "trainings": ("summary", partial(decode, form=ModelSummary)),
    "tunings": ("choice", partial(decode, form=dict)),
    "checkpoints": ("checkpoint", decode_checkpoint),
}


def require_sound(db: Database, decode_state: Decoder, stop: Event) -> None:
    """Read everything, holding up no writer, and raise what a stumble would. A stop cuts it short."""
    is_done = Event()

    def interrupt_on_stop() -> None:
        while not is_done.wait(0.1):
            if stop.is_set():
                db.interrupt()

    (watcher := Thread(target=interrupt_on_stop, name="integrity check")).start()
    try:
        if (verdict := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            damage = sqlite3.DatabaseError(" ".join(verdict.split()))
            damage.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
            raise damage
        for *_, error in _garbled(db, decode_state):
            raise error
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_INTERRUPT:
            raise
    finally:
        is_done.set()
        watcher.join()


def remove_garbled(state_dir: Path, decode_state: Decoder) -> list[str]:
    """For the holder of the lock. Keeps each in a file, which raises the alarm, and names their tables."""
    with open_database(state_dir) as db, transaction(db):
        found = list(_garbled(db, decode_state))
        for number, (table, column, record, _) in enumerate(found):
            kept = private_folder(state_dir / f"{DAMAGED}-records") / f"{table}-{number}"
            kept.write_bytes(record)
            keep_private(kept)
            db.execute(f"DELETE FROM {table} WHERE CAST({column} AS BLOB) = ?", (record,))
    return sorted({table for table, *_ in found})


def _garbled(db: Database, decode_state: Decoder) -> Iterator[tuple[str, str, bytes, GarbledError]]:
    states: tuple[str, Decoder] = "state", lambda stored: decode_state(unpack_state(stored))
    for table, (column, decoder) in (_RECORDS | {"states": states}).items():
        for (record,) in db.execute(f"SELECT CAST({column} AS BLOB) FROM {table}"):
            try:
                decoder(record)
            except GarbledError as error:
                yield table, column, record, error
