"""Holidays, named periods and daylight saving, in one-step forecasts and in the outlook."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from loadvane_models.forecast.options import EnsembleOptions, ForecastOptions, GaTcnOptions
from loadvane_models.forecast.profile import profile_forecasts, profile_outlook
from loadvane_models.series.calendar import Period
from loadvane_models.training import outlook, predict
from tests.models.forecast.offices import BERLIN, LONE, WEATHERED, fit, office


@pytest.fixture(scope="module")
def model():
    options = ForecastOptions(GaTcnOptions(epochs=10), EnsembleOptions(clusters=1))
    return fit(WEATHERED, office(70, end="2026-10-20"), options).model


def day_from(steps, time):
    """The steps with the 24 hours from `time` blanked, and where those begin."""
    start = steps.index.get_loc(pd.Timestamp(time))
    return steps[:start].reindex(steps.index[: start + 24]), start


def all_forecasts(model, steps, time):
    """Every forecast of `main` for the 24 hours from `time`, by local hour."""
    blanked, start = day_from(steps, time)
    known = steps[: start + 24]
    columns = {member: table.main for member, table in predict(model, WEATHERED, known, start).items()}
    columns["profile"] = profile_forecasts(WEATHERED, known, start).main
    columns["outlook"] = outlook(model, WEATHERED, blanked, start)["main"].forecast
    columns["profile outlook"] = profile_outlook(WEATHERED, blanked, start)["main"].forecast
    table = pd.DataFrame(columns)
    return table.set_axis(table.index.tz_convert(BERLIN.timezone).hour)


def test_a_holiday_is_forecast_like_a_weekend_and_other_fridays_are_not(model):
    steps = office(70, end="2026-12-27")

    christmas = all_forecasts(model, steps, "2026-12-25T00:00Z")
    ordinary = all_forecasts(model, steps, "2026-12-18T00:00Z")

    assert christmas.loc[8].to_numpy() == pytest.approx(20, abs=10)
    assert ordinary.loc[8].to_numpy() == pytest.approx(80, abs=10)


@pytest.mark.parametrize("monday", ["2026-10-26T00:00Z", "2027-03-30T00:00Z"])
def test_the_working_day_follows_the_wall_clock_when_it_changes(model, monday):
    forecasts = all_forecasts(model, office(50, end=pd.Timestamp(monday[:10]) + pd.Timedelta(days=2)), monday)

    assert forecasts.loc[7].to_numpy() == pytest.approx(20, abs=10)
    assert forecasts.loc[8].to_numpy() == pytest.approx(80, abs=10)


def test_a_named_period_has_its_own_profile_and_leaves_the_usual_one_alone():
    calendar = replace(BERLIN, periods=(Period("vacation", date(2026, 9, 7), date(2026, 9, 20)),))
    layout, steps = replace(LONE, calendar=calendar), office(50)
    steps.loc[(calendar.describe(steps.index).period == "vacation") & (steps.main > 50), "main"] -= 40

    forecasts = profile_forecasts(layout, steps, 0).main

    assert forecasts["2026-09-08T06:00Z"] == pytest.approx(40, abs=5)
    assert forecasts["2026-09-21T06:00Z"] == pytest.approx(80, abs=5)


def test_the_outlook_uses_the_weather_and_does_without_it(model):
    steps = office(70, end="2026-10-20")
    blanked, start = day_from(steps, "2026-10-19T00:00Z")

    def cooling(temperature):
        blanked.loc[blanked.index[start:], "outdoor"] = temperature
        return outlook(model, WEATHERED, blanked, start)["cooling"]

    recent_days = steps.cooling[start - 168 : start].resample("D").mean()
    assert recent_days.min() < cooling(np.nan).forecast.mean() < recent_days.max()
    assert (
        cooling(0.0).forecast.mean()
        < cooling(np.nan).forecast.mean() - 5
        < cooling(40.0).forecast.mean() - 10
    )
    assert (cooling(np.nan).lower < cooling(np.nan).upper).all()


def test_the_outlooks_interval_holds_most_readings(model):
    steps = office(60, end="2026-11-20", seed=3)
    inside = []

    for time in steps.index[-300:-24:31]:
        band = outlook(model, WEATHERED, *day_from(steps, time))["main"]
        inside += steps.main[band.index].between(band.lower, band.upper).tolist()

    assert 0.8 < np.mean(inside) < 0.98


def test_the_profile_starts_from_the_first_reading():
    steps = office(1)[:4].assign(main=[np.nan, -7.0, np.nan, np.nan])

    assert profile_forecasts(LONE, steps, 0).main.tolist() == pytest.approx(
        [np.nan, np.nan, -7, -7], nan_ok=True
    )
    assert profile_outlook(LONE, steps, 2)["main"].forecast.tolist() == [-7, -7]
