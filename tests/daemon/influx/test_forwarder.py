"""Forwarding to a real InfluxDB."""

from threading import Event, Thread

import httpx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from structlog.testing import capture_logs

from loadvane.alarms.alarm import Alarm, Transition
from loadvane.alarms.alarm import Event as AlarmEvent
from loadvane.clock import DAY, HOUR, MINUTE, SECOND, now
from loadvane.influx.client import InfluxClient, InfluxError, literal, probe
from loadvane.influx.forwarder import Forwarder
from loadvane.influx.lines import line, series_key, tag_value
from loadvane.store import spool
from loadvane.store.alarms import record_events
from loadvane.store.database import transaction
from loadvane.store.forecasts import Expected, Issued, add_forecasts
from loadvane.store.problems import recent_problems
from loadvane.store.steps import replace_steps
from loadvane_models.detect.conditions import Kind
from loadvane_models.series.pieces import STEP
from tests.servers import InfluxDB, wait_for

START = now() // HOUR * HOUR - 6 * HOUR


def values(influxdb):
    return [(row["time"], row["value"]) for row in influxdb.query("SELECT value FROM telemetry")]


def test_whole_numbers_and_fractions_share_a_float_field_and_gaps_are_not_written(influxdb, store, drain):
    store([(START, 21), (START + 1, 21.5), (START + 2, None), (START + 3, 1e36)])

    drain(influxdb.url)

    assert values(influxdb) == [(START, 21), (START + 1, 21.5), (START + 3, 1e36)]
    assert influxdb.query("SHOW FIELD KEYS") == [{"fieldKey": "value", "fieldType": "float"}]
    assert influxdb.query("SHOW SERIES") == [{"key": "telemetry,point=main,site=hq"}]


def test_the_expectation_joins_its_forecast_without_overwriting_it(influxdb, db, store, drain):
    point = store([])
    with transaction(db):
        add_forecasts(db, point, [Issued(START, 10, 8, 12, 11, None, 9)], [])
    drain(influxdb.url)
    before = influxdb.query("SELECT * FROM forecasts")
    with transaction(db):
        add_forecasts(db, point, [], [Expected(START, 7, 5, 9)])

    drain(influxdb.url)

    after = influxdb.query("SELECT * FROM forecasts")
    assert all(row in after for row in before)
    assert {row["model"]: (row["forecast"], row["lower"], row["upper"]) for row in after} == {
        "blend": (10, 8, 12),
        "ga_tcn": (11, None, None),
        "profile": (9, None, None),
        "expectation": (7, 5, 9),
    }


def test_a_point_beyond_retention_is_reported_once_and_can_be_sent_again(influxdb, db, store, drain):
    influxdb.query('ALTER RETENTION POLICY "autogen" ON building DURATION 2d SHARD DURATION 1h')
    store([(START - 30 * DAY, -1), *((START + i * SECOND, i) for i in range(499))])

    drain(influxdb.url)
    store([(START + HOUR, 500)])
    drain(influxdb.url)

    assert len(values(influxdb)) == 500
    (problem,) = recent_problems(db)
    assert (problem.subject, problem.times) == ("hq/main", 1)
    assert "retention" in problem.detail

    influxdb.query('ALTER RETENTION POLICY "autogen" ON building DURATION INF')
    with transaction(db):
        assert spool.requeue_refused(db) == 1
    drain(influxdb.url)
    assert values(influxdb)[0] == (START - 30 * DAY, -1)


def test_readings_wait_out_an_outage_with_one_warning(influxdb, db, store, settings_for, monkeypatch):
    monkeypatch.setattr("loadvane.influx.forwarder.FIRST_PAUSE_SECONDS", 0.01)
    influxdb.stop()
    forwarder, stop = Forwarder(settings_for(influxdb.url)), Event()
    thread = Thread(target=forwarder.run, args=(stop,), daemon=True)
    readings = [(START + i * MINUTE, i) for i in range(30)]

    with capture_logs() as logs:
        thread.start()
        for reading in readings:
            store([reading])
        wait_for(lambda: forwarder.health().figures["failed_writes"] >= 4)
        assert "cannot be reached" in forwarder.health().problem
        influxdb.start()
        wait_for(lambda: spool.waiting_ranges(db) == 0)
        stop.set()
        thread.join()

    assert values(influxdb) == readings
    assert forwarder.health().problem is None
    assert [entry["log_level"] for entry in logs] == ["warning", "info"]


def test_a_missing_database_is_created_but_not_by_a_probe(influxdb, store, drain, settings_for):
    name = 'plant "A"; east'
    store([(START, 1)])

    assert probe(settings_for(influxdb.url, database="other").influxdb) is None
    assert influxdb.query("SHOW DATABASES") == [{"name": "building"}]
    drain(influxdb.url, database=name)

    assert len(influxdb.query("SELECT * FROM telemetry", name)) == 1


def test_logins_are_checked_and_never_quoted(tmp_path, store, drain, settings_for):
    server = InfluxDB(tmp_path / "guarded")
    server.environment["INFLUXDB_HTTP_AUTH_ENABLED"] = "true"
    (tmp_path / "password").write_text("sésame:1\n", encoding="utf-8")
    login = {"username": "writer", "password": {"file": str(tmp_path / "password")}}
    store([(START, 1)])

    with server:
        for statement in (
            "CREATE USER boss WITH PASSWORD 'x' WITH ALL PRIVILEGES",
            "CREATE DATABASE building; CREATE USER writer WITH PASSWORD 'sésame:1'",
            "GRANT WRITE ON building TO writer",
        ):
            httpx.post(f"{server.url}/query", data={"q": statement}, auth=("boss", "x")).raise_for_status()
        refusal = probe(settings_for(server.url, username="writer", password="hunter2").influxdb)
        assert "401" in refusal
        assert "hunter2" not in refusal
        assert "database not found" in probe(settings_for(server.url, database="x", **login).influxdb)
        with pytest.raises(InfluxError, match="database not found"):
            drain(server.url, database="x", **login)

        assert probe(settings_for(server.url, **login).influxdb) is None
        assert drain(server.url, **login).health().figures["lines_written"] == 1


def test_any_name_or_message_stays_text(influxdb, settings_for):
    awkward = st.text(st.sampled_from("ab ,=\"'\\\n\r\t#é;"), min_size=1, max_size=8)
    times = iter(range(START, START + HOUR))

    @given(name=awkward, message=awkward)
    def check(name, message):
        time = next(times)
        client.write([line(series_key("m", point=name, site="s"), {"text": message, "v": 1}, time)])

        rows = influxdb.query(f"SELECT * FROM m WHERE time = {time}ms AND point = {literal(stored(name))}")
        text = " ".join(message.splitlines())
        assert rows == [{"time": time, "point": stored(name), "site": "s", "text": text, "v": 1}]

    def stored(name):
        assert tag_value(name) == name or "\\" in name or not name.isprintable()
        return tag_value(name)

    with InfluxClient(settings_for(influxdb.url).influxdb) as client:
        check()


def test_steps_and_alarms_are_written_and_can_all_be_sent_again(influxdb, db, store, drain):
    point = store([(START, 5.0)])
    steps = np.array([(START - 100 * DAY, 4, 1, False), (START, 5, 0.5, True)], STEP)
    alarm = Alarm(
        id="a1", site="hq", meter="main", point=point, key="k", kind=Kind.SUDDEN, onset=0, raised=START
    )
    alarms = [replace(alarm, message='Say "hi"'), replace(alarm, id="a2", meter="", point=None)]
    with transaction(db):
        replace_steps(db, point, 0, START + HOUR, steps)
        record_events(db, [AlarmEvent(Transition.RAISED, START, alarm) for alarm in alarms], START)

    for _ in range(2):
        assert drain(influxdb.url).health().figures["lines_written"] == 5
        assert drain(influxdb.url).health().figures["lines_written"] == 0

        rows = influxdb.query("SELECT value, completeness, estimated FROM steps")
        assert [tuple(row.values()) for row in rows] == steps.tolist()
        rows = influxdb.query("SELECT message, point, id FROM alarms WHERE event = 'raised'")
        assert [tuple(row.values()) for row in rows] == [
            (START, 'Say "hi"', "main", "a1"),
            (START, "", None, "a2"),
        ]
        influxdb.query("DROP DATABASE building")
        with transaction(db):
            spool.requeue_everything(db)
