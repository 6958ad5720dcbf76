"""Each site's pipeline state, as JSON. It is rewritten every step, so it is compressed to spare the disk."""

import zlib

from loadvane.store.database import Database
from loadvane.store.records import decoding


def read_state(db: Database, site: str) -> bytes | None:
    row = db.execute("SELECT state FROM states WHERE site = ?", (site,)).fetchone()
    return None if row is None else unpack_state(row[0])


def unpack_state(stored: bytes) -> bytes:
    with decoding("site's state"):  # zlib's checksum also finds a digit that has changed
        return zlib.decompress(stored)


def write_state(db: Database, site: str, state: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO states VALUES (?, ?)", (site, zlib.compress(state, 1)))


def sites_that_lost_their_state(db: Database) -> set[str]:
    """Standings are only ever written together with a state."""
    return {site for (site,) in db.execute("SELECT site FROM standings EXCEPT SELECT site FROM states")}
