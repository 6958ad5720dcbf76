"""Trains a challenger to each of a site's models, warm-started where it can be, and keeps the better."""

from collections.abc import Callable, Sequence
from functools import partial

from loadvane_models.forecast.blend import CLUSTER_ENSEMBLE, GA_TCN
from loadvane_models.forecast.day_ahead import DayAhead, fit_day_ahead
from loadvane_models.forecast.ensemble import Ensemble, Recipe, fit_ensemble
from loadvane_models.forecast.ga_tcn import GaTcn, Learner, Wiring
from loadvane_models.forecast.lessons import Lessons
from loadvane_models.forecast.options import ForecastOptions
from loadvane_models.forecast.summary import EnsembleSummary, NetworkSummary, Verdict
from loadvane_models.selection.cluster_count import choose_cluster_count
from loadvane_models.selection.pearson import ensemble_inputs
from loadvane_models.selection.shap_loop import select_by_shap
from loadvane_models.selection.shortlist import shortlist
from loadvane_models.training.contest import contest
from loadvane_models.training.site_model import Choices, Entry, Model, SiteModel

OUTLOOK = "outlook"
_WARM_EFFORT = 0.25
_CATCH_UP_EFFORT = 0.1
# The outlook only corrects the profile, so it is relearned when there is much more to learn from.
_OUTLOOK_GROWTH = 1.25
_LOADS_PER_NETWORK = 6  # a network's cost grows with the square of its loads

NetworkEntry = Entry[GaTcn, NetworkSummary]
EnsembleEntry = Entry[Ensemble, EnsembleSummary]


class Challengers:
    def __init__(self, lessons: Lessons, options: ForecastOptions, seed: int, reselect: bool) -> None:
        self.lessons, self.options, self.seed, self.reselect = lessons, options, seed, reselect
        self.layout = lessons.features.layout
        self.periods = tuple(dict.fromkeys(period.name for period in self.layout.calendar.periods))
        self.verdicts: list[Verdict] = []

    def challenge(self, old: SiteModel | None) -> SiteModel:
        # A meter with nothing to learn from this time keeps its ensemble and its outlook.
        ensembles = {m: entry for m, entry in old.ensembles.items() if m in self.layout.meters} if old else {}
        outlooks = {m: entry for m, entry in old.outlooks.items() if m in self.layout.meters} if old else {}
        for meter in self.lessons.readings:
            ensembles[meter] = self._ensemble(meter, ensembles.get(meter))
            outlooks[meter] = self._outlook(meter, outlooks.get(meter))
        holders = {m: entry for entry in old.networks for m in entry.model.wiring.meters} if old else {}
        # In the old order, so that the same meters stay together however the site now lists them.
        meters = [m for m in dict.fromkeys([*holders, *self.lessons.readings]) if m in self.lessons.readings]
        groups = [meters[at : at + _LOADS_PER_NETWORK] for at in range(0, len(meters), _LOADS_PER_NETWORK)]
        networks = [self._network(tuple(group), holders.get(group[0])) for group in groups]
        return SiteModel(self.layout.step, networks, ensembles, outlooks)

    def _network(self, meters: tuple[str, ...], old: NetworkEntry | None) -> NetworkEntry:
        settings = self.options.ga_tcn.settings()
        # An old model cannot defend its place against new settings, or for meters that it does not know.
        if old and (old.model.wiring.settings != settings or set(meters) - set(old.model.wiring.meters)):
            old = None
        inputs = old.model.wiring.inputs if old else ()
        if not old or self._must_choose(old.choices.kept):
            listed = shortlist(self.lessons, meters, self.layout.inputs)
            inputs = inputs if set(listed) == set(inputs) else tuple(listed)
        wiring = Wiring(settings, meters, inputs, self.periods)
        warm = old if old and old.model.wiring == wiring else None
        learner = Learner(wiring, self.lessons, warm.model if warm else None, self.seed)
        if warm and not self._must_choose(warm.choices.kept):
            choices = warm.choices
        else:
            choices = select_by_shap(learner, _WARM_EFFORT if warm else 1.0)
        learner.fit(self.lessons.trial, _WARM_EFFORT)

        def catch_up() -> GaTcn:
            learner.fit(len(self.lessons.features), _CATCH_UP_EFFORT)
            return learner.finished()

        finish = catch_up if settings.preset == "default" else None
        return self._contest(GA_TCN, meters, learner.finished(), choices, old, finish)

    def _ensemble(self, meter: str, old: EnsembleEntry | None) -> EnsembleEntry:
        options = self.options.ensemble
        old = old if old and old.model.recipe.options == options else None
        warm = old if old and not self._must_choose(old.choices.kept) else None
        choices = warm.choices if warm else self._choose_for_ensemble(meter)
        recipe = Recipe(options, meter, tuple(choices.kept), self.periods)
        previous = warm.model if warm and warm.model.recipe == recipe else None
        model = fit_ensemble(recipe, self.lessons, self.lessons.trial, choices.clusters, self.seed, previous)
        end = len(self.lessons.features)
        catch_up = partial(fit_ensemble, recipe, self.lessons, end, choices.clusters, self.seed, model)
        finish = None if recipe.published else catch_up
        return self._contest(CLUSTER_ENSEMBLE, [meter], model, choices, old, finish)

    def _choose_for_ensemble(self, meter: str) -> EnsembleSummary:
        options = self.options.ensemble
        kept, dropped = ensemble_inputs(self.lessons, meter, options)
        recipe = Recipe(options, meter, tuple(kept), self.periods)
        count, errors = choose_cluster_count(recipe, self.lessons, self.seed)
        pairing = (options.preset, options.clustering, options.regressor)
        return EnsembleSummary(*pairing, count, errors, kept, dropped)

    def _outlook(self, meter: str, old: Entry[DayAhead, None] | None) -> Entry[DayAhead, None]:
        rows = len(self.lessons.known(meter, 0, self.lessons.trial))
        if old and not self.reselect and rows < _OUTLOOK_GROWTH * old.rows:
            return old
        return self._contest(
            OUTLOOK, [meter], fit_day_ahead(meter, self.periods, self.lessons, self.seed), None, old
        )

    def _must_choose(self, kept: list[str]) -> bool:
        return self.reselect or not set(kept) <= {*self.layout.meters, *self.layout.inputs}

    def _contest(
        self,
        member: str,
        meters: Sequence[str],
        model: Model,
        choices: Choices,
        old: Entry[Model, Choices] | None,
        catch_up: Callable[[], Model] | None = None,
    ) -> Entry[Model, Choices]:
        """`catch_up` lets a challenger that has won learn from the steps that it was judged on, too."""
        lessons = self.lessons
        replaced, reason, scores = contest(meters, lessons, model, old)
        if old and not replaced:
            winner = old
        elif catch_up:
            winner = Entry(catch_up(), choices, *lessons.span(meters, len(lessons.features)))
        else:
            winner = Entry(model, choices, *lessons.span(meters, lessons.trial))
        span = (winner.trained_from, winner.trained_until, winner.rows)
        self.verdicts += [Verdict(member, meter, replaced, reason, *span, *scores[meter]) for meter in meters]
        return winner
