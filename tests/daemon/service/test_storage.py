"""A disk that is full, and a database that is damaged."""

import resource
import shutil
import sqlite3
import time
import zlib
from contextlib import closing
from itertools import count
from threading import Event

import pytest

from loadvane.alarms.actions import AlarmAction, Verb
from loadvane.clock import millis
from loadvane.errors import StateError
from loadvane.pipeline.requests import submit
from loadvane.pipeline.state import SiteState
from loadvane.service.recovery import mend, replace_lost_states
from loadvane.simulate.office import leave_lights_on
from loadvane.store.database import installation_id, open_database
from loadvane.store.faults import Trouble
from loadvane.store.integrity import require_sound
from loadvane.store.salvage import damaged_copies, salvage
from tests.daemon.pipeline.site_rig import METER, Rig, day, office
from tests.daemon.pipeline.test_vigil import FOUR, live, without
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


def test_damage_that_nothing_reads_is_found_by_the_periodic_check(gateway, monkeypatch):
    with open_database(gateway.state_dir) as db:
        Meters(db, kind="power").store(every(1, range(3000)))  # of a site that is no longer watched
    overwrite(gateway.state_dir, "readings")
    monkeypatch.setattr("loadvane.service.housekeeper.FIRST_CHECK_SECONDS", 0)

    gateway.launch()

    wait_for(lambda: ("raised", "loadvane's database was damaged") in gateway.told(), "the alarm")
    with open_database(gateway.state_dir) as db:
        require_sound(db, SiteState.decode, Event())


def test_a_check_that_is_under_way_gives_way_to_a_stop(db):
    Meters(db, kind="power").store(every(1, range(3000)))
    steps, stop = count(), Event()
    stop.set()
    db.set_progress_handler(lambda: time.sleep(0.01) or next(steps) > 300, 10)  # a slow disk

    require_sound(db, SiteState.decode, stop)

    assert next(steps) < 300


@pytest.mark.parametrize("garbled", [b"rubbish", zlib.compress(b'{"meters": 7}')])
def test_a_state_that_cannot_be_decoded_is_replaced_and_the_daemon_goes_on(gateway, garbled):
    with open_database(gateway.state_dir) as db:
        db.execute("INSERT INTO states VALUES ('hq', ?)", (garbled,))
        db.execute("INSERT INTO deliveries VALUES ('mqtt', ?)", (garbled,))

    gateway.launch()

    wait_for(lambda: ("raised", "loadvane's database was damaged") in gateway.told(), "the alarm")
    wait_for(gateway.is_ready)
    gateway.send(range(3))
    wait_for(lambda: gateway.values() == [0, 1, 2])
    assert (gateway.state_dir / "damaged-records" / "states-0").read_bytes() == garbled


def test_a_lost_state_is_learned_again_in_silence_and_keeps_what_people_said(db, tmp_path):
    rig = Rig(db, tmp_path, {"main": METER, "lighting": METER})
    readings = leave_lights_on(leave_lights_on(office(45), day(30, 19), day(32)), day(39, 19), day(42))
    rig.run(readings[: day(41)])
    ended, listed = (next(a for a in rig.alarms()[::n] if a.meter == "main") for n in (1, -1))
    for action in (
        AlarmAction(Verb.ACKNOWLEDGE, "hq", (listed.id,), who="me"),
        AlarmAction(Verb.OUT_OF_SERVICE, "hq", meter="lighting"),
    ):
        submit(rig.settings, action)
    db.execute("UPDATE states SET state = substr(state, 1, 100)")
    told = len(rig.events())
    with pytest.raises(StateError, match="Start the daemon"):
        rig.restart()

    mend(rig.settings, Trouble.GARBLED)
    replace_lost_states(rig.settings)
    rig.restart()
    rig.run(readings)

    alarms = {alarm.id: alarm for alarm in rig.alarms()}
    assert "raised" not in {name for name, _ in rig.events()[told:]}
    assert alarms[ended.id] == ended
    assert (listed.ended, alarms[listed.id].acknowledged_by) == (None, "me")
    assert alarms[listed.id].cleared >= millis(day(42))
    assert rig.runner.state.point(rig.key("lighting")).annunciator.pauses


@pytest.mark.parametrize(("dead", "kind"), [(["main"], "silent"), (list(FOUR), "gateway")])
def test_a_lost_state_gives_no_all_clear_for_a_meter_that_is_still_silent(db, tmp_path, dead, kind):
    rig, readings = Rig(db, tmp_path, FOUR), without(office(1, "5min"), dead, 65, 175)
    live(rig, readings, (0, 120))
    rig.run()
    db.execute("UPDATE states SET state = substr(state, 1, 100)")

    mend(rig.settings, Trouble.GARBLED)
    replace_lost_states(rig.settings)
    rig.restart()
    live(rig, readings, (120, 180))
    assert rig.events() == [("raised", kind)]

    live(rig, readings, (180, 240))
    assert rig.events() == [("raised", kind), ("cleared", kind)]
