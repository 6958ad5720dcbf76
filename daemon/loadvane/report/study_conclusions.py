"""Whether each of the publications' conclusions holds for a load, on the test part."""

from collections.abc import Sequence
from enum import StrEnum
from math import isfinite, sqrt
from statistics import fmean, variance
from typing import NamedTuple

from loadvane.report import study_tables
from loadvane.report.study_tables import NAMES, Row
from loadvane_models.experiments.results import GA_TCN, SELECTED, Results

# Smaller differences come and go with the weeks that are tested on.
TIE = 0.02


class Verdict(StrEnum):
    HELD = "held"
    FAILED = "did not hold"
    TIED = "too close to call"
    UNTESTED = "not tested"


class Conclusion(NamedTuple):
    verdict: Verdict
    evidence: str


def conclusions(results: Results, load: str) -> dict[str, Conclusion]:
    """By the claim. Each regressor is represented by the pairing and K that the validation part chose."""
    found = results.ensembles[load]
    rows = {(row["model"], row.get("clustering")): row for row in study_tables.ensembles(results, load)}
    best = {
        NAMES[kind]: rows[NAMES[kind], NAMES[found.chosen_pairing(kind)[0]]] for kind in found.unclustered
    }
    return {
        "GA-TCN beats LSTM and GA-LSTM": _network_beats(results, load, GA_TCN, _by_name("LSTM", "GA-LSTM")),
        "GA-TCN beats TCN and AT-TCN": _network_beats(results, load, GA_TCN, _by_name("TCN", "AT-TCN")),
        "Dropping inputs by SHAP lowers the error": _selection_helps(results, load),
        **{
            f"Clustering improves {name}": _improves(row, "pi_over_unclustered") for name, row in best.items()
        },
        "Every regressor, clustered, beats ARIMA": _beat_arima(list(best.values())),
        "XGBoost is the best regressor": _xgboost_wins(best),
        "LASSO and SVR want more clusters than the indexes suggest": _indexes_fall_short(list(rows.values())),
    }


def as_rows(results: Results) -> list[Row]:
    return [
        {"load": load, "conclusion": claim, "verdict": str(verdict), "evidence": evidence}
        for load in results.loads
        for claim, (verdict, evidence) in conclusions(results, load).items()
    ]


def _by_name(*rivals: str) -> dict[str, str]:
    return {rival: f"{rival}'s" for rival in rivals}


def _verdict(lead: float, doubt: float) -> Verdict:
    return Verdict.HELD if lead > doubt else Verdict.FAILED if lead < -doubt else Verdict.TIED


def _compared(own: float, other: float, whose: str) -> str:
    if not other:
        return "the load was forecast exactly"
    return f"MAE {100 * abs(own / other - 1):.1f} % {'lower' if own < other else 'higher'} than {whose}"


def _network_beats(results: Results, load: str, name: str, rivals: dict[str, str]) -> Conclusion:
    """Against the better rival. A lead must be twice its standard error over the trainings."""
    maes = {key: [run[load].test.mae for run in results.networks[key]] for key in (name, *rivals)}
    rival = min(rivals, key=lambda key: fmean(maes[key]))
    own, other = fmean(maes[name]), fmean(maes[rival])
    error = sqrt(sum(variance(maes[key]) / len(maes[key]) for key in (name, rival)))
    return Conclusion(
        _verdict(other - own, max(2 * error, TIE * other)), _compared(own, other, rivals[rival])
    )


def _selection_helps(results: Results, load: str) -> Conclusion:
    rounds = [sum(own.errors.values()) for own in results.selection.rounds]
    if len(rounds) == 1:
        return Conclusion(Verdict.UNTESTED, "the loop had nothing to drop")
    if rounds[0] <= min(rounds[1:]):
        verdict = _verdict(rounds[0] - min(rounds[1:]), TIE * rounds[0])
        return Conclusion(verdict, "the loop did best with all inputs")
    return _network_beats(results, load, SELECTED, {GA_TCN: "with all inputs"})


def _improves(row: Row, index: str, prefix: str = "") -> Conclusion:
    if not isfinite(row[index]):
        return Conclusion(Verdict.UNTESTED, "PI is undefined for a load that stood still")
    return Conclusion(_verdict(row[index] - 1, TIE), f"{prefix}PI {row[index]:.2f}")


def _beat_arima(rows: Sequence[Row]) -> Conclusion:
    if rows[0]["pi_over_arima"] is None:
        return Conclusion(Verdict.UNTESTED, "ARIMA was left out")
    worst = min(rows, key=lambda row: row["pi_over_arima"])
    return _improves(worst, "pi_over_arima", f"the worst, {worst['model']}, has ")


def _xgboost_wins(best: dict[str, Row]) -> Conclusion:
    own = best["XGBoost"]["mae"]
    other, name = min((row["mae"], name) for name, row in best.items() if name != "XGBoost")
    return Conclusion(_verdict(other - own, TIE * other), _compared(own, other, f"{name}'s"))


def _indexes_fall_short(rows: Sequence[Row]) -> Conclusion:
    pairings = [row for row in rows if row["model"] in ("LASSO", "SVR") and row.get("davies_bouldin_k")]
    if not pairings:
        return Conclusion(Verdict.UNTESTED, "the steps formed no clusters")
    short = sum(row["k"] > max(row["davies_bouldin_k"], row["calinski_harabasz_k"]) for row in pairings)
    return Conclusion(_verdict(short - len(pairings) / 2, 0), f"in {short} of {len(pairings)} pairings")
