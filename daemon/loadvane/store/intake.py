"""What the intake has to remember across a restart."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from loadvane.store.database import Database

EARLY_BYTES_KEPT = 50_000_000
_ROW_BYTES = 30


class Presence(NamedTuple):
    time: int
    boot: str


def last_presence(db: Database) -> Presence | None:
    row = db.execute("SELECT time, boot FROM presence").fetchone()
    return None if row is None else Presence(*row)


def note_presence(db: Database, presence: Presence) -> None:
    db.execute("INSERT OR REPLACE INTO presence VALUES (1, ?, ?)", presence)


def keep_early_messages(db: Database, messages: Iterable[tuple[int, str, bytes]]) -> None:
    """Each is a time of arrival, a topic and a payload. The oldest make way."""
    last = "(SELECT coalesce(max(position), 0) FROM early_messages)"
    add = f"INSERT INTO early_messages VALUES ({last} + length(?2) + length(?3) + {_ROW_BYTES}, ?1, ?2, ?3)"
    if db.executemany(add, messages).rowcount > 0:
        db.execute(f"DELETE FROM early_messages WHERE position < {last} - {EARLY_BYTES_KEPT}")


def early_messages(db: Database, after: int, limit: int) -> list[tuple[int, int, str, bytes]]:
    """Each is a position, and what was kept."""
    query = "SELECT * FROM early_messages WHERE position > ? ORDER BY position LIMIT ?"
    return db.execute(query, (after, limit)).fetchall()


def forget_early_messages(db: Database, positions: Iterable[int]) -> None:
    db.executemany("DELETE FROM early_messages WHERE position = ?", zip(positions))


def subscriptions(db: Database) -> set[str]:
    return {topic_filter for (topic_filter,) in db.execute("SELECT filter FROM subscriptions")}


def replace_subscriptions(db: Database, filters: Iterable[str]) -> None:
    db.execute("DELETE FROM subscriptions")
    db.executemany("INSERT INTO subscriptions VALUES (?)", zip(filters))


def add_receipts(db: Database, receipts: Iterable[tuple[int, int, int]]) -> None:
    """Each is a packet id, a digest of the message, and its time of arrival."""
    db.executemany("INSERT OR REPLACE INTO receipts VALUES (?, ?, ?)", receipts)


def last_receipts(db: Database, within: int) -> dict[int, int]:
    """Digests by packet id, for what came at most `within` before the last one."""
    query = "SELECT packet, digest FROM receipts WHERE time >= (SELECT max(time) FROM receipts) - ?"
    return dict(db.execute(query, (within,)).fetchall())


def births(db: Database) -> dict[str, bytes]:
    return dict(db.execute("SELECT topic, birth FROM births").fetchall())


def update_births(db: Database, changed: Mapping[str, bytes | None]) -> None:
    for topic, birth in changed.items():
        if birth is None:
            db.execute("DELETE FROM births WHERE topic = ?", (topic,))
        else:
            db.execute("INSERT OR REPLACE INTO births VALUES (?, ?)", (topic, birth))
