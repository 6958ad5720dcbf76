import numpy as np
import pandas as pd
import pytest

from loadvane_models.detect.conditions import Kind
from tests.models.detect.buildings import Walk, at, noisy, occupied, office, steps

TIMES = steps("2026-01-05", "2026-02-23")


@pytest.mark.parametrize("day", ["2026-01-06", "2026-02-10"])
def test_a_flat_line_is_one_stuck_alarm_and_is_not_learned(day):
    load = office(TIMES)
    load[day] = 47.3
    walk = Walk(load).until()
    [alarm] = walk.alarms
    assert alarm.last.kind is Kind.STUCK
    assert alarm.cleared == at(day) + pd.Timedelta("1D")
    assert walk.judged("2026-02-17 03:00").expected == pytest.approx(20, abs=1)


def test_a_meter_that_freezes_is_stuck_within_hours_and_never_called_waste():
    load = office(TIMES)
    load["2026-01-27 17:00":"2026-02-18"] = load["2026-01-27 16:00"]
    [alarm] = Walk(load).until().alarms
    assert alarm.raised == at("2026-01-27 19:00")
    assert {(report.kind, report.lasting) for report in alarm.reports} == {(Kind.STUCK, False)}


@pytest.mark.parametrize(
    "load",
    [office(TIMES).round(), (office(TIMES) / 10).round(), 20 + 60.0 * occupied(TIMES), office(TIMES) * 0],
    ids=["whole numbers", "coarse", "two values", "zero"],
)
def test_a_meter_that_repeats_by_nature_is_not_stuck(load):
    assert not Walk(load).until().alarms


def test_a_meter_that_reports_on_change_is_not_stuck():
    load = office(TIMES)
    load["2026-02-14":"2026-02-15"] = 20.0
    assert Walk(load).until().alarms
    assert not Walk(load, reports_on_change=True).until().alarms


@pytest.mark.parametrize("wild", [1e36, -1e36, np.inf, 9e6])
@pytest.mark.parametrize("day", ["2026-01-05", "2026-02-10"])
def test_a_burst_of_absurd_readings_is_one_alarm_and_harms_nothing(day, wild):
    load = office(TIMES)
    load[[at(f"{day} {hour}:00") for hour in (10, 11, 19)]] = wild
    walk = Walk(load, high_limit=200).until()
    [alarm] = walk.alarms
    assert (alarm.last.kind, alarm.raised) == (Kind.ABSURD, at(f"{day} 10:00"))
    assert alarm.cleared
    assert walk.judged("2026-02-17 10:00").expected == pytest.approx(80, abs=3)


def test_accepting_a_new_scale_starts_the_learning_again():
    load = office(TIMES)
    load["2026-02-02":] *= 1000
    walk = Walk(load).until("2026-02-02 12:00")
    walk.comparator.accept(walk.alarms[0].last.key)
    [alarm] = walk.until().alarms
    assert alarm.last.kind is Kind.ABSURD
    assert walk.judged("2026-02-20 12:00").expected == pytest.approx(80_000, rel=0.05)


def test_a_sub_meters_own_faults_name_it_unless_everything_froze():
    load = office(TIMES)
    parts = pd.DataFrame({"lights": noisy(load / 3, 1), "plugs": noisy(load / 2, 2)})
    parts.loc["2026-01-27", "lights"] = 9.1
    parts.loc[at("2026-02-03 10:00"), "plugs"] = 1e36
    load["2026-02-10 12:00":"2026-02-11"] = load["2026-02-10 11:00"]
    parts.loc["2026-02-10 12:00":"2026-02-11"] = parts.loc[at("2026-02-10 11:00")].to_numpy()
    found = [(alarm.last.kind, alarm.last.part) for alarm in Walk(load, parts=parts).until().alarms]
    assert found == [(Kind.STUCK, "lights"), (Kind.ABSURD, "plugs"), (Kind.STUCK, None)]


def test_fixed_limits_hold_from_the_first_step_and_do_not_chatter():
    load = pd.Series([101, 99, 102, 99, 98, 97, 5, 50, 51, 52], TIMES[:10], dtype=float)
    high, low = Walk(load, low_limit=10, high_limit=100).until().alarms
    assert (high.raised, high.cleared, high.last.limit, high.last.excess) == (TIMES[0], TIMES[4], 100, 1.5)
    assert (low.raised, low.last.limit, low.last.excess) == (TIMES[6], 10, -5)


def test_an_accepted_limit_alarm_returns_only_with_a_new_breach():
    load = pd.Series([101, 102, 103, 90, 91, 104], TIMES[:6], dtype=float)
    walk = Walk(load, high_limit=100).until("2026-01-05 01:00")
    walk.comparator.accept(walk.alarms[0].last.key)
    assert [alarm.raised for alarm in walk.until().alarms] == [TIMES[0], TIMES[5]]


@pytest.mark.parametrize("leak", [0.008, 0.1])
def test_water_that_stops_reaching_zero_is_a_leak(leak):
    use = (occupied(TIMES) * np.random.default_rng(0).gamma(6, 0.08, len(TIMES))).round(3)
    assert all(alarm.last.kind is not Kind.LEAK for alarm in Walk(use, is_water=True).until().alarms)

    use["2026-02-10":"2026-02-17"] += leak
    [alarm] = [alarm for alarm in Walk(use, is_water=True).until().alarms if alarm.raised >= at("2026-02-10")]
    assert alarm.last.kind is Kind.LEAK
    assert alarm.raised <= at("2026-02-11 01:00")
    assert at("2026-02-18") <= alarm.cleared < at("2026-02-19 12:00")


@pytest.mark.parametrize("added", [[50, 50, 50, 50], [20, 50, 50, 50], [9, 50, 50, 50]])
def test_a_jump_past_a_limit_is_one_alarm_with_all_its_excess(added):
    load = office(TIMES)[:"2026-02-05"]
    load["2026-02-03 10:00":"2026-02-03 13:00"] += added
    [alarm] = Walk(load, high_limit=105 if added[0] > 9 else 86).until().alarms
    assert alarm.raised == at("2026-02-03 10:00")
    assert (alarm.last.kind, alarm.last.is_against_limit) == (Kind.LIMIT, False)
    assert sum(sum(report.new_excess) for report in alarm.reports) == pytest.approx(sum(added), rel=0.06)


def test_an_old_deviation_does_not_hide_that_a_limit_is_passed():
    load = office(TIMES)[:"2026-02-06"]
    load["2026-02-02 20:00":] += 15
    load["2026-02-05 10:00":"2026-02-05 12:00"] += 30
    kinds = [alarm.last.kind for alarm in Walk(load, high_limit=110).until().alarms]
    assert kinds == [Kind.SUSTAINED, Kind.LIMIT]


def test_a_limit_stays_in_alarm_when_its_deviation_becomes_a_lasting_change():
    load = office(TIMES)[:"2026-02-08"]
    load["2026-02-02 20:00":] += 100
    change, limit = Walk(load, high_limit=100, lasting_after_days=3).until().alarms
    assert (change.last.kind, change.lasting) == (Kind.SUSTAINED, limit.raised)
    assert (limit.last.kind, limit.cleared) == (Kind.LIMIT, None)
