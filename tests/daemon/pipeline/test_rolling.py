import math
from unittest.mock import patch

import pytest

from loadvane.clock import HOUR, MINUTE
from loadvane.pipeline import rolling
from loadvane.store.database import transaction
from loadvane.store.points import sites_with_new_readings
from loadvane.store.steps import steps_between
from loadvane_models.series.flags import Flag
from tests.meters import Meters, at, every


def test_power_is_weighted_by_time_and_uneven_readings_are_held(db):
    meter = Meters(db, kind="power").add([(0, 10), (3, 10), (7, 10), (9, 10), (24, 10), (42, 40), (60, 0)])
    assert meter.closed().tolist() == [(at(0), pytest.approx(19), 1, False)]


def test_one_reading_a_step_is_that_step_exactly_even_beside_a_huge_one(db):
    values = [0.1, 47.3, 1e36, 0.7, 1 / 3]
    assert Meters(db, kind="power").add(every(60, values)).complete(300).values() == values


def test_a_constant_reading_gives_exactly_constant_steps(db):
    meter = Meters(db, kind="power").add([(n * 7.013, 47.3) for n in range(100)])
    assert set(meter.values()) == {47.3}


@pytest.mark.parametrize("kind", ["power", "energy", "sensor"])
def test_a_missing_hourly_reading_is_a_missing_hour(db, kind):
    meter = Meters(db, kind=kind).add([(0, 1), (120, 2), (180, 3), (240, 4), (360, 5), (420, 6)])
    assert meter.judged() == [1, None, 2, 3, 4, None, 5]


def test_silence(db):
    meter = Meters(db, kind="power").add(every(1, [50] * 61, 540) + every(1, [20] * 61, 960))
    assert meter.hours() == {9: 50, 16: 20}
    assert meter.rolled[meter.id()] == (at(540), at(1020), MINUTE, None)


def test_on_change(db):
    meter = Meters(db, kind="power", on_change=True).add([(360, 0)])
    meter.roll(clock=545)
    assert meter.hours() == {6: 0, 7: 0, 8: 0}
    meter.add([(580, 12), (590, 0), (600, 3), (660, None)]).roll(clock=800)
    assert meter.hours() == {6: 0, 7: 0, 8: 0, 9: 2, 10: 3}
    assert meter.rolled[meter.id()].offline_since == at(660)


def test_only_report_on_change_points_close_by_the_clock(db):
    meter = Meters(db, kind="power").add(every(15, [5] * 4))
    meter.roll(clock=600)
    assert meter.closed_until() == 0


def test_untimed_backlog(db):
    def after_outage(kind, flags):
        backlog = [(120 + n / 600, 1, Flag.QUEUED) for n in range(1, 5)]
        readings = [*every(15, [1] * 5), *backlog, *every(15, [1] * 8, 135)]
        return Meters(db, kind=kind).add(readings, flags=flags)

    assert after_outage("power", Flag.NONE).judged() == [1, None, 1, 1]
    energy = after_outage("energy", Flag.ENDS_INTERVAL)
    assert energy.hours() == pytest.approx({-1: 1, 0: 4, 1: 4, 2: 4, 3: 4})
    assert energy.judged() == [4, None, None, 4]


def test_a_span_holds_exactly_that_long(db):
    meter = Meters(db, kind="power").add(every(60, [8, 9]), span=30)
    assert meter.closed().tolist() == [(at(0), 8, 0.5, False)]


def test_a_direction_is_averaged_round_the_circle(db):
    meter = Meters(db, kind="sensor", unit="deg").add(every(30, [350, 30, 0]))
    assert meter.values() == pytest.approx([10])


def test_a_slow_sensor_is_held_and_its_open_step_can_be_used(db):
    meter = Meters(db, kind="sensor").add([(0, 5), (50, 5), (95, 5), (230, 8)])
    assert meter.judged() == [5, 5, 5]
    assert steps_between(db, meter.id(), at(180), at(600))["value"].tolist() == pytest.approx([5.5])


def test_an_amount_that_straddles_steps_is_split(db):
    readings = every(60, [6, 12, 18], 20)
    assert Meters(db, kind="energy").add(readings).hours() == {0: 4, 1: 10}
    assert Meters(db, kind="energy").add(readings, flags=Flag.ENDS_INTERVAL).hours() == {-1: 4, 0: 10, 1: 16}


def test_a_partly_covered_amount_keeps_its_sum_but_is_no_dip(db):
    readings = [reading for reading in every(15, [2] * 17) if reading[0] not in (75, 135, 150)]
    meter = Meters(db, kind="energy").add(readings)
    assert meter.values() == [8, 6, 4, 8]
    assert meter.judged() == [8, 8, None, 8]


def test_interval_amounts_from_a_file_fill_in_for_a_counter(db):
    meter = Meters(db, kind="counter").add(every(30, [3] * 6), span=30).complete(180)
    assert meter.values() == [6, 6, 6]
    meter.add(every(20, range(900, 910), 100))
    assert meter.values() == [6, 6, 3, 3]


def test_a_late_reading_corrects_its_step_and_only_that_is_sent_again(db):
    meter = Meters(db, kind="power")
    for reading in every(30, [10] * 20):
        meter.add([reading])
    db.execute("DELETE FROM spool")
    meter.add([(75, 50)])
    assert meter.values() == [10, 20, *[10] * 7]
    assert db.execute("SELECT first, last FROM spool WHERE measurement = 'steps'").fetchall() == [
        (at(60),) * 2
    ]


def test_a_range_that_became_gaps_loses_its_steps(db):
    meter = Meters(db, kind="power").add(every(60, [1, 2, 3, 4, 5]))
    assert meter.add(every(60, [None, None], 60)).hours() == {0: 1, 3: 4}


def test_new_settings_rebuild_the_steps(db):
    meter = Meters(db, kind="power").add(every(30, [100, 102, 104, 106, 108]))
    assert meter.values() == [101, 105]
    meter.configure("30min", kind="counter")
    meter.roll()
    assert meter.values() == [2, 2, 2, 2]


def test_a_crash_midway_loses_no_change(db):
    meter = Meters(db, kind="power")
    meter.store(every(60, [1, 2, 3]))
    with patch.object(rolling, "report_problems", side_effect=SystemExit), pytest.raises(SystemExit):
        meter.roll()
    meter.roll()
    assert meter.values() == [1, 2]


def test_a_reading_that_arrives_during_the_roll_up_is_not_forgotten(db):
    meter = Meters(db, kind="power")
    meter.store(every(60, [1, 2, 3]))
    real = rolling.roll_up

    def interrupted(*arguments, **options):
        meter.store([(0, 9)])
        return real(*arguments, **options)

    with patch.object(rolling, "roll_up", interrupted):
        meter.roll()
    assert sites_with_new_readings(db) == {meter.name}
    meter.roll()
    assert meter.values() == [9, 2]
    assert sites_with_new_readings(db) == set()


def test_nothing_is_written_when_nothing_changed(db):
    meter = Meters(db, kind="power", on_change=True).add(every(60, [1, 2, 3]))
    meter.roll(clock=190)
    with transaction(db):  # in which the roll-up could not begin one of its own
        meter.roll(clock=200)
    assert meter.closed_until() == 180


@pytest.mark.parametrize(
    ("kind", "values"), [("power", [6] * 20 + [60] * 11), ("counter", [*range(20), *range(20, 130, 10)])]
)
def test_the_recent_rate_is_scaled_to_a_whole_step(db, kind, values):
    meter = Meters(db, kind=kind).add(every(1, values))
    point = meter.site.point("m")
    rate = rolling.recent_rate(db, meter.id(), point, at(20), at(30), HOUR)
    assert rate == pytest.approx({"power": 60, "counter": 600}[kind])
    assert math.isnan(rolling.recent_rate(db, meter.id(), point, at(28), at(38), HOUR))
