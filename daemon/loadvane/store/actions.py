"""The queue through which everyone else asks the pipeline for a change."""

from typing import NamedTuple

from loadvane.store.database import Database


class Outcome(NamedTuple):
    message: str
    refused: bool = False


def append_action(db: Database, action: bytes, now: int) -> int:
    return db.execute("INSERT INTO actions (time, action) VALUES (?, ?)", (now, action)).lastrowid or 0


def waiting_actions(db: Database) -> list[tuple[int, bytes]]:
    return db.execute("SELECT id, action FROM actions WHERE outcome IS NULL ORDER BY id").fetchall()


def finish_action(db: Database, action_id: int, outcome: Outcome) -> None:
    db.execute("UPDATE actions SET outcome = ?, refused = ? WHERE id = ?", (*outcome, action_id))


def outcome_of(db: Database, action_id: int) -> Outcome | None:
    message, refused = db.execute(
        "SELECT outcome, refused FROM actions WHERE id = ?", (action_id,)
    ).fetchone()
    return None if message is None else Outcome(message, bool(refused))
