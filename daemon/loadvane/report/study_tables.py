"""A study's results as tables. The page and the CSV files show the same ones."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from loadvane_models.experiments.results import (
    ARIMA,
    LAST_VALUE,
    Clustered,
    Pairing,
    Results,
    Score,
    validation_loss,
)
from loadvane_models.metrics import improvement_index

Row = dict[str, Any]

NAMES = {
    "kmeans": "K-means",
    "kmedians": "K-medians",
    "hierarchical": "hierarchical",
    "lasso": "LASSO",
    "svr": "SVR",
    "ann": "ANN",
    "xgboost": "XGBoost",
}
UNCLUSTERED = "none"
_MOST_OF_A_CLUSTER = 0.8
_DAYS: tuple[str, ...] = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def for_files(results: Results, units: Mapping[str, str]) -> dict[str, list[Row]]:
    """By the name of the file."""
    of_each_load = {
        "networks": networks,
        "shap": shap,
        "pearson": pearson,
        "pearson_matrix": pearson_matrix,
        "ensembles": ensembles,
        "pi_by_k": pi_by_k,
        "clusters": all_clusters,
        "regressor_grids": regressor_grids,
    }
    tables = {"parts": parts(results), "attention": attention(results), "selection": selection(results)}
    for name, rows_of in of_each_load.items():
        rows = [{"load": load} | row for load in results.loads for row in rows_of(results, load)]
        tables[name] = [row | {"unit": units[row["load"]]} if "mae" in row else row for row in rows]
    return tables


def parts(results: Results) -> list[Row]:
    return [
        {"part": name, "first": f"{first:%Y-%m-%dT%H:%MZ}", "last": f"{last:%Y-%m-%dT%H:%MZ}", "steps": steps}
        for name, first, last, steps in results.parts
    ]


def networks(results: Results, load: str) -> list[Row]:
    runs = {**results.networks, **{name: [scores] for name, scores in results.baselines.items()}}
    rows = []
    for name, own in runs.items():
        maes = [scores[load].test.mae for scores in own]
        spread = {"trainings": len(own), "lowest_mae": min(maes), "highest_mae": max(maes)}
        rows.append({"model": name} | _errors([scores[load] for scores in own]) | spread)
    return rows


def attention(results: Results) -> list[Row]:
    return [
        {
            "attention_units": size,
            "validation_nmae_percent": 100 * validation_loss(runs),
            "lowest": 100 * min(validation_loss([run]) for run in runs),
            "highest": 100 * max(validation_loss([run]) for run in runs),
            "chosen": size == results.attention_units,
        }
        for size, runs in results.attention.items()
    ]


def shap(results: Results, load: str) -> list[Row]:
    """The SHAP values are of the first round, and the weights of the round that was kept."""
    found = results.selection
    return [
        {
            "input": name,
            "shap_percent": 100 * share,
            "weight_percent": 100 * found.input_weights[load][name],
            "kept": name not in found.dropped,
        }
        for name, share in found.shap.get(load, {}).items()
    ]


def selection(results: Results) -> list[Row]:
    rounds = results.selection.rounds
    idle = [load for load, score in results.baselines[LAST_VALUE].items() if np.isnan(score.validation_nmae)]
    return [
        {
            "round": number + 1,
            "dropped": ", ".join(name for name in before.inputs if name not in own.inputs),
            "inputs": len(own.inputs) + len(results.loads) + 1,
            "kept": own.inputs == results.selection.kept,
            "load": load,
            "validation_nmae_percent": np.nan if load in idle else 100 * error,
        }
        for number, (before, own) in enumerate(zip([rounds[0], *rounds], rounds, strict=False))
        for load, error in own.errors.items()
    ]


def pearson(results: Results, load: str) -> list[Row]:
    found = results.ensembles[load].correlations
    return [
        {"input": label, "r_with_next_step": r, "outcome": found.dropped.get(name, "kept")}
        for name, label, r in zip(found.inputs, found.columns, found.matrix[-1], strict=False)
    ]


def pearson_matrix(results: Results, load: str) -> list[Row]:
    found = results.ensembles[load].correlations
    labels = [*found.columns, "(next step)"]
    return [
        {"a": a, "b": b, "r": r}
        for a, row in zip(labels, found.matrix, strict=True)
        for b, r in zip(labels, row, strict=True)
    ]


def ensembles(results: Results, load: str) -> list[Row]:
    """Each regressor unclustered and in its three pairings, at the K chosen for each; then the baselines."""
    found, rows = results.ensembles[load], []
    for kind, unclustered in found.unclustered.items():
        row = {"model": NAMES[kind], "clustering": UNCLUSTERED, "k": 1}
        rows.append(row | _errors([unclustered]) | _indexes(results, load, unclustered, None))
        for pairing in (pairing for pairing in found.pairings if pairing[1] == kind):
            optima = zip(
                ("davies_bouldin_k", "calinski_harabasz_k"), found.index_optima(pairing), strict=True
            )
            row = _at_count(results, load, pairing, found.chosen_count(pairing))
            rows.append(row | dict(optima) | {"chosen": pairing == found.chosen_pairing()})
    for name, scores in results.baselines.items():
        rows.append({"model": name} | _errors([scores[load]]) | _indexes(results, load, scores[load], None))
    return rows


def pi_by_k(results: Results, load: str) -> list[Row]:
    found = results.ensembles[load]
    return [
        _at_count(results, load, pairing, count)
        | {"clusters_used": len(own.rows), "chosen": count == found.chosen_count(pairing)}
        | {"davies_bouldin": own.davies_bouldin, "calinski_harabasz": own.calinski_harabasz}
        for pairing, by_count in found.pairings.items()
        for count, own in by_count.items()
    ]


def clusters(clustered: Clustered) -> list[Row]:
    """From the lowest mean load to the highest."""
    counts = np.array(clustered.rows)
    rows = []
    for number, position in enumerate(np.argsort(clustered.loads)):
        working, off = np.split(counts[position], 2)
        rows.append(
            {
                "cluster": number + 1,
                "steps_percent": 100 * counts[position].sum() / counts.sum(),
                "mean_load": clustered.loads[position],
                "working_days_percent": 100 * working.sum() / counts[position].sum(),
                "mostly_on": _usual_days(clustered.weekdays[position]),
                "mostly_at": _usual_hours(working + off),
                **{f"working_{hour:02}": count for hour, count in enumerate(working.tolist())},
                **{f"off_{hour:02}": count for hour, count in enumerate(off.tolist())},
            }
        )
    return rows


def all_clusters(results: Results, load: str) -> list[Row]:
    found = results.ensembles[load]
    return [_named(pairing) | row for pairing in found.pairings for row in clusters(found.chosen(pairing))]


def regressor_grids(results: Results, load: str) -> list[Row]:
    found = results.ensembles[load]
    return [
        {
            "model": NAMES[options.regressor],
            "settings": ", ".join(
                f"{name} = {value}"
                for name, value in msgspec.structs.asdict(options).items()
                if name.startswith(options.regressor) and value is not None
            ),
            "validation_mae": score.validation.mae,
            "chosen": score is found.unclustered[options.regressor],
        }
        for options, score in found.grid.items()
    ]


def _errors(scores: Sequence[Score]) -> Row:
    """On the test part, but for the last; the mean of several trainings."""
    table = [(*score.test, 100 * score.test_nmae, score.validation.mae) for score in scores]
    names = "mae", "mape_percent", "rmse", "nmae_percent", "validation_mae"
    return dict(zip(names, np.mean(table, axis=0).tolist(), strict=True))


def _named(pairing: Pairing) -> Row:
    return {"model": NAMES[pairing[1]], "clustering": NAMES[pairing[0]]}


def _at_count(results: Results, load: str, pairing: Pairing, count: int) -> Row:
    found = results.ensembles[load]
    score = found.pairings[pairing][count].score
    indexes = _indexes(results, load, score, found.unclustered[pairing[1]])
    return _named(pairing) | {"k": count} | _errors([score]) | indexes


def _indexes(results: Results, load: str, score: Score, unclustered: Score | None) -> Row:
    bases = {"pi_over_unclustered": unclustered, "pi_over_arima": results.baselines.get(ARIMA, {}).get(load)}
    with np.errstate(divide="ignore", invalid="ignore"):  # a load that stood still can be forecast exactly
        return {
            name: improvement_index(base.test, score.test) if base else None for name, base in bases.items()
        }


def _usual_days(counts: Sequence[int]) -> str:
    """Those with at least a quarter as many rows as the day that has most."""
    days = [day for day, count in zip(_DAYS, counts, strict=True) if 4 * count >= max(counts)]
    return {_DAYS: "any day", _DAYS[:5]: "Mon to Fri"}.get(tuple(days), ", ".join(days))


def _usual_hours(counts: np.ndarray) -> str:
    """The shortest stretch of the clock that holds most of these rows."""
    for length in range(1, 17):
        held = [np.roll(counts, -start)[:length].sum() for start in range(24)]
        if max(held) >= _MOST_OF_A_CLUSTER * counts.sum():
            start = int(np.argmax(held))
            return f"{start:02}:00 to {(start + length - 1) % 24 + 1:02}:00"
    return "any hour"
