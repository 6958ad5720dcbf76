"""The cluster ensemble's experiments: Pearson's selection, and one ensemble at a time."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import calinski_harabasz_score, davies_bouldin_score

from loadvane_models.experiments.results import Clustered, Correlations, Score, Scores
from loadvane_models.experiments.split import Split
from loadvane_models.forecast.clustering import nearest
from loadvane_models.forecast.ensemble import Ensemble, Recipe, fit_ensemble
from loadvane_models.forecast.options import EnsembleOptions
from loadvane_models.selection.cluster_count import choose_cluster_count
from loadvane_models.selection.pearson import correlations, ensemble_inputs


@dataclass(frozen=True)
class CorrelationRun:
    meter: str

    def run(self, split: Split) -> Correlations:
        lessons, layout = split.training, split.layout
        kept, dropped = ensemble_inputs(lessons, self.meter, EnsembleOptions("published"))
        inputs = [name for name in (*layout.meters, *layout.inputs) if name in kept or name in dropped]
        sides = {name: (" (sin)", " (cos)") if name in layout.angles else ("",) for name in inputs}
        return Correlations(
            [name for name in inputs for _ in sides[name]],
            [name + side for name in inputs for side in sides[name]],
            correlations(lessons, self.meter, inputs).tolist(),
            dropped,
        )


@dataclass(frozen=True)
class ClusterRun:
    """One load's ensemble, and what its clusters are."""

    meter: str
    options: EnsembleOptions

    def run(self, split: Split) -> Clustered:
        ensemble, score = _fit_and_score(split, self.meter, self.options, seed=0)
        lessons = split.training
        rows = lessons.known(self.meter, 0, split.validation)
        table = ensemble.scaler.apply(ensemble.recipe.table(lessons.features)[rows])
        labels = nearest(self.options.clustering, table, np.array(ensemble.centres))
        members = [labels == label for label in np.unique(labels)]
        calendar = lessons.features.calendar.iloc[rows]
        hours = calendar["minute"].to_numpy() // 60 + 24 * ~calendar["working"].to_numpy()
        return Clustered(
            score,
            float(davies_bouldin_score(table, labels)) if len(members) > 1 else np.nan,
            float(calinski_harabasz_score(table, labels)) if len(members) > 1 else np.nan,
            [np.bincount(hours[own], minlength=48).tolist() for own in members],
            [np.bincount(calendar["weekday"][own], minlength=7).tolist() for own in members],
            [float(lessons.readings[self.meter][rows][own].mean()) for own in members],
        )


@dataclass(frozen=True)
class EnsembleRun:
    """An ensemble for every load, as a site with these options would have."""

    options: EnsembleOptions
    seed: int

    def run(self, split: Split) -> Scores:
        loads = split.layout.meters
        return {load: _fit_and_score(split, load, self.options, self.seed)[1] for load in loads}


def _fit_and_score(split: Split, meter: str, options: EnsembleOptions, seed: int) -> tuple[Ensemble, Score]:
    kept, _ = ensemble_inputs(split.training, meter, options)
    recipe = Recipe(options, meter, tuple(kept), split.periods)
    count, _ = choose_cluster_count(recipe, split.choosing, seed)
    ensemble = fit_ensemble(recipe, split.training, split.validation, count, seed)
    return ensemble, split.score(meter, ensemble.predict(split.whole.features, split.validation)[meter])
