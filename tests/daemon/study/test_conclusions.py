import pytest

from loadvane.report import study_tables
from loadvane.report.study_conclusions import conclusions
from loadvane_models.experiments.networks import NETWORKS
from loadvane_models.experiments.plan import PAIRINGS, REGRESSORS
from loadvane_models.experiments.results import Clustered, EnsembleResults, Results, Score
from loadvane_models.forecast.summary import NetworkSummary, SelectionRound
from loadvane_models.metrics import Errors

NIGHTS = [9 * (hour >= 22 or hour < 4) for hour in range(24)]
DAYS = [9 - count for count in NIGHTS]
WEEKDAYS = [[9, 9, 9, 9, 9, 0, 0], [1, 0, 0, 0, 0, 9, 9]]


def score(test, validation=10):
    return Score(Errors(*[validation] * 3), Errors(*[test] * 3), validation, test)


def clustered(test, validation=10, index=1):
    return Clustered(
        score(test, validation), index, 1 / index, [DAYS + [0] * 24, NIGHTS * 2], WEEKDAYS, [80, 20]
    )


def verdicts(ga_tcn=(10, 10), by_count=None, rounds=(0.1,)):
    networks = {name: [{"load": score(10)}] * 2 for name in NETWORKS}
    networks["GA-TCN"] = [{"load": score(error)} for error in ga_tcn]
    pairings = dict.fromkeys(PAIRINGS, by_count or {2: clustered(10)})
    ensemble = EnsembleResults(0, None, {}, dict.fromkeys(REGRESSORS, score(10)), pairings)
    selection = NetworkSummary("default", [], [], {}, {}, [SelectionRound([], {"load": e}) for e in rounds])
    results = Results(False, [], {}, {}, 15, networks, selection, {"load": ensemble})
    return {claim: found.verdict for claim, found in conclusions(results, "load").items()}


@pytest.mark.parametrize(
    ("errors", "verdict"),
    [
        ((9, 9.1), "held"),
        ((11, 11.1), "did not hold"),
        ((9.9, 9.9), "too close to call"),
        ((7, 11), "too close to call"),
    ],
)
def test_a_lead_must_be_more_than_retraining_could_explain(errors, verdict):
    assert verdicts(errors)["GA-TCN beats TCN and AT-TCN"] == verdict


def test_clustering_is_judged_at_the_k_that_validation_chose_not_at_the_luckiest():
    found = verdicts(by_count={2: clustered(5, validation=9), 12: clustered(12, validation=8, index=2)})
    assert found["Clustering improves LASSO"] == "did not hold"
    assert found["LASSO and SVR want more clusters than the indexes suggest"] == "held"
    assert found["Every regressor, clustered, beats ARIMA"] == "not tested"


@pytest.mark.parametrize(
    ("rounds", "verdict"),
    [((0.1,), "not tested"), ((0.1, 0.101), "too close to call"), ((0.1, 0.12), "did not hold")],
)
def test_a_loop_that_keeps_every_input_is_no_success(rounds, verdict):
    assert verdicts(rounds=rounds)["Dropping inputs by SHAP lowers the error"] == verdict


def test_a_load_that_stood_still_proves_nothing():
    assert verdicts(by_count={2: clustered(0)})["Clustering improves SVR"] == "not tested"


def test_a_cluster_is_described_by_its_hours_and_days():
    night, day = study_tables.clusters(clustered(10))
    assert (night["mostly_on"], day["mostly_on"]) == ("Sat, Sun", "Mon to Fri")
    assert (night["mean_load"], night["working_days_percent"], night["mostly_at"]) == (
        20,
        50,
        "22:00 to 03:00",
    )
