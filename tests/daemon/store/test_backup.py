import sqlite3
from contextlib import closing
from threading import Event, Thread
from zipfile import ZipFile

import pytest
from typer.testing import CliRunner

from loadvane.cli import app
from loadvane.errors import StateError
from loadvane.pipeline.lock import exclusive
from loadvane.store.database import open_database, transaction
from loadvane.store.models import load_model, save_model
from loadvane.store.points import point_id
from loadvane.store.readings import add_readings, readings_between
from tests.servers import wait_for

BATCH = 50


@pytest.fixture
def state(tmp_path):
    settings = 'state_dir = "state #1"\nsites.hq = { timezone = "UTC", points.main.kind = "power" }'
    (tmp_path / "loadvane.toml").write_text(settings)
    add_batch(tmp_path / "state #1", 0)
    return tmp_path / "state #1"


@pytest.fixture
def run(state, tmp_path):
    def run(*arguments):
        options = ["--config", str(tmp_path / "loadvane.toml")]
        return CliRunner().invoke(app, [*map(str, arguments), *options], catch_exceptions=False).output

    return run


@pytest.fixture
def backup(run, tmp_path):
    run("backup", tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def add_batch(state, number):
    with open_database(state, durable=False) as db, transaction(db):
        point, times = point_id(db, "hq", "main"), range(number * BATCH, (number + 1) * BATCH)
        add_readings(db, [(point, time, float(time), None, 0) for time in times])


def values(state):
    with open_database(state) as db:
        return readings_between(db, point_id(db, "hq", "main"), 0, 2**62)["value"].tolist()


def test_a_restore_brings_all_back_and_keeps_what_it_replaces(state, run, tmp_path):
    model = save_model(state, "hq", b"weights")
    run("backup", tmp_path)
    (backup,) = tmp_path.glob("loadvane-*.zip")
    add_batch(state, 1)
    later_model = save_model(state, "hq", b"later")

    said = run("restore", backup)

    (kept,) = state.glob("replaced-*")
    assert str(kept) in said
    assert (len(values(state)), load_model(state, model)) == (BATCH, b"weights")
    assert (len(values(kept)), load_model(kept, later_model)) == (2 * BATCH, b"later")
    assert backup.stat().st_mode & 0o077 == 0


def test_a_backup_taken_during_writes_holds_whole_commits_from_the_log_too(state, run, tmp_path):
    stop, written = Event(), [0]

    def write():
        while not stop.is_set():
            add_batch(state, len(written))
            written.append(len(written))

    with exclusive(state), open_database(state):
        writer = Thread(target=write)
        writer.start()
        try:
            wait_for(lambda: len(written) > 5)
            committed = len(written) * BATCH
            run("backup", tmp_path / "backup.zip")
        finally:
            stop.set()
            writer.join()
    run("restore", tmp_path / "backup.zip")

    restored = values(state)
    assert restored == list(range(len(restored)))
    assert len(restored) >= committed
    assert len(restored) % BATCH == 0


@pytest.mark.parametrize(("hold", "message"), [(exclusive, "Stop it first"), (open_database, "finish first")])
def test_a_restore_is_refused_while_the_state_is_in_use(state, run, backup, hold, message):
    add_batch(state, 1)

    with hold(state), pytest.raises(StateError, match=message):
        run("restore", backup)
    assert len(values(state)) == 2 * BATCH


@pytest.mark.parametrize("database", [None, b"not a database" * 100])
def test_a_restore_needs_no_sound_database_to_replace(state, run, backup, database):
    (state / "loadvane.db").unlink()
    if database:
        (state / "loadvane.db").write_bytes(database)

    run("restore", backup)

    assert len(values(state)) == BATCH


def repack(backup, change):
    with ZipFile(backup) as archive:
        database = archive.extract("loadvane.db", backup.parent)
    with closing(sqlite3.connect(database, isolation_level=None)) as db:
        db.executescript(change)
    with ZipFile(backup, "w") as archive:
        archive.write(database, "loadvane.db")


def flip_a_byte(backup):
    content = bytearray(backup.read_bytes())
    content[len(content) // 2] ^= 0xFF
    backup.write_bytes(content)


def add_a_stray_file(backup):
    with ZipFile(backup, "a") as archive:
        archive.writestr("models/../../stray", "")


LOSE_A_TABLE = "PRAGMA writable_schema = ON; DELETE FROM sqlite_master WHERE name = 'readings'"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda backup: backup.unlink(), "No such file"),
        (lambda backup: backup.write_bytes(backup.read_bytes()[:-100]), "damaged"),
        (flip_a_byte, "damaged"),
        (add_a_stray_file, "other files"),
        (lambda backup: repack(backup, LOSE_A_TABLE), "damaged"),
        (lambda backup: repack(backup, "PRAGMA user_version = 0"), "not loadvane's"),
        (lambda backup: repack(backup, "PRAGMA user_version = 999"), "newer loadvane"),
    ],
)
def test_a_bad_backup_is_refused_and_changes_nothing(state, run, backup, spoil, message):
    before = (state / "loadvane.db").read_bytes()
    spoil(backup)

    with pytest.raises(StateError, match=message):
        run("restore", backup)

    assert (state / "loadvane.db").read_bytes() == before
    assert {path.name for path in state.iterdir()} <= {"loadvane.db", "lock"}


def test_a_backup_replaces_no_file_and_invents_no_database(state, run, backup, tmp_path):
    with pytest.raises(StateError, match="already exists"):
        run("backup", backup)

    (state / "loadvane.db").unlink()
    with pytest.raises(StateError, match="nothing to back up"):
        run("backup", tmp_path)


@pytest.mark.parametrize("name", ["usb", "usb/", "2026.03/"])
def test_a_missing_folder_is_not_taken_for_the_name_of_a_file(run, tmp_path, name):
    with pytest.raises(StateError, match="There is no folder"):
        run("backup", f"{tmp_path}/{name}")

    assert not (tmp_path / name).exists()
