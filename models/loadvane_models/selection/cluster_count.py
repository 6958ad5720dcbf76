"""Choosing the number of clusters by forecast error."""

from loadvane_models.forecast.ensemble import Recipe, fit_ensemble
from loadvane_models.forecast.lessons import Lessons
from loadvane_models.forecast.options import MAX_CLUSTERS
from loadvane_models.metrics import mae

_LADDER = (1, 2, 3, 5, 8, 12, 16, MAX_CLUSTERS)
_WORTHWHILE = 0.98  # more clusters must cut the error by more than chance would


def choose_cluster_count(recipe: Recipe, lessons: Lessons, seed: int) -> tuple[int, dict[int, float]]:
    """The best count, and the validation error of each one tried.

    The published preset tries all from 2 up. The default starts at no clustering and climbs while that pays.
    """
    if recipe.options.clusters:
        return recipe.options.clusters, {}
    counts = range(2, MAX_CLUSTERS + 1) if recipe.published else _LADDER
    best, errors = counts[0], dict[int, float]()
    rows = lessons.known(recipe.meter, lessons.validation, lessons.trial)
    if not len(rows):
        return best, errors
    for count in counts:
        ensemble = fit_ensemble(recipe, lessons, lessons.validation, count, seed)
        forecast = ensemble.predict(lessons.features, lessons.validation)[recipe.meter]
        errors[count] = mae(lessons.readings[recipe.meter][rows], forecast[rows - lessons.validation])
        if errors[count] < errors[best] * (1.0 if recipe.published else _WORTHWHILE):
            best = count
        elif count != best and not recipe.published:
            break
    return best, errors
