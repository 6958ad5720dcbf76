"""Each point's identity. Everything stored about it goes by its id, so that history survives a new name."""

from typing import NamedTuple

from loadvane.store.database import Database


class StoredPoint(NamedTuple):
    id: int
    site: str
    name: str
    heard_at: int | None
    changed_from: int | None
    complete_until: int | None

    @property
    def has_readings(self) -> bool:
        return bool(self.heard_at or self.complete_until or self.changed_from)


def point_id(db: Database, site: str, name: str) -> int:
    """The point's id, which is made on first use."""
    find = "SELECT id FROM points WHERE site = ? AND name = ?"
    if (row := db.execute(find, (site, name)).fetchone()) is None:
        db.execute("INSERT OR IGNORE INTO points (site, name) VALUES (?, ?)", (site, name))
        row = db.execute(find, (site, name)).fetchone()
    return int(row[0])


def points_of(db: Database, site: str) -> list[StoredPoint]:
    rows = db.execute(
        f"SELECT {', '.join(StoredPoint._fields)} FROM points WHERE site = ? ORDER BY name", (site,)
    )
    return list(map(StoredPoint._make, rows))


def mark_complete(db: Database, point: int, until: int) -> None:
    """Let the point's steps close up to `until`, although no later reading has come."""
    db.execute(
        """UPDATE points SET complete_until = max(?2, coalesce(complete_until, ?2)),
                             changed_from = min(?2, coalesce(changed_from, ?2))
           WHERE id = ?1""",
        (point, until),
    )


def sites_with_new_readings(db: Database) -> set[str]:
    return {site for (site,) in db.execute("SELECT DISTINCT site FROM points WHERE changed_from NOT NULL")}
