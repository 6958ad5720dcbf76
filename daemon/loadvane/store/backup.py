"""A backup is one zip file: a snapshot of the database, and the state folder's other files."""

import os
import re
import shutil
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from loadvane import clock
from loadvane.errors import StateError
from loadvane.store.database import WAIT_SECONDS, Database, installation_id, known_version, open_database
from loadvane.store.folder import DATABASE, DATABASE_FILES, SUBFOLDERS, keep_private, private_folder

_MEMBER = re.compile(rf"{re.escape(DATABASE)}|({'|'.join(SUBFOLDERS)})/\w[\w.-]*")


def write_backup(state_dir: Path, target: Path) -> Path:
    """Safe while the daemon runs, and changes nothing. In a folder, the backup is named by the time."""
    with _explained(f"Cannot back up {state_dir} to {target}"):
        if target.is_dir():
            target /= f"loadvane-{_stamp()}.zip"
        if target.exists():
            raise StateError(f"{target} already exists. Name another file, or a folder.")
        if not (state_dir / DATABASE).exists():
            raise StateError(f"There is no database in {state_dir}, so there is nothing to back up.")
        with TemporaryDirectory(prefix=".loadvane-", dir=target.parent) as scratch:
            snapshot, packed = Path(scratch, DATABASE), Path(scratch, "backup.zip")
            with _connect(state_dir / DATABASE) as db:
                db.execute("VACUUM INTO ?", (str(snapshot.absolute()),))
            # A gateway's clock may say 1970, which is before zip's time began.
            with ZipFile(packed, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
                _pack_files(archive, state_dir)  # first, before a training replaces a model
                archive.write(snapshot, DATABASE)
            packed.chmod(0o600)
            _flush(packed)
            packed.rename(target)
        _flush(target.parent)
    return target


def restore_backup(source: Path, state_dir: Path) -> Path | None:
    """For the holder of the lock. Gives the folder that now holds what was replaced, if anything was."""
    with (
        _explained(f"Cannot restore {source}"),
        TemporaryDirectory(prefix=".restoring-", dir=state_dir) as scratch,
    ):
        staged = Path(scratch)
        keep_private(staged)
        _unpack(source, staged)
        with _connect(staged / DATABASE) as db:
            if not known_version(db, source):
                raise BadZipFile("its database is not loadvane's")
            if (verdict := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                raise BadZipFile(verdict)
        with open_database(staged) as db:  # an older one is migrated while nothing is at stake
            installation_id(db)
        _require_unused(state_dir / DATABASE)
        kept = set_aside(state_dir, "replaced")
        for path in staged.iterdir():
            path.rename(state_dir / path.name)
        _flush(state_dir)
    return kept


def set_aside(state_dir: Path, label: str) -> Path | None:
    """Move the database and its files to a new subfolder, which is a state folder in its own right."""
    present = [state_dir / name for name in (*DATABASE_FILES, *SUBFOLDERS) if (state_dir / name).exists()]
    if not present:
        return None
    folder = private_folder(Path(mkdtemp(prefix=f"{label}-{_stamp()}-", dir=state_dir)))
    for path in present:
        path.rename(folder / path.name)
    return folder


def _pack_files(archive: ZipFile, state_dir: Path) -> None:
    for path in (path for name in SUBFOLDERS for path in sorted((state_dir / name).glob("*"))):
        name = path.relative_to(state_dir).as_posix()
        if _MEMBER.fullmatch(name) and path.is_file() and not path.is_symlink():
            with suppress(FileNotFoundError):  # a model that is gone is trained again
                archive.write(path, name)


def _unpack(source: Path, staged: Path) -> None:
    with ZipFile(source) as archive:
        names = archive.namelist()
        if DATABASE not in names or not all(map(_MEMBER.fullmatch, names)):
            raise BadZipFile("it holds other files than `loadvane backup` writes")
        needed, free = sum(member.file_size for member in archive.infolist()), shutil.disk_usage(staged).free
        if needed > free:
            raise StateError(f"{source} needs {needed:,} bytes in {staged.parent}, and {free:,} are free.")
        for name in names:
            private_folder((staged / name).parent)
            path = Path(archive.extract(name, staged))
            keep_private(path)
            _flush(path)


def _require_unused(path: Path) -> None:
    """A command such as `import` writes without the lock, and would go on writing to the old database."""
    try:
        with _connect(path, wait_seconds=1) as db:
            db.execute("PRAGMA journal_mode = DELETE")  # only a lone connection may; it also empties the log
    except sqlite3.Error as error:
        # Any other failure means that it is missing or damaged, which is what a restore is for.
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise StateError(f"Another program has {path} open. Let it finish first.") from None


def _connect(path: Path, wait_seconds: float = WAIT_SECONDS) -> closing[Database]:
    """As it is: neither created nor migrated."""
    uri = f"{path.absolute().as_uri()}?mode=rw"
    return closing(sqlite3.connect(uri, timeout=wait_seconds, isolation_level=None, uri=True))


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise StateError(f"{failure}: {getattr(error, 'strerror', None) or error}.") from None
    except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise StateError(f"{failure}: it is damaged, or no backup ({error}).") from None


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _stamp() -> str:
    return re.sub("[-:]", "", clock.iso(clock.now()))
