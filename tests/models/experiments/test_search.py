from itertools import islice

import pytest

from loadvane_models.experiments.grids import ATTENTION_SIZES, REGRESSOR_AXES, grid
from loadvane_models.experiments.search import optuna_search, published_search
from loadvane_models.forecast.options import EnsembleOptions, GaTcnOptions


def proposals(search, loss=lambda choice: 1.0):
    while (choice := search.propose(0.0)) is not None:
        search.tell(choice, loss(choice))
        yield choice


@pytest.mark.parametrize(
    ("regressor", "size", "best"),
    [
        ("lasso", 8, {"lasso_alpha": 1e-5}),
        ("svr", 11 + 2 * 11 * 7, {"svr_kernel": "rbf", "svr_c": 1, "svr_gamma": 0.01}),
        ("ann", 7 * 3, {"ann_units": 25, "ann_activation": "sigmoid"}),
        ("xgboost", 6 * 6 * 8, {"xgboost_trees": 140, "xgboost_rate": 0.3, "xgboost_depth": 7}),
    ],
)
def test_each_grid_is_the_papers_and_holds_its_best(regressor, size, best):
    choices = grid(REGRESSOR_AXES[regressor])
    assert len({EnsembleOptions(**choice) for choice in choices}) == size
    assert best in choices


def test_the_attention_size_is_varied_alone_on_the_best_of_the_grid():
    tried = list(proposals(published_search("ga_tcn", {}), lambda choice: abs(choice["filters"] - 64)))
    last = tried[-len(ATTENTION_SIZES) :]
    assert tuple(choice["attention_units"] for choice in last) == ATTENTION_SIZES
    assert {choice["filters"] for choice in last} == {64}
    assert len({GaTcnOptions(**choice) for choice in tried}) == len(tried)


def test_a_search_that_is_short_of_time_still_reaches_the_attention_size():
    assert published_search("ga_tcn", {}).propose(0.8) == {"attention_units": 5}


@pytest.mark.parametrize("make", [published_search, optuna_search])
def test_what_is_fixed_is_not_varied_and_the_search_then_ends(make):
    tried = list(proposals(make("ensemble", {"regressor": "ann", "ann_units": 9, "clustering": "kmeans"})))
    assert sorted(choice.pop("ann_activation") for choice in tried) == ["relu", "sigmoid", "tanh"]
    assert tried == [{"regressor": "ann"}] * 3


def test_optuna_follows_the_losses():
    search = optuna_search("ensemble", {"regressor": "xgboost"})
    tried = list(islice(proposals(search, lambda choice: abs(choice["xgboost_depth"] - 4)), 30))
    assert sum(choice["xgboost_depth"] <= 5 for choice in tried[15:]) >= 11
