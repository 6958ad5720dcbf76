"""The clock is moved for this process alone."""

import time
from datetime import UTC, datetime

import pytest

from loadvane import clock
from loadvane.clock import DAY, HOUR, MINUTE
from loadvane.pipeline.live import Pipeline
from loadvane.pipeline.state import SiteState
from loadvane.service import clock_check
from loadvane.service.clock_check import ClockCheck
from loadvane.service.timetable import Timetable
from loadvane.store.database import open_database
from loadvane.store.intake import Presence
from loadvane.store.points import point_id
from loadvane.store.states import read_state
from loadvane.store.steps import steps_between
from tests.daemon.ingest.rig import publish
from tests.servers import wait_for


@pytest.fixture
def set_clock(monkeypatch):
    """To so many milliseconds ahead of the truth."""
    real = time.time_ns
    return lambda error: monkeypatch.setattr(time, "time_ns", lambda: real() + error * 1_000_000)


def pipeline_of(gateway):
    return gateway.daemon._working.parts[0]


def frontier(gateway):
    with open_database(gateway.state_dir) as db:
        return SiteState.decode(read_state(db, "hq")).frontier


def test_the_timetable_makes_up_for_years_with_one_run(gateway):
    timetable = Timetable(gateway.settings, Pipeline(gateway.settings, print, lambda: None))
    then = datetime(2026, 1, 1, 12, 10, tzinfo=UTC)

    for job, first in zip(timetable._scheduler.get_jobs(), ("12:10:30", "13:00:02"), strict=True):
        job.next_run_time = job.trigger.get_next_fire_time(None, then)
        assert f"{job.next_run_time:%T}" == first
        assert len(job._get_run_times(then.replace(year=2036))) == 1


def test_in_1970_the_backlog_waits_at_the_broker_until_the_clock_is_set(gateway, set_clock):
    gateway.start().stop()
    gateway.send(range(50), start=clock.now() - HOUR)
    set_clock(MINUTE - clock.now())

    gateway.launch()
    assert "has not been set" in wait_for(gateway.notices, "the alarm")[0]["message"]
    assert not gateway.is_ready()
    set_clock(0)

    wait_for(lambda: gateway.values() == list(range(50)), "the backlog")
    wait_for(lambda: gateway.alarms() and not gateway.alarms(listed=True), "the alarm to clear")


def test_readings_that_a_stale_clock_took_for_the_future_are_stored_once_it_is_set(gateway, set_clock):
    true_time = clock.now()
    set_clock(-3 * DAY)
    gateway.start().send(range(50), start=true_time - HOUR)
    gateway.send([99], start=true_time + DAY)  # this device's own clock is wrong
    assert "dated in the future" in wait_for(gateway.notices, "the alarm")[0]["message"]
    assert gateway.values() == []

    set_clock(0)

    wait_for(lambda: gateway.values() == list(range(50)), "the readings")


def test_a_clock_set_back_halts_the_daemon_but_not_for_ever(gateway, set_clock, monkeypatch):
    gateway.start()
    set_clock(-DAY)
    assert "it has already been" in wait_for(lambda: gateway.problems().get("clock"))

    monkeypatch.setattr(clock_check, "PATIENCE_SECONDS", 0)
    wait_for(gateway.is_ready)


def test_a_jump_ahead_raises_no_silence_and_holds_no_value_and_can_be_undone(gateway, set_clock):
    start = clock.now()
    gateway.start().send(range(180), start=start - 3 * HOUR)
    publish(gateway.broker.port, [("bas/valve", 5)])
    wait_for(lambda: gateway.values("valve"))
    before = pipeline_of(gateway)

    set_clock(10 * DAY)
    before.on_minute()
    wait_for(lambda: pipeline_of(gateway) is not before, "a new pipeline and timetable")
    wait_for(lambda: gateway.values("valve") == [5, None], "the gap")
    publish(gateway.broker.port, [("bas/valve", 6)])
    wait_for(lambda: pipeline_of(gateway).on_minute() or frontier(gateway) > start + 9 * DAY, "the steps")
    gateway.stop()

    assert gateway.alarms() == []
    with open_database(gateway.state_dir) as db:
        assert steps_between(db, point_id(db, "hq", "valve"), start + HOUR, start + 9 * DAY).empty

    set_clock(0)
    assert "Readings deleted: 1." in gateway.process.command("forget-future", "--yes").stdout
    gateway.start()
    wait_for(lambda: start - 2 * HOUR < frontier(gateway) <= clock.now(), "the present to be judged again")
    assert gateway.values() == list(range(180))


@pytest.mark.parametrize(("away", "values"), [(5 * MINUTE, [5]), (3 * HOUR, [5, None])])
def test_a_value_that_is_reported_on_change_does_not_hold_through_a_long_outage(
    gateway, set_clock, away, values
):
    set_clock(-away)
    gateway.start()
    publish(gateway.broker.port, [("bas/valve", 5)])
    wait_for(lambda: gateway.values("valve"))
    gateway.stop()

    set_clock(0)
    gateway.start()

    assert gateway.values("valve") == values
    site = wait_for(lambda: pipeline_of(gateway)._sites.get("hq"))
    assert [rolled.offline_since for rolled in wait_for(lambda: site.runner.rolled).values()] == [None]


@pytest.mark.parametrize(
    ("boot", "uptime", "since_last_run", "waits"),
    [
        ("earlier", 30, 20, True),
        ("earlier", 30, 7200, False),  # the clock has moved on, so something has set it
        ("earlier", 200, 190, False),
        (clock.boot_id(), 30, 20, False),
    ],
    ids=["resumed", "set", "waited", "same boot"],
)
def test_after_a_boot_a_clock_that_merely_resumed_is_waited_for(
    monkeypatch, boot, uptime, since_last_run, waits
):
    monkeypatch.setattr(time, "monotonic", lambda: uptime)

    assert bool(ClockCheck().doubt(Presence(clock.now() - since_last_run * 1000, boot))) == waits
