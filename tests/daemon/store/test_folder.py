import os
import stat

import pytest

from loadvane.pipeline.lock import exclusive
from loadvane.store.backup import restore_backup, write_backup
from loadvane.store.database import open_database
from loadvane.store.models import save_model

SERVICE_USER = 12345


@pytest.fixture(autouse=True)
def careless_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def use(state):
    """The status of each file and folder, while all are in use."""
    with exclusive(state), open_database(state, durable=False):
        save_model(state, "hq", b"weights")
        found = {path.name: path.stat() for path in state.rglob("*")}
    assert {"lock", "loadvane.db", "loadvane.db-wal", "loadvane.db-shm", "models"} < found.keys()
    return found


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("was_there", [False, True])
def test_the_state_is_for_its_owner_alone(tmp_path, was_there):
    state = tmp_path / "state"
    if was_there:
        (state / "models").mkdir(parents=True)
        (state / "loadvane.db").touch()

    assert not [name for name, status in use(state).items() if status.st_mode & 0o077]
    assert mode(state) == 0o700


def test_a_folder_with_other_things_in_it_stays_open_but_the_state_in_it_does_not(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "notes.txt").touch()

    assert [name for name, status in use(tmp_path).items() if status.st_mode & 0o077] == ["notes.txt"]
    assert mode(tmp_path) == 0o755


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_what_root_leaves_belongs_to_the_services_user(tmp_path):
    state = tmp_path / "state"
    state.mkdir()
    os.chown(state, SERVICE_USER, SERVICE_USER)

    assert {status.st_uid for status in use(state).values()} == {SERVICE_USER}

    restore_backup(write_backup(state, tmp_path), state)

    assert {(p.stat().st_uid, mode(p) & 0o077) for p in state.rglob("*")} == {(SERVICE_USER, 0)}
