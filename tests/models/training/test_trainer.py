from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal

from loadvane_models.forecast.history import History
from loadvane_models.forecast.options import EnsembleOptions, ForecastOptions
from loadvane_models.forecast.summary import ModelSummary
from loadvane_models.training import has_drifted, outlook, predict
from loadvane_models.training.masks import learnable
from loadvane_models.training.site_model import load
from tests.models.forecast.offices import LONE, QUICK, WEATHERED, fit, office

STEPS = office(60)


@pytest.fixture(scope="module")
def first():
    return fit(LONE, STEPS[: 30 * 24])


def verdict(trained, member):
    return next(verdict for verdict in trained.summary.verdicts if verdict.member == member)


def test_training_is_repeatable_and_its_summary_is_plain_json(first):
    assert fit(LONE, STEPS[: 30 * 24]).model == first.model
    assert msgspec.json.decode(msgspec.json.encode(first.summary), type=ModelSummary) == first.summary
    assert (first.summary.rows, first.summary.trained_from) == (720, STEPS.index[0].timestamp() * 1000)


def test_loading_a_model_draws_no_random_numbers(first):
    """Otherwise a training would depend on what its process had loaded before."""
    load.cache_clear()
    before = torch.get_rng_state()

    predict(first.model, LONE, STEPS, len(STEPS) - 1)

    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("steps", [STEPS[:0], STEPS[:200], STEPS * np.nan, STEPS * 0 + 47.3], ids=range(4))
def test_too_few_usable_readings_give_no_model_and_say_so(steps):
    trained = fit(LONE, steps)

    assert trained.model is None
    assert "usable readings" in trained.summary.skipped["main"]


def test_alarms_freezes_and_absurd_values_are_masked_but_zeros_are_not():
    steps = STEPS.copy()
    steps.iloc[100:124, 0] = 47.3
    steps.iloc[200:300, 0] = 0.0
    steps.iloc[400:404, 0] = [1e36, 9e5, 9e5, -1e9]
    alarmed = pd.DataFrame({"main": True}, steps.index[500:510])

    masked = np.flatnonzero(np.isnan(learnable(History(LONE, steps), "main", alarmed)))

    assert masked.tolist() == [*range(100, 124), *range(400, 404), *range(500, 510)]


def test_a_challenger_that_learned_a_new_habit_replaces_the_old_model(first):
    steps = STEPS.copy()
    steps.iloc[720:, 0] += 30 * np.random.default_rng(0).normal(size=720) + 100

    result = verdict(fit(LONE, steps, previous=first.model), "cluster_ensemble")

    assert result.replaced
    assert result.error < result.old_error
    assert result.trained_until > first.summary.trained_until


def test_a_challenger_that_learned_nonsense_leaves_the_old_model_in_force(first):
    steps = STEPS.copy()
    steps.iloc[:-160, 0] = np.random.default_rng(0).uniform(20, 80, len(steps) - 160)
    steps = steps.shift(freq="28D")[:-1]
    steps.iloc[-400:, 0] = office(60, end=steps.index[-1].tz_localize(None)).main[-400:]
    masked = pd.DataFrame({"main": True}, steps.index[-400:-150])

    second = fit(LONE, steps, masked=masked, previous=first.model, reselect=True)

    result = verdict(second, "cluster_ensemble")
    assert not result.replaced
    assert result.error > result.old_error
    old, new = (predict(trained.model, LONE, STEPS, 1400)["cluster_ensemble"] for trained in (first, second))
    assert_frame_equal(old, new)


def test_no_model_is_judged_on_steps_that_the_old_one_learned_from(first):
    again = fit(LONE, STEPS[: 30 * 24], previous=first.model, seed=2)

    for member in ("ga_tcn", "cluster_ensemble"):
        assert (verdict(again, member).replaced, verdict(again, member).old_error) == (False, None)


def test_new_settings_take_effect_even_if_they_do_worse(first):
    options = ForecastOptions(QUICK.ga_tcn, EnsembleOptions("published", regressor="lasso", clusters=1))

    assert fit(LONE, STEPS, options, previous=first.model).summary.ensembles["main"].regressor == "lasso"


def test_points_come_and_go_between_trainings(first):
    layout = replace(WEATHERED, meters=("cooling", "main", "off", "dead"), inputs=("outdoor", "wind", "flat"))
    steps = STEPS.assign(off=0.0, dead=np.nan, flat=3.0, wind=np.nan)

    grown = fit(layout, steps[:1000], previous=first.model)
    shrunk = fit(LONE, STEPS[["main"]], previous=grown.model)

    assert list(grown.summary.skipped) == ["dead"]
    assert grown.summary.ga_tcn.dropped == ["wind", "flat"]
    for forecasts in predict(grown.model, layout, steps, 1400).values():
        assert list(forecasts) == ["cooling", "main", "off"]
        assert np.isfinite(forecasts).all(axis=None)
        assert (forecasts.off == 0).all()
    assert set(outlook(grown.model, layout, steps, len(steps) - 24)) == set(layout.meters)
    assert list(shrunk.summary.ensembles) == ["main"]


def test_many_meters_are_shared_between_networks():
    steps = pd.DataFrame({f"floor {seed}": office(14, seed=seed).main for seed in range(7)})
    layout = replace(LONE, meters=tuple(steps))

    trained = fit(
        layout, steps, ForecastOptions(QUICK.ga_tcn, EnsembleOptions(regressor="lasso", clusters=1))
    )

    assert list(predict(trained.model, layout, steps, 300)["ga_tcn"]) == list(steps)


def test_drift_is_a_lasting_rise_and_not_a_few_bad_days():
    healthy = (0.5 * np.exp(np.random.default_rng(0).normal(0, 0.25, 60))).tolist()

    assert not has_drifted([])
    assert not has_drifted(healthy)
    assert not has_drifted([*healthy[:40], 9.0, 1e9, 0.0, np.nan, *healthy[40:]])
    assert not has_drifted([*healthy[:40], *(error / 2 for error in healthy[40:])])
    assert has_drifted([*healthy[:40], *(error * 2 for error in healthy[40:52])])


def test_the_outlook_is_trained_again_only_with_much_more_history_or_a_reselection(first):
    def is_retrained(days, **options):
        trained = fit(LONE, STEPS[: days * 24], previous=first.model, **options)
        return "outlook" in {verdict.member for verdict in trained.summary.verdicts}

    assert [is_retrained(33), is_retrained(33, reselect=True), is_retrained(45)] == [False, True, True]
