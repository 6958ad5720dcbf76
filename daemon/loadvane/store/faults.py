"""Tell the faults of the disk and the database from bugs, and find out whether writing works again."""

import errno
import sqlite3
from enum import Enum, auto
from typing import NamedTuple

from loadvane.store.database import Database, transaction
from loadvane.store.records import GarbledError

_UNWRITABLE_CODES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY)
_DAMAGED_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_UNWRITABLE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)
_PROBE_BYTES = 1_000_000


class Trouble(Enum):
    UNWRITABLE = auto()
    DAMAGED = auto()
    GARBLED = auto()  # the file is sound, but not a record in it


class StorageFault(NamedTuple):
    trouble: Trouble
    reason: str


def storage_fault(error: BaseException | None) -> StorageFault | None:
    """What is wrong with the storage, if that is what lies behind the error."""
    if error is None:
        return None
    if isinstance(error, GarbledError):
        return StorageFault(Trouble.GARBLED, str(error))
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in _DAMAGED_CODES:
        return StorageFault(Trouble.DAMAGED, str(error))
    if code in _UNWRITABLE_CODES:
        return StorageFault(Trouble.UNWRITABLE, str(error))
    if isinstance(error, OSError) and error.errno in _UNWRITABLE_ERRORS:
        return StorageFault(Trouble.UNWRITABLE, str(error.strerror).lower())
    return storage_fault(error.__context__)


def prove_writable(db: Database) -> None:
    """Raises unless there is room to go on for a while, in the log and in the database itself."""
    with transaction(db):
        db.execute(f"CREATE TABLE IF NOT EXISTS probe AS SELECT zeroblob({_PROBE_BYTES})")
    empty_log(db)
    with transaction(db):
        db.execute("DROP TABLE probe")


def empty_log(db: Database) -> None:
    """Move what the log holds into the database. The log keeps its space on the disk, for later writes."""
    db.execute("PRAGMA wal_checkpoint(PASSIVE)")
