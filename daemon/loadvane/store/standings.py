"""How far each meter has got, kept beside its site's state."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from loadvane.store.database import Database

Stage = Literal["waiting", "learning", "profile", "trained"]


class Standing(NamedTuple):
    point: int
    stage: Stage
    judged_until: int
    read_until: int


def write_standings(db: Database, site: str, standings: Iterable[Standing]) -> None:
    db.execute("DELETE FROM standings WHERE site = ?", (site,))
    db.executemany("INSERT INTO standings VALUES (?, ?, ?, ?, ?)", ((site, *row) for row in standings))


def read_standings(db: Database) -> dict[int, Standing]:
    """By point. A meter has none until the pipeline has taken it up."""
    rows = db.execute(f"SELECT {', '.join(Standing._fields)} FROM standings")
    return {row[0]: Standing._make(row) for row in rows}
