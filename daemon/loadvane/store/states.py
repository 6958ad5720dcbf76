"""Each site's pipeline state, as JSON."""

from loadvane.store.database import Database


def read_state(db: Database, site: str) -> bytes | None:
    row = db.execute("SELECT state FROM states WHERE site = ?", (site,)).fetchone()
    return None if row is None else bytes(row[0])


def write_state(db: Database, site: str, state: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO states VALUES (?, ?)", (site, state))
