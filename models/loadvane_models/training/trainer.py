"""One training of a site: prepare the lessons, train a challenger of each kind, and keep the better."""

from datetime import timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from loadvane_models.forecast.blend import CLUSTER_ENSEMBLE, GA_TCN
from loadvane_models.forecast.day_ahead import DayAhead, fit_day_ahead
from loadvane_models.forecast.ensemble import Ensemble, Recipe, fit_ensemble
from loadvane_models.forecast.features import Features
from loadvane_models.forecast.ga_tcn import GaTcn, Learner, Wiring
from loadvane_models.forecast.lessons import Lessons
from loadvane_models.forecast.options import MIN_TRAINING, TRAINING_WINDOW, ForecastOptions
from loadvane_models.forecast.summary import EnsembleSummary, ModelSummary, NetworkSummary, Verdict
from loadvane_models.selection.cluster_count import choose_cluster_count
from loadvane_models.selection.pearson import select_by_correlation
from loadvane_models.selection.shap_loop import select_by_shap
from loadvane_models.series.layout import Layout
from loadvane_models.training.contest import contest
from loadvane_models.training.masks import learnable
from loadvane_models.training.site_model import Choices, Entry, Model, SiteModel, load

_LEAST_USABLE = MIN_TRAINING * 0.7  # a first fortnight may have gaps
_TRIAL = timedelta(days=5)
_VALIDATION = timedelta(days=21)
_WARM_EFFORT = 0.25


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
    window = steps.iloc[-(TRAINING_WINDOW // layout.step) :]
    features = Features(layout, window)
    readings = {meter: learnable(features, meter, masked) for meter in layout.meters} if len(window) else {}
    least = _LEAST_USABLE // layout.step
    readings = {meter: values for meter, values in readings.items() if np.isfinite(values).sum() >= least}
    reason = f"fewer than {_LEAST_USABLE / timedelta(days=1):.0f} days of usable readings"
    skipped = {meter: reason for meter in layout.meters if meter not in readings}
    if not readings:
        return Trained(None, ModelSummary(skipped=skipped))

    usable = np.flatnonzero(np.isfinite(list(readings.values())).any(axis=0))
    trial, validation = len(usable) // 10, len(usable) // 5
    if "published" not in (options.ga_tcn.preset, options.ensemble.preset):
        trial, validation = min(trial, _TRIAL // layout.step), min(validation, _VALIDATION // layout.step)
    lessons = Lessons(features, readings, int(usable[-trial - validation]), int(usable[-trial]))
    for meter in [meter for meter in readings if len(lessons.known(meter, 0, lessons.trial)) < least // 2]:
        del readings[meter]
        skipped[meter] = "its usable readings are too recent to both learn from and test on"

    old = load(previous) if previous else None
    session = _Session(lessons, options, seed % 2**31, reselect)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        site = session.run(old if old and old.step == layout.step else None)
    times = features.milliseconds
    summary = ModelSummary(
        trained_from=int(times[usable[0]]),
        trained_until=int(times[usable[-1]]) + session.step_ms,
        rows=len(usable),
        reselected=reselect or old is None,
        verdicts=session.verdicts,
        ga_tcn=site.network.choices,
        ensembles={meter: entry.choices for meter, entry in site.ensembles.items()},
        skipped=skipped,
    )
    return Trained(site.to_bytes(), summary)


class _Session:
    def __init__(self, lessons: Lessons, options: ForecastOptions, seed: int, reselect: bool) -> None:
        self.lessons, self.options, self.seed, self.reselect = lessons, options, seed, reselect
        self.layout = lessons.features.layout
        self.step_ms = self.layout.step // timedelta(milliseconds=1)
        self.periods = tuple(dict.fromkeys(period.name for period in self.layout.calendar.periods))
        self.verdicts: list[Verdict] = []

    def run(self, old: SiteModel | None) -> SiteModel:
        # A meter with nothing to learn from this time keeps what it had.
        ensembles = {m: entry for m, entry in old.ensembles.items() if m in self.layout.meters} if old else {}
        outlooks = {m: entry for m, entry in old.outlooks.items() if m in self.layout.meters} if old else {}
        for meter in self.lessons.readings:
            ensembles[meter] = self._ensemble(meter, ensembles.get(meter))
            outlooks[meter] = self._outlook(meter, outlooks.get(meter))
        return SiteModel(self.layout.step, self._network(old.network if old else None), ensembles, outlooks)

    def _network(self, old: Entry[GaTcn, NetworkSummary] | None) -> Entry[GaTcn, NetworkSummary]:
        meters = tuple(self.lessons.readings)
        wiring = Wiring(self.options.ga_tcn.settings(), meters, self.layout.inputs, self.periods)
        warm = old if old and old.model.wiring == wiring else None
        learner = Learner(wiring, self.lessons, warm.model if warm else None, self.seed)
        if warm and not self.reselect:
            choices = warm.choices
        else:
            choices = select_by_shap(learner, _WARM_EFFORT if warm else 1.0)
        learner.fit(self.lessons.trial, _WARM_EFFORT)
        # An old model cannot defend its place against new settings, or for meters that it does not know.
        if old and (
            old.model.wiring.settings != wiring.settings or set(meters) - set(old.model.wiring.meters)
        ):
            old = None
        return self._contest(GA_TCN, meters, learner.finished(), choices, old)

    def _ensemble(
        self, meter: str, old: Entry[Ensemble, EnsembleSummary] | None
    ) -> Entry[Ensemble, EnsembleSummary]:
        options, columns = self.options.ensemble, (*self.layout.meters, *self.layout.inputs)
        old = old if old and old.model.recipe.options == options else None
        if old and not self.reselect and set(old.choices.kept) <= set(columns):
            choices = old.choices
        else:
            # The paper leaves out a total that is the sum of its sub-meters. The default has it in any case.
            own = options.preset == "published" and not self.layout.parts.get(meter)
            candidates = [column for column in columns if own or column != meter]
            kept, dropped = select_by_correlation(self.lessons, meter, candidates)
            recipe = Recipe(options, meter, tuple(kept), self.periods)
            count, errors = choose_cluster_count(recipe, self.lessons, self.seed)
            pairing = (options.preset, options.clustering, options.regressor)
            choices = EnsembleSummary(*pairing, count, errors, kept, dropped)
        recipe = Recipe(options, meter, tuple(choices.kept), self.periods)
        ensemble = fit_ensemble(recipe, self.lessons, self.lessons.trial, choices.clusters, self.seed)
        return self._contest(CLUSTER_ENSEMBLE, (meter,), ensemble, choices, old)

    def _outlook(self, meter: str, old: Entry[DayAhead, None] | None) -> Entry[DayAhead, None]:
        day_ahead = fit_day_ahead(meter, self.periods, self.lessons, self.seed)
        return self._contest("outlook", (meter,), day_ahead, None, old)

    def _contest(
        self,
        member: str,
        meters: tuple[str, ...],
        model: Model,
        choices: Choices,
        old: Entry[Model, Choices] | None,
    ) -> Entry[Model, Choices]:
        rows = np.unique(np.concatenate([self.lessons.known(m, 0, self.lessons.trial) for m in meters]))
        times = self.lessons.features.milliseconds[rows]
        new = Entry(model, choices, int(times[0]), int(times[-1]) + self.step_ms, len(rows))
        winner, verdicts = contest(member, meters, self.lessons, new, old)
        self.verdicts += verdicts
        return winner
