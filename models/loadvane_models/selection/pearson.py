"""The cluster ensemble's choice of inputs, by Pearson's r."""

import numpy as np
import pandas as pd

from loadvane_models.forecast.history import outsized
from loadvane_models.forecast.lessons import Lessons
from loadvane_models.forecast.options import EnsembleOptions
from loadvane_models.forecast.windows import Floats
from loadvane_models.selection.shortlist import shortlist

_WEAK = 0.2
_REDUNDANT = 0.85


def ensemble_inputs(
    lessons: Lessons, meter: str, options: EnsembleOptions
) -> tuple[list[str], dict[str, str]]:
    """Select among the site's other points."""
    layout = lessons.features.layout
    others = [column for column in (*layout.meters, *layout.inputs) if column != meter]
    # The paper leaves out a total that is the sum of its sub-meters. The default has it in any case.
    own = [meter] if options.preset == "published" and not layout.parts.get(meter) else []
    return select_by_correlation(lessons, meter, own + shortlist(lessons, [meter], others))


def correlations(lessons: Lessons, meter: str, candidates: list[str]) -> Floats:
    """Pearson's r between the candidates' last values (two for a direction) and, last, the meter's next."""
    columns = [*map(lessons.features.reading, candidates), lessons.readings[meter]]
    table = np.column_stack(columns)[: lessons.trial]
    return pd.DataFrame(table).mask(np.apply_along_axis(outsized, 0, table)).corr().to_numpy()


def select_by_correlation(
    lessons: Lessons, meter: str, candidates: list[str]
) -> tuple[list[str], dict[str, str]]:
    """The inputs kept, and why each other one was dropped. Of two alike, the one nearer the load stays."""
    owner = np.repeat(
        np.arange(len(candidates)), [1 + (name in lessons.features.layout.angles) for name in candidates]
    )
    r = np.nan_to_num(np.abs(correlations(lessons, meter, candidates)))
    # A direction has two columns, and counts by the stronger.
    strength = [r[-1, :-1][owner == position].max() for position in range(len(candidates))]
    kept: list[int] = []
    dropped = {}
    for position in sorted(range(len(candidates)), key=lambda position: -strength[position]):
        if strength[position] <= _WEAK:
            dropped[candidates[position]] = "weak"
        elif (r[:-1, :-1][owner == position][:, np.isin(owner, kept)] >= _REDUNDANT).any():
            dropped[candidates[position]] = "redundant"
        else:
            kept.append(position)
    return [candidates[position] for position in sorted(kept)], dropped
