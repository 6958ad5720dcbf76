from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest

from loadvane.clock import DAY
from loadvane.config.loading import parse_settings
from loadvane.service import housekeeper
from loadvane.service.housekeeper import MB, Housekeeper
from loadvane.store import retention
from loadvane.store.problems import recent_problems
from loadvane.store.spool import stored_range
from tests.meters import START, Meters, at, every

DAYS = 1440
SITE = {"timezone": "UTC", "points": {"main": {"kind": "power"}}}
INFLUXDB = {"influxdb": {"database": "building"}}


@pytest.fixture
def tidy(db, tmp_path):
    def run(more=None, **limits):
        table = {"state_dir": tmp_path / "state", "sites": {"hq": SITE}, "retention": limits}
        keeper = Housekeeper(parse_settings(table | (more or {}), "the test"))
        keeper.tidy(db, Event())
        return keeper.health().problem

    return run


def filled(db, days, minutes=10, start=0, kind="power", **point):
    values = np.random.default_rng(0).uniform(1, 2, days * DAYS // minutes)
    values = values.cumsum() if kind == "counter" else values
    return Meters(db, kind=kind, **point).add(every(minutes, values.tolist(), start))


def days_of_readings(meters):
    first, last = stored_range(meters.db, "telemetry", meters.id())
    return (last - first) / DAY


def test_by_default_nothing_goes_for_its_age(db, tidy):
    meters = filled(db, 30, start=-12 * 365 * DAYS)

    assert tidy() is None
    assert round(days_of_readings(meters)) == 30


@pytest.mark.parametrize("kind", ["power", "counter", "energy"])
def test_steps_outlive_their_readings_through_a_change_of_settings_and_an_older_import(db, tidy, kind):
    meters = filled(db, 30, kind=kind)
    before = meters.rows()

    assert tidy(readings="10d") is None
    assert 10 <= days_of_readings(meters) < 11
    meters.configure(kind=kind, on_change=kind == "power")
    meters.add(every(10, [1, 2, 3, 4, 5, 6, 7], -20 * DAYS))

    after = meters.rows()
    assert after["time"][0] < START - 19 * DAY
    kept = after[np.isin(after["time"], before["time"])]
    assert len(kept) == len(before)
    np.testing.assert_allclose(kept["value"][:-1], before["value"][:-1])
    assert not kept["estimated"].any()


@pytest.mark.parametrize("kind", ["power", "energy"])
def test_steps_without_readings_follow_a_change_of_step(db, tidy, kind):
    meters = filled(db, 12, minutes=5, kind=kind)
    hourly = meters.values()
    meters.configure("15min", kind=kind)
    meters.roll()
    tidy(readings="3d")

    meters.configure("1h", kind=kind)
    meters.roll()
    np.testing.assert_allclose(meters.values(), hourly)
    assert None not in meters.judged()

    meters.configure("30min", kind=kind)
    meters.roll()
    halves = np.reshape(meters.values()[: 2 * len(hourly)], (-1, 2))
    np.testing.assert_allclose(halves.sum(axis=1) if kind == "energy" else halves.mean(axis=1), hourly)
    assert meters.judged()[0] is None  # it is only an estimate


def test_age_never_takes_what_influxdb_lacks_or_what_is_not_yet_in_the_steps(db, tidy):
    meters = filled(db, 30)
    tidy(INFLUXDB, readings="3d")
    assert round(days_of_readings(meters)) == 30

    db.execute("DELETE FROM spool")
    meters.store([(10 * DAYS + 1, 5.0)])
    db.execute("DELETE FROM spool")
    tidy(INFLUXDB, readings="3d")
    assert days_of_readings(meters) >= 20

    meters.roll()
    tidy(INFLUXDB, readings="3d")
    assert days_of_readings(meters) < 4


def test_at_the_size_limit_what_influxdb_has_goes_first_and_a_real_loss_is_reported(db, tidy):
    sent, unsent = filled(db, 40, minutes=1), filled(db, 40, minutes=1)
    db.execute("DELETE FROM spool WHERE point = ?", (sent.id(),))
    steps = unsent.values()

    assert tidy(INFLUXDB, max_size_mb=3) is None
    assert days_of_readings(sent) < round(days_of_readings(unsent)) == 40

    assert "InfluxDB had not got them" in tidy(INFLUXDB, max_size_mb=1)
    assert retention.bytes_used(db) < MB
    assert 2 < days_of_readings(unsent) < 40
    assert unsent.values() == steps
    assert {problem.reason for problem in recent_problems(db)} == {
        "readings that InfluxDB has dropped",
        "readings dropped",
    }


def test_steps_go_last_and_never_those_that_the_models_need(db, tidy):
    meters = filled(db, 1800, minutes=60)

    assert "Old steps and alarms were dropped" in tidy(max_size_mb=1)
    assert at(0) < meters.rows()["time"][0] <= at(1000 * DAYS)


def test_nothing_makes_way_for_an_import_until_that_is_in_the_steps(db, tidy):
    old, imported = filled(db, 900, minutes=60), Meters(db, kind="power")
    imported.store(every(1, range(40 * DAYS)))
    sites = {"sites": {imported.name: {"timezone": "UTC", "points": {"m": {"kind": "power"}}}}}

    tidy(sites, max_size_mb=1)

    assert days_of_readings(old) > 899


def test_a_disk_that_something_else_has_filled_costs_readings_but_no_step(db, tidy, monkeypatch):
    meters = filled(db, 900, minutes=60)
    steps = meters.values()
    monkeypatch.setattr(housekeeper.shutil, "disk_usage", lambda _: SimpleNamespace(free=100 * MB))
    assert "only 100 MB left" in tidy()
    assert days_of_readings(meters) > 899

    monkeypatch.setattr(housekeeper.shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    assert "because the disk was full" in tidy()
    assert days_of_readings(meters) < 5
    assert meters.values() == steps
