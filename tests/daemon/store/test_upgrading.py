import json
import sqlite3
from contextlib import closing
from zipfile import ZipFile

import pytest

from loadvane.errors import StateError
from loadvane.store.alarms import find_alarms
from loadvane.store.database import open_database
from loadvane.store.migrations import MIGRATIONS, current_version
from tests.daemon.pipeline.site_rig import Rig
from tests.daemon.store.fixture import END, FOLDER, MODELS, POINTS, contents, layout, readings

VERSIONS = range(1, current_version() + 1)


def described(version):
    return json.loads((FOLDER / f"{version}.json").read_text(encoding="utf-8"))


def unpack(version, tmp_path):
    with ZipFile(FOLDER / f"{version}.zip") as backup:
        backup.extractall(tmp_path / "state")
    return tmp_path / "state"


@pytest.fixture
def migrations():
    real = list(MIGRATIONS)
    yield MIGRATIONS
    MIGRATIONS[:] = real


def test_what_is_stored_has_not_changed_without_a_new_version(db):
    advice = "If this version is released, add to store/migrations.py. Then run `make fixture`."
    assert layout(db) == described(current_version())["layout"], advice


@pytest.mark.parametrize("version", VERSIONS)
def test_every_version_opens_whole_and_ends_up_like_a_new_database(version, tmp_path):
    with open_database(unpack(version, tmp_path)) as db:
        assert contents(db) == described(version)["contents"]
        assert layout(db) == described(current_version())["layout"]


@pytest.mark.parametrize("version", VERSIONS)
def test_an_alarm_from_any_version_clears_when_its_fault_ends(version, tmp_path):
    with open_database(unpack(version, tmp_path), durable=False) as db:
        (alarm,), rig = find_alarms(db, listed=True), Rig(db, tmp_path, POINTS, models=MODELS)

        rig.run(readings()[END:])

        assert find_alarms(db, ids=[alarm.id])[0].cleared
        assert rig.forecasts()["ga_tcn"][END:].notna().all()


def test_the_migrations_that_are_due_run_once_and_in_order(tmp_path, migrations):
    state = unpack(1, tmp_path)
    migrations.append(lambda db: db.execute("CREATE TABLE added AS SELECT 1 AS number"))
    migrations.append(lambda db: db.execute("UPDATE added SET number = number + 1"))
    with open_database(state):
        migrations.append(lambda db: db.execute("UPDATE added SET number = number * 10"))

    for _ in range(2):
        with open_database(state) as db:
            assert db.execute("SELECT number FROM added").fetchall() == [(20,)]
            assert contents(db) == described(1)["contents"]


def test_a_migration_that_fails_leaves_the_old_version_as_it_was(tmp_path, migrations):
    state = unpack(1, tmp_path)
    migrations.append(lambda db: db.execute("DROP TABLE readings"))
    migrations.append(lambda db: db.execute("UPDATE missing SET number = 1"))

    with pytest.raises(StateError, match="missing"), open_database(state):
        pass

    del migrations[-2:]
    with closing(sqlite3.connect(state / "loadvane.db")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
    with open_database(state) as db:
        assert contents(db) == described(1)["contents"]
