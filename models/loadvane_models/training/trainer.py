"""One training of a site, from its table of steps to the bytes of its model."""

from datetime import timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from loadvane_models.forecast.features import NEARLY_A_YEAR, Features
from loadvane_models.forecast.lessons import Lessons
from loadvane_models.forecast.options import MIN_TRAINING, TRAINING_WINDOW, ForecastOptions
from loadvane_models.forecast.summary import ModelSummary, NetworkSummary
from loadvane_models.series.layout import Layout
from loadvane_models.training.challengers import Challengers
from loadvane_models.training.masks import learnable
from loadvane_models.training.site_model import load

_MOST_ROWS = 35040  # bounds memory at short steps: a year of quarter-hours
_LEAST_USABLE = timedelta(days=round(MIN_TRAINING.days * 0.7))  # a first fortnight may have gaps
_TRIAL = timedelta(days=7)
_VALIDATION = timedelta(days=21)


class Trained(NamedTuple):
    model: bytes | None  # None if no meter has enough usable readings; an earlier model then stays in force
    summary: ModelSummary


def train(
    layout: Layout,
    options: ForecastOptions,
    steps: pd.DataFrame,
    masked: pd.DataFrame,
    *,
    seed: int,
    previous: bytes | None,
    reselect: bool,
) -> Trained:
    """Train on the last TRAINING_WINDOW of `steps`, leaving out the steps that `masked` marks for a meter.

    The result holds, for each member and meter, the better of the new model and the one in `previous`.
    `reselect` chooses inputs and clusters afresh from all candidates.
    """
    lessons = prepare_lessons(layout, options, steps, masked)
    skipped = {
        meter: f"fewer than {_LEAST_USABLE.days} days of usable readings to learn from"
        for meter in layout.meters
        if lessons is None or meter not in lessons.readings
    }
    if lessons is None:
        return Trained(None, ModelSummary(skipped=skipped))

    old = load(previous) if previous else None
    old = old if old and old.step == layout.step else None
    challengers = Challengers(lessons, options, seed % 2**31, reselect)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        site = challengers.challenge(old)
    summary = ModelSummary(
        *lessons.span(list(lessons.readings), len(lessons.features)),
        reselected=reselect or old is None,
        verdicts=challengers.verdicts,
        ga_tcn=_together([entry.choices for entry in site.networks]),
        ensembles={meter: entry.choices for meter, entry in site.ensembles.items()},
        skipped=skipped,
    )
    return Trained(site.to_bytes(), summary)


def prepare_lessons(
    layout: Layout, options: ForecastOptions, steps: pd.DataFrame, masked: pd.DataFrame
) -> Lessons | None:
    """Mask the steps and divide them in time order. None if no meter has enough."""
    least = _LEAST_USABLE // layout.step
    if len(steps) < least:
        return None
    features = Features(layout, steps.iloc[-min(TRAINING_WINDOW // layout.step, _MOST_ROWS) :])
    readings = {meter: learnable(features, meter, masked) for meter in layout.meters}
    readings = {meter: values for meter, values in readings.items() if np.isfinite(values).sum() >= least}
    if not readings:
        return None
    usable = np.flatnonzero(np.isfinite(list(readings.values())).any(axis=0))
    features.seasons_known = int(usable[-1] - usable[0]) * layout.step >= NEARLY_A_YEAR
    trial, validation = len(usable) // 10, len(usable) // 5
    if "published" not in (options.ga_tcn.preset, options.ensemble.preset):
        trial, validation = min(trial, _TRIAL // layout.step), min(validation, _VALIDATION // layout.step)
    validation, trial = int(usable[-trial - validation]), int(usable[-trial])
    # A newly added meter may have nearly all of its readings among those held out.
    ready = {m: values for m, values in readings.items() if np.isfinite(values[:trial]).sum() >= least // 2}
    return Lessons(features, ready, validation, trial) if ready else None


def _together(networks: list[NetworkSummary]) -> NetworkSummary:
    kept = list(dict.fromkeys(name for network in networks for name in network.kept))
    dropped = dict.fromkeys(name for network in networks for name in network.dropped if name not in kept)
    return NetworkSummary(
        networks[0].preset,
        kept,
        list(dropped),
        {meter: shares for network in networks for meter, shares in network.shap.items()},
        {meter: weights for network in networks for meter, weights in network.input_weights.items()},
        [selection for network in networks for selection in network.rounds],
    )
