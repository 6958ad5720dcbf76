"""A disk that is full, and a database that is damaged."""

import resource
import shutil
import sqlite3
from contextlib import closing

import pytest

from loadvane.store.database import installation_id, open_database
from loadvane.store.salvage import damaged_copies, salvage
from tests.meters import Meters, every
from tests.running import Building
from tests.servers import wait_for

PAGE = 1024


def overwrite(state_dir, table, share=0.5):
    """Ruin one of the table's leaves."""
    with closing(sqlite3.connect(state_dir / "loadvane.db")) as db:
        query = "SELECT pageno FROM dbstat WHERE name = ? AND pagetype = 'leaf' ORDER BY path"
        pages = db.execute(query, (table,)).fetchall()
    with (state_dir / "loadvane.db").open("r+b") as file:
        file.seek((pages[int(len(pages) * share)][0] - 1) * PAGE)
        file.write(b"\xff" * PAGE)


def test_with_no_room_at_all_the_alarm_still_gets_out_once_and_no_reading_is_lost(gateway):
    daemon = gateway.process
    with Building(gateway.broker) as building:
        daemon.start()
        gateway.send(range(100))
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        gateway.send(range(100, 200))
        (notice,) = daemon.wait_for(gateway.notices, "the alarm")
        (event,) = daemon.wait_for(lambda: building.messages("hq/alarms"), "the alarm on MQTT")
        gateway.send(range(200, 300))

        assert (event["id"], event["severity"]) == (notice["id"], "critical")
        assert gateway.healthz().status_code == 503
        assert "disk: Nothing can be written" in daemon.command("status").stdout
        assert len(gateway.notices()) == 1

        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        daemon.wait_for(lambda: gateway.values() == list(range(300)), "every reading")
        daemon.wait_for(lambda: building.latest("hq/alarms")["event"] == "cleared", "the all clear")
        assert [alarm.id for alarm in gateway.alarms()] == [notice["id"]]


def test_a_database_found_damaged_is_salvaged_and_the_brokers_backlog_still_comes(gateway):
    gateway.start().send(range(3000))
    wait_for(lambda: len(gateway.values()) == 3000)
    gateway.stop()
    overwrite(gateway.state_dir, "readings", share=0.99)  # where the next reading goes
    gateway.send(range(3000, 3010))

    gateway.launch()
    (notice,) = wait_for(gateway.notices, "the alarm")

    wait_for(lambda: gateway.values()[-10:] == list(range(3000, 3010)), "the backlog")
    assert gateway.values()[:2500] == list(range(2500))
    (copy,) = damaged_copies(gateway.state_dir)
    assert str(copy) in notice["message"]
    shutil.rmtree(copy)
    wait_for(lambda: ("cleared", "loadvane's database was damaged") in gateway.told(), "the all clear")


def test_a_file_that_is_no_database_is_kept_and_the_daemon_starts_afresh(gateway):
    gateway.state_dir.mkdir()
    (gateway.state_dir / "loadvane.db").write_bytes(b"rubbish" * 1000)

    gateway.start().send(range(3))

    wait_for(lambda: gateway.values() == [0, 1, 2])
    assert (damaged_copies(gateway.state_dir)[0] / "loadvane.db").read_bytes() == b"rubbish" * 1000
    assert "database" in gateway.problems()


@pytest.mark.parametrize("table", ["readings", "steps", "points"])
def test_salvage_loses_only_the_damaged_page_and_never_mixes_up_points(tmp_path, table):
    with open_database(tmp_path) as db:
        meters = Meters(db, kind="power").add(every(30, range(5000)))
        steps, identity = meters.values(), installation_id(db)
    overwrite(tmp_path, table)

    assert table in salvage(tmp_path)

    with open_database(tmp_path) as meters.db:
        meters.roll()
        (readings,) = meters.db.execute("SELECT count(*) FROM readings").fetchone()
        assert meters.db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        assert installation_id(meters.db) == identity
        if table == "points":
            assert (readings, meters.id()) == (0, 2)
        else:
            assert 5000 - PAGE / 15 < readings <= 5000
            assert meters.values() == steps
