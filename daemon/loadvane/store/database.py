"""Open the database, and bring it to the current version."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.resources import files
from pathlib import Path

from loadvane.errors import StateError
from loadvane.store.folder import DATABASE, DATABASE_FILES, keep_private, make_state_folder
from loadvane.store.migrations import MIGRATIONS, current_version

WAIT_SECONDS = 60
Database = sqlite3.Connection


@contextmanager
def open_database(state_dir: Path, *, durable: bool = True) -> Iterator[Database]:
    """Connect this thread, creating the folder and the database if need be."""
    path = state_dir / DATABASE
    with ExitStack() as stack:
        try:
            make_state_folder(state_dir)
            db = sqlite3.connect(path, timeout=WAIT_SECONDS, isolation_level=None)
            stack.callback(db.close)
            # Before the first read, as SQLite gives its log the mode and the owner of the database.
            for name in DATABASE_FILES:
                keep_private(state_dir / name)
            _prepare(db, path, durable)
        except (OSError, sqlite3.Error) as error:
            reason = getattr(error, "strerror", error)
            advice = (
                "Start the daemon, which saves what it can, or restore a backup."
                if type(error) is sqlite3.DatabaseError  # its subclasses are for faults other than damage
                else "Check state_dir, and which user you are."
            )
            raise StateError(f"Cannot use {path}: {reason}. {advice}") from None
        yield db


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    """All or nothing. Keep it short: every other writer waits for it."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


@contextmanager
def snapshot(db: Database) -> Iterator[None]:
    """For many small queries, which would otherwise each take and release a lock. No writer waits for it."""
    db.execute("BEGIN")
    with db:
        yield


def defer_syncs(db: Database) -> None:
    """A power cut may undo this connection's last commits, but cannot damage the database."""
    db.execute("PRAGMA synchronous = NORMAL")


def installation_id(db: Database) -> str:
    return str(db.execute("SELECT id FROM installation").fetchone()[0])


def known_version(db: Database, origin: Path) -> int:
    """0 for an empty database. A newer one is refused."""
    version = int(db.execute("PRAGMA user_version").fetchone()[0])
    if version > current_version():
        raise StateError(f"{origin} was written by a newer loadvane (schema {version}). Upgrade to open it.")
    return version


def _prepare(db: Database, path: Path, durable: bool) -> None:
    version = known_version(db, path)
    # A live commit changes a few bytes on each of several pages, so small ones halve the wear on flash.
    db.execute("PRAGMA page_size = 1024")
    db.execute("PRAGMA wal_autocheckpoint = 4000")
    db.execute("PRAGMA temp_store = MEMORY")  # or a statement of many rows keeps its journal in a file
    db.execute("PRAGMA journal_mode = WAL")
    # A message is acknowledged once it is committed, so a commit has to survive a power cut.
    db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
    if version == current_version():
        return
    with transaction(db):
        version = known_version(db, path)  # another process may have come first
        for change in MIGRATIONS[version - 1 :] if version else [_create_tables]:
            change(db)
        db.execute(f"PRAGMA user_version = {current_version()}")


def _create_tables(db: Database) -> None:
    # One statement at a time, because executescript would commit the transaction.
    for script in sorted((files("loadvane.store") / "schema").iterdir(), key=str):
        for statement in script.read_text(encoding="utf-8").split(";\n"):
            db.execute(statement)
