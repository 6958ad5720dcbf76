"""How far each receiver has got through the alarms' events."""

from collections.abc import Collection
from typing import TypeVar

import msgspec

from loadvane.store.database import Database
from loadvane.store.records import GarbledError, decode

Progress = TypeVar("Progress")


def load_progress(db: Database, receiver: str, form: type[Progress]) -> Progress | None:
    """A receiver whose record is damaged starts as a new one, which may repeat an alarm but loses none."""
    row = db.execute("SELECT progress FROM deliveries WHERE receiver = ?", (receiver,)).fetchone()
    try:
        return None if row is None else decode(row[0], form)
    except GarbledError:
        return None


def save_progress(db: Database, receiver: str, progress: object) -> None:
    db.execute("INSERT OR REPLACE INTO deliveries VALUES (?, ?)", (receiver, msgspec.json.encode(progress)))


def forget_receivers(db: Database, *, keep: Collection[str]) -> None:
    db.execute(f"DELETE FROM deliveries WHERE receiver NOT IN ({', '.join('?' * len(keep))})", list(keep))


def last_sequence(db: Database, recorded_before: int | None = None) -> int:
    row = db.execute(
        "SELECT sequence FROM alarm_events WHERE ?1 IS NULL OR recorded < ?1 ORDER BY 1 DESC LIMIT 1",
        (recorded_before,),
    ).fetchone()
    return 0 if row is None else int(row[0])
