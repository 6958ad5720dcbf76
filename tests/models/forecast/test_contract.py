"""What every forecaster promises, whichever method and settings are behind it."""

from dataclasses import replace
from datetime import timedelta
from functools import cache, partial
from itertools import product
from typing import get_args

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from loadvane_models.forecast.options import (
    LOOKBACK,
    Clustering,
    EnsembleOptions,
    ForecastOptions,
    GaTcnOptions,
    Regressor,
)
from loadvane_models.forecast.profile import profile_forecasts
from loadvane_models.training import predict
from tests.models.forecast.offices import LONE, QUICK, WEATHERED, fit, office

STEPS = office(75, end="2026-10-27")  # the clocks go back within the last three days
STEPS.iloc[np.random.default_rng(0).choice(len(STEPS), 60), :3] = np.nan
START = len(STEPS) - 72
REACH = LOOKBACK // timedelta(hours=1)
OPTIONS = {
    "default": QUICK,
    "published": ForecastOptions(
        GaTcnOptions("published", epochs=1, filters=8, batch_norm=True),
        EnsembleOptions("published", clusters=2),
    ),
    "lstm": ForecastOptions(
        GaTcnOptions(epochs=1, encoder="lstm"),
        EnsembleOptions(clustering="kmedians", regressor="svr", clusters=2),
    ),
}


@cache
def model(name):
    return fit(WEATHERED, STEPS[START - 500 : START], OPTIONS[name]).model


def member_forecasts(name, member, layout, steps, start):
    return predict(model(name), layout, steps, start)[member]


@pytest.fixture(params=[None, *product(OPTIONS, ("ga_tcn", "cluster_ensemble"))], ids=str)
def forecast(request):
    return partial(member_forecasts, *request.param) if request.param else profile_forecasts


def test_a_block_of_forecasts_never_sees_ahead(forecast):
    changed = STEPS.copy()
    changed.iloc[-36:] *= 3

    before, after = forecast(WEATHERED, STEPS, START), forecast(WEATHERED, changed, START)

    assert_frame_equal(before[:37], after[:37], rtol=1e-9)
    assert not before[37:].equals(after[37:])


def test_a_row_is_forecast_the_same_alone_and_in_any_block(forecast):
    whole = forecast(WEATHERED, STEPS, 0)

    for row in (30, START, len(STEPS) - 1):
        first = max(row - REACH, 0)
        alone = forecast(WEATHERED, STEPS[first : row + 1], row - first)
        assert_frame_equal(alone, whole[row : row + 1], rtol=1e-9)


def test_forecasts_stay_sane_through_gaps_and_absurd_values(forecast):
    steps = STEPS.copy()
    steps.iloc[START - 900 : START + 10] = np.nan
    steps.iloc[START + 30 : START + 33] = [[1e36], [-np.inf], [4e6]]

    forecasts = forecast(WEATHERED, steps, START)

    assert ((forecasts >= 0) & (forecasts < 300)).all(axis=None)


def test_points_may_be_reordered_added_and_removed(forecast):
    reordered = replace(WEATHERED, meters=("cooling", "main"), inputs=("wind", "new", "outdoor"))
    usual = forecast(WEATHERED, STEPS, START)

    assert_frame_equal(forecast(reordered, STEPS.assign(new=1.0), START), usual, check_like=True)
    alone = forecast(LONE, STEPS[["main"]], START)
    assert list(alone) == ["main"]
    assert (alone.main - usual.main).abs().mean() < 10


def test_a_trained_model_forecasts_with_no_reading_in_sight():
    for forecasts in predict(model("default"), WEATHERED, STEPS * np.nan, START).values():
        assert forecasts.main.between(10, 90).all()


@pytest.mark.parametrize(
    ("clustering", "regressor"), list(product(get_args(Clustering), get_args(Regressor)))
)
def test_every_pairing_beats_the_last_value(clustering, regressor):
    steps = office(31)
    ensemble = EnsembleOptions(
        "default", clustering, regressor, 2, xgboost_trees=30, xgboost_rate=0.3, ann_units=6
    )

    trained = fit(LONE, steps[:-72], ForecastOptions(GaTcnOptions(epochs=1, dilations=(1,)), ensemble))

    forecasts = predict(trained.model, LONE, steps, len(steps) - 72)["cluster_ensemble"].main
    assert (forecasts - steps.main).abs().mean() < 0.7 * steps.main.diff()[-72:].abs().mean()


@pytest.mark.parametrize(
    "network",
    [
        GaTcnOptions("published", epochs=1),
        GaTcnOptions(epochs=2, attention="none"),
        GaTcnOptions(epochs=2, attention="ordinary"),
        GaTcnOptions(epochs=2, encoder="lstm", attention="none"),
    ],
    ids=["published", "tcn", "at-tcn", "lstm"],
)
def test_every_network_learns(network):
    steps = office(24)

    trained = fit(LONE, steps[:-72], ForecastOptions(network, EnsembleOptions(regressor="lasso", clusters=1)))

    forecasts = predict(trained.model, LONE, steps, len(steps) - 72)["ga_tcn"].main
    assert (forecasts - steps.main).pow(2).mean() < steps.main.diff()[-72:].pow(2).mean()


@pytest.mark.parametrize("step", [timedelta(minutes=30), timedelta(minutes=15)], ids=str)
def test_shorter_steps(step):
    layout, steps = replace(LONE, step=step), office(23, step=step)
    start = len(steps) - 2 * layout.steps_per_day

    trained = fit(layout, steps[:start]).model

    for forecasts in (
        profile_forecasts(layout, steps, start),
        *predict(trained, layout, steps, start).values(),
    ):
        assert (forecasts.main - steps.main).abs().mean() < steps.main.diff()[start:].abs().mean()
    assert predict(trained, LONE, STEPS, START)["ga_tcn"].columns.empty


def test_a_meter_is_soon_itself_again_after_running_wild(forecast):
    steps = STEPS.copy()
    steps.iloc[START - 130 : START - 70, 0] = 80 * 1.4 ** np.arange(60)

    forecasts = forecast(WEATHERED, steps, START)

    assert (forecasts.main - steps.main).abs().mean() < 60
