"""Open the database, and check its version."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path

from loadvane.errors import StateError

SCHEMA_VERSION = 1
Database = sqlite3.Connection


@contextmanager
def open_database(state_dir: Path, *, durable: bool = True) -> Iterator[Database]:
    """Connect this thread, creating the folder and the database if need be."""
    path = state_dir / "loadvane.db"
    try:
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        db = sqlite3.connect(path, timeout=60, isolation_level=None)
        _prepare(db, path, durable)
    except (OSError, sqlite3.Error) as error:
        reason = getattr(error, "strerror", error)
        raise StateError(f"Cannot use {path}: {reason}. Check state_dir, and which user you are.") from None
    with closing(db):
        yield db


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    """All or nothing. Keep it short: every other writer waits for it."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def installation_id(db: Database) -> str:
    return str(db.execute("SELECT id FROM installation").fetchone()[0])


def _prepare(db: Database, path: Path, durable: bool) -> None:
    version = _version(db)
    if version > SCHEMA_VERSION:
        raise StateError(f"{path} was written by a newer loadvane (schema {version}). Upgrade to open it.")
    db.execute("PRAGMA journal_mode = WAL")
    # A message is acknowledged once it is committed, so a commit has to survive a power cut.
    db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
    if version == 0:
        with transaction(db):
            if _version(db) == 0:  # another process may have come first
                _create_tables(db)


def _version(db: Database) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _create_tables(db: Database) -> None:
    # One statement at a time, because executescript would commit the transaction.
    for script in sorted((files("loadvane.store") / "schema").iterdir(), key=str):
        for statement in script.read_text(encoding="utf-8").split(";\n"):
            db.execute(statement)
    db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
