"""The settings that `loadvane tune` found."""

from typing import Any, NamedTuple

import msgspec

from loadvane.store.database import Database
from loadvane.store.records import decode


class Tuning(NamedTuple):
    choice: dict[str, Any]
    time: int
    gain: float


def tunings_of(db: Database, site: str) -> dict[str, Tuning]:
    """By member."""
    rows = db.execute("SELECT member, choice, time, gain FROM tunings WHERE site = ?", (site,))
    return {member: Tuning(decode(choice, dict), time, gain) for member, choice, time, gain in rows}


def keep_tuning(db: Database, site: str, member: str, tuning: Tuning) -> None:
    row = site, member, msgspec.json.encode(tuning.choice), tuning.time, tuning.gain
    db.execute("INSERT OR REPLACE INTO tunings VALUES (?, ?, ?, ?, ?)", row)


def drop_tuning(db: Database, site: str, member: str) -> None:
    db.execute("DELETE FROM tunings WHERE site = ? AND member = ?", (site, member))
