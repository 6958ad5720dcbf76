from datetime import date
from math import nan

import numpy as np
import pandas as pd
import pytest

from loadvane_models.detect.conditions import Kind
from loadvane_models.series.calendar import Calendar, Period
from tests.models.detect.buildings import LONDON, Walk, at, noisy, occupied, office, outdoors, steps

AUTUMN = steps("2026-10-05", "2027-01-11")
WITHOUT_HOLIDAYS = Calendar("Europe/London")


def test_the_clock_change_and_holidays_raise_nothing():
    walk = Walk(office(AUTUMN)).until()
    assert not walk.alarms
    assert walk.judged("2026-10-26 08:00").expected == pytest.approx(80, abs=3)
    assert walk.judged("2026-12-25 12:00").expected == pytest.approx(20, abs=1)
    assert walk.judged("2027-01-08 12:00").expected == pytest.approx(80, abs=3)


def test_full_operation_on_a_holiday_alarms_unless_it_did_last_year():
    times = steps("2026-03-02", "2027-04-05")
    load = office(times)
    for good_friday in ("2026-04-03", "2027-03-26"):
        load[good_friday] = office(times, WITHOUT_HOLIDAYS)[good_friday]
    [alarm] = Walk(load).until().alarms
    assert at("2026-04-03 07:00") <= alarm.raised <= at("2026-04-03 09:00")
    assert alarm.last.kind is Kind.SETBACK


def test_a_declared_closure_raises_nothing_but_operation_within_it_does():
    shutdown = Period("shutdown", date(2026, 11, 16), date(2026, 11, 29), closed=True)
    calendar = Calendar("Europe/London", "GB", periods=(shutdown,))
    load = office(AUTUMN, calendar)
    load["2026-11-16":"2026-11-29"] *= 0.4
    assert not Walk(load, calendar=calendar).until().alarms

    load["2026-11-25"] = office(AUTUMN)["2026-11-25"]
    [alarm] = Walk(load, calendar=calendar).until().alarms
    assert alarm.raised.date() == date(2026, 11, 25)


def test_a_named_period_keeps_a_profile_of_its_own():
    times = steps("2026-01-05", "2026-05-01")
    terms = [(date(2026, 2, 2), date(2026, 3, 1)), (date(2026, 4, 13), date(2026, 5, 31))]
    calendar = Calendar("Europe/London", "GB", periods=tuple(Period("term", *term) for term in terms))
    load = office(times) + 70 * (occupied(times) & (calendar.describe(times).period == "term"))
    walk = Walk(load, calendar=calendar).until()

    assert not walk.alarms
    assert walk.judged("2026-03-02 12:00").expected == pytest.approx(80, rel=0.05)
    assert walk.judged("2026-04-13 12:00").expected == pytest.approx(150, rel=0.05)
    assert Walk(load).until().alarms


def test_a_change_that_also_came_last_year_is_expected():
    times = steps("2025-08-04", "2026-11-02")
    in_term = pd.Series(False, times)
    in_term["2025-09-29":"2025-12-12"] = in_term["2026-09-28":] = True
    alarms = Walk(office(times) + 30 * (occupied(times) & in_term)).until().alarms
    assert alarms[0].raised.date() == date(2025, 9, 29)
    assert all(alarm.raised < at("2026-09-01") for alarm in alarms)


def test_a_heat_wave_raises_nothing_but_the_same_load_in_mild_weather_does():
    times = steps("2026-04-06", "2026-07-27")
    mild = outdoors(times, 18)
    hot = mild + 11 * np.exp(-(((times - at("2026-07-15")) / pd.Timedelta("3D")) ** 2))
    load = office(times) + noisy(2.5 * (hot - 17).clip(lower=0), seed=1)
    assert not Walk(load, hot).until().alarms
    assert Walk(load, mild).until().alarms


def test_losing_the_thermometer_raises_nothing():
    times = steps("2026-04-06", "2026-07-27")
    temperature = outdoors(times, 22)
    load = office(times) + noisy(2.5 * (temperature - 17).clip(lower=0), seed=1)
    temperature["2026-07-06":"2026-07-16"] = nan
    assert not Walk(load, temperature).until().alarms


@pytest.mark.parametrize("hot_water", [0, 4])
def test_the_first_day_of_heating_raises_nothing(hot_water):
    times = steps("2026-08-03", "2026-10-19")
    temperature = outdoors(times, np.linspace(19, 10, len(times)))
    heating = (times >= at("2026-10-05")) * (17 - temperature).clip(lower=1) * (3 + 5 * occupied(times))
    walk = Walk(noisy(hot_water + heating), temperature, calendar=LONDON).until()
    assert not walk.alarms
    assert walk.comparator.ready


def test_a_boiler_that_fires_in_a_hot_july_alarms():
    times = steps("2026-02-02", "2026-07-27")
    temperature = outdoors(times, np.linspace(3, 24, len(times)))
    load = noisy(5 * (15 - temperature).clip(lower=0) * (times < at("2026-05-15")))
    load["2026-07-20 06:00":"2026-07-21 06:00"] += noisy(pd.Series(60.0, times))
    [alarm] = [alarm for alarm in Walk(load, temperature).until().alarms if alarm.last.excess > 0]
    assert alarm.raised.date() == date(2026, 7, 20)


def test_one_sub_meter_left_on_through_a_holiday_alarms_but_a_few_people_do_not():
    times = steps("2026-02-23", "2026-04-05")
    parts = pd.DataFrame({name: noisy(7 + 20.0 * occupied(times), seed) for seed, name in enumerate("abc")})
    holiday = occupied(times, WITHOUT_HOLIDAYS) & ~occupied(times)
    people, lights = parts.add(8 * holiday, axis=0), parts.assign(a=parts.a + 24 * holiday)

    assert not Walk(people.sum(axis=1), parts=people).until().alarms
    [alarm] = Walk(lights.sum(axis=1), parts=lights).until().alarms
    assert list(alarm.last.parts) == ["a"]


@pytest.mark.parametrize(("usual_use", "alarms"), [(0, 1), (24, 0)])
def test_a_holiday_is_judged_by_how_busy_the_earlier_ones_were(usual_use, alarms):
    times = steps("2026-11-23", "2027-03-28")
    holiday = occupied(times, WITHOUT_HOLIDAYS) & ~occupied(times)
    load = office(times) + holiday * np.where(times < at("2027-03-01"), usual_use, 24)
    assert len(Walk(load).until().alarms) == alarms


def test_a_boiler_may_be_switched_off_in_mild_weather_but_not_in_the_cold():
    times = steps("2026-02-02", "2026-07-06")
    temperature = outdoors(times, np.linspace(2, 21, len(times)))
    load = noisy(15 + 4 * (15 - temperature).clip(lower=0))
    load["2026-03-10 06:00":"2026-03-10 18:00"] = load["2026-06-29":] = 0
    [alarm] = Walk(load, temperature).until().alarms
    assert alarm.raised.date() == date(2026, 3, 10)


def test_a_heavy_building_may_draw_what_it_did_in_last_winters_cold():
    times = steps("2026-01-05", "2026-12-14")
    days = ((times - times[0]) / pd.Timedelta("1D")).to_numpy()
    temperature = outdoors(times, np.interp(days, [0, 70, 150, 290, 300], [3, 3, 16, 14, 3]))
    stored = temperature.ewm(halflife=5 * 24).mean()
    load = noisy(5 + 1.5 * (18 - temperature).clip(lower=0) + 3 * (15 - stored).clip(lower=0))
    load["2026-12-07":"2026-12-09"] *= 2.2
    alarms = Walk(load, temperature).until().alarms
    assert [alarm.raised.date() for alarm in alarms if alarm.raised > at("2026-09-01")] == [date(2026, 12, 7)]


def test_a_heating_meter_without_a_thermometer_is_allowed_its_cold_spells():
    times = steps("2026-01-05", "2026-04-01")
    temperature = outdoors(times, 8 - 4 * np.exp(-(((times - at("2026-03-04")) / pd.Timedelta("4D")) ** 2)))
    load = noisy((16 - temperature) * (3 + 5 * occupied(times)))
    load["2026-03-24":"2026-03-25"] *= 3
    alarms = Walk(load).until().alarms
    assert [alarm.raised.date() for alarm in alarms if alarm.raised > at("2026-02-01")] == [date(2026, 3, 24)]


def test_a_main_meter_that_leans_to_winter_still_alarms_when_it_trips_in_summer():
    times = steps("2026-02-02", "2026-07-06")
    temperature = outdoors(times, np.linspace(-12, 26, len(times)))
    load = noisy(100 + 3 * (26 - temperature.rolling(96, 1).mean()))
    load["2026-06-30 10:00":"2026-06-30 15:00"] *= 0.4
    walk = Walk(load, temperature).until()
    assert walk.comparator.load.expectation.weather.season < 0
    assert walk.alarms[-1].raised.date() == date(2026, 6, 30)
