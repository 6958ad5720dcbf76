"""GA-TCN's choice of inputs: train, explain, drop what matters to no load, and train again."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from loadvane_models.forecast.ga_tcn import Learner
from loadvane_models.forecast.summary import NetworkSummary, SelectionRound
from loadvane_models.forecast.windows import Floats, first_known, ratio
from loadvane_models.metrics import nmae

_FEWEST = 6  # inputs that always stay, the loads and the calendar among them
_EQUALLY_LOW = 1.25
_ROUND_EFFORT = 0.15
_MOST_ROUNDS = 6  # of the default preset, which drops more at a time where a site has very many inputs
_EXPLAINED = 32
_BACKGROUND = 64
_DRAWS = 16


def select_by_shap(learner: Learner, effort: float) -> NetworkSummary:
    """Leave the learner as it was after its best round. `effort` is that of the first training."""
    wiring, lessons = learner.wiring, learner.lessons
    settings = wiring.settings
    inputs = [name for name in wiring.inputs if _varies(lessons.features.track(name).values[: lessons.trial])]
    rounds: list[SelectionRound] = []
    states, ranking = [], dict[str, dict[str, float]]()
    while True:
        learner.use(inputs)
        learner.fit(lessons.validation, _ROUND_EFFORT if rounds else effort)
        rounds.append(SelectionRound(inputs, _validation_errors(learner)))
        states.append(copy.deepcopy(learner.network.state_dict()))
        spare = min(len(inputs), len(inputs) + len(wiring.meters) + 1 - _FEWEST)
        done = spare <= 0 or all(error <= settings.target_error for error in rounds[-1].errors.values())
        first = len(rounds) == 1
        if (first or not done) and len(inputs) + len(wiring.meters) > 1:
            shares = shap_shares(learner)
            ranking = _by_name(learner, shares) if first else ranking
        if done:
            break
        at_least = 1 if settings.preset == "published" else -(-spare // max(_MOST_ROUNDS - len(rounds), 1))
        highest = dict(zip(wiring.sources, shares.max(axis=0), strict=True))
        inputs = _without_lowest(inputs, highest, at_least, spare)

    best = min(range(len(rounds)), key=lambda number: sum(rounds[number].errors.values()))
    learner.network.load_state_dict(states[best])
    kept = rounds[best].inputs
    dropped = [name for name in wiring.inputs if name not in kept]
    return NetworkSummary(settings.preset, kept, dropped, ranking, _input_weights(learner), rounds)


def shap_shares(learner: Learner) -> Floats:
    """(load, input): mean absolute SHAP values, summed over the window, as shares of each load's total."""
    import shap  # seconds to import, and a lone meter never needs it

    explainer = shap.GradientExplainer(_LastStep(learner.network).eval(), learner.windows(_BACKGROUND))
    windows = learner.windows(_EXPLAINED)
    values = explainer.shap_values(windows, nsamples=_DRAWS, rseed=int(learner.random.integers(2**31)))
    values = np.reshape(values, (*windows.shape, -1))
    by_input = np.einsum("nscl,ci->nsli", values, learner.network.membership.numpy())
    return _shares(np.abs(by_input).sum(axis=1).mean(axis=0))


class _LastStep(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, windows: Tensor) -> Tensor:
        loads: Tensor = self.network(windows)
        return loads[:, -1]


def _varies(values: Floats) -> bool:
    return bool(np.fmax.reduce(values) > np.fmin.reduce(values))


def _without_lowest(inputs: list[str], share: dict[str, float], at_least: int, at_most: int) -> list[str]:
    """`share` is an input's largest for any load, so a low one is low for all loads at once."""
    order = sorted(inputs, key=share.__getitem__)
    tied = len(order) > 1 and share[order[1]] <= _EQUALLY_LOW * share[order[0]]
    dropped = order[: min(max(at_least, 1 + tied), at_most)]
    return [name for name in inputs if name not in dropped]


def _validation_errors(learner: Learner) -> dict[str, float]:
    lessons, errors = learner.lessons, {}
    for meter, forecast in learner.validation_forecasts().items():
        readings = lessons.readings[meter][lessons.validation : lessons.trial]
        if not np.isnan(readings).all():
            errors[meter] = nmae(readings, forecast)
    return errors


def _input_weights(learner: Learner) -> dict[str, dict[str, float]]:
    """The mean size of the weights that the fully connected layer gives each input's channels."""
    network = learner.network.eval()
    with torch.no_grad():
        weights = network.input_weights(learner.windows(_BACKGROUND)).abs().mean(dim=0)
    by_input = weights @ network.membership / network.membership.sum(dim=0) * network.in_use
    return _by_name(learner, _shares(by_input.numpy()))


def _shares(table: Floats) -> Floats:
    return first_known(ratio(table, table.sum(axis=1, keepdims=True)), 0.0)


def _by_name(learner: Learner, table: Floats) -> dict[str, dict[str, float]]:
    sources = learner.wiring.sources
    return {
        meter: {sources[position]: float(row[position]) for position in np.argsort(-row, kind="stable")}
        for meter, row in zip(learner.wiring.meters, table, strict=True)
    }
