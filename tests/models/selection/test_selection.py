from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from loadvane_models.forecast.clustering import find_centres, nearest
from loadvane_models.forecast.ensemble import Recipe, fit_ensemble
from loadvane_models.forecast.options import Clustering, EnsembleOptions, ForecastOptions, GaTcnOptions
from loadvane_models.metrics import errors, improvement_index
from loadvane_models.selection.cluster_count import choose_cluster_count
from loadvane_models.selection.pearson import ensemble_inputs
from loadvane_models.selection.shortlist import LONGEST, shortlist
from loadvane_models.training.trainer import prepare_lessons
from tests.models.forecast.offices import LONE, QUICK, fit, office


def driven(noises, days=60):
    """An office whose next hour follows `driver`, among inputs that are pure noise."""
    steps, random = office(days)[["main"]], np.random.default_rng(1)
    names = [*(f"noise {number}" for number in range(noises)), "driver"]
    steps = steps.join(pd.DataFrame(random.normal(size=(len(steps), len(names))), steps.index, names))
    steps["main"] += 100 + 15 * steps.driver.shift(fill_value=0)
    return replace(LONE, inputs=tuple(names)), steps


def lessons_of(layout, steps):
    return prepare_lessons(layout, QUICK, steps, pd.DataFrame())


def test_shap_drops_noise_keeps_the_driver_and_lets_a_dropped_input_return():
    layout, steps = driven(7)
    options = ForecastOptions(GaTcnOptions(epochs=16), EnsembleOptions(regressor="lasso", clusters=1))

    first = fit(layout, steps, options)

    network = first.summary.ga_tcn
    assert "driver" in network.kept
    assert network.dropped
    assert [len(selection.inputs) for selection in network.rounds][:: len(network.rounds) - 1] == [8, 4]
    for ranking in (network.shap["main"], network.input_weights["main"]):
        assert next(name for name in ranking if name in layout.inputs) == "driver"

    returning = network.dropped[0]
    later = steps.rename(columns={"driver": returning, returning: "driver"}).shift(freq="63D")
    assert returning in fit(layout, later, options, previous=first.model).summary.ga_tcn.dropped
    assert returning in fit(layout, later, options, previous=first.model, reselect=True).summary.ga_tcn.kept


def test_selection_stops_when_the_target_is_met():
    options = ForecastOptions(GaTcnOptions(epochs=1, target_error=0.9), QUICK.ensemble)

    assert len(fit(*driven(7, days=15), options).summary.ga_tcn.rounds) == 1


def test_pearson_drops_the_weak_and_one_of_two_alike():
    layout, steps = driven(1)
    steps["echo"] = steps.driver + 0.4 * steps["noise 0"]
    steps["dead"] = np.nan

    lessons = lessons_of(replace(layout, inputs=("echo", "dead", *layout.inputs)), steps)

    dropped = {"echo": "redundant", "noise 0": "weak", "dead": "weak"}
    assert ensemble_inputs(lessons, "main", EnsembleOptions()) == (["driver"], dropped)
    assert ensemble_inputs(lessons, "main", EnsembleOptions("published"))[0] == ["main", "driver"]


def test_a_shortlist_finds_the_driver_among_hundreds():
    layout, steps = driven(300, days=20)
    steps["noise 0"] = np.nan

    listed = shortlist(lessons_of(layout, steps), ["main"], layout.inputs)

    assert (len(listed), "driver" in listed, "noise 0" in listed) == (LONGEST, True, False)


@pytest.mark.parametrize("method", get_args(Clustering))
def test_clustering_recovers_planted_regimes(method):
    random = np.random.default_rng(0)
    regime = random.integers(3, size=600)
    table = 8 * np.eye(3)[regime] + random.normal(size=(600, 3))

    centres = find_centres(method, table, np.ones(600), 3, random)

    assert adjusted_rand_score(regime, nearest(method, table, centres)) > 0.98


def test_clusters_lift_lasso_where_the_load_has_regimes():
    layout, steps = driven(0, days=40)
    working = layout.calendar.describe(steps.index).working
    steps["main"] += np.where(working, 0, -30) * steps.driver.shift(fill_value=0)
    lessons = lessons_of(layout, steps)
    recipe = Recipe(EnsembleOptions("published", regressor="lasso"), "main", ("driver",), ())

    best, by_count = choose_cluster_count(recipe, lessons, seed=0)

    def errors_with(count):
        ensemble = fit_ensemble(recipe, lessons, lessons.trial, count, seed=0)
        return errors(steps.main[lessons.trial :], ensemble.predict(lessons.features, lessons.trial)["main"])

    assert list(by_count) == list(range(2, 21))
    assert by_count[best] == min(by_count.values())
    assert improvement_index(errors_with(1), errors_with(best)) > 1.5
