from math import isnan, nan

import msgspec
import numpy as np
import pandas as pd
import pytest

from loadvane_models.detect.conditions import Kind
from tests.models.detect.buildings import Walk, at, noisy, occupied, office, outdoors, steps

TIMES = steps("2026-01-05", "2026-03-16")


def nights_raised(by, first, last=None, load=None):
    load = office(TIMES) if load is None else load
    extra = pd.Series(0.0, load.index)
    extra[first:last] = by
    return load + extra * ~occupied(load.index)


def test_a_healthy_meter_is_quiet_and_inside_its_band():
    load = office(TIMES)
    walk = Walk(load).until("2026-01-07")
    assert not walk.comparator.ready
    assert isnan(walk.judgements[-1].expected)

    walk.until()
    assert walk.comparator.ready
    assert not walk.alarms
    inside = [j.lower <= value <= j.upper for j, value in zip(walk.judgements, load, strict=True)]
    assert np.mean(inside[-1000:]) > 0.9


def test_a_large_fault_is_caught_in_the_second_week():
    load = office(TIMES)[:"2026-01-18"]
    load["2026-01-13 01:00":] += 40
    [alarm] = Walk(load).until().alarms
    assert alarm.raised <= at("2026-01-13 03:00")


@pytest.mark.parametrize("minutes", [60, 30, 15])
def test_a_stray_load_is_one_alarm_with_its_true_size(minutes):
    load = office(steps("2026-01-05", "2026-02-16", minutes))
    load["2026-02-09 20:00":"2026-02-12 19:59"] += 15
    [alarm] = Walk(load).until().alarms

    assert alarm.raised <= at("2026-02-09 21:00")
    assert at("2026-02-12 20:00") < alarm.cleared < at("2026-02-13 20:00")
    assert (alarm.reports[0].kind, alarm.last.kind) == (Kind.SUDDEN, Kind.SUSTAINED)
    assert alarm.last.onset == pytest.approx(at("2026-02-09 20:00").timestamp() * 1000, abs=3_600_000)
    assert alarm.last.excess == pytest.approx(15, rel=0.05)
    excesses = [excess for report in alarm.reports for excess in report.new_excess]
    assert len(excesses) == (alarm.cleared.timestamp() * 1000 - alarm.last.onset) / 60_000 / minutes
    assert sum(excesses) * minutes / 60 == pytest.approx(15 * 72, rel=0.05)


def test_a_trip_alarms_but_a_shallow_dip_of_one_hour_does_not():
    load = office(TIMES)
    load["2026-02-10 11:00":"2026-02-10 11:00"] *= 0.8
    load["2026-02-24 10:00":"2026-02-24 16:00"] *= 0.6
    [alarm] = Walk(load).until().alarms
    assert at("2026-02-24 10:00") <= alarm.raised <= at("2026-02-24 11:00")
    assert alarm.last.excess == pytest.approx(-32, rel=0.1)


def test_a_lost_setback_stays_open_through_normal_days():
    [alarm] = Walk(nights_raised(25, "2026-02-16 18:00", "2026-02-20 08:00")).until().alarms
    assert alarm.last.kind is Kind.SETBACK
    assert at("2026-02-20 08:00") < alarm.cleared < at("2026-02-21 12:00")


def test_a_fault_of_working_hours_stays_open_through_nights_and_a_weekend():
    load = office(TIMES)
    load["2026-02-18":"2026-02-25"] += 35 * occupied(TIMES)["2026-02-18":"2026-02-25"]
    [alarm] = Walk(load).until().alarms
    assert at("2026-02-25 17:00") < alarm.cleared < at("2026-02-28")


def test_a_fault_that_returns_is_a_new_alarm():
    load = office(TIMES)
    load["2026-02-17 09:00":"2026-02-17 10:00"] += 50
    load["2026-02-17 18:00":"2026-02-17 22:00"] += 50
    first, second = Walk(load).until().alarms
    assert first.cleared < second.raised == at("2026-02-17 18:00")


@pytest.mark.parametrize(("per_day", "caught_by"), [(1.2, "2026-02-09"), (0.3, "2026-03-15")])
def test_creep_is_caught_before_it_is_learned(per_day, caught_by):
    days = np.maximum((TIMES - at("2026-02-02")) / pd.Timedelta("1D"), 0)
    alarm = Walk(office(TIMES) + per_day * days).until().alarms[0]
    assert alarm.raised < at(caught_by)
    assert alarm.reports[0].kind is Kind.CREEP


def test_a_gap_never_clears_a_deviation():
    load = office(TIMES)
    load["2026-02-17 09:00":"2026-02-17 10:00"] += 50
    load["2026-02-17 11:00":"2026-02-19 08:00"] = nan
    [alarm] = Walk(load).until().alarms
    assert alarm.cleared > at("2026-02-19 09:00")
    assert alarm.last.excess == pytest.approx(50, rel=0.1)


def test_a_lasting_fault_is_not_learned_and_does_not_blind_the_meter():
    load = nights_raised(20, "2026-02-21", load=nights_raised(15, "2026-02-02 18:00"))
    walk = Walk(load).until("2026-02-15 12:00")
    [first] = walk.alarms
    assert not first.cleared
    assert not first.lasting
    assert walk.judged("2026-02-15 03:00").expected == pytest.approx(20, abs=1)

    walk.until("2026-02-23")
    assert first.lasting - first.raised == pd.Timedelta("14D")
    assert walk.judged("2026-02-19 03:00").expected == pytest.approx(35, abs=1.5)
    second = walk.alarms[1]
    assert second.raised <= at("2026-02-21 01:00")
    # Each is charged with its own part of the 55 kW.
    assert first.last.new_excess[-1] == pytest.approx(15, abs=2)
    assert second.last.new_excess[-1] == pytest.approx(20, abs=2)


def test_a_lasting_change_ends_without_an_alarm_when_the_load_returns():
    walk = Walk(nights_raised(15, "2026-02-02 18:00", "2026-02-24")).until()
    [alarm] = walk.alarms
    assert at("2026-02-25") < alarm.cleared < at("2026-03-01")
    assert walk.judged("2026-03-03 03:00").expected == pytest.approx(20, abs=1)


def test_only_the_latest_lasting_changes_are_kept():
    load = office(TIMES)
    for day in ("02-02", "02-09", "02-16", "02-23", "03-02"):
        load[f"2026-{day}" :] += 40
    walk = Walk(load, lasting_after_days=3).until()
    assert [alarm.cleared is None for alarm in walk.alarms] == [False, False, True, True, True]


def test_an_accepted_level_stays_accepted_and_a_later_rise_alarms():
    load = nights_raised(20, "2026-02-10 20:00", load=nights_raised(15, "2026-02-02 18:00"))
    walk = Walk(load).until("2026-02-05 12:00")
    walk.comparator.accept("no such key")
    walk.until("2026-02-05 13:00")
    assert not walk.alarms[0].cleared
    walk.comparator.accept(walk.alarms[0].last.key)
    walk.restart()

    first, second = walk.until("2026-02-12").alarms
    assert first.cleared == at("2026-02-05 13:00")
    assert walk.judged("2026-02-06 03:00").expected == pytest.approx(35, abs=1.5)
    assert second.raised == at("2026-02-10 20:00")


def test_a_dismissed_alarm_stays_away_and_its_hours_are_learned():
    load = office(TIMES)
    load["2026-02-10 19:00":"2026-02-11 06:00"] += 20
    kept, dismissed = Walk(load).until(), Walk(load).until("2026-02-10 23:00")
    dismissed.comparator.dismiss(dismissed.alarms[0].last.key)
    [alarm] = dismissed.until().alarms
    assert alarm.cleared == at("2026-02-10 23:00")
    assert dismissed.judged("2026-02-16 21:00").expected > kept.judged("2026-02-16 21:00").expected + 0.1


def test_the_floor_decides_what_is_too_small():
    load = office(TIMES)
    load["2026-02-10":"2026-02-13"] += 2
    load["2026-03-03":"2026-03-06"] += 12
    low, default, high = (
        {f"{alarm.raised:%m-%d}" for alarm in Walk(load, floor=floor).until().alarms}
        for floor in (1, None, 15)
    )
    assert low >= {"02-10", "03-03"}
    assert (default, high) == ({"03-03"}, set())


def test_a_restless_meter_calibrates_itself_to_the_budget():
    times = steps("2026-01-05", "2026-12-01")
    load = office(times) + 3 * np.random.default_rng(1).pareto(2.2, len(times))
    rates = [len(Walk(load, false_alarms_per_month=n).until().alarms) / 11 for n in (0.5, 2, 6)]
    assert rates[0] < rates[1] < rates[2]
    assert rates[0] < 1.5
    assert rates[1] < 3


def test_a_net_meter_that_goes_negative_is_judged_like_any_other():
    sun = np.clip(np.cos(2 * np.pi * (TIMES.hour - 12) / 24), 0, None)
    load = office(TIMES) - noisy(pd.Series(100 * sun, TIMES), seed=1)
    load["2026-03-03 22:00":"2026-03-04 03:00"] += 25
    [alarm] = Walk(load).until().alarms
    assert alarm.raised == at("2026-03-03 22:00")


def test_the_sub_meter_at_fault_is_named_for_as_long_as_it_lasts():
    temperature = outdoors(TIMES, 20)
    parts = pd.DataFrame({"lights": office(TIMES) / 2, "cooling": noisy(2 * temperature, seed=1)})
    parts.loc["2026-02-23 19:00":"2026-03-06", "lights"] += 25
    [alarm] = Walk(parts.sum(axis=1) + 10, temperature, parts).until().alarms
    for report in (alarm.reports[3], alarm.last):
        assert report.parts == {"lights": pytest.approx(25, rel=0.15)}
        assert report.weather_share < 0.5


def test_an_early_warning_is_continued_or_ended_by_its_step():
    load = office(TIMES)
    load["2026-02-24 02:00":"2026-02-24 06:00"] += 60
    walk = Walk(load)
    assert walk.comparator.jump_limits(20, walk.next.moment, walk.policy) is None

    for time in ("2026-02-17 02:00", "2026-02-24 02:00"):
        walk.until(time)
        low, high = walk.comparator.jump_limits(20, walk.next.moment, walk.policy)
        assert low < 10 < 30 < high < 80
        key = walk.comparator.warn_early(walk.next.time, 80, 20).key
        assert walk.comparator.warn_early(walk.next.time, 70, 20).excess == 60

    [alarm] = walk.until().alarms
    assert alarm.last.key == key
    assert alarm.raised == at("2026-02-24 02:00")


def test_plant_that_starts_within_a_step_gives_no_early_warning():
    walk = Walk(office(TIMES)).until("2026-02-17 07:00")
    assert walk.comparator.jump_limits(20, walk.next.moment, walk.policy)[1] > 85


def test_restarts_change_nothing():
    load = nights_raised(15, "2026-02-02 18:00", "2026-02-24")
    load["2026-01-20":"2026-01-21"] = nan
    load["2026-01-27 03:00":"2026-01-27 04:00"] = [np.inf, -1e36]
    load["2026-03-05"] = 47.3
    arguments = (load, outdoors(TIMES, 8), pd.DataFrame({"lights": load / 3}))
    whole, broken = Walk(*arguments, high_limit=82).until(), Walk(*arguments, high_limit=82)
    for time in TIMES[::11]:
        broken.until(time.tz_localize(None)).restart()

    assert msgspec.json.encode(broken.until().judgements) == msgspec.json.encode(whole.judgements)
    assert {Kind.STUCK, Kind.ABSURD, Kind.LIMIT} < {alarm.last.kind for alarm in whole.alarms}
    assert len(msgspec.json.encode(whole.comparator)) < 60_000


def test_a_jump_is_dated_from_its_own_step_and_not_from_a_trifle_before_it():
    load = office(steps("2026-03-02", "2026-04-08"))
    load[at("2026-04-06 19:00") :] += 2
    load[at("2026-04-07 02:00") :] += 110

    (alarm,) = Walk(load).until().alarms

    assert alarm.reports[0].onset == at("2026-04-07 02:00").timestamp() * 1000


@pytest.mark.parametrize("first_hour", [0, 9, 14, 21])
def test_a_fault_that_is_seen_to_stop_clears_within_hours(first_hour):
    load, start = office(TIMES[:800]), at("2026-02-03") + pd.Timedelta(hours=first_hour)
    load[start : start + pd.Timedelta("6h")] += 40
    [alarm] = Walk(load).until().alarms
    assert pd.Timedelta("7h") < alarm.cleared - start <= pd.Timedelta("11h")


def test_an_alarm_that_waits_to_clear_does_not_hide_a_fault_on_the_other_side():
    load = office(TIMES[:800])
    load["2026-02-03 10:00":"2026-02-03 17:00"] *= 0.5
    load["2026-02-03 21:00":"2026-02-03 23:00"] += 50
    trip, jump = Walk(load).until().alarms
    assert trip.cleared == jump.raised == at("2026-02-03 21:00")


@pytest.mark.parametrize("minutes", [60, 30])
def test_a_little_plant_that_runs_late_each_evening_is_one_alarm(minutes):
    times = steps("2026-01-05", "2026-02-21", minutes)
    late = (times >= at("2026-02-02")) & (times < at("2026-02-14")) & times.hour.isin([18, 19, 20])
    [alarm] = Walk(office(times) + 5.0 * (late & (times.day_of_week < 5))).until().alarms
    assert alarm.raised < at("2026-02-05")
    assert alarm.cleared.floor("D") == at("2026-02-16")


@pytest.mark.parametrize("level_after", [0.9, 1.1])
def test_the_end_of_a_large_old_lasting_change_raises_nothing(level_after):
    load = office(steps("2026-01-05", "2026-03-25"))
    load["2026-01-26":"2026-03-15"] += 100
    load["2026-03-16":] *= level_after
    [alarm] = Walk(load).until().alarms
    assert alarm.lasting < at("2026-02-10")
    assert at("2026-03-16") < alarm.cleared < at("2026-03-20")


def test_new_weather_is_not_blamed_on_a_meter_that_does_not_answer_to_it():
    times = steps("2026-03-02", "2026-04-30")
    temperature = outdoors(times, np.where(times < at("2026-04-20"), 9, 14))
    [alarm] = Walk(nights_raised(30, "2026-04-20 18:00", load=office(times)), temperature).until().alarms
    assert max(report.weather_share for report in alarm.reports) < 0.25
