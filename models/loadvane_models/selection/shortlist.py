"""A first, cheap cut for sites with more inputs than the models can weigh."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from loadvane_models.forecast.lessons import Lessons

LONGEST = 16
_SAMPLE = 2000


def shortlist(lessons: Lessons, meters: Sequence[str], candidates: Sequence[str]) -> list[str]:
    """The candidates whose last value or change says most about some meter's next, in their given order."""
    if len(candidates) <= LONGEST:
        return list(candidates)
    rows = np.unique(np.linspace(2, lessons.trial - 1, _SAMPLE).astype(int))
    past = np.column_stack([lessons.features.readings(name)[[rows - 1, rows - 2]].T for name in candidates])
    levels, changes = pd.DataFrame(past[:, ::2]), pd.DataFrame(past[:, ::2] - past[:, 1::2])
    merit = np.zeros(len(candidates))
    for meter in meters:
        readings = lessons.readings[meter]
        agreement = _rank_correlation(levels, readings[rows])
        agreement += _rank_correlation(changes, readings[rows] - readings[rows - 1])
        merit = np.maximum(merit, agreement)
    return [candidates[position] for position in sorted(np.argsort(-merit, kind="stable")[:LONGEST])]


def _rank_correlation(table: pd.DataFrame, target: np.ndarray) -> np.ndarray:
    """Ranks shrug off absurd values. A gap adds nothing, so a mostly silent input scores low."""
    ranks, wanted = (
        (part.rank() - part.rank().mean()).fillna(0).to_numpy() / len(part)
        for part in (table, pd.DataFrame(target))
    )
    return np.asarray(np.abs(12 * (ranks * wanted).mean(axis=0)))
