"""What the intake has to remember across a restart."""

from collections.abc import Iterable, Mapping

from loadvane.store.database import Database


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


def last_reading(db: Database, point: int, until: int) -> tuple[int, float | None] | None:
    query = "SELECT time, value FROM readings WHERE point = ? AND time <= ? ORDER BY time DESC LIMIT 1"
    row: tuple[int, float | None] | None = db.execute(query, (point, until)).fetchone()
    return row
