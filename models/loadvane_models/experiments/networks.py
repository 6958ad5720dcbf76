"""GA-TCN's experiments: it and its rivals, and the selection loop."""

from dataclasses import dataclass

from loadvane_models.experiments.results import GA_TCN, Scores
from loadvane_models.experiments.split import Split
from loadvane_models.forecast.ga_tcn import Learner, Wiring
from loadvane_models.forecast.options import Attention, Encoder, GaTcnOptions
from loadvane_models.forecast.summary import NetworkSummary
from loadvane_models.selection.shap_loop import select_by_shap
from loadvane_models.selection.shortlist import shortlist

NETWORKS: dict[str, tuple[Encoder, Attention]] = {
    "LSTM": ("lstm", "none"),
    "GA-LSTM": ("lstm", "global"),
    "TCN": ("tcn", "none"),
    "AT-TCN": ("tcn", "ordinary"),
    GA_TCN: ("tcn", "global"),
}


@dataclass(frozen=True)
class NetworkRun:
    options: GaTcnOptions
    seed: int = 0
    without: tuple[str, ...] = ()  # inputs to switch off

    def run(self, split: Split) -> Scores:
        learner = _learner(split, self.options, self.seed)
        learner.use([name for name in learner.wiring.inputs if name not in self.without])
        learner.fit(split.validation, 1.0)
        forecasts = learner.finished().predict(split.whole.features, split.validation)
        return {meter: split.score(meter, forecast) for meter, forecast in forecasts.items()}


@dataclass(frozen=True)
class SelectionRun:
    options: GaTcnOptions

    def run(self, split: Split) -> NetworkSummary:
        return select_by_shap(_learner(split, self.options, 0), 1.0)


def _learner(split: Split, options: GaTcnOptions, seed: int) -> Learner:
    layout = split.layout
    inputs = tuple(shortlist(split.training, layout.meters, layout.inputs))
    wiring = Wiring(options.settings(), layout.meters, inputs, split.periods)
    return Learner(wiring, split.choosing, None, seed)
