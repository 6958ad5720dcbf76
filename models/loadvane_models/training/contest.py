"""Champion against challenger, on recent steps that neither has learned from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loadvane_models.forecast.lessons import Lessons
from loadvane_models.metrics import mae
from loadvane_models.training.site_model import Choices, Entry, Model


class Scores(NamedTuple):
    new: float | None = None
    old: float | None = None
    last_value: float | None = None


def contest(
    meters: Sequence[str], lessons: Lessons, new: Model, old: Entry[Model, Choices] | None
) -> tuple[bool, str, dict[str, Scores]]:
    """Whether the new model wins, why, and the errors. A joint model is judged on all of its meters."""
    features, start = lessons.features, lessons.trial
    if old:
        start = max(start, int(np.searchsorted(features.milliseconds, old.trained_until)))
    scores = dict.fromkeys(meters, Scores())
    if start < len(features):
        new_forecasts = new.predict(features, start)
        old_forecasts = old.model.predict(features, start) if old else {}
        for meter in meters:
            readings = lessons.readings[meter][start:]
            last = np.nan_to_num(features.track(meter).anchor[start:], nan=lessons.typical(meter))
            if not np.isnan(readings).all():
                old_error = mae(readings, old_forecasts[meter]) if old else None
                scores[meter] = Scores(mae(readings, new_forecasts[meter]), old_error, mae(readings, last))

    replaced, reason = _decide(list(scores.values())) if old else (True, "no earlier model of this kind")
    return replaced, reason, scores


def _decide(scores: list[Scores]) -> tuple[bool, str]:
    pairs = [(new, old) for new, old, _ in scores if new is not None and old is not None]
    if not pairs:
        return False, "no recent steps to compare the two on"
    # Relative differences, so that meters in different units count alike.
    if sum((new - old) / (new + old) for new, old in pairs if new + old) <= 0:
        return True, "no worse than the old model on recent steps"
    return False, "worse than the old model on recent steps"
