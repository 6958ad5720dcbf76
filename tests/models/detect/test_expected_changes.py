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
